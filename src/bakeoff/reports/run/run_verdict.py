"""A run's verdict in sentences: who is best, how sure that is, and what to do about it."""

from collections.abc import Iterable, Iterator, Sequence

from bakeoff.analysis.pairing import Difference, finding, worst_loss
from bakeoff.analysis.stats.estimates import wilson
from bakeoff.analysis.summary import Summary
from bakeoff.analysis.units import size_of
from bakeoff.core.metric import COST, PASS_RATE, PREFERENCE, SCORE, TOKENS, TURNS, Metric
from bakeoff.reports.blocks import Line, Section, Table
from bakeoff.reports.phrases import (
    amount,
    amount_range,
    change,
    finding_word,
    for_a_thousand,
    p_value,
    these,
    verdict_sentence,
    verdict_word,
)
from bakeoff.reports.run import race_report
from bakeoff.reports.run.failed_cases import count_cases
from bakeoff.support.wording import counted, percent

_ERRORS_THAT_BIAS = 0.05
_MOST_STRICT_CHECKS = 3


def verdict_section(summary: Summary) -> Section:
    """The whole verdict, with a sentence for each test."""
    if summary.race:
        return Section("Verdict", brief(summary))
    metric, lines = summary.metric, [_headline(summary), *_ranked_cases(summary)]
    if metric and _has_a_contest(summary):
        lines += _tests(summary.comparisons, metric)
        if summary.comparisons[0].b != summary.verdict.best:
            lines += _tests(_against_leader(summary), metric)
            lines += _rivals(summary)
    if summary.pairwise and metric != PREFERENCE:
        lines.append(Line("By the pairwise judge, in wins less losses:"))
        lines += _tests(summary.pairwise, PREFERENCE)
    return Section("Verdict", [*lines, *scope_lines(summary), *_advice(summary)])


def brief(summary: Summary, *, names_rivals: bool = True) -> list[Line]:
    """The verdict for a report that shows the tests in a table. The first line is the headline.

    `names_rivals` lists the arms that cannot be told from the best.
    """
    if summary.race:
        return [*race_report.verdict(summary.race, summary), *scope_lines(summary)]
    metric, lines = summary.metric, [_headline(summary), *scope_lines(summary)]
    lines += _ranked_cases(summary)
    if metric and _has_a_contest(summary):
        if names_rivals:
            lines += _rivals(summary)
        narrower = [each for each in summary.comparisons if finding(each) != each.verdict]
        if summary.comparisons[0].b in summary.verdict.set_apart:
            narrower += _against_leader(summary)
        lines += [line._replace(indent=0) for line in _tests(narrower, metric)]
    if any(each.pairs for each in summary.pairwise):
        lines.append(Line(_preference(summary.pairwise)))
    elif summary.pairwise and metric != PREFERENCE:
        lines.append(Line("The pairwise judge gave no verdict: all its calls failed.", "warning"))
    return [*lines, *_advice(summary)]


def scope_lines(summary: Summary) -> list[Line]:
    """How the run departs from a plain run of its suite, in ways that change what it shows."""
    record, chosen, lines = summary.record, summary.record.selection, []
    if chosen.only:
        went = "failed" if chosen.only == "failed" else "had errors"
        said = f"This run has only the cases that {went} before, so its rates are not the suite's."
        lines.append(Line(said, "warning"))
    if chosen.sample and record.left_out_cases:
        drawn = count_cases(summary)
        size = f"{drawn:,} of the suite's {counted(drawn + record.left_out_cases, 'case')}"
        if record.status == "interrupted" or summary.attempts < record.planned_attempts:
            size = "the suite's cases"
        lines.append(Line(f"This run is a random sample of {size}."))
    if record.rescored_from:
        lines.append(Line(f"These are the answers of run {record.rescored_from}, scored again."))
    return lines


def _has_a_contest(summary: Summary) -> bool:
    """Whether there is more than one arm, and anything by which to tell them apart."""
    ranking = summary.verdict.ranking
    if summary.metric == PASS_RATE and not any(each.mean for each in ranking.values()):
        return False
    return bool(ranking and summary.comparisons)


