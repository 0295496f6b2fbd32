"""What to do about a run's verdict: which arm to choose, and what might mislead."""

from collections.abc import Iterator

from bakeoff.analysis.pairing import worst_loss
from bakeoff.analysis.summary import Summary
from bakeoff.analysis.units import size_of
from bakeoff.core.metric import PASS_RATE, SCORE, Metric
from bakeoff.reports.blocks import Line
from bakeoff.reports.phrases import amount, for_a_thousand
from bakeoff.support.wording import counted, percent

_ERRORS_THAT_BIAS = 0.05
_MOST_STRICT_CHECKS = 3


def advice(summary: Summary, *, has_a_contest: bool) -> list[Line]:
    """What to choose, what else to look at, and what might mislead."""
    metric, lines = summary.metric, list[Line]()
    if metric and summary.verdict.best and len(summary.arms) > 1:
        lines += _on_scores(summary, metric)
        if has_a_contest:
            lines += _on_choosing(summary, metric)
        if metric.kind == "measure" and summary.is_direction_assumed:
            remedy = f"If lower is, set `metric: {{name: {metric.name}, better: lower}}`."
            lines.append(Line(f"This takes higher {metric.title} to be better. {remedy}", "quiet"))
    return [*lines, *_on_strict_checks(summary), *_cautions(summary)]


def _on_scores(summary: Summary, metric: Metric) -> Iterator[Line]:
    """A pass rate hides how well a graded check was passed, or how narrowly it was failed."""
    tied, arms = summary.verdict.tied_with_best, summary.arms
    is_graded = any(arms[name].mean_score != arms[name].pass_rate for name in tied)
    if metric != PASS_RATE or len(tied) < 2 or not is_graded:
        return
    by_score = summary.decide_on(SCORE)
    ranking = {name: each for name, each in by_score.verdict.ranking.items() if name in tied}
    scores = {name: amount(SCORE, each.mean) for name, each in ranking.items()}
    tests = summary.decision.against_leader
    is_exact_tie = all(tests[name].difference == 0 for name in tied if name in tests)
    can_tell = not set(tied) <= set(by_score.verdict.tied_with_best)
    if can_tell or (is_exact_tie and len(set(scores.values())) > 1):
        rates = "Pass rates tie" if is_exact_tie else "Pass rates cannot tell these arms apart"
        listed = ", ".join(f"{name} {score}" for name, score in scores.items())
        remedy = "To test that, add `--metric score` to `run` or `report`."
        yield Line(f"{rates}, but mean scores differ: {listed}. {remedy}", "warning")


def _on_choosing(summary: Summary, metric: Metric) -> Iterator[Line]:
    verdict = summary.verdict
    is_priced = metric.kind != "cost" and any(each.cost_usd for each in verdict.ranking.values())
    if verdict.margin is not None:
        yield _within_margin(summary, metric, verdict.margin, is_priced=is_priced)
    if not is_priced:
        return

    def priced(name: str) -> str:
        standing = verdict.ranking[name]
        cost = for_a_thousand(standing.cost_usd)
        return f"{name} ({amount(metric, standing.mean)} at {cost} for 1,000 attempts)"

    cheapest = verdict.cheapest_tied
    # On a few cases, even an arm that passed nothing cannot be told from the best.
    if cheapest and metric == PASS_RATE and not verdict.ranking[cheapest].mean:
        cheapest = None
    if verdict.margin is None and cheapest and len(verdict.tied_with_best) > 1:
        said = f"Cheapest that is tied with the best: {priced(cheapest)}"
        if terms := ", ".join(_terms(summary, metric, cheapest)):
            said += f", {terms}. Set `margin` to say how much worse is good enough"
        yield Line(f"{said}.")
    if verdict.best_value and verdict.margin is None:
        caveat = "" if verdict.best_value in verdict.tied_with_best else ", but it is worse"
        noun = "passes" if metric == PASS_RATE else metric.title
        yield Line(f"Best value, in {noun} for each dollar: {priced(verdict.best_value)}{caveat}.")
    if verdict.unknown_cost:
        unknown = ", ".join(verdict.unknown_cost)
        yield Line(f"Not ranked by cost, which is unknown: {unknown}.", "quiet")


