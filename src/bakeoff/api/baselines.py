"""Writes and renews baseline files, and finds what a renewal accepts."""

import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from bakeoff.analysis.case_matching import aligned
from bakeoff.analysis.diff import GOT_WORSE, Diff
from bakeoff.analysis.overview import overview
from bakeoff.analysis.setup_changes import setup_notes
from bakeoff.analysis.snapshot import CaseFacts, Snapshot
from bakeoff.analysis.summary import Summary
from bakeoff.core.change import BaselineReport, Change, Renewal
from bakeoff.core.run import RunRecord
from bakeoff.reports.baseline_report import Acceptance
from bakeoff.reports.files.baseline_file import (
    read_baseline,
    read_conflicted_baseline,
    write_baseline,
)
from bakeoff.store.database import Database
from bakeoff.store.runs import StoredRun, find_run, list_runs
from bakeoff.suite.document import is_named
from bakeoff.support import files
from bakeoff.support.errors import UsageError
from bakeoff.support.git import file_since, find_checkout
from bakeoff.support.wording import counted

log = logging.getLogger("bakeoff")


def save_baseline(summary: Summary, path: Path) -> Acceptance | None:
    """Write a run as a baseline. Returns what that accepts, if it replaces an earlier one."""
    record = summary.record
    _verify_fit_for_baseline(summary)
    files.verify_writable(path, "baseline", record.input_files)
    diff = None
    if earlier := _existing(path):
        if _only_shares_name(record, earlier, path):
            raise UsageError(
                f"{path} is the baseline of {earlier.suite_file}, and run {record.name} is of "
                f"{record.suite_file}, which is also named `{record.suite}`. "
                "Give each suite a `name` of its own."
            )
        snapshot = summary.snapshot
        diff = Diff(aligned(earlier, snapshot), snapshot, record.gate.score_tolerance)
        if not _is_same_suite(diff, path, record):
            owner = f"of {earlier.suite_key}" if earlier.suite_key else "of another suite"
            raise UsageError(
                f"{path} is the baseline {owner}, and run {record.name} is of "
                f"{record.suite_key or record.suite}. Write elsewhere, or delete the file first."
            )
    if record.left_out_cases or record.left_out_arms:
        unprotected = f"run {record.name} left out some cases or arms"
        if path.exists():
            raise UsageError(f"{unprotected}, which {path} would stop protecting. Run them all.")
        log.warning("%s, and the baseline will not protect them.", unprotected)
    if errors := summary.headline.errors:
        had = counted(errors, "error")
        log.warning("the run had %s; a case with no scored trial is not protected.", had)
    if record.has_derived_ids:
        log.warning("some cases have no `id`: if you edit one, it may count as missing and added.")
    if diff is None:
        write_baseline(summary.snapshot, path)
        return None
    tested = record.against_baseline.changes if record.against_baseline else ()
    snapshot = _with_unlucky_cases(diff, tested)
    write_baseline(snapshot, path, diff.before)
    return Acceptance(setup_notes(diff), _excused(diff.changes, snapshot))


def _with_unlucky_cases(diff: Diff, tested: Sequence[Change]) -> Snapshot:
    """The later snapshot, marking the cases that further trials cleared, now or earlier."""
    cleared = {(each.arm, each.case) for each in tested if each.confirmation == "cleared"}
    changed = {(each.arm, each.case) for each in diff.changes}
    arms = dict(diff.after.arms)
    for old, new in diff.pairs:
        name = new.record.name
        unlucky = {case for case in old.unlucky_cases if (name, case) not in changed}
        unlucky |= {case for arm, case in cleared & changed if arm == name}
        arms[name] = new._replace(unlucky_cases=unlucky)
    return diff.after._replace(arms=arms)


def _excused(changes: Iterable[Change], baseline: Snapshot) -> tuple[Change, ...]:
    """The changes that led to `baseline`, in which its unlucky cases are no regressions."""
    return tuple(
        replace(change, confirmation="cleared", is_regression=False)
        if change.kind in GOT_WORSE and change.case in baseline.arms[change.arm].unlucky_cases
        else change
        for change in changes
    )


def _verify_fit_for_baseline(summary: Summary) -> None:
    record = summary.record
    refuse_race(summary)
    if summary.attempts < record.planned_attempts:
        raise UsageError(
            f"run {record.name} is unfinished. Complete it with `bakeoff run --resume`."
        )
    if not any(arm.cases for arm in summary.arms.values()):
        raise UsageError(f"nothing was scored in run {record.name}, so it would protect no case.")


def refuse_race(summary: Summary) -> None:
    if summary.race:
        raise UsageError(
            f"{summary.record.name} is a race, which leaves cases untried. "
            "Use `bakeoff run`: the model calls that the race made are in the cache."
        )


def _existing(path: Path) -> Snapshot | None:
    """The baseline at `path`. One that cannot be read is as good as none, and may be replaced."""
    try:
        return _parse(files.read_bytes(path), path)
    except UsageError:
        return None


def _parse(data: bytes, path: Path) -> Snapshot:
    if files.has_conflicts(data):
        return read_conflicted_baseline(data, path)
    files.kind_of(data, path, "baseline")
    return read_baseline(data, path)


