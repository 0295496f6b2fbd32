"""What a person reads about a run."""

import shlex
from collections.abc import Iterable, Iterator

from bakeoff.analysis.pairing import Difference
from bakeoff.analysis.summary import Summary
from bakeoff.reports import race_report
from bakeoff.reports.blocks import Line, Section
from bakeoff.reports.changes import change_counts, change_lines
from bakeoff.reports.phrases import for_a_thousand, rate_range, verdict_sentence, verdict_word
from bakeoff.reports.run_failures import run_failures
from bakeoff.reports.run_tables import run_tables
from bakeoff.support.wording import counted, dollars, percent

_ERRORS_THAT_BIAS = 0.05
_CHANGES_OF_A_KIND = 10


def title(summary: Summary) -> str:
    record = summary.record
    cases = len({case for results in summary.results.values() for case in results})
    if record.race:
        cases = record.race.cases
    sizes = [counted(len(record.arms), "arm"), counted(cases, "case")]
    return f"{record.suite}: {', '.join(sizes + [f'{record.trials} trials'] * (record.trials > 1))}"


def for_terminal(summary: Summary, *, verbose: bool = False) -> Iterator[Section]:
    """The verdict comes last, where the eye is when the command ends."""
    first, *tables = table_sections(summary, verbose)
    yield first._replace(title=title(summary))
    yield from tables
    yield from run_failures(summary, verbose=verbose)
    yield baseline_section(summary, None if verbose else _CHANGES_OF_A_KIND)
    yield verdict_section(summary)
    yield Section("", [*spending_lines(summary), *gate_lines(summary, summary.record.id)])


def for_reading(summary: Summary) -> Iterator[Section]:
    """The verdict comes first, for a page that is read from the top."""
    yield Section("", gate_lines(summary, "latest"))
    yield verdict_section(summary)
    yield baseline_section(summary, _CHANGES_OF_A_KIND)
    first, *tables = table_sections(summary, verbose=False)
    yield first._replace(title="Arms")
    yield from tables
    yield from run_failures(summary, verbose=False)
    yield Section("", spending_lines(summary))


def table_sections(summary: Summary, verbose: bool) -> Iterable[Section]:
    if summary.race:
        return [race_report.standings(summary.race, summary)]
    return run_tables(summary, verbose=verbose)


def verdict_section(summary: Summary) -> Section:
    if summary.race:
        return race_report.verdict(summary.race, summary)
    if (best := summary.verdict.best) is None:
        return Section("Verdict", [Line("None: no attempt was scored.", "bad")])
    lines = [headline(summary, best)] if summary.record.checks or not summary.pairwise else []
    if summary.arms[best].pass_rate and summary.record.checks and summary.comparisons:
        lines += _tests(sorted(summary.comparisons, key=lambda each: -(each.difference or 0)))
        if summary.comparisons[0].b != best:
            lines += rivals(summary)
    if summary.pairwise:
        lines += [Line("By the pairwise judge, in wins less losses:"), *_tests(summary.pairwise)]
    return Section("Verdict", [*lines, *advice(summary)])


def headline(summary: Summary, name: str) -> Line:
    """`name` is the best arm's."""
    if not summary.record.checks:
        return Line("None: the suite has no check, so no answer was scored.", "warning")
    best = summary.arms[name]
    standing = f"{percent(best.pass_rate)} of {counted(best.cases, 'case')}"
    standing += f" (95% range {rate_range(best.interval)})" if best.interval else ""
    standing += f", with {counted(best.errors, 'error')}" if best.errors else ""
    if len(summary.arms) == 1:
        return Line(f"{name} passes {standing}.")
    if not best.pass_rate:
        return Line("No arm passed any case.", "bad")
    if len(summary.verdict.tied_with_best) == 1 and all(each.pairs for each in summary.comparisons):
        return Line(f"{name} is the best: {standing}.", "good")
    is_shared = sum(arm.pass_rate == best.pass_rate for arm in summary.arms.values()) > 1
    return Line(f"{name} {'shares' if is_shared else 'has'} the highest pass rate: {standing}.")


def rivals(summary: Summary) -> list[Line]:
    names = [name for name in summary.verdict.tied_with_best if name != summary.verdict.best]
    return [Line(f"Cannot be told from the best: {', '.join(names)}.")] if names else []


def _tests(tests: Iterable[Difference]) -> list[Line]:
    return [
        Line(verdict_sentence(each, each.a, each.b), verdict_word(each).tone, 1) for each in tests
    ]


def advice(summary: Summary) -> list[Line]:
    """With no check every answer passes, and cost cannot be weighed against that."""
    has_passes = any(arm.pass_rate for arm in summary.arms.values())
    is_a_choice = len(summary.arms) > 1 and summary.record.checks and has_passes
    return [*(_on_cost(summary) if is_a_choice else ()), *_cautions(summary)]


