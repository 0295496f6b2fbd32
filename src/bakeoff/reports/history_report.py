"""The list of stored runs, with a note on each that cannot be held against its neighbours."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import asdict

from bakeoff.analysis.figures import ArmSummary
from bakeoff.analysis.units import in_unit
from bakeoff.analysis.verdict import Standing
from bakeoff.core.metric import PASS_RATE, PREFERENCE, Metric
from bakeoff.core.run import GitState, Headline, RunRecord, Scoring
from bakeoff.reports.blocks import Line, Section, Table, Tone
from bakeoff.reports.files.spreadsheet import Sheet
from bakeoff.reports.phrases import started
from bakeoff.support.system import command_line
from bakeoff.support.wording import UNDEFINED, clip, counted, dollars, percent

_RUN_KEYS = ("id", "name", "suite", "status", "started_at")
_ARM_KEYS = ("pass_rate", "cases", "errors", "mean_score", "cost_per_attempt_usd")
_GIT_KEYS = ("commit", "branch", "is_dirty")
_LONGEST_CHOICE = 40
_LONGEST_BRANCH = 20


class PastRun(NamedTuple):
    """One stored run. The fields after `headline` are filled only if its attempts were read."""

    record: RunRecord
    headline: Headline
    arms: Mapping[str, ArmSummary] = {}
    metric: Metric | None = None
    standings: Mapping[str, Standing] = {}
    """Each ranked arm's mean of the metric. A race ranks none."""

    @property
    def has_failed_gate(self) -> bool:
        return self.headline.exit_code == 1

    @property
    def status(self) -> str:
        return "gate failed" if self.has_failed_gate else self.record.status


class Runs(NamedTuple):
    """The newest stored runs, newest first."""

    runs: Sequence[PastRun]
    has_older: bool
    """Whether the limit left older runs out."""

    def by_suite(self) -> dict[str, list[PastRun]]:
        suites: dict[str, list[PastRun]] = {}
        for run in self.runs:
            suites.setdefault(run.record.suite, []).append(run)
        return suites


def case_choice(record: RunRecord) -> str:
    """The flags by which a run had other cases than its suite's. Empty if it had them all."""
    chosen = record.selection
    flags = ["--cases", chosen.cases] if chosen.cases else []
    if not record.left_out_cases:
        return command_line(flags)
    if chosen.only:
        return command_line([*flags, "--only", chosen.only])
    for flag, values in {"--tag": chosen.tags, "--id": chosen.ids}.items():
        for value in values:
            flags += [flag, value]
    numbers = {"--limit": chosen.limit, "--sample": chosen.sample, "--seed": chosen.seed}
    for flag, number in numbers.items():
        if number is not None:
            flags += [flag, str(number)]
    return command_line(flags) or "some cases"


def were_scored_alike(old: RunRecord, new: RunRecord) -> bool:
    """Whether two runs had the same checks. Another tool's results do not say, so they count."""
    return old.scoring == new.scoring or Scoring() in (old.scoring, new.scoring)


def sections(history: Runs) -> list[Section]:
    """What the terminal shows. It has no room for a column of notes, so they go underneath."""
    if not history.runs:
        return [Section("", [Line("There are no stored runs here yet.")])]
    runs = history.runs
    notes = [
        Line(f"{run.record.name}: {note}.", "warning")
        for run, note in zip(runs, _notes(runs), strict=True)
        if note
    ]
    return [Section("", [_table(runs), *notes, *cut_lines(history)])]


def cut_lines(history: Runs) -> list[Line]:
    if not history.has_older:
        return []
    newest = f"the newest {counted(len(history.runs), 'run')}"
    return [Line(f"This shows only {newest}. `--limit` shows more.", "quiet")]


def table_with_notes(runs: Sequence[PastRun]) -> Table:
    """A row for each of `runs`, which come newest first, with any note beside its figure."""
    table, notes = _table(runs), _notes(runs)
    if not any(notes):
        return table
    rows = [
        [*row[:3], Line(note, "warning"), *row[3:]]
        for row, note in zip(table.rows, notes, strict=True)
    ]
    return Table([*table.header[:3], "Note", *table.header[3:]], rows, wordy=[1, 3, 6, 7, 8])


