"""The table that leads a coding-agent run: each figure, tested on its few tasks."""

from bakeoff.analysis.summary import Summary
from bakeoff.core.metric import COST, PASS_RATE, TOKENS, TURNS
from bakeoff.reports.blocks import Line, Section, Table
from bakeoff.reports.phrases import amount, change, finding_word, p_value, these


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
