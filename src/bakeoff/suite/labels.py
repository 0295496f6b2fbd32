"""Known labels and ready-made verdicts, from the columns of a case file."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from bakeoff.suite.casefiles.row import Columns, Place
from bakeoff.suite.document import Document, ProblemCollector
from bakeoff.suite.sources import read_sources
from bakeoff.support.errors import InvalidError, SuiteError, suggest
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
