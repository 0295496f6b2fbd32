"""What a person reads about a race, in place of a run's figures and verdict."""

from bakeoff.analysis.race import RaceResult
from bakeoff.analysis.stats.estimates import mean
from bakeoff.analysis.summary import Summary
from bakeoff.analysis.units import size_of
from bakeoff.core.metric import PASS_RATE
from bakeoff.reports.blocks import Line, Section, Table
from bakeoff.reports.phrases import amount, heading
from bakeoff.support.wording import counted, dollars, percent


def standings(race: RaceResult, summary: Summary) -> Section:
    """The table of a race: how far each arm got, with the leader first."""

    def result(arm: str) -> Line:
        if arm == race.winner:
            return Line("winner", "good")
        if arm in race.dropped:
            return Line("dropped", "bad")
        if race.winner:
            return Line("not better by the margin")
        return Line("leading" if arm == race.leader else "undecided", "warning")

    def so_far(arm: str) -> float | None:
        means = [mean(trials) for trials in summary.values(arm, metric).values()]
        return mean(means) if means else None

    metric = summary.metric or PASS_RATE
    ranked = sorted(
        summary.arms.values(),
        key=lambda arm: (
            arm.name != race.leader,
            -arm.attempts,
            -metric.sign * (so_far(arm.name) or 0),
        ),
    )
    rows: list[list[str | Line]] = [
        [
            arm.name,
            f"{arm.cases:,}",
            amount(metric, so_far(arm.name)),
            Line(f"{arm.errors:,}", "bad" if arm.errors else "plain"),
            dollars(arm.cost_usd if arm.attempts else 0),
            result(arm.name),
        ]
        for arm in ranked
    ]
    figure = "Passed" if metric == PASS_RATE else heading(metric)
    table = Table(["Arm", "Cases", figure, "Errors", "Cost", "Result"], rows, wordy=[5])
    caution = (
        "These figures rest on different cases and on when each arm stopped: do not quote them."
    )
    return Section("Race", [table, Line(caution, "quiet")])


def verdict(race: RaceResult, summary: Summary) -> list[Line]:
    """Who won and what that saved, or between which arms it is undecided."""
    if race.winner is None:
        live = ", ".join(arm for arm in summary.arms if arm not in race.dropped)
        leads = f" {race.leader} leads." if race.leader else ""
        return [Line(f"Undecided between {live}.{leads}", "warning")]
    if len(summary.arms) == 1:
        return [Line(f"{race.winner} wins: it is the only arm.")]
    metric = summary.metric or PASS_RATE
    if metric == PASS_RATE and not any(arm.passed for arm in summary.arms.values()):
        return [Line("No arm passed any case.", "bad")]
    claim = f"is within {size_of(metric.unit, race.margin)} of" if race.margin else "has"
    cases = counted(race.full_attempts // summary.record.trials // len(summary.arms), "case")
    won = f"{race.winner} {claim} the best {metric.title} on these {cases}, with 95% confidence."
    saved = percent(1 - race.attempts / race.full_attempts)
    if race.saved_usd:
        saved += f", about {dollars(race.saved_usd)}"
    took = f"It took {race.attempts:,} of {counted(race.full_attempts, 'attempt')}, saving {saved}."
    return [Line(won, "good"), Line(took)]
