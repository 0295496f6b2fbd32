"""Reads labels: from label files, from a column of the cases, and as a judge's examples."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from bakeoff.analysis.label_sample import CODE_PREFIX, HowDrawn, checksum, read_code
from bakeoff.checks.resources import Example, ExampleSet
from bakeoff.checks.shown import show_values
from bakeoff.core.run import CaseRecord
from bakeoff.suite.casefiles.row import Columns, Place
from bakeoff.suite.document import Document, ProblemCollector
from bakeoff.suite.inputs import usual_inputs
from bakeoff.suite.sources import read_sources
from bakeoff.support.errors import InvalidError, Problem, SuiteError, UsageError, suggest
from bakeoff.support.names import loosely
from bakeoff.support.validation import Positive, conform
from bakeoff.support.values import as_text
from bakeoff.support.wording import quote

PASS_OR_FAIL = {
    **dict.fromkeys(["pass", "passed", "yes", "y", "true", "1", "correct", "good"], "pass"),
    **dict.fromkeys(
        ["fail", "failed", "no", "n", "false", "0", "incorrect", "wrong", "bad"], "fail"
    ),
}
ONE_OR_TWO = {"1": "1", "a": "1", "2": "2", "b": "2", "tie": "tie"}

OUTPUT_COLUMNS = {1: ("output",), 2: ("output_1", "output_2")}
ARM_COLUMNS = {1: ("arm",), 2: ("arm_1", "arm_2")}
"""The columns of a label file for a single answer, and for a pair."""
OWN_COLUMNS = ("id", "label", "note", "drawn", "trial", *ARM_COLUMNS[1], *ARM_COLUMNS[2])

_LONGEST_CELL = 10_000  # Excel cuts a cell at 32,767 characters, spaces included.
_MOST_EXAMPLES = 50


class Label(NamedTuple):
    """A known verdict, with the answer that it is about and how that answer was drawn."""

    case: str
    label: str
    place: Place | None = None
    """The label file's line, or `None` for a label in a column of the cases."""
    outputs: tuple[str, ...] = ()
    """The answer, or the two of a pair. Empty if the file does not give it."""
    arms: tuple[str, ...] = ()
    trial: int = 1
    drawn: HowDrawn | None = None
    note: str = ""
    output_checksum: int | None = None

    def is_about(self, outputs: Sequence[str]) -> bool:
        """Say whether these are the outputs that were labelled, as far as the file tells."""
        if self.output_checksum is not None:
            return self.output_checksum == checksum(list(outputs))
        return all(map(is_same_answer, self.outputs, outputs))

    def flipped(self) -> "Label":
        """Return the same label of a pair, with outputs 1 and 2 changing places."""
        label = {"1": "2", "2": "1"}.get(self.label, self.label)
        return self._replace(label=label, outputs=self.outputs[::-1], arms=self.arms[::-1])


def is_same_answer(one: str, other: str) -> bool:
    """Compare two answers by what survives a trip through a spreadsheet."""

    def gist(output: str) -> str:
        return "".join(output.lower().split()).lstrip("'")[:_LONGEST_CELL]

    return gist(one) == gist(other)


def read_label(value: Any, words: Mapping[str, str]) -> str | None:
    """Read a label by any of its `words`. An empty cell gives `None`."""
    if not (text := as_text(value).strip().lower().removesuffix(".0")):
        return None
    if text not in words:
        choices = ", ".join(dict.fromkeys(words.values()))
        raise InvalidError(f"{quote(value)} is no label. Write {choices}, or nothing.")
    return words[text]


def read_label_files(
    paths: Iterable[Path], truth: str | None, words: Mapping[str, str]
) -> list[Label]:
    """Read the rows that have a label: in the column `truth`, or else in the column `label`."""
    labels = []
    for path in paths:
        if not path.is_file():
            raise UsageError(f"there is no label file `{path}`.")
        findings = ProblemCollector(of_case_file(path))
        wanted = [truth or "label", *OWN_COLUMNS, *OUTPUT_COLUMNS[1], *OUTPUT_COLUMNS[2]]
        rows = list(read_sources(str(path), Columns(wanted), findings))
        seen = dict.fromkeys(name for row in rows for name in row.fields)
        column = truth if truth and (truth in seen or "drawn" not in seen) else "label"
        if rows and column not in seen:
            remedy = suggest(column, seen) if truth else "Name the labels' column with --truth."
            raise SuiteError(Problem(f"there is no column `{column}`. {remedy}", str(path)))
        for row in rows:
            place, fields = row.place, row.fields
            try:
                if label := read_label(fields.get(column), words):
                    labels.append(_label(place, fields, label, 2 if words is ONE_OR_TWO else 1))
            except InvalidError as error:
                findings.add_problem(place.problem(str(error)), kind="label")
        if findings.has_errors:
            raise SuiteError(*findings.problems())
    return labels


def _label(place: Place, fields: Mapping[str, Any], label: str, answers: int) -> Label:
    def texts(columns: Sequence[str]) -> tuple[str, ...]:
        is_given = all(name in fields for name in columns)
        return tuple(as_text(fields[name]) for name in columns) if is_given else ()

    case = as_text(fields.get("id")).strip() or str(place)
    found = Label(case, label, place, texts(OUTPUT_COLUMNS[answers]))
    drawn = as_text(fields.get("drawn")).strip().lower()
    if drawn.startswith(CODE_PREFIX):
        draw, output_checksum = read_code(drawn)
        found = found._replace(drawn=draw, output_checksum=output_checksum)
    elif drawn in ("random", "chosen"):
        found = found._replace(drawn="random" if drawn == "random" else "chosen")
    elif drawn:
        raise InvalidError(
            f"`drawn` must be random, chosen or a sample's code, not {quote(drawn)}."
        )
    else:  # In a file of another make, a column such as `arm` may be one of the case's values.
        return found
    try:
        trial = conform(fields.get("trial") or 1, Positive, from_text=True)
    except InvalidError as error:
        raise InvalidError(f"`trial` {error}") from None
    arms = texts(ARM_COLUMNS[answers])
    return found._replace(arms=arms, trial=trial, note=as_text(fields.get("note")))