def _table(runs: Sequence[PastRun]) -> Table:
    rows: list[list[str | Line]] = [
        [
            run.record.name,
            Line(run.status, _status_tone(run)),
            _best(run),
            f"{run.headline.errors:,}",
            dollars(run.headline.spent_usd),
            _best_arm(run),
            started(run.record),
        ]
        for run in runs
    ]
    header = ["Run", "Status", "Best", "Errors", "Spent", "Best arm", "Started (UTC)"]
    if not any(run.record.git for run in runs):
        return Table(header, rows, wordy=[1, 5, 6], optional=[6, 5])
    for row, run in zip(rows, runs, strict=True):
        row.append(_commit(run.record.git))
    return Table([*header, "Commit"], rows, wordy=[1, 5, 6, 7], optional=[6, 5, 4])


def _commit(git: GitState | None) -> str:
    """A commit as `git describe --dirty` would mark it, and its branch."""
    if git is None:
        return ""
    commit = f"{git.commit[:7]}-dirty" if git.is_dirty else git.commit[:7]
    return f"{commit} {clip(git.branch, _LONGEST_BRANCH)}" if git.branch else commit


def _status_tone(run: PastRun) -> Tone:
    if run.has_failed_gate:
        return "bad"
    return "plain" if run.record.status == "complete" else "warning"


def _best(run: PastRun) -> str:
    """The best arm's figure.

    A race has no fair one, since arms leave it by their scores so far. Nor has the arm that a
    pairwise judge held the others against.
    """
    headline = run.headline
    is_reference = headline.best_arm == run.record.pairwise_reference
    if run.record.race or (is_reference and headline.metric == PREFERENCE.name):
        return UNDEFINED
    if headline.metric is None:  # It was stored before runs had a metric, or nothing scored it.
        return percent(headline.best_pass_rate if run.record.checks else None)
    figure = in_unit(headline.metric_unit, headline.best_mean)
    is_plain = headline.metric == PASS_RATE.name or headline.best_mean is None
    return figure if is_plain else f"{figure} {headline.metric}"


def _best_arm(run: PastRun) -> str:
    is_scored = run.headline.metric or run.record.checks
    return (run.headline.best_arm or "") if is_scored else ""


def _notes(runs: Sequence[PastRun]) -> list[str]:
    """For each run, why its figure cannot be held against its neighbours', or nothing."""
    return ["; ".join(_caveats(run, runs[place + 1 :])) for place, run in enumerate(runs)]


def _caveats(run: PastRun, earlier: Sequence[PastRun]) -> Iterator[str]:
    record = run.record
    if record.race:
        yield "a race"
    if record.is_calibration:
        yield "made by `calibrate`"
        return
    if choice := case_choice(record):
        yield f"run with {clip(choice, _LONGEST_CHOICE)}"
    if record.left_out_arms:
        yield f"without {counted(len(record.left_out_arms), 'arm')}"
    # Cases may have checks of their own, so only a run of the same cases can show a change.
    alike = (
        each.record
        for each in earlier
        if each.record.suite == record.suite
        and case_choice(each.record) == choice
        and not each.record.is_calibration
    )
    if (previous := next(alike, None)) and not were_scored_alike(previous, record):
        yield "checks changed"


def document(history: Runs) -> dict[str, Any]:
    """What `history --json` prints."""
    runs = [
        {**_identity(run.record), **asdict(run.headline), "git": run.record.git}
        for run in history.runs
    ]
    return {"runs": runs}


def arm_sheet(history: Runs) -> Sheet:
    """A row for each arm of each run."""
    rows = (
        [
            *_identity(run.record).values(),
            name,
            *(getattr(arm, key) for key in _ARM_KEYS),
            run.headline.metric,
            run.standings[name].mean if name in run.standings else None,
            *(run.record.git and getattr(run.record.git, key) for key in _GIT_KEYS),
        ]
        for run in history.runs
        for name, arm in run.arms.items()
    )
    return Sheet([*_RUN_KEYS, "arm", *_ARM_KEYS, "metric", "mean", *_GIT_KEYS], rows)


def _identity(record: RunRecord) -> dict[str, Any]:
    return {key: getattr(record, key) for key in _RUN_KEYS}
