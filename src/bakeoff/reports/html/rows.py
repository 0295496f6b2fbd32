"""The grid's headings, rows and cells, and each case's values, as the page carries them."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from statistics import fmean

from msgspec import Struct
from msgspec.structs import replace

from bakeoff.analysis.diff import standing
from bakeoff.analysis.results import CaseResult
from bakeoff.core.run import CaseRecord
from bakeoff.reports.html.columns import Column
from bakeoff.reports.html.texts import TextTable, as_json
from bakeoff.reports.phrases import amount, status_word
from bakeoff.support.jsondata import encode, to_builtins
from bakeoff.support.wording import counted


class GridHeading(Struct, tag="column"):
    """The heading of one column of the grid."""

    name: str
    figure: str
    run: str
    arm: str
    before: str | None
    """In a comparison, the name of the column that this one is held against."""
    rival: str | None
    """The arm against which a pairwise judge weighed this one."""


class GridCell(Struct, frozen=True, omit_defaults=True):
    """How one arm did on one case, over all its trials."""

    status: str
    said: str
    """The status in words, such as `passed 2 of 3`."""
    share: float | None = None
    """The share of the scored trials that passed."""
    count: str = ""
    errors: int = 0
    figure: str = ""
    """The case's mean of the page's metric, where the status does not already say it."""
    merit: float | None = None
    """The same mean, signed so that more is better, if the metric is one of quality."""


class ChangeNote(Struct):
    """How a case differs from the baseline, or from the first run of a comparison."""

    column: int | None
    """`None` if the arm is gone."""
    kind: str
    tone: str
    detail: str


class GridRow(Struct, omit_defaults=True, tag="row"):
    """One case across all columns."""

    id: str
    place: int
    cells: Sequence[GridCell | None]
    tags: Sequence[str] = ()
    changes: Sequence[ChangeNote] = ()


class CaseValue(Struct, omit_defaults=True, rename="camel"):
    """One named value of a case. It is never cut, so that the page can save the case again."""

    name: str
    text: int
    """A number in the page's text table."""
    is_json: bool = False
    is_answer: bool = False
    """Whether a recorded arm gives it as its reply, in which case it is not shown as an input."""


class CaseVersion(Struct, omit_defaults=True, tag="version"):
    """A case as one run had it. The runs of a comparison may differ, if the case was edited."""

    case: str
    run: str
    values: Sequence[CaseValue]
    rules: str = ""
    """The case's own `checks` and `pass_score`, as a JSON object."""


def case_version(
    case: CaseRecord, run: str, answer_columns: Collection[str], texts: TextTable
) -> CaseVersion:
    values = []
    for name, value in case.values.items():
        is_json = not isinstance(value, str)
        text = as_json(to_builtins(value)) if is_json else value
        values.append(CaseValue(name, texts.number(text), is_json, name in answer_columns))
    rules = {"checks": case.checks or None, "pass_score": case.pass_score}
    given = {name: rule for name, rule in rules.items() if rule is not None}
    return CaseVersion(case.id, run, values, encode(given).decode() if given else "")


def grid_cell(column: Column, case: str) -> GridCell | None:
    """`None` if the column's arm did not run the case."""
    if (result := column.results.get(case)) is None:
        return None
    cell, metric = status_cell(result), column.metric
    if metric is None or metric.kind in ("pass_rate", "preference"):
        return cell
    if not (trials := column.values.get(case)):
        return cell
    value = fmean(trials)
    is_quality = metric.kind in ("score", "check", "measure")
    merit = metric.sign * round(value, 9) if is_quality else None
    return replace(cell, figure=amount(metric, value), merit=merit)


@lru_cache(maxsize=4096)
def status_cell(result: CaseResult) -> GridCell:
    """A cell with no figure. Most cases end alike, so these are cached."""
    tally = result.overall
    status, said = status_word(tally), standing(result)
    if status == "pass" and not result.checks:
        status, said = "unchecked", "gave an unchecked answer"
    if tally.trials and result.errors:
        said += f", with {counted(result.errors, 'error')}"
    return GridCell(
        status=status,
        said=said,
        share=tally.passes / tally.trials if tally.trials else None,
        count=f"{tally.passes}/{tally.trials}" if tally.is_flaky else "",
        errors=result.errors,
    )
