"""Finds and opens the files that a run names: its recordings, its baseline and its reports."""

import logging
from pathlib import Path

from bakeoff.analysis.snapshot import Snapshot
from bakeoff.api.run import open_snapshot
from bakeoff.core.run import RunRecord, slug
from bakeoff.engine.plan import Plan
from bakeoff.gateway.recording.file import RecordedSuite
from bakeoff.gateway.recording.recorder import Recorder
from bakeoff.gateway.recording.replay import Replay
from bakeoff.reports.files.baseline_file import read_conflicted_baseline
from bakeoff.suite.document import Document, is_named
from bakeoff.support import files
from bakeoff.support.errors import UsageError
from bakeoff.support.system import command_line, relative_path

log = logging.getLogger("bakeoff")


def _beside_suite(plan: Plan, name: str) -> Path:
    return relative_path(plan.folder / name)


def open_recorder(plan: Plan, document: Document, *, is_resumed: bool) -> Recorder | None:
    """The recorder for `--record`, if this run can write one."""
    if not plan.selection.record:
        return None
    path = _beside_suite(plan, plan.selection.record)
    if is_resumed:
        log.warning("a resumed run cannot write %s. Afterwards, run it again with --record.", path)
        return None
    suite = _recorded_suite(document, path)
    recorder = Recorder(path, suite)
    other, own = recorder.earlier_suite_file, document.file
    if other and own and is_named(other, suite.name) and not other.samefile(own.path):
        raise UsageError(
            f"{path} holds the calls of {files.shown(other)}, which is also named `{suite.name}`. "
            "Give each suite a `name` of its own, or record into another file."
        )
    return recorder


def open_replay(plan: Plan, document: Document) -> Replay | None:
    """The recording that `--replay` names, if any."""
    if not plan.selection.replay:
        return None
    path = _beside_suite(plan, plan.selection.replay)
    if plan.selection.replay == plan.selection.record and not path.exists():
        return None  # The first run of a suite has nothing to replay yet.
    return Replay(path, _recorded_suite(document, path), is_complete=plan.selection.is_offline)


def _recorded_suite(document: Document, recording: Path) -> RecordedSuite:
    file = None
    if document.file:
        file = relative_path(document.file.path, recording.parent).as_posix()
    return RecordedSuite(str(document.data.get("name") or file or ""), file)


def baseline_path(plan: Plan) -> Path | None:
    """The baseline that this run is held to, by its flags or its suite, if any."""
    name = plan.selection.baseline or plan.gate.baseline
    return None if name is None or plan.selection.no_baseline else _beside_suite(plan, name)


def open_baseline(plan: Plan) -> Snapshot | None:
    """The baseline's contents, or a `UsageError` if it is missing or protects nothing."""
    if (path := baseline_path(plan)) is None:
        return None
    renew = command_line(["bakeoff", "baseline", "-o", str(path)])
    if not path.exists():
        raise UsageError(
            f"there is no baseline {path} yet. Run once with --no-baseline, then `{renew}`."
        )
    if not files.has_conflicts(data := files.read_bytes(path)):
        baseline = open_snapshot(path)
    elif plan.selection.is_offline:
        raise UsageError(
            f"{path}: it has merge conflict marks. Run once with --record as well, then `{renew}`."
        )
    else:
        baseline = read_conflicted_baseline(data, path)
        log.warning(
            "%s has merge conflict marks, so this run is held to both sides. Then `%s` mends it.",
            path,
            renew,
        )
    results = (each for arm in baseline.arms.values() for each in arm.results.values())
    if not any(each.overall.trials for each in results):
        raise UsageError(f"{path}: nothing in it was scored, so it protects no case.")
    return baseline._replace(name=files.shown(path))


def verify_outputs(plan: Plan, record: RunRecord) -> None:
    """Refuse now a report that could not be written afterwards."""
    for path in output_paths(plan, record):
        from bakeoff.reports import formats

        formats.verify(path, formats.RUN_FORMATS, plan.record.input_files)


def output_paths(plan: Plan, record: RunRecord) -> list[Path]:
    """The reports that the run's flags and its suite name."""
    stamped = f"{slug(record.name.removesuffix(record.id))}-{record.id}"
    named = [template.text({"run": stamped}) for template in plan.save]
    return [_beside_suite(plan, name) for name in (*plan.selection.save, *named)]