def _headline(summary: Summary) -> Line:
    """The verdict in one sentence."""
    metric, verdict = summary.metric, summary.verdict
    if metric is None or not verdict.ranking:
        return _no_verdict(summary)
    if (best := verdict.best) is None:
        return Line(f"No arm can be named the best: {_why_no_best(summary)}.", "warning")
    standing = _standing(summary, metric, best)
    if len(summary.arms) == 1:
        verb = "passes" if metric == PASS_RATE else f"has a {_mean_of(metric)} of"
        return Line(f"{best} {verb} {standing}.")
    if not _has_a_contest(summary):
        return Line("No arm passed any case.", "bad")
    tests = summary.decision.against_leader.values()
    others = [each for each in tests if each.a in verdict.ranking]
    others = [each for each in others if each.a not in verdict.set_apart] or others
    by = "" if metric == PASS_RATE else f" by {metric.title}"
    if others and all(each.verdict == "worse" for each in others):
        return Line(f"{best} is the best{by}: {standing}.", "good")
    if others and all(finding(each) == "worse" for each in others):
        scope, standing = these(verdict.shared_cases), _standing_on_these(summary, metric, best)
        return Line(f"{best} is the best{by} on {scope}: {standing}.", "good")
    means = [each.mean for name, each in verdict.ranking.items() if name not in verdict.set_apart]
    if len(means) == 1:
        return Line(f"{best} is the only arm that can be ranked{by}: {standing}.")
    is_shared = any(each.difference == 0 and each.a not in verdict.set_apart for each in others)
    top = "highest" if metric.better == "higher" else "lowest"
    return Line(f"{best} {'shares' if is_shared else 'has'} the {top} {metric.title}: {standing}.")


def _no_verdict(summary: Summary) -> Line:
    metric, named = summary.metric, summary.record.metric
    if not any(arm.cases for arm in summary.arms.values()):
        return Line("None: no attempt was scored.", "bad")
    if metric == PREFERENCE:
        return Line("None: every call to the pairwise judge failed.", "bad")
    if wanted := metric or named:
        return Line(f"None: no attempt has a number for `{wanted.name}`.", "bad")
    return Line("None: the suite has no check, so no answer was scored.", "warning")


def _why_no_best(summary: Summary) -> str:
    verdict = summary.verdict
    for test in summary.decision.against_leader.values():
        if finding(test) == "better":
            said = f"{test.a} beats {test.b} on the cases that they share"
            return (
                f"{said}, but it has too few to be ranked" if test.a in verdict.set_apart else said
            )
    if not verdict.shared_cases:
        return "no case was scored in all of them"
    return f"only {counted(verdict.shared_cases, 'case')} can be compared across all of them"


def _mean_of(metric: Metric) -> str:
    return metric.title if metric.kind in ("score", "preference") else f"mean {metric.title}"


def _standing(summary: Summary, metric: Metric, arm: str) -> str:
    standing, errors = summary.verdict.ranking[arm], summary.arms[arm].errors
    cases = counted(standing.cases, "case")
    said = f"{amount(metric, standing.mean)} {'of' if metric.unit == 'share' else 'over'} {cases}"
    if metric == PREFERENCE:
        reference = summary.record.pairwise_reference
        if arm == reference:
            return f"no arm won more often than it lost against it, over {cases}"
        said = f"{amount(metric, standing.mean)} in wins less losses to {reference}, over {cases}"
    elif standing.interval:
        said += f" (95% range {amount_range(metric, standing.interval)})"
    return f"{said}, with {counted(errors, 'error')}" if errors else said


def _standing_on_these(summary: Summary, metric: Metric, arm: str) -> str:
    standing = summary.verdict.ranking[arm]
    mean, trials = amount(metric, standing.mean), counted(standing.trials, "trial")
    if metric.unit != "share":
        return f"{mean} over {trials}"
    interval = amount_range(metric, wilson(standing.mean, standing.trials))
    return f"{mean} of {trials} (95% range {interval})"


