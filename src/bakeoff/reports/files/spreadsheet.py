"""Rows for a data frame, and for CSV in which no text can act as a formula."""

import codecs
import csv
import re
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO, NamedTuple

from msgspec.structs import astuple

from bakeoff.analysis.summary import Summary
from bakeoff.core.attempt import Attempt
from bakeoff.core.outcome import Usage
from bakeoff.support.jsondata import to_builtins
from bakeoff.support.values import as_text

_MOST_CHECKS = 100
_FORMULA = re.compile(r"[\t\r]|\s*[=+@-]")
_NUMBER = re.compile(r"-\d+(\.\d+)?")

_FIELDS = (
    "arm",
    "case",
    "trial",
    "status",
    "score",
    "output",
    "error",
    "error_source",
    "finish",
    "cached",
    "retries",
    "cost_usd",
    "input_cost_usd",
    "output_cost_usd",
    "judge_cost_usd",
    "latency_ms",
    "first_token_ms",
)
_SCORE_FIELDS = ("passed", "score", "expected", "found", "reason")


class Sheet(NamedTuple):
    """A header, and rows that may be read once."""

    header: Sequence[str]
    rows: Iterable[Sequence[Any]]


def as_dicts(sheet: Sheet) -> list[dict[str, Any]]:
    """A data frame wants one plain type in a column, so any other column becomes text."""
    columns = map(_of_one_type, zip(*sheet.rows, strict=True))
    return [dict(zip(sheet.header, row, strict=True)) for row in zip(*columns, strict=True)]


def _of_one_type(column: Sequence[Any]) -> Sequence[Any]:
    types = {type(value) for value in column if value is not None}
    if types == {int, float}:
        return [None if value is None else float(value) for value in column]
    if len(types) == 1 and types < {bool, int, float, str}:
        return column
    return [None if value is None else as_text(value) for value in column]


def write_rows(file: BinaryIO, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    writer = csv.writer(codecs.getwriter("utf-8")(file))
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)


def _cell(value: Any) -> str:
    text = as_text(value).replace("\0", "\N{REPLACEMENT CHARACTER}")
    is_risky = isinstance(value, str) and _FORMULA.match(text) and not _NUMBER.fullmatch(text)
    return f"'{text}" if is_risky else text


def attempt_sheet(summary: Summary) -> Sheet:
    # Cases that each name a check of their own would make the file grow with their square.
    checks = list(summary.record.checks)[:_MOST_CHECKS]
    has_other_checks = len(summary.record.checks) > _MOST_CHECKS
    measures = list(dict.fromkeys(name for arm in summary.arms.values() for name in arm.measures))
    header = [*_FIELDS, *Usage.__struct_fields__, "tags"]
    header += [f"{check}.{field}" for check in checks for field in _SCORE_FIELDS]
    header += [f"measure.{name}" for name in measures]
    if has_other_checks:
        header.append("other_checks")

    def row(attempt: Attempt) -> list[Any]:
        scores = {score.check: score for score in attempt.scores}
        cells = [
            *(getattr(attempt, field) for field in _FIELDS),
            *astuple(attempt.usage or Usage()),
            ";".join(attempt.tags),
            *(getattr(scores.get(name), field, None) for name in checks for field in _SCORE_FIELDS),
            *map(attempt.measures.get, measures),
        ]
        if has_other_checks:
            cells.append(to_builtins([s for s in attempt.scores if s.check not in checks]))
        return cells

    return Sheet(header, map(row, summary.data.attempts()))