def _on_cost(summary: Summary) -> Iterator[Line]:
    verdict, arms = summary.verdict, summary.arms
    if not any(arm.cost_usd for arm in arms.values()):
        return

    def priced(name: str) -> str:
        cost = for_a_thousand(arms[name].cost_per_attempt_usd)
        return f"{name} ({percent(arms[name].pass_rate)} at {cost} for 1,000 attempts)"

    if verdict.cheapest_tied and len(verdict.tied_with_best) > 1:
        yield Line(f"Cheapest that is tied with the best: {priced(verdict.cheapest_tied)}.")
    if verdict.best_value:
        caveat = "" if verdict.best_value in verdict.tied_with_best else ", but it is worse"
        yield Line(f"Best value, in passes for each dollar: {priced(verdict.best_value)}{caveat}.")
    if verdict.unknown_cost:
        yield Line(
            f"Not ranked by cost, which is unknown: {', '.join(verdict.unknown_cost)}.", "quiet"
        )


def _cautions(summary: Summary) -> Iterator[Line]:
    for arm in summary.arms.values():
        if arm.cases and arm.errors > _ERRORS_THAT_BIAS * arm.attempts:
            share = f"{counted(arm.errors, 'error')} ({percent(arm.errors / arm.attempts)})"
            yield Line(
                f"{arm.name} had {share}, left out of its figures. "
                "If they fell on hard cases, it looks better than it is.",
                "warning",
            )
    unchecked = {
        case
        for results in summary.results.values()
        for case, result in results.items()
        if result.overall.passes and not result.checks
    }
    if unchecked and summary.record.checks:
        yield Line(
            f"Counted as passing, with no check: {counted(len(unchecked), 'case')}.", "warning"
        )
    if cut := [
        f"{arm.cut_short:,} in {arm.name}" for arm in summary.arms.values() if arm.cut_short
    ]:
        yield Line(f"Answers cut short by `max_tokens`: {', '.join(cut)}.", "warning")


def baseline_section(
    summary: Summary, most_of_a_kind: int | None, how_to_see_all: str = "-v shows all"
) -> Section:
    if (report := summary.record.against_baseline) is None:
        return Section("", [])
    lines = [
        *(Line(f"Note: {note}.", "warning") for note in report.notes),
        change_counts(report.changes),
    ]
    lines += change_lines(report.changes, most_of_a_kind, how_to_see_all)
    if report.further_calls:
        lines.append(
            Line(
                f"{counted(report.further_calls, 'further trial')} tested the suspects; "
                "no figure includes them.",
                "quiet",
            )
        )
    return Section(f"Against {report.file}", lines)


def spending_lines(summary: Summary) -> list[Line]:
    spent, remedy = dollars(summary.known_spend), ""
    if unpriced := summary.unpriced_arms:
        unknown = f"an unknown amount on {', '.join(unpriced)}"
        spent = (
            f"{spent}, plus {unknown} (so the total is incomplete)"
            if summary.known_spend
            else unknown
        )
        if any(summary.arms[name].model for name in unpriced):
            remedy = " A model's `price` makes its cost known."
        elif not summary.known_spend:  # only the user's own code ran
            return [Line(f"Stored as run {summary.record.name}.", "quiet")]
    cached = sum(arm.cached for arm in summary.arms.values())
    reused = (
        f"; {cached:,} of {counted(summary.headline.attempts, 'answer')} needed no call"
        if cached
        else ""
    )
    return [Line(f"Run {summary.record.name} spent {spent}{reused}.{remedy}", "quiet")]


def gate_lines(summary: Summary, run: str) -> list[Line]:
    """`run` is how the reader can name this run: on another machine, only as their `latest`."""
    gate, record = summary.gate, summary.record
    report = record.against_baseline
    if gate.passed:
        is_gated = report or (record.gate.min_pass_rate is not None and record.gate.arms)
        return [Line("The gate holds.", "good")] if is_gated else []
    lines = [Line("The run is incomplete:" if gate.exit_code == 3 else "The gate failed:", "bad")]
    lines += [Line(reason, indent=1) for reason in gate.reasons]
    if gate.exit_code == 3 and not record.selection.replay:
        lines.append(Line("To make only the failed and missing calls, run it again with --resume."))
    elif gate.exit_code == 1 and report and report.failures:
        how = "accept it"
        if record.left_out_cases or record.left_out_arms or record.trials < report.trials:
            how, run = (
                f"run the whole suite with --trials {report.trials} --no-baseline, accept it",
                "latest",
            )
        lines.append(Line(f"If the change is intended, {how} and commit the file:"))
        lines.append(Line(f"bakeoff baseline {run} -o {shlex.quote(report.file)}", "code", 1))
    return lines