def _terms(summary: Summary, metric: Metric, arm: str) -> Iterator[str]:
    """What choosing `arm` over the best could lose, and what it saves."""
    test = summary.decision.against_leader.get(arm)
    if test and (loss := worst_loss(test, metric)) is not None:
        yield f"at most {size_of(metric.unit, loss)} worse" if loss > 0 else "no worse"
    if saving := _saving(summary, arm):
        yield f"for {saving} less"


def _saving(summary: Summary, arm: str) -> str:
    """How much less than the best an arm costs, if it does."""
    ranking = summary.verdict.ranking
    own, best = ranking[arm].cost_usd, ranking[summary.verdict.best or arm].cost_usd
    if own is None or not best or own >= best:
        return ""
    saved = 1 - own / best
    return f"{saved:.0%}" if 0.01 <= saved <= 0.99 else percent(saved)


def _within_margin(summary: Summary, metric: Metric, margin: float, *, is_priced: bool) -> Line:
    verdict, tests = summary.verdict, summary.decision.against_leader
    best, chosen = verdict.best, verdict.recommended
    bound = f"at most {size_of(metric.unit, margin)} worse"
    if not is_priced or best in verdict.unknown_cost:
        ranked = (each for each in tests.values() if each.a not in verdict.set_apart)
        if near := ", ".join(each.a for each in ranked if each.within_margin):
            return Line(f"Shown to be {bound} than {best}: {near}.")
        return Line(f"No other arm is shown to be {bound} than {best}.")
    if chosen and chosen != best:
        saving = _saving(summary, chosen)
        said = f"Use {chosen}: the cheapest arm that is {bound} than {best}, for {saving} less."
        return Line(said, "good")
    cheaper = [n for n in verdict.ranking if n not in verdict.set_apart and _saving(summary, n)]
    if not cheaper:
        return Line(f"Use {best}: no arm is known to cost less.", "good")
    said, nearest = f"Use {best}: no cheaper arm is shown to be {bound}.", cheaper[0]
    if (loss := worst_loss(tests[nearest], metric)) is not None:
        risk = f"could be {size_of(metric.unit, loss)} worse"
        said += f" {nearest} costs {_saving(summary, nearest)} less, but {risk}."
        if -metric.sign * (tests[nearest].difference or 0) < margin:
            said += " More cases would narrow that."
    return Line(said, "good")


def _on_strict_checks(summary: Summary) -> Iterator[Line]:
    """Failures of form can fall more on one arm than another, and so change the ranking."""
    by_check = sorted(summary.form_failures().items(), key=lambda each: -sum(each[1].values()))
    for check, by_arm in by_check[:_MOST_STRICT_CHECKS]:
        total = sum(by_arm.values())
        answers = counted(total, "answer")
        if len(summary.arms) > 1:
            answers += f" ({', '.join(f'{count:,} in {arm}' for arm, count in by_arm.items())})"
        their, them = ("its", "it") if total == 1 else ("their", "them")
        yield Line(
            f"Check `{check}` failed {answers} only for {their} form, such as `**C**` for `C`. "
            f"`lenient: true` would pass {them}.",
            "warning",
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
        for results in (summary.results.values() if summary.record.checks else ())
        for case in results.map(lambda result: result.overall.passes and not result.checks)
    }
    if unchecked:
        yield Line(
            f"Counted as passing, with no check: {counted(len(unchecked), 'case')}.", "warning"
        )
    if cut := [
        f"{arm.cut_short:,} in {arm.name}" for arm in summary.arms.values() if arm.cut_short
    ]:
        yield Line(f"Answers cut short by `max_tokens`: {', '.join(cut)}.", "warning")
