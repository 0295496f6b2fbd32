"""Which tables a run gets, and those with a row for each arm."""

from collections.abc import Callable, Iterator, Sequence

from bakeoff.analysis.figures import ArmSummary, ScoreSummary
from bakeoff.analysis.summary import Summary
from bakeoff.analysis.trigger import trigger_rates
from bakeoff.analysis.units import in_unit
from bakeoff.core.change import first_few
from bakeoff.reports.blocks import MOST_ROWS, Line, Section, Table
from bakeoff.reports.phrases import rate_range, score
from bakeoff.reports.run.check_tables import check_sections, tag_section
from bakeoff.reports.run.class_tables import class_sections
from bakeoff.reports.run.trigger_report import trigger_sections
from bakeoff.support.wording import (
    UNDEFINED,
    UNKNOWN,
    clip_apart,
    counted,
    dollars,
    duration,
    percent,
)


def run_tables(summary: Summary, *, verbose: bool) -> Iterator[Section]:
    """The tables of the full report, starting with that of the arms' quality."""
    arms = list(summary.arms.values())
    yield Section("", [_quality(arms) if summary.record.checks else _answers(arms)])
    if any(
        arm.cost_usd is not None or arm.latency_ms.p50 is not None or arm.judge_cost_usd != 0
        for arm in arms
    ):
        yield Section("Cost and speed", [_cost(arms), *cache_saving(arms)])
    if rates := trigger_rates(summary.data):
        # The tables of checks and tags would only say the same again.
        yield from trigger_sections(rates, verbose=verbose)
        yield Section("Measures", _measures(arms))
        return
    yield from check_sections(summary, verbose)
    if summary.record.trials > 1 and summary.record.checks:
        yield Section(f"Consistency over {summary.record.trials} trials", _consistency(summary))
    classifying = [n for n, kind in summary.record.checks.items() if kind in ("label", "labels")]
    for name in classifying if verbose else classifying[:MOST_ROWS]:
        yield from class_sections(name, summary, verbose)
    yield Section("Measures", _measures(arms))
    if summary.record.checks:
        yield tag_section(arms, verbose)


def _quality(arms: Sequence[ArmSummary]) -> Table:
    rows: list[list[str | Line]] = [
        [
            arm.name,
            percent(arm.pass_rate) if arm.cases else "n/a",
            rate_range(arm.interval),
            f"{arm.passed:,}/{arm.passed + arm.failed:,}",
            _errors(arm),
            score(arm.mean_score, arm.score_interval),
        ]
        for arm in arms
    ]
    return Table(["Arm", "Pass rate", "95% range", "Passed", "Errors", "Mean score"], rows)


def _answers(arms: Sequence[ArmSummary]) -> Table:
    """The table for a run with no check, where a pass rate would say nothing."""
    rows: list[list[str | Line]] = [
        [arm.name, f"{arm.passed + arm.failed:,}", _errors(arm)] for arm in arms
    ]
    return Table(["Arm", "Answers", "Errors"], rows)


def _errors(arm: ArmSummary) -> Line:
    return Line(f"{arm.errors:,}", "bad" if arm.errors else "plain")


def _cost(arms: Sequence[ArmSummary]) -> Table:
    def tokens(count: float | None, unknown: str = UNKNOWN) -> str:
        return unknown if count is None else f"{count:,.0f}"

    def side_cost(cost: float | None) -> str:
        return UNDEFINED if cost == 0 else dollars(cost)

    columns: dict[str, Callable[[ArmSummary], str]] = {
        "Cost": lambda arm: dollars(arm.cost_usd),
        "Judge cost": lambda arm: side_cost(judges_cost(arm)),
        "User cost": lambda arm: side_cost(arm.user_cost_usd),
        "Tokens in": lambda arm: tokens(arm.input_tokens),
        "out": lambda arm: tokens(arm.output_tokens),
        "p50": lambda arm: duration(arm.latency_ms.p50),
        "p95": lambda arm: duration(arm.latency_ms.p95),
        "Tokens/s": lambda arm: tokens(arm.output_tokens_per_second, UNDEFINED),
        "First token": lambda arm: duration(arm.first_token_ms.p50),
        "Retries": lambda arm: tokens(arm.retries or None, UNDEFINED),
    }
    shown = {
        title: cell
        for title, cell in columns.items()
        if any(cell(arm) != UNDEFINED for arm in arms)
    }
    return Table(
        ["Arm", *shown], [[arm.name, *(cell(arm) for cell in shown.values())] for arm in arms]
    )


