"""The report that a run ends with: one screen of arms, a few failures, and the verdict."""

from bakeoff.analysis.summary import Summary
from bakeoff.analysis.trigger import trigger_rates
from bakeoff.reports import terminal
from bakeoff.reports.blocks import Line, Section
from bakeoff.reports.run import race_report, run_report, run_verdict
from bakeoff.reports.run.agent_figures import agent_section
from bakeoff.reports.run.run_failures import error_section
from bakeoff.reports.run.short_failures import short_failures
from bakeoff.reports.run.short_table import arms_at_a_glance
from bakeoff.reports.run.trigger_report import trigger_sections

_SCREEN_LINES = 35
_MOST_TEST_SENTENCES = 4
_MOST_ERRORS = 3
_CHANGES_OF_A_KIND = 10
_WHERE_THE_REST_IS = "-v shows every table and failure, and `bakeoff show CASE` one case in full."


def sections(summary: Summary) -> list[Section]:
    """The report, with as many failures as the screen has room for.

    Only failures give way. Errors, changes since a baseline and the gate's reasons always show.
    """
    has_many_tests = len(summary.comparisons) > _MOST_TEST_SENTENCES
    verdict = run_verdict.verdict_section(summary)
    if has_many_tests:
        is_against_best = summary.comparisons[0].b == summary.verdict.best
        verdict = Section("Verdict", run_verdict.brief(summary, names_rivals=not is_against_best))
    above = _tables(summary, with_tests=has_many_tests)
    ending = [
        *run_report.spending_lines(summary),
        Line(_WHERE_THE_REST_IS, "quiet"),
        *run_report.gate_lines(summary, summary.record.id),
    ]
    below = [
        error_section(summary, _MOST_ERRORS, "-v shows all"),
        *run_report.change_sections(summary, _CHANGES_OF_A_KIND),
        agent_section(summary),
        verdict,
        Section("", ending),
    ]
    room = _SCREEN_LINES - terminal.height([*above, *below]) - 1  # A blank line goes before them.
    return [*above, short_failures(summary, room), *below]


def _tables(summary: Summary, *, with_tests: bool) -> list[Section]:
    title = run_report.title(summary)
    if summary.race:
        return [race_report.standings(summary.race, summary)._replace(title=title)]
    return [
        Section(title, arms_at_a_glance(summary, with_tests=with_tests)),
        *trigger_sections(trigger_rates(summary.data), verbose=False),
    ]
