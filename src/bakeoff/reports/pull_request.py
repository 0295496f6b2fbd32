"""The report of a run for a pull request: figures before and after, the edits, then the cases."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from bakeoff.analysis.overview import NOISE_MS
from bakeoff.analysis.summary import Summary
from bakeoff.core.change import ArmShift, BaselineReport, ChangeOverview, Shift, count_in_words
from bakeoff.reports.blocks import Line, Section, Table
from bakeoff.reports.changes import baseline_sections
from bakeoff.reports.files.markdown import DiffLine
from bakeoff.reports.phrases import amount, finding_word, for_a_thousand, heading
from bakeoff.reports.run import run_report
from bakeoff.support.wording import clip, counted, duration

_CHANGES_OF_A_KIND = 10
_MOST_DIFF_LINES = 60

# A cost or a time that moved by less than this share is shown without its change.
_NOTABLE_SHARE = 0.05


def sections(summary: Summary) -> Iterator[Section]:
    """The report from the top. A run with no baseline has no "before", and gets the usual one."""
    report = summary.record.against_baseline
    gate, *usual = run_report.for_reading(summary)
    if report is None or report.overview is None:
        yield from (gate, *usual)
        return
    overview, renewal = report.overview, report.renewal
    yield gate._replace(parts=[*gate.parts, *_accepted_regressions(report)])
    before = f"{report.file} on {renewal.since}" if renewal and not renewal.is_new else report.file
    if overview.arms:
        scope = Line(f"Before is {before}. Each figure is over the cases on both sides.", "quiet")
        yield Section("Before and after", [_before_and_after(overview), scope])
    yield Section("What was edited", list(_edits(overview)))
    notes = tuple(note for note in report.notes if note not in overview.notes)
    cases = baseline_sections(replace(report, notes=notes), _CHANGES_OF_A_KIND, "see the JSON")
    yield from cases
    shown = {section.title for section in cases}
    yield from (section for section in usual if section.title not in shown)


def _accepted_regressions(report: BaselineReport) -> list[Line]:
    """A gate that holds only because the baseline was renewed must not look like no change."""
    reasons = count_in_words(report.renewal.changes) if report.renewal else []
    if not reasons:
        return []
    opening = Line(f"This branch renews {report.file}, and accepts that:", "bad")
    return [opening, *(Line(reason, indent=1) for reason in reasons)]


def _before_and_after(overview: ChangeOverview) -> Table:
    arms, metric = overview.arms, overview.metric
    columns: dict[str, list[str | Line]] = {"Arm": [arm.arm for arm in arms]}
    if metric:
        title = heading(metric)
        columns[title] = [_moved(arm.metric, lambda value: amount(metric, value)) for arm in arms]
        columns["Verdict"] = [_verdict(arm) for arm in arms]
    if any(arm.cost_per_attempt_usd.after is not None for arm in arms):
        columns["Cost per 1,000"] = [_scaled(a.cost_per_attempt_usd, for_a_thousand) for a in arms]
    if any((arm.latency_ms.after or 0) >= NOISE_MS for arm in arms):
        columns["Median latency"] = [_scaled(arm.latency_ms, duration) for arm in arms]
    return Table(list(columns), list(zip(*columns.values(), strict=True)), [2] if metric else [])


def _moved(shift: Shift, shown: Callable[[float | None], str]) -> str:
    return f"{shown(shift.before)} → {shown(shift.after)}"


def _scaled(shift: Shift, shown: Callable[[float | None], str]) -> str:
    """Before and after, with the change in per cent if it is large enough to mean something."""
    if not shift.before or shift.after is None:
        return _moved(shift, shown)
    change = shift.after / shift.before - 1
    return _moved(shift, shown) + (f" ({change:+,.0%})" if abs(change) >= _NOTABLE_SHARE else "")


def _verdict(arm: ArmShift) -> Line:
    if not arm.cases:
        return Line("not compared", "warning")
    return finding_word(arm.finding) if arm.finding else Line("no change")


def _edits(overview: ChangeOverview) -> Iterator[Line]:
    yield from (Line(note, indent=1) for note in overview.notes)
    for edit in overview.edits:
        lines = [clip(line, 1000) for line in edit.diff[:_MOST_DIFF_LINES]]
        if (left := len(edit.diff) - len(lines)) > 0:
            lines.append(f"... and {counted(left, 'more line')}")
        yield Line(f"The {edit.subject}:")
        yield DiffLine("\n".join(lines), "code")
