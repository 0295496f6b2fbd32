"""What `calibrate` prints."""

from collections.abc import Iterator, Mapping, Sequence

from bakeoff.analysis.calibration import Agreement, Disagreement, Figure, JudgeComparison
from bakeoff.reports.blocks import Line, Section, Table, and_more
from bakeoff.reports.phrases import gap_range, order_sentence, p_value, rate_range
from bakeoff.support.wording import UNDEFINED, clip, clip_apart, counted, percent, points

_MOST_SHOWN = 10
_FEW_LABELS = 30


def sections(
    judges: Mapping[str, Agreement], comparisons: Sequence[JudgeComparison], *, verbose: bool
) -> Iterator[Section]:
    """Report on each judge and, if there are several, on which agrees better."""
    for name, found in judges.items():
        yield from _one_judge(found, f"{name}: " if len(judges) > 1 else "", verbose)
    if comparisons:
        yield Section("Judge against judge", [_comparison_table(comparisons)])
        yield Section("Verdict", [_comparison_sentence(each) for each in comparisons])


def _one_judge(found: Agreement, heading: str, verbose: bool) -> Iterator[Section]:
    title = (
        f"{heading}{counted(found.judged, 'answer')} judged, {found.labelled:,} of them labelled"
    )
    title += f"; {counted(found.errors, 'error')} left out" if found.errors else ""
    yield Section(title, [_figures(found)])
    shown = found.disagreements if verbose else found.disagreements[:_MOST_SHOWN]
    ids = clip_apart({each.case for each in found.disagreements}, 60)
    lines = [
        _disagreement(each, ids[each.case], names_arm=len(found.arms) > len(each.arms))
        for each in shown
    ]
    more = and_more(len(found.disagreements) - len(shown), "answers", "-v shows all")
    yield Section(f"{heading}Disagreements", lines + more)
    yield Section(f"{heading}Verdict", [*_verdict(found), *_notes(found)])


def _disagreement(found: Disagreement, case: str, *, names_arm: bool) -> Line:
    answer = case + (f" ({', '.join(found.arms)})" if names_arm else "")
    label = found.label + (f" ({clip(found.note, 200)})" if found.note else "")
    reason = clip(found.reason, 300)
    return Line(f"{answer}: labelled {label}, judged {found.verdict}. {reason}", indent=1)


def _figures(found: Agreement) -> Table:
    is_pairwise = found.corrected_pass_rate is None
    figures: dict[str, Figure | None] = {
        "Accuracy": found.accuracy,
        "  with the order swapped": found.accuracy_swapped,
        "  in both orders": found.accuracy_in_both_orders,
        "Right when 1 is better" if is_pairwise else "True positive rate": found.true_positive_rate,
        "Right when 2 is better" if is_pairwise else "True negative rate": found.true_negative_rate,
        "Pass rate, by the judge": None if is_pairwise else Figure(found.judge_pass_rate),
        "Pass rate, corrected": found.corrected_pass_rate,
    }
    rows = [
        [name, percent(each.value), rate_range(each.interval)]
        for name, each in figures.items()
        if each
    ]
    rows.append(["Kappa", UNDEFINED if found.kappa is None else f"{found.kappa:.3f}", UNDEFINED])
    return Table(["", "Value", "95% range"], rows)


def _verdict(found: Agreement) -> Iterator[Line]:
    if not found.labelled and found.examples_left_out:
        yield Line("Every label is one of the judge's examples. Label other answers.", "warning")
    elif not found.labelled:
        yield Line(
            "No judged case has a label. Fill in the last column of the file that "
            "--sample N -o FILE.csv writes, and name it with --labels.",
            "warning",
        )
    elif found.kappa is None:
        yield Line(
            "Labels that are all alike show nothing. Label cases of both kinds.",
            "warning",
        )
    elif found.kappa < 0.2:
        yield Line("The judge does little or no better than chance. Do not rely on it.", "bad")
    elif found.kappa < 0.6:
        yield Line(
            "The judge agrees with the labels only in part. Read where they disagree.", "warning"
        )
    else:
        yield Line("The judge agrees well with the labels.", "good")
    if 0 < found.labelled < _FEW_LABELS:
        yield Line(f"That rests on only {counted(found.labelled, 'label')}.", "warning")
    if found.order:
        yield Line(order_sentence(found.order))


def _notes(found: Agreement) -> Iterator[Line]:
    """Say what the figures leave out or assume."""
    if found.labelled and found.corrected_pass_rate and found.corrected_pass_rate.value is None:
        if len(found.arms) > 1:
            yield Line("For a corrected pass rate, choose one arm with --arm.")
        elif found.drawn != "chosen":
            yield Line(
                "For a corrected pass rate, label some answers that it passed and some that it "
                "failed, and give --labels every file that you have labelled."
            )
    if found.drawn == "chosen":
        yield Line(
            "The labelled answers were picked, not drawn at random, so these figures hold only "
            "for them.",
            "warning",
        )
    if found.is_weighted:
        yield Line(
            "The labels were drawn by verdict, so agreement is weighted and has no range.", "quiet"
        )
    if found.drawn == "assumed_by_verdict":
        yield Line(
            "Some labels do not say how they were drawn, and are weighted by today's verdicts. If "
            "the judge has changed since they were drawn, these figures are wrong: draw a new "
            "--sample.",
            "warning",
        )
    if count := found.examples_left_out:
        yield Line(f"Left out: {counted(count, 'label')} among a judge's own `examples`.", "quiet")
    if count := found.others_left_out:
        yield Line(f"Left out: {counted(count, 'label')} outside any fair sample.", "quiet")


def _comparison_table(comparisons: Sequence[JudgeComparison]) -> Table:
    rows = [
        [
            f"{each.a} against {each.b}",
            f"{each.labels:,}",
            points(each.difference),
            gap_range(each.interval),
            p_value(each.p_value),
        ]
        for each in comparisons
    ]
    return Table(["", "Labels", "Accuracy, points", "95% range", "p"], rows)


def _comparison_sentence(found: JudgeComparison) -> Line:
    if found.better is None:
        labels = counted(found.labels, "label")
        return Line(
            f"{labels} cannot tell whether {found.a} or {found.b} agrees better.", "warning"
        )
    other = found.b if found.better == found.a else found.a
    return Line(f"{found.better} agrees with the labels better than {other} does.", "good")
