"""Rows for a data frame, and for CSV in which no text can act as a formula."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, BinaryIO, NamedTuple

from msgspec.structs import astuple

from bakeoff.analysis.figures import ArmSummary
from bakeoff.analysis.summary import Summary
from bakeoff.core.attempt import Attempt
from bakeoff.core.outcome import Usage
from bakeoff.core.run import RunData
from bakeoff.support.jsondata import to_builtins
from bakeoff.support.values import as_text

_MOST_CHECKS = 100
_MOST_VALUES = 200
_LARGEST_EXACT_FLOAT = 2**53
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
_ARM_FIELDS = (
    "mean_score",
    "cases",
    "attempts",
    "passed",
    "failed",
    "errors",
    "flaky_cases",
    "cost_usd",
    "cost_per_attempt_usd",
    "judge_cost_usd",
    "input_tokens",
    "output_tokens",
)
_CHECK_FIELDS = ("pass_rate", "mean_score")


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
    # A data frame would round a long whole number, such as an account's, or refuse it.
    if not any(type(value) is int and abs(value) > _LARGEST_EXACT_FLOAT for value in column):
        if types == {int, float}:
            return [None if value is None else float(value) for value in column]
        if len(types) == 1 and types < {bool, int, float, str}:
            return column
    return [None if value is None else as_text(value) for value in column]


def write_rows(file: BinaryIO, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write UTF-8 CSV, with a `'` before any text that a spreadsheet would run as a formula."""
    writer = csv.writer(codecs.getwriter("utf-8")(file))
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)


def _cell(value: Any) -> str:
    text = as_text(value).replace("\0", "\N{REPLACEMENT CHARACTER}")
    is_risky = isinstance(value, str) and _FORMULA.match(text) and not _NUMBER.fullmatch(text)
    return f"'{text}" if is_risky else text


def attempt_sheet(summary: Summary) -> Sheet:
    """A row for each attempt: its fields, its scores, its measures and its case's values."""
    # Cases that each name a check of their own would make the file grow with their square.
    checks = list(summary.record.checks)[:_MOST_CHECKS]
    has_other_checks = len(summary.record.checks) > _MOST_CHECKS
    measures = list(dict.fromkeys(name for arm in summary.arms.values() for name in arm.measures))
    header = [*_FIELDS, *Usage.__struct_fields__, "tags"]
    header += [f"{check}.{field}" for check in checks for field in _SCORE_FIELDS]
    header += [f"measure.{name}" for name in measures]
    if has_other_checks:
        header.append("other_checks")
    all_values = list({name: None for case in summary.data.cases() for name in case.values})
    value_names, other_values = all_values[:_MOST_VALUES], set(all_values[_MOST_VALUES:])
    # A check that is named `values` has the columns `values.score` and so on already.
    prefix = "case.values" if "values" in checks else "values"
    header += [f"{prefix}.{name}" for name in value_names]
    if other_values:
        header.append("other_values")

    def row(attempt: Attempt, values: Mapping[str, Any]) -> list[Any]:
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
        cells += map(values.get, value_names)
        if other_values:
            cells.append({name: value for name, value in values.items() if name in other_values})
        return cells

    return Sheet(header, (row(*each) for each in _with_values(summary.data)))


def _with_values(data: RunData) -> Iterator[tuple[Attempt, Mapping[str, Any]]]:
    """Each attempt with its case's values.

    Both come in suite order, so the cases are read again beside each arm and never all held.
    """
    for _, of_arm in groupby(data.attempts(), lambda attempt: attempt.arm):
        cases = data.cases()
        for case_id, trials in groupby(of_arm, lambda attempt: attempt.case):
            values = next((case.values for case in cases if case.id == case_id), {})
            for attempt in trials:
                yield attempt, values


def arm_sheet(summary: Summary) -> Sheet:
    """A row for each arm: its figures, then those of each check and each measure."""
    checks = list(summary.record.checks)[:_MOST_CHECKS]
    measures = list(dict.fromkeys(name for arm in summary.arms.values() for name in arm.measures))
    header = ["arm", "model", "prompt", "pass_rate", "pass_rate_low", "pass_rate_high"]
    header += [*_ARM_FIELDS, "latency_p50_ms", "latency_p95_ms"]
    header += [f"{check}.{field}" for check in checks for field in _CHECK_FIELDS]
    header += [f"measure.{name}" for name in measures]

    def row(arm: ArmSummary) -> list[Any]:
        return [
            arm.name,
            arm.model,
            arm.prompt,
            arm.pass_rate,
            *(arm.interval or (None, None)),
            *(getattr(arm, field) for field in _ARM_FIELDS),
            *astuple(arm.latency_ms),
            *(getattr(arm.checks.get(name), f, None) for name in checks for f in _CHECK_FIELDS),
            *(getattr(arm.measures.get(name), "mean", None) for name in measures),
        ]

    return Sheet(header, map(row, summary.arms.values()))
