"""The recording file: a header line, then one line for each call, sorted for small diffs."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from bakeoff.core.identity import RecordingKey, recording_digest
from bakeoff.core.outcome import FailureKind, Outcome
from bakeoff.support import files
from bakeoff.support.jsondata import encode
from bakeoff.support.privacy import encode_scrubbed, holds_secret

_CONFLICT_MARK = re.compile(rb"<{7}|\|{7}|={7}|>{7}")


class RecordedError(Struct, frozen=True):
    """How a call failed, so that a replay ends as the recorded run did."""

    message: str
    kind: FailureKind


class RecordedCall(Struct, frozen=True, omit_defaults=True):
    """One line of a recording: who asked, what was asked, and the outcome or the error."""

    suite: str
    arm: str
    case: str
    trial: int
    check: str
    question: RecordingKey
    outcome: Outcome | None = None
    error: RecordedError | None = None
    hidden: tuple[str, ...] | None = None
    """The marks that stand for secrets in the outcome, if anything in it looks hidden."""
    exact: str | None = None
    """If the question held a secret, its digest before that was hidden."""

    @property
    def digest(self) -> str:
        return recording_digest(without_secrets(self.question), self.trial)

    @property
    def key(self) -> tuple[str, str, str, int, str]:
        """What makes it one line of the file, and where that line is sorted."""
        return self.suite, self.arm, self.case, self.trial, self.digest


class RecordedSuite(NamedTuple):
    """How a recording knows a suite, in any clone."""

    name: str
    """Its `name`, or else its `file`. A `Suite` with no name has an empty one."""
    file: str | None
    """The way to its file from the recording's folder, if it has one."""


class Recording(NamedTuple):
    """The contents of a recording file."""

    calls: list[RecordedCall]
    suite_files: dict[str, str]
    """The file of each suite that is known by another name."""
    has_conflicts: bool = False


class _Header(Struct):
    """The first line, as far as it says more than the format."""

    suites: dict[str, str] = {}


def as_read(question: RecordingKey) -> RecordingKey:
    """A question as it comes back from a file, which is the form that is compared and digested."""
    return files.decode(encode(question), RecordingKey, "a call")


def without_secrets(question: RecordingKey) -> RecordingKey:
    """The question with its secrets hidden, or the same object if it has none."""
    if not holds_secret(encode(question)):
        return question
    return files.decode(encode_scrubbed(question), RecordingKey, "a call")


def read_recording(path: Path) -> Recording:
    """The calls in a file. Where a merge has left conflicts, those of both sides."""
    data = files.read_bytes(path)
    if data.startswith((b"{\n", b"{\r\n")):
        # A results or baseline file, given by mistake, is one document of many lines.
        files.kind_of(data, path, "recording")
    calls: list[RecordedCall] = []
    suite_files: dict[str, str] = {}
    for place, (number, line) in enumerate(list(_merged_lines(data)) or [(1, b"")]):
        if place == 0 or line.startswith(b'{"format"'):
            files.kind_of(line, path, "recording")
            suite_files |= files.decode(line, _Header, f"{path}:{number}").suites
        else:
            calls.append(files.decode(line, RecordedCall, f"{path}:{number}"))
    return Recording(calls, suite_files, has_conflicts=b"\n>>>>>>>" in data)


def _merged_lines(data: bytes) -> Iterator[tuple[int, bytes]]:
    """The numbered lines, less git's conflict marks and the common ancestor that it may show."""
    is_ancestor = False
    for number, line in enumerate(data.splitlines(), 1):
        if _CONFLICT_MARK.match(line):
            is_ancestor = line.startswith(b"|")
        elif line.strip() and not is_ancestor:
            yield number, line


def write_recording(
    path: Path, calls: Iterable[RecordedCall], suite_files: Mapping[str, str]
) -> None:
    suites = {"suites": dict(sorted(suite_files.items()))} if suite_files else {}
    with files.writing(path) as file:
        file.write(encode({**files.stamp("recording"), **suites}) + b"\n")
        file.writelines(encode(call, sort=True) + b"\n" for call in calls)
