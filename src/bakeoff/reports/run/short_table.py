"""The one table of the short report: a row for each arm, with its quality, cost and latency."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bakeoff.analysis.figures import ArmSummary
from bakeoff.analysis.summary import Summary
from bakeoff.core.change import first_few
from bakeoff.core.metric import PASS_RATE
from bakeoff.reports import terminal
from bakeoff.reports.blocks import Line, Table
from bakeoff.reports.phrases import (
    amount,
    amount_range,
    order_sentence,
    rate_range,
    score,
    verdict_word,
)
from bakeoff.reports.run.check_tables import JUDGES_ARE_MODELS, is_weak
from bakeoff.reports.run.run_tables import cache_saving, judges_cost
from bakeoff.support.wording import UNDEFINED, clip_apart, dollars, duration, percent

_MOST_MEASURES = 3
_MOST_NAMED = 3
_LAST_TO_GO = 6
_STEADY_JUDGE = 0.8


class _Column(NamedTuple):
    """A heading, and a cell for each arm."""

    heading: str
    cells: Sequence[str | Line]
    priority: int | None = None
    """A narrow terminal drops the lowest first. A column without one always stays."""
    is_wordy: bool = False

    @property
    def width(self) -> int:
        texts = (cell if isinstance(cell, str) else cell.text for cell in self.cells)
        return max(map(terminal.cells, (self.heading, *texts))) + terminal.GAP


def arms_at_a_glance(summary: Summary, *, with_tests: bool) -> list[Line | Table]:
    """The table without the columns that would say nothing, and a few notes under it.

    `with_tests` adds each arm's paired test in a word, for a run with too many arms for sentences.
    """
    arms = list(summary.arms.values())
    columns = [
        *_quality(summary, arms),
        *_pairwise(summary),
        *_measures(summary, arms),
        *_cost_and_speed(summary, arms),
    ]
    if with_tests:
        columns.append(_tests(summary))
    # Long names are shortened to keep the columns that go last, but push out the others.
    kept = [each for each in columns if each.priority in (None, _LAST_TO_GO)]
    room = terminal.width() - sum(each.width for each in kept)
    names = clip_apart(summary.arms, max(room, terminal.NARROWEST_NAMES))
    best = summary.verdict.best if len(arms) > 1 else None
    rows: list[list[str | Line]] = [
        [Line(short, "good" if name == best else "plain"), *(each.cells[row] for each in columns)]
        for row, (name, short) in enumerate(names.items())
    ]
    numbered = list(enumerate(columns, 1))
    optional = sorted((each.priority, n) for n, each in numbered if each.priority is not None)
    table = Table(
        ["Arm", *(each.heading for each in columns)],
        rows,
        wordy=[n for n, each in numbered if each.is_wordy],
        optional=[n for _, n in optional],
    )
    return [table, *_notes(summary, arms)]


def _quality(summary: Summary, arms: Sequence[ArmSummary]) -> Iterator[_Column]:
    """The metric of the verdict with its range, and then the other figures of the checks."""
    metric, has_checks = summary.metric, bool(summary.record.checks)
    leading = metric.kind if metric and summary.verdict.ranking else PASS_RATE.kind
    if metric and leading not in ("pass_rate", "preference"):
        standings = [summary.verdict.ranking.get(arm.name) for arm in arms]
        means = [amount(metric, each.mean if each else None) for each in standings]
        ranges = [amount_range(metric, each.interval if each else None) for each in standings]
        heading = {"score": "Mean score", "cost": "Mean cost", "latency": "Mean latency"}
        yield _Column(heading.get(leading, metric.title), means)
        yield from _unless_blank(_Column("95% range", ranges))
    if has_checks:
        rates = [percent(arm.pass_rate) if arm.cases else "n/a" for arm in arms]
        yield _Column("Pass rate", rates)
        if leading in ("pass_rate", "preference"):
            ranges = [rate_range(arm.interval) for arm in arms]
            yield from _unless_blank(_Column("95% range", ranges))
        yield _Column("Passed", [f"{a.passed:,}/{a.passed + a.failed:,}" for a in arms], 2)
    else:
        yield _Column("Answers", [f"{arm.passed + arm.failed:,}" for arm in arms], 2)
    yield from _counts("Errors", [arm.errors for arm in arms])
    if leading != "score" and any(score(a.mean_score) != score(a.pass_rate) for a in arms):
        yield _Column("Mean score", [score(arm.mean_score) for arm in arms], 3)
    if any(arm.flaky_cases for arm in arms):
        yield _Column("Flaky", [f"{arm.flaky_cases:,}" for arm in arms], 4)


def _pairwise(summary: Summary) -> Iterator[_Column]:
    if not summary.pairwise:
        return
    duels = {each.a: each for each in summary.pairwise}
    cells: list[str | Line] = []
    for name in summary.arms:
        if own := duels.get(name):
            cells.append(f"{own.wins:,}-{own.ties:,}-{own.losses:,}")
        elif name == summary.record.pairwise_reference:
            cells.append(Line("reference", "quiet"))
        else:
            cells.append(UNDEFINED)
    yield _Column("Won-tied-lost", cells)
    errors = [duels[name].errors if name in duels else 0 for name in summary.arms]
    yield from _counts("Judge errors", errors)


def _measures(summary: Summary, arms: Sequence[ArmSummary]) -> Iterator[_Column]:
    measures = [each for each in summary.metrics.values() if each.kind == "measure"]
    others = [each for each in measures if not summary.metric or each.key != summary.metric.key]
    for metric in others[:_MOST_MEASURES]:
        found = [arm.measures.get(metric.source) for arm in arms]
        means = [amount(metric, each.mean if each else None) for each in found]
        yield _Column(metric.title, means, 1)


def _cost_and_speed(summary: Summary, arms: Sequence[ArmSummary]) -> Iterator[_Column]:
    if any(arm.cost_usd is not None for arm in arms):
        yield _Column("Cost", [dollars(arm.cost_usd) for arm in arms])
    duels = {each.a: each.judge_cost_usd for each in summary.pairwise}
    judging = [_added(judges_cost(arm), duels.get(arm.name, 0)) for arm in arms]
    if any(judging):
        yield _Column("Judge cost", [dollars(cost) for cost in judging], _LAST_TO_GO)
    if has_user_cost := any(arm.user_cost_usd for arm in arms):
        yield _Column("User cost", [dollars(arm.user_cost_usd) for arm in arms], _LAST_TO_GO)
    if any((arm.latency_ms.p50 or 0) >= 1 for arm in arms):
        # Without every cost, the table would not add up to what the run spent.
        priority = 5 if any(judging) or has_user_cost else _LAST_TO_GO
        yield _Column("Latency", [duration(arm.latency_ms.p50) for arm in arms], priority)
    if any(arm.first_token_ms.p50 is not None for arm in arms):
        yield _Column("First token", [duration(arm.first_token_ms.p50) for arm in arms], 3)


def _added(cost: float | None, other: float | None) -> float | None:
    return None if cost is None or other is None else cost + other


def _tests(summary: Summary) -> _Column:
    reference = summary.comparisons[0].b
    words = {each.a: verdict_word(each) for each in summary.comparisons}
    words[reference] = Line("best" if reference == summary.verdict.best else "reference", "quiet")
    cells = [words.get(name, Line(UNDEFINED)) for name in summary.arms]
    return _Column("Verdict", cells, is_wordy=True)


def _counts(heading: str, counts: Sequence[int]) -> Iterator[_Column]:
    """A column of errors, if there were any."""
    if any(counts):
        yield _Column(heading, [Line(f"{n:,}", "bad" if n else "plain") for n in counts])


def _unless_blank(column: _Column) -> Iterator[_Column]:
    if any(cell != UNDEFINED for cell in column.cells):
        yield column


def _notes(summary: Summary, arms: Sequence[ArmSummary]) -> Iterator[Line]:
    """What a reader would be sorry to have missed in the tables that the short report drops."""
    if len(arms) == 1:
        yield from _weakest_checks(arms[0])
    if chosen := summary.arms.get(summary.verdict.best or ""):
        yield from _weak_tags(chosen)
    if "judge" in summary.record.checks.values():
        yield JUDGES_ARE_MODELS
    for each in summary.pairwise:
        if each.order.pairs and (each.order.consistency or 0) < _STEADY_JUDGE:
            yield Line(f"{each.a}: {order_sentence(each.order)}", "warning")
    yield from cache_saving(arms)


def _weakest_checks(arm: ArmSummary) -> Iterator[Line]:
    rates = {name: each.pass_rate or 0 for name, each in arm.checks.items()}
    failing = sorted((name for name in rates if rates[name] < 1), key=rates.__getitem__)
    if failing and len(rates) > 1:
        listed = [f"{name} {percent(rates[name])}" for name in failing]
        yield Line(f"Weakest checks: {first_few(listed, _MOST_NAMED)}.")


def _weak_tags(arm: ArmSummary) -> Iterator[Line]:
    rates = {tag: rate.pass_rate or 0 for tag, rate in arm.tags.items() if is_weak(rate)}
    weak = [
        tag for tag in sorted(rates, key=rates.__getitem__) if rates[tag] < (arm.pass_rate or 0)
    ]
    names = clip_apart(weak, 30)
    listed = [f"{names[tag]} ({percent(rates[tag])} of {arm.tags[tag].cases:,})" for tag in weak]
    if listed:
        yield Line(f"Weak tags in {arm.name}: {first_few(listed, _MOST_NAMED)}.", "warning")