def with_case_ids(
    labels: Iterable[Label], ids: Collection[str], former_ids: Mapping[str, str] = {}
) -> list[Label]:
    """Give each label the id of its case, or raise `UsageError` if it is about no such case."""
    # A CSV writer puts an apostrophe before `-7`, and a spreadsheet saves `007` as `7`.
    spellings = {f"'{case}": case for case in ids} | dict(former_ids)
    for case in filter(str.isdecimal, ids):
        short = case.lstrip("0") or "0"
        spellings[short] = "" if short in spellings else case
    known = []
    for label in labels:
        case = label.case if label.case in ids else spellings.get(label.case, "")
        if not case:
            raise UsageError(f"{label.place} labels `{label.case}`, which is not one of the cases.")
        known.append(label._replace(case=case))
    return known


def column_label(case: CaseRecord, truth: str | None, words: Mapping[str, str]) -> str | None:
    """Read a case's label from its column `truth`, however the case file spells that."""
    cells = (value for name, value in case.values.items() if loosely(name) == loosely(truth or ""))
    try:
        return read_label(next(cells, None), words) if truth else None
    except InvalidError as error:
        raise SuiteError(Problem(f"case {quote(case.id)}: {error}")) from None


def known_labels(
    cases: Iterable[CaseRecord], truth: str | None, paths: Iterable[Path]
) -> dict[str, Label]:
    """Gather one label of pass or fail for each case that has one. A file wins over the column."""
    records = {case.id: case for case in cases}
    former_ids = {case.former_id: case.id for case in records.values() if case.former_id}
    found = {
        case.id: Label(case.id, label)
        for case in records.values()
        if (label := column_label(case, truth, PASS_OR_FAIL))
    }
    in_files = with_case_ids(read_label_files(paths, truth, PASS_OR_FAIL), records, former_ids)
    return found | {each.case: each for each in in_files}


def read_columns(
    document: Document, columns: Sequence[str], words: Mapping[str, str], where: Mapping[str, str]
) -> list[tuple[str, list[str | None], dict[str, Any]]]:
    """Return the id, the labels in `columns`, and the fields of each row that fits `where`."""
    findings, rows = ProblemCollector(document), []
    for place, fields in _rows(document, [*columns, *where], findings):
        if all(as_text(fields.get(name)).strip() == value for name, value in where.items()):
            try:
                labels = [read_label(fields.get(name), words) for name in columns]
                rows.append((as_text(fields.get("id")).strip() or str(place), labels, fields))
            except InvalidError as error:
                findings.add_problem(place.problem(str(error)), kind="label")
    if not rows and not findings.has_errors:
        findings.add("no row fits.", "--where")
    if findings.has_errors:
        raise SuiteError(*findings.problems())
    return rows


def _rows(
    document: Document, names: Sequence[str], findings: ProblemCollector
) -> Iterator[tuple[Place, dict[str, Any]]]:
    seen: dict[str, None] = {}
    for row in read_sources(document.data.get("cases"), Columns(["id", *names]), findings):
        seen |= dict.fromkeys(row.fields)
        yield row.place, row.fields
    for name in names:
        if seen and name not in seen:
            findings.add(f"there is no column `{name}`. {suggest(name, seen)}")


def of_case_file(path: Path) -> Document:
    return Document({"cases": str(path)}, Path.cwd())


def read_examples(entry: Any, folder: Path, files_read: list[Path]) -> ExampleSet:
    """Read a judge's `examples`: a label file, or a list of labelled answers."""
    findings = ProblemCollector(Document({"cases": entry}, folder))
    columns = Columns(["id", "input", "output", "label", "note"])
    examples = []
    for row in read_sources(entry, columns, findings):
        try:
            if example := _example(row.fields):
                examples.append(example)
        except InvalidError as error:
            problem = Problem(f"item {row.place.line + 1}: {error}")
            findings.add_problem(
                problem if row.is_inline else row.place.problem(str(error)), "example"
            )
    files_read += findings.files_read
    if errors := [each for each in findings.problems() if each.severity == "error"]:
        raise InvalidError(re.sub(r"^cases(\[\d+\])?: ", "", str(errors[0])))
    if not examples:
        raise InvalidError("holds no answer with a `label` of pass or fail.")
    if len(examples) > _MOST_EXAMPLES:
        remedy = "Keep those that mark where the bar lies, and calibrate with the rest."
        raise InvalidError(
            f"has {len(examples):,} labelled answers, and every call to the judge would carry "
            f"them all. The limit is {_MOST_EXAMPLES}. {remedy}"
        )
    return ExampleSet(examples)


def _example(fields: Mapping[str, Any]) -> Example | None:
    """Give `None` for a row that was left unlabelled."""
    if "output" not in fields or "label" not in fields:
        raise InvalidError("an example needs an `output` and a `label`, which is pass or fail.")
    if (label := read_label(fields["label"], PASS_OR_FAIL)) is None:
        return None
    # A sample that `calibrate` wrote has the case's own columns in place of `input`.
    given = as_text(fields.get("input")) or show_values(usual_inputs(fields))
    case = as_text(fields.get("id")).strip()
    return Example(as_text(fields["output"]), label, given, as_text(fields.get("note")), case)
