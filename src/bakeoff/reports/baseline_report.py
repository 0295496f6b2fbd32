"""What writing a baseline accepts."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bakeoff.analysis.summary import Summary
from bakeoff.core.change import Change
from bakeoff.reports.blocks import Line, Section
from bakeoff.reports.changes import change_counts, change_lines
from bakeoff.reports.phrases import started
from bakeoff.support.wording import counted

_CHANGES_OF_A_KIND = 10


class Acceptance(NamedTuple):
    """How a new baseline differs from the one that it replaced."""

    notes: Sequence[str]
    """What is different about the arms and checks themselves."""
    changes: Sequence[Change]


def sections(summary: Summary, accepted: Acceptance | None) -> Iterator[Section]:
    """What the new file protects and, if it replaced one, what it accepts."""
    record = summary.record
    commit = f", at {record.git}" if record.git else ""
    lines = [Line(f"From the run of {started(record)} UTC{commit}.")]
    if record.checks:
        lines += [_protection(arm, summary) for arm in summary.arms]
    yield Section(f"Baseline of {record.suite}", lines)
    if accepted and not (accepted.notes or accepted.changes):
        yield Section("", [Line("No case changed since the baseline that it replaces.")])
    elif accepted:
        notes = [Line(f"Note: {note}.", "warning") for note in accepted.notes]
        cases = change_lines(accepted.changes, _CHANGES_OF_A_KIND, "`git diff` shows all")
        yield Section("It accepts", [*notes, change_counts(accepted.changes), *cases])


def _protection(arm: str, summary: Summary) -> Line:
    tallies = [result.overall for result in summary.results[arm].values()]
    steady = sum(tally.always_passes for tally in tallies)
    said = f"{arm}: {steady:,} of {counted(len(tallies), 'case')} passed"
    said += ", and must keep passing" if steady else ", so there is no pass to protect"
    if flaky := sum(tally.is_flaky for tally in tallies):
        said += f"; {flaky:,} passed only some trials, and cannot fail the gate alone"
    return Line(f"{said}.")
