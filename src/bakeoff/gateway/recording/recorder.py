"""Writes a run's calls into a recording, beside those that are there already."""

from collections import defaultdict
from pathlib import Path

from msgspec.structs import replace

from bakeoff.core.identity import RecordingKey, recording_digest
from bakeoff.core.outcome import CallError, Outcome
from bakeoff.gateway.calls import CallOrigin
from bakeoff.gateway.concealment import conceal, was_masked
from bakeoff.gateway.recording.file import (
    RecordedCall,
    RecordedError,
    RecordedSuite,
    Recording,
    as_read,
    read_recording,
    without_secrets,
    write_recording,
)
from bakeoff.support import files
from bakeoff.support.jsondata import encode
from bakeoff.support.privacy import without_paths

_SUITE_SUFFIXES = (".yaml", ".yml", ".json")


class Recorder:
    """Gathers the calls of one run, and then merges them into a file that suites may share."""

    def __init__(self, path: Path, suite: RecordedSuite) -> None:
        self._path, self._suite = path, suite
        earlier = self._read()  # This refuses now, before any call, to write over something else.
        file = earlier.suite_files.get(suite.name)
        self.earlier_suite_file = path.parent / file if file else None
        """The suite file from which the calls under this suite's name were last recorded."""
        files.verify_writable(path, "recording")
        self._calls: list[RecordedCall] = []
        self.with_secrets: set[CallOrigin] = set()
        """The attempts that got an answer with a secret in it."""

    def add(self, origin: CallOrigin, question: RecordingKey, outcome: Outcome) -> None:
        # The raw reply holds ids and timestamps, which would change with every recording.
        latency = None if outcome.latency_ms is None else round(outcome.latency_ms)
        outcome = replace(
            outcome, raw=None, cached=False, retries=0, latency_ms=latency, paid_usd=None
        )
        outcome, marks = conceal(outcome)
        hidden = tuple(marks) if marks or was_masked(outcome) else None
        self._add(replace(self._call(origin, question), outcome=outcome, hidden=hidden), origin)

    def add_error(self, origin: CallOrigin, question: RecordingKey, error: CallError) -> None:
        failure = RecordedError(without_paths(str(error)), error.kind)
        self._add(replace(self._call(origin, question), error=failure), origin)

    def add_replayed(self, origin: CallOrigin, question: RecordingKey, call: RecordedCall) -> None:
        """Keep an answer that came from a recording, exactly as it was there."""
        asked = self._call(origin, question)
        if call.exact:
            asked = replace(asked, question=call.question, exact=call.exact)
        self._add(replace(asked, outcome=call.outcome, hidden=call.hidden), origin)

    def _call(self, origin: CallOrigin, question: RecordingKey) -> RecordedCall:
        question = as_read(question)
        shown = without_secrets(question)
        exact = None if shown is question else recording_digest(question, origin.trial)
        arm, case, trial, check, _ = origin
        return RecordedCall(self._suite.name, arm, case, trial, check, shown, exact=exact)

    def _add(self, call: RecordedCall, origin: CallOrigin) -> None:
        if call.hidden:
            self.with_secrets.add(origin)
        # As it will be read back, so that it can be compared with the lines that are there.
        self._calls.append(files.decode(encode(call), RecordedCall, "a call"))

    def save(self, *, is_whole: bool) -> None:
        """Write the file. Only a whole run of a named suite shows which calls are stale."""
        with files.locked(self._path):
            earlier = self._read()
            name, file = self._suite
            former_names = self._former_names(earlier)
            lines: dict[tuple[str, str, str, int, str], RecordedCall] = {}
            for call in earlier.calls:
                call = replace(call, suite=name) if call.suite in former_names else call
                lines.setdefault(call.key, call)
            kept = {
                key: call
                for key, call in lines.items()
                if not (is_whole and name and call.suite == name)
            }
            for call in self._calls:
                key = call.key
                kept[key] = _better_line(lines.get(key), call)
            suite_files = {k: v for k, v in earlier.suite_files.items() if k not in former_names}
            if file and file != name:
                suite_files[name] = file
            write_recording(self._path, (kept[key] for key in sorted(kept)), suite_files)

    def _read(self) -> Recording:
        is_there = self._path.exists() and self._path.stat().st_size
        return read_recording(self._path) if is_there else Recording([], {})

    def _former_names(self, earlier: Recording) -> set[str]:
        """The names under which the file knew this suite before it was renamed or moved."""
        others: defaultdict[str, list[RecordedCall]] = defaultdict(list)
        for call in earlier.calls:
            if call.suite not in ("", self._suite.name):
                others[call.suite].append(call)
        if not (others and self._suite.name):
            return set()
        ours = {call.key[1:]: call for call in self._calls}

        def is_repeated(call: RecordedCall) -> bool:
            again = ours.get(call.key[1:])
            return again is not None and _says_the_same(call, again)

        former = set()
        for name, calls in others.items():
            file = earlier.suite_files.get(name, name if name.endswith(_SUITE_SUFFIXES) else None)
            if file is None:
                is_ours = all(map(is_repeated, calls))
            elif (self._path.parent / file).exists():
                is_ours = file == self._suite.file
            else:
                is_ours = any(call.key[1:] in ours for call in calls)
            if is_ours:
                former.add(name)
        return former


def _says_the_same(old: RecordedCall, new: RecordedCall) -> bool:
    """Whether two calls got the same answer, at whatever speed."""
    if not (old.outcome and new.outcome):
        return False
    times = {"latency_ms": old.outcome.latency_ms, "first_token_ms": old.outcome.first_token_ms}
    return replace(new.outcome, **times) == old.outcome


def _better_line(old: RecordedCall | None, new: RecordedCall) -> RecordedCall:
    """An error never replaces an answer, and a new speed alone is not worth a line in a diff."""
    if old and old.outcome and (new.error or _says_the_same(old, new)):
        return replace(new, outcome=old.outcome, hidden=old.hidden, error=None)
    return new
