"""A run's verdict in sentences: who is best, and how sure that is."""

from collections.abc import Iterable, Iterator, Sequence

from bakeoff.analysis.pairing import Difference, finding
from bakeoff.analysis.stats.estimates import wilson
from bakeoff.analysis.summary import Summary
from bakeoff.core.metric import PASS_RATE, PREFERENCE, Metric
from bakeoff.reports.blocks import Line, Section
from bakeoff.reports.phrases import amount, amount_range, these, verdict_sentence, verdict_word
from bakeoff.reports.run import race_report
from bakeoff.reports.run.failed_cases import count_cases
from bakeoff.reports.run.run_advice import advice
from bakeoff.support.wording import counted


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
    return Section(
        "Verdict",
        [*lines, *scope_lines(summary), *advice(summary, has_a_contest=_has_a_contest(summary))],
    )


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
    return [*lines, *advice(summary, has_a_contest=_has_a_contest(summary))]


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
    if record.is_calibration:
        said = "`calibrate` made this run, with only the arms and checks that it measured."
        lines.append(Line(f"{said} `bakeoff history` lists the others.", "warning"))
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
    mean = amount(metric, standing.mean) + (" an attempt" if metric.kind == "cost" else "")
    said = f"{mean} {'of' if metric.unit == 'share' else 'over'} {cases}"
    if metric == PREFERENCE:
        reference = summary.record.pairwise_reference
        if arm == reference:
            return f"no other arm has more wins than losses against it, over {cases}"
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
