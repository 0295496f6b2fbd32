"""How each arm did on each check and each tag, and before the pairwise judge."""

from collections.abc import Iterator, Sequence

from bakeoff.analysis.figures import ArmSummary, Rate
from bakeoff.analysis.summary import Summary
from bakeoff.reports.blocks import MOST_ROWS, Line, Section, Table, and_more
from bakeoff.reports.phrases import order_sentence, rate_range, score, verdict_word
from bakeoff.support.wording import UNDEFINED, dollars, percent

_WEAK_TAG = 0.7

JUDGES_ARE_MODELS = Line(
    "Judged checks are a model's opinions: `bakeoff calibrate` tests them.", "quiet"
)


def check_sections(summary: Summary, verbose: bool) -> Iterator[Section]:
    kinds = summary.record.checks
    yield Section(
        "Checks", checks([name for name in kinds if kinds[name] != "judge"], summary, verbose)
    )
    judged = [name for name in kinds if kinds[name] == "judge"]
    yield Section(
        "Judged checks", [*checks(judged, summary, verbose), *_judging_notes(judged, summary)]
    )
    yield pairwise(summary)


def checks(names: Sequence[str], summary: Summary, verbose: bool) -> list[Line | Table]:
    """A table of how each arm did on each of the named checks."""
    names = [name for name in names if any(name in arm.checks for arm in summary.arms.values())]
    shown = names if verbose else names[:MOST_ROWS]
    rows: list[list[str | Line]] = []
    for name in shown:
        rows.append([name, "", "", ""])
        for arm in summary.arms.values():
            if check := arm.checks.get(name):
                rows.append(
                    [
                        f"  {arm.name}",
                        Line(percent(check.pass_rate), share=check.pass_rate),
                        rate_range(check.interval),
                        score(check.mean_score, check.score_interval),
                    ]
                )
        if len(summary.arms) == 1:
            rows[-2:] = [[name, *rows[-1][1:]]]
    table = [Table(["Check", "Pass rate", "95% range", "Mean score"], rows)] if rows else []
    return [*table, *and_more(len(names) - len(shown), "checks", "-v shows all")]


def _judging_notes(names: Sequence[str], summary: Summary) -> Iterator[Line]:
    for name in names:
        for arm in summary.arms.values():
            if name in arm.checks and (share := arm.checks[name].panel_disagreement) is not None:
                yield Line(
                    f"The panel of {name} differed on {percent(share)} of {arm.name}'s answers."
                )
    if names:
        yield JUDGES_ARE_MODELS


def pairwise(summary: Summary) -> Section:
    """Each arm's wins, ties and losses against the reference arm."""
    results = summary.pairwise
    rows: list[list[str | Line]] = [
        [
            each.a,
            *(f"{n:,}" for n in (each.wins, each.ties, each.losses, each.errors)),
            dollars(each.judge_cost_usd),
            verdict_word(each),
        ]
        for each in results
    ]
    table = Table(
        ["Arm", "Wins", "Ties", "Losses", "Errors", "Judge cost", "Verdict"], rows, wordy=[6]
    )
    notes = [
        Line(f"{each.a}: {order_sentence(each.order)}", "quiet")
        for each in results
        if each.order.pairs
    ]
    title = f"Pairwise, against {summary.record.pairwise_reference}"
    return Section(title, [table, *notes] if rows else [])


def is_weak(rate: Rate | None) -> bool:
    """Whether a tag's pass rate is low enough to point out."""
    return rate is not None and rate.pass_rate is not None and round(rate.pass_rate, 9) < _WEAK_TAG


def tag_section(arms: Sequence[ArmSummary], verbose: bool) -> Section:
    """Each arm's pass rate on each tag. When there are too many, the weak ones are kept."""

    def cell(rate: Rate | None) -> str | Line:
        text = f"{percent(rate.pass_rate)} of {rate.cases:,}" if rate and rate.cases else UNDEFINED
        share = rate.pass_rate if rate else None
        return (
            Line(f"! {text}", "warning", share=share) if is_weak(rate) else Line(text, share=share)
        )

    tags = sorted({tag for arm in arms for tag in arm.tags})
    weak = {tag for tag in tags if any(is_weak(arm.tags.get(tag)) for arm in arms)}
    shown = tags if verbose else sorted(sorted(tags, key=lambda tag: tag not in weak)[:MOST_ROWS])
    if not shown:
        return Section("Tags", [])
    table = Table(
        ["Tag", *(arm.name for arm in arms)],
        [[tag, *(cell(arm.tags.get(tag)) for arm in arms)] for tag in shown],
    )
    legend = [Line(f"! marks a pass rate under {_WEAK_TAG:.0%}.", "quiet")] if weak else []
    more = and_more(len(tags) - len(shown), "tags", "-v shows all")
    return Section("Tags", [table, *legend, *more])
