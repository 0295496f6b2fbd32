"""The pass rate of each arm on each tag."""

from collections.abc import Sequence

from bakeoff.analysis.figures import ArmSummary, Rate
from bakeoff.reports.blocks import MOST_ROWS, Line, Section, Table, and_more
from bakeoff.support.wording import UNDEFINED, percent

_WEAK_TAG = 0.7


def tag_section(arms: Sequence[ArmSummary], verbose: bool) -> Section:
    def is_weak(rate: Rate | None) -> bool:
        return (
            rate is not None and rate.pass_rate is not None and round(rate.pass_rate, 9) < _WEAK_TAG
        )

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
