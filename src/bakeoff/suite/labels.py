"""Known labels and ready-made verdicts, from the columns of a case file."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from bakeoff.checks.resources import Example, ExampleSet
from bakeoff.checks.shown import show_values
from bakeoff.suite.casefiles.row import Columns, Place
from bakeoff.suite.document import Document, ProblemCollector
from bakeoff.suite.inputs import usual_inputs
from bakeoff.suite.sources import read_sources
from bakeoff.support.errors import InvalidError, Problem, SuiteError, suggest
from bakeoff.support.values import as_text
from bakeoff.support.wording import quote

PASS_OR_FAIL = {
    **dict.fromkeys(["pass", "passed", "yes", "y", "true", "1", "correct", "good"], "pass"),
    **dict.fromkeys(
        ["fail", "failed", "no", "n", "false", "0", "incorrect", "wrong", "bad"], "fail"
    ),
}
ONE_OR_TWO = {"1": "1", "a": "1", "2": "2", "b": "2", "tie": "tie"}


def read_label(value: Any, words: Mapping[str, str]) -> str | None:
    """`None` for an empty cell."""
    if not (text := as_text(value).strip().lower().removesuffix(".0")):
        return None
    if text not in words:
        raise InvalidError(
            f"{quote(value)} is no label. "
            f"Write {', '.join(dict.fromkeys(words.values()))}, or nothing."
        )
    return words[text]


def read_columns(
    document: Document, columns: Sequence[str], words: Mapping[str, str], where: Mapping[str, str]
) -> list[tuple[str, list[str | None], dict[str, Any]]]:
    """The id, the label in each of `columns`, and all the fields, of each row that fits `where`."""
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
    for place, fields, _ in read_sources(
        document.data.get("cases"), Columns(["id", *names]), findings
    ):
        seen |= dict.fromkeys(fields)
        yield place, fields
    for name in names:
        if seen and name not in seen:
            findings.add(f"there is no column `{name}`. {suggest(name, seen)}")


def of_case_file(path: Path) -> Document:
    return Document({"cases": str(path)}, Path.cwd())


_MOST_EXAMPLES = 50


def read_examples(entry: Any, folder: Path, files_read: list[Path]) -> ExampleSet:
    """Read a judge's `examples`: a label file, or a list of labelled answers."""
    findings = ProblemCollector(Document({"cases": entry}, folder))
    columns = Columns(["id", "input", "output", "label", "note"])
    examples = []
    for place, fields, is_inline in read_sources(entry, columns, findings):
        try:
            if example := _example(fields):
                examples.append(example)
        except InvalidError as error:
            problem = Problem(f"item {place.line + 1}: {error}")
            findings.add_problem(problem if is_inline else place.problem(str(error)), "example")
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
