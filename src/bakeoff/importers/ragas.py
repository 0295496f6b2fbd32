"""The CSV file of a Ragas experiment: a row for each case, a column for each metric."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from bakeoff.core.attempt import Attempt
from bakeoff.core.gate import Gate
from bakeoff.core.run import ArmRecord, CaseRecord
from bakeoff.core.score import Score
from bakeoff.importers.foreign_run import ForeignRun
from bakeoff.suite.casefiles import read_rows
from bakeoff.suite.casefiles.row import CaseFile, Columns, Row
from bakeoff.suite.textfile import UserFile
from bakeoff.support.errors import Problem, SuiteError
from bakeoff.support.names import loosely
from bakeoff.support.wording import quote

_COLUMNS = Columns(["id", "response", "experiment_name", "score"])
_WORDS = {
    **dict.fromkeys(["correct", "pass", "true", "yes"], 1.0),
    **dict.fromkeys(["incorrect", "fail", "false", "no"], 0.0),
}


def read_experiment(path: Path) -> ForeignRun:
    """Read an experiment's CSV file as a run with one arm."""
    file = UserFile(path.absolute())
    rows = _read_rows(file)
    metrics = _metrics(rows[0].fields, file)
    name = rows[0].fields.get("experiment_name", "").strip() or path.stem
    cases: dict[str, CaseRecord] = {}
    lines: dict[str, int] = {}
    attempts = []
    for row, case in zip(rows, _ids(rows), strict=True):
        line, cells = row.line, row.fields
        if not case:
            raise file.error(line, "the id is empty, and cases are paired by it. Fill it in.")
        if case in cases:
            raise file.error(line, f"{quote(case)} is also the id on line {lines[case]}.")
        inputs = {key: cell for key, cell in cells.items() if _is_input(key, metrics)}
        cases[case], lines[case] = CaseRecord(case, (), inputs), line
        try:
            attempts.append(_attempt(name, case, cells, metrics))
        except ValueError as error:
            raise file.error(line, str(error)) from None
    return ForeignRun(
        name=name,
        suite=name,
        started_at=_started_at(path.stem),
        arms=[ArmRecord(name)],
        cases={case: cases[case] for case in sorted(cases, key=_in_natural_order)},
        attempts=attempts,
        gate=Gate(max_error_rate=1),
        file_name=path.name,
    )


def _read_rows(file: UserFile) -> list[Row]:
    rows = []
    for row in read_rows(CaseFile(file, _COLUMNS)):
        if not isinstance(row, Problem):
            rows.append(Row(row.line, {loosely(key): cell for key, cell in row.fields.items()}))
        elif row.severity == "error":
            raise SuiteError(row)
    if not rows:
        raise file.error(None, "holds no results.")
    return rows


def _ids(rows: list[Row]) -> list[str]:
    """The rows' ids. pandas may write whole numbers as `1.0`, which is undone if all are so."""
    ids = [row.fields["id"].strip() for row in rows]
    are_whole = all(re.fullmatch(r"\d+\.0|", each) for each in ids)
    return [each.removesuffix(".0") for each in ids] if are_whole else ids


def _metrics(cells: Mapping[str, str], file: UserFile) -> dict[str, str]:
    """The name of each check, by its column."""
    if {"arm", "case", "trial"} <= cells.keys():
        raise file.error(None, "bakeoff's own CSV cannot be opened again. Give the JSON file.")
    if "response" not in cells and sum(key.endswith("_response") for key in cells) > 1:
        raise file.error(None, "this is a comparison. Give the experiments that it was made from.")
    metrics = {key: key.removesuffix("_score") for key in cells if re.search("(^|_)score$", key)}
    if "id" not in cells or not metrics:
        needs = "`id`, and a column for each metric, such as `labels_score`"
        raise file.error(None, f"not a Ragas experiment, which has {needs}.")
    return metrics


def _is_input(column: str, metrics: Mapping[str, str]) -> bool:
    is_result = column in ("id", "response", "experiment_name") or column in metrics
    return not (is_result or column.startswith("predicted_") or column.endswith("_reason"))


def _attempt(arm: str, case: str, cells: Mapping[str, str], metrics: Mapping[str, str]) -> Attempt:
    scores = []
    for column, name in metrics.items():
        if (value := _read_score(cells[column], column)) is not None:
            expected, found = cells.get(f"expected_{name}"), cells.get(f"predicted_{name}")
            reason = cells.get(f"{name}_reason") or cells[column].strip()
            if expected is not None and found is not None:
                reason = f"expected {quote(expected)}, found {quote(found)}"
            scores.append(Score(value >= 0.5, value, reason, expected, found, check=name))
    is_whole = len(scores) == len(metrics)
    is_passed = all(score.passed for score in scores)
    return Attempt(
        arm=arm,
        case=case,
        trial=1,
        status=("pass" if is_passed else "fail") if is_whole else "error",
        score=sum(score.value for score in scores) / len(scores) if is_whole else None,
        output=cells.get("response", ""),
        error=None if is_whole else "a metric has no score",
        error_source=None if is_whole else "check",
        scores=tuple(scores),
        spent_usd=None,
    )


def _read_score(cell: str, column: str) -> float | None:
    word = cell.strip().lower()
    if word in _WORDS:
        return _WORDS[word]
    with suppress(ValueError):
        if not word or math.isnan(number := float(word.replace(",", "."))):
            return None
        if 0 <= number <= 1:
            return number
    wanted = "`correct`, `incorrect`, `pass`, `fail` or a number from 0 to 1"
    raise ValueError(f"`{column}` must be {wanted}, not {quote(cell)}.")


def _started_at(stem: str) -> str:
    with suppress(ValueError):
        return datetime.strptime(stem[:15], "%Y%m%d-%H%M%S").isoformat()
    return ""


def _in_natural_order(case: str) -> tuple[bool, int, str]:
    """A key that sorts numeric ids by value. The file has its rows in the order they finished."""
    return not case.isdecimal(), len(case) if case.isdecimal() else 0, case
