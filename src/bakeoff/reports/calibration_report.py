"""What `calibrate` prints."""

from collections.abc import Iterator

from bakeoff.analysis.calibration import Agreement, Figure
from bakeoff.reports.blocks import Line, Section, Table, and_more
from bakeoff.reports.phrases import order_sentence, rate_range
from bakeoff.support.wording import UNDEFINED, clip, counted, percent

_MOST_SHOWN = 10
_FEW_LABELS = 30


def sections(found: Agreement, *, verbose: bool) -> Iterator[Section]:
    title = f"{counted(found.judged, 'case')} judged, {found.labelled:,} of them labelled"
    title += f"; {counted(found.errors, 'error')} left out" if found.errors else ""
    yield Section(title, [_figures(found)])
    shown = found.disagreements if verbose else found.disagreements[:_MOST_SHOWN]
    lines = [
        Line(
            f"{clip(each.case, 60)}: labelled {each.label}, judged {each.verdict}. "
            f"{clip(each.reason, 300)}",
            indent=1,
        )
        for each in shown
    ]
    yield Section(
        "Disagreements",
        lines + and_more(len(found.disagreements) - len(shown), "cases", "-v shows all"),
    )
    yield Section("Verdict", list(_verdict(found)))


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
    if not found.labelled:
        yield Line(
            "No judged case has a label. --sample N -o FILE.csv writes some to label.", "warning"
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
    if found.labelled and found.corrected_pass_rate and found.corrected_pass_rate.value is None:
        yield Line(
            "For a corrected pass rate, label some cases that it passed and some that it failed."
        )
    if found.is_weighted:
        yield Line(
            "The labels were drawn by verdict, so agreement is weighted and has no range.", "quiet"
        )
    if found.order:
        yield Line(order_sentence(found.order))