def _ranked_cases(summary: Summary) -> Iterator[Line]:
    """Which cases the ranking rests on, where that is not simply all of them."""
    verdict, metric = summary.verdict, summary.metric
    if metric is None or len(verdict.ranking) < 2:
        return
    sizes = {name: len(summary.values(name, metric)) for name in verdict.ranking}
    fullest = max(sizes.values())
    if verdict.best and verdict.shared_cases < fullest:
        shared = counted(verdict.shared_cases, "case")
        yield Line(f"The arms are ranked on the {shared} that they share.")
    for name in verdict.set_apart:
        scored = f"it was scored on only {sizes[name]:,} of {counted(fullest, 'case')}"
        remedy = " Mend its errors, then run it again." if summary.arms[name].errors else ""
        yield Line(f"{name} stands apart and is not ranked: {scored}.{remedy}", "warning")


def _against_leader(summary: Summary) -> list[Difference]:
    """The tests behind the ranking that `comparisons` lacks, when it is against a reference."""
    reference = summary.comparisons[0].b
    told = {reference, *summary.verdict.set_apart}
    tests = summary.decision.against_leader.values()
    return [each for each in tests if each.b != reference and each.a not in told]


def _rivals(summary: Summary) -> list[Line]:
    names = [name for name in summary.verdict.tied_with_best if name != summary.verdict.best]
    return [Line(f"Cannot be told from the best: {', '.join(names)}.")] if names else []


def _tests(tests: Iterable[Difference], metric: Metric) -> list[Line]:
    return [
        Line(verdict_sentence(each, each.a, each.b, metric), verdict_word(each).tone, 1)
        for each in sorted(tests, key=lambda each: -metric.sign * (each.difference or 0))
    ]


def _preference(duels: Sequence[Difference]) -> str:
    reference = duels[0].b

    def arms(verdict: str) -> str:
        return ", ".join(each.a for each in duels if each.pairs and each.verdict == verdict)

    views = []
    if better := arms("better"):
        views.append(f"prefers {better} to {reference}")
    if worse := arms("worse"):
        views.append(f"prefers {reference} to {worse}")
    if unclear := arms("unclear"):
        views.append(f"cannot tell {unclear} from {reference}")
    if unjudged := ", ".join(each.a for each in duels if not each.pairs):
        views.append(f"gave no verdict on {unjudged}")
    return f"The pairwise judge {', and '.join(views)}."


def agent_section(summary: Summary) -> Section:
    """The narrower test on each figure, which leads a coding-agent run: it has few tasks."""
    metric, tests = summary.metric, summary.comparisons
    has_agents = any("agent" in arm.settings for arm in summary.record.arms)
    if not (has_agents and metric and any(each.on_these_cases for each in tests)):
        return Section("", [])
    others = [each for each in (PASS_RATE, COST, TURNS, TOKENS) if each.kind != metric.kind]
    others = [each for each in others if summary.metrics.get(each.name) == each]
    reference, metrics = tests[0].b, {each.name: each for each in (metric, *others)}
    tests = [*tests, *summary.against(reference, others)]
    rows: list[list[str | Line]] = []
    for arm in summary.arms:
        for test in tests:
            if test.a == arm and test.on_these_cases:
                figure = metrics[test.metric or ""]
                rows.append(
                    [
                        arm,
                        figure.title,
                        amount(figure, test.a_mean),
                        amount(figure, test.b_mean),
                        change(test, figure),
                        p_value(test.on_these_cases.p_value),
                        finding_word(test.on_these_cases.verdict),
                    ]
                )
    header = ["Arm", "Figure", "Mean", reference, "Change", "p", "Verdict"]
    scope = these(max(each.pairs for each in tests), "task")
    note = Line(f"These tests count trials, so they speak only of {scope}.", "quiet")
    return Section(f"On {scope}, against {reference}", [Table(header, rows, wordy=[1, 6]), note])


def _advice(summary: Summary) -> list[Line]:
    """What to choose, what else to look at, and what might mislead."""
    metric, lines = summary.metric, list[Line]()
    if metric and summary.verdict.best and len(summary.arms) > 1:
        lines += _on_scores(summary, metric)
        if _has_a_contest(summary):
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