def judges_cost(arm: ArmSummary) -> float | None:
    """What the checks' models cost, without the simulated user that `judge_cost_usd` includes."""
    if arm.judge_cost_usd is None or arm.user_cost_usd is None:
        return None
    return round(arm.judge_cost_usd - arm.user_cost_usd, 12)


def cache_saving(arms: Sequence[ArmSummary]) -> list[Line]:
    """A line that says what the vendors' prompt caches saved, if they did."""
    saved = sum(arm.cache_saving_usd or 0 for arm in arms)
    said = f"The vendors' prompt caches took {dollars(saved)} off these costs."
    return [Line(said, "quiet")] if saved > 0 else []


def _consistency(summary: Summary) -> list[Line | Table]:
    k = summary.record.trials

    def row(name: str, quality: ScoreSummary) -> list[str]:
        flaky = [f"{quality.flaky_cases:,}", percent(quality.flakiness)]
        return [
            name,
            *flaky,
            percent(quality.pass_any_k.get(k)),
            percent(quality.pass_all_k.get(k)),
        ]

    rows, notes = [], []
    for arm in summary.arms.values():
        rows.append(row(arm.name, arm))
        if 1 < len(arm.checks) <= MOST_ROWS:
            rows += [row(f"  {name}", check) for name, check in arm.checks.items()]
        if short := arm.cases - arm.cases_for_k.get(k, 0):
            notes.append(
                Line(
                    f"{arm.name}: pass@{k} and pass^{k} leave out "
                    f"{counted(short, 'case')} with errors.",
                    "quiet",
                )
            )
        if flaky := [
            case for case, result in summary.results[arm.name].items() if result.overall.is_flaky
        ]:
            listed = first_few(list(clip_apart(flaky, 30).values()), 10)
            notes.append(Line(f"Flaky in {arm.name}: {listed}", "warning"))
    return [Table(["Arm", "Flaky cases", "Flakiness", f"pass@{k}", f"pass^{k}"], rows), *notes]


def _measures(arms: Sequence[ArmSummary]) -> list[Line | Table]:
    """A table for each kind of measure: numbers, true or false, and words."""
    numbers, rates, words = [], [], []
    for arm in arms:
        for name, measure in arm.measures.items():
            n = f"{measure.n:,}"
            if measure.kind == "number":
                spread = measure.mean, measure.standard_deviation, measure.standard_error
                numbers.append([arm.name, name, *(in_unit("number", each) for each in spread), n])
            elif measure.kind == "boolean":
                k = max(measure.pass_all_k)
                always = f"{percent(measure.pass_all_k[k])} in all {k}" if k > 1 else UNDEFINED
                rate = percent(measure.mean), rate_range(measure.interval)
                rates.append([arm.name, name, *rate, always, n])
            if measure.counts:
                short = clip_apart(measure.counts, 30)
                counts = [f"{short[word]} {count:,}" for word, count in measure.counts.items()]
                words.append([arm.name, name, first_few(counts, 10)])
    tables = [
        Table(["Arm", "Measure", "Mean", "Std dev", "Std error", "n"], numbers, wordy=[1]),
        Table(["Arm", "Measure", "True", "95% range", "pass^k", "n"], rates, wordy=[1]),
        Table(["Arm", "Measure", "Counts"], words, wordy=[1, 2]),
    ]
    parts: list[Line | Table] = []
    for table in tables:
        if table.rows:
            parts += [Line(""), table] if parts else [table]
    return parts