def _is_same_suite(diff: Diff, path: Path, record: RunRecord) -> bool:
    """Whether a run is of a baseline's suite, which may have been renamed or moved since.

    A baseline of format 1 and a `Suite` with no name have no key, so their cases have to tell.
    """
    old, new = diff.before, diff.after
    if old.suite_key and old.suite_key == new.suite_key:
        return True
    if _are_both_files(old.suite_key, new.suite_key, near=path):
        return False
    shared = sum(
        case in new.cases and _have_common_value(facts, new.cases[case])
        for case, facts in old.cases.items()
    )
    if 2 * shared < min(len(old.cases), len(new.cases)):
        return False
    if record.baseline_file == files.shown(path):
        return True
    if not (old.suite_key and new.suite_key):
        return bool(diff.pairs)
    is_unedited = [arms.before.record == arms.after.record for arms in diff.pairs]
    return old.scoring == new.scoring and sum(is_unedited) == len(old.arms)


def _are_both_files(*suite_keys: str | None, near: Path) -> bool:
    """A suite whose file is still there has not been renamed, however alike the two are."""
    root = _root(near)
    return all(key and os.path.isfile(root / key) for key in suite_keys)


def _only_shares_name(record: RunRecord, baseline: Snapshot, path: Path) -> bool:
    """Whether a run has a baseline's suite name, while that suite is still in another file."""
    name, old, new = record.suite_key, baseline.suite_file, record.suite_file
    if not (name and old and new) or name != baseline.suite_key or old == new:
        return False
    root = _root(path)
    is_same_file = os.path.realpath(root / old) == os.path.realpath(root / new)
    return not is_same_file and is_named(root / old, name)


def _root(near: Path) -> Path:
    """The folder from which the paths of suites start: the repository's, or else this one."""
    folder = near.absolute().parent
    checkout = find_checkout(folder)
    return folder / ("../" * checkout.prefix.count("/")) if checkout else Path()


def _have_common_value(old: CaseFacts, new: CaseFacts) -> bool:
    """Two files may number their rows alike, so the same id does not make the same case."""
    if not (old.fingerprint and new.fingerprint):
        return True
    return not old.fingerprint.items().isdisjoint(new.fingerprint.items())


def latest_run_for(path: Path) -> str:
    """The id of the newest run of the suite that a baseline belongs to, or else of any suite.

    A file that is not there yet belongs to the suite that names it.
    """
    database = Database()
    latest, records = find_run(database, "latest").record, _suite_runs(database)
    if records and not _is_of_suite(latest):
        latest = records[0]
    earlier, name, place = _existing(path), files.shown(path), files.place(path)
    key = earlier.suite_key if earlier else None
    # No run knows the place of a project that has been moved, and then the name has to do.
    is_place_known = any(each.baseline_place == place for each in records)

    def names_it(record: RunRecord) -> bool:
        if is_place_known and record.baseline_place:
            return record.baseline_place == place
        return record.baseline_file == name

    def is_namesake(record: RunRecord) -> bool:
        if record.baseline_file == name and not names_it(record):
            return True  # It ran in another project's folder.
        return earlier is not None and _only_shares_name(record, earlier, path)

    is_its_suite = names_it(latest) or (key and key == latest.suite_key)
    if is_its_suite and not is_namesake(latest):
        return latest.id
    if not key and (naming := next(filter(names_it, records), None)):
        key = naming.suite_key
        records = [each for each in records if each.suite_file == naming.suite_file]
    own = (each for each in records if key and each.suite_key == key and not each.race)
    return next((each for each in own if not is_namesake(each)), latest).id


def _suite_runs(database: Database) -> list[RunRecord]:
    """The stored runs from which a baseline may be made, the newest first."""
    records = (run.record for run in list_runs(database) if isinstance(run, StoredRun))
    return list(filter(_is_of_suite, records))


def _is_of_suite(record: RunRecord) -> bool:
    """Whether a run tried the suite's own arms with all its checks."""
    return not (record.is_improvement or record.is_calibration)


class EarlierBaseline(NamedTuple):
    """A baseline as another git branch has it, where this branch has written it again."""

    since: str
    snapshot: Snapshot | None
    """`None` if that branch has no such file."""

    def added_to(self, report: BaselineReport, own: Snapshot, summary: Summary) -> BaselineReport:
        """The report of a run against its `own` baseline, with what the renewal accepted."""
        if self.snapshot is None:
            return replace(report, renewal=Renewal(self.since, (), is_new=True))
        run, tolerance = summary.snapshot, summary.record.gate.score_tolerance
        own = aligned(own, run)
        accepted = Diff(aligned(self.snapshot, own), own, tolerance).changes
        return replace(
            report,
            renewal=Renewal(self.since, _excused(accepted, own)),
            overview=overview(Diff(aligned(self.snapshot, run), run, tolerance)),
        )


def earlier_baseline(path: Path, since: str) -> EarlierBaseline | None:
    """The baseline at `path` as git's `since` has it, or `None` if it is the same there."""
    data = file_since(path, since)
    if data is None:
        return EarlierBaseline(since, None)
    if data.splitlines() == files.read_bytes(path).splitlines():
        return None
    return EarlierBaseline(since, _parse(data, Path(f"{since}:{path}")))
