"""A file of calls and their answers, to commit and replay with no key and no connection."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from bakeoff.core.identity import RecordingKey, recording_digest
from bakeoff.core.outcome import CallError, Outcome
from bakeoff.gateway.calls import CallOrigin
from bakeoff.support import files
from bakeoff.support.jsondata import encode
from bakeoff.support.privacy import encode_scrubbed
from bakeoff.support.wording import quote


class _Entry(Struct, frozen=True):
    suite: str
    arm: str
    case: str
    trial: int
    check: str
    question: RecordingKey
    outcome: Outcome

    @property
    def key(self) -> tuple[str, str, str, int, str]:
        return (
            self.suite,
            self.arm,
            self.case,
            self.trial,
            recording_digest(self.question, self.trial),
        )


def _as_stored(value: Any, kind: Any) -> Any:
    return files.decode(encode_scrubbed(value), kind, "a call")


def _read(path: Path) -> list[_Entry]:
    data = files.read_bytes(path)
    # A results or baseline file, given by mistake, is one document of many lines.
    head, *lines = [data] if data.startswith((b"{\n", b"{\r\n")) else data.splitlines() or [b""]
    files.kind_of(head, path, "recording")
    return [
        files.decode(line, _Entry, f"{path}:{n}") for n, line in enumerate(lines, 2) if line.strip()
    ]


class Recorder:
    """One file can hold several suites."""

    def __init__(self, path: Path, suite: str) -> None:
        self._path, self._suite = path, suite
        self._earlier()  # refuse now to write over something else
        files.verify_writable(path, "recording")
        self._entries: list[_Entry] = []

    def _earlier(self) -> list[_Entry]:
        return _read(self._path) if self._path.exists() and self._path.stat().st_size else []

    def add(self, origin: CallOrigin, question: RecordingKey, outcome: Outcome) -> None:
        # The raw reply holds ids and timestamps, which would change on every recording.
        latency = None if outcome.latency_ms is None else round(outcome.latency_ms)
        outcome = replace(outcome, raw=None, cached=False, retries=0, latency_ms=latency)
        self._entries.append(
            _as_stored(_Entry(self._suite, *origin[:4], question, outcome), _Entry)
        )

    def save(self, *, is_whole: bool) -> None:
        """Only a whole, clean run of a named suite shows that what it did not ask is stale."""
        earlier = {entry.key: entry for entry in self._earlier()}
        stale = self._suite if is_whole and self._suite else None
        kept = {key: entry for key, entry in earlier.items() if entry.suite != stale}
        for entry in self._entries:
            old = earlier.get(key := entry.key, entry)
            # The same answer at another speed is not worth a line in a diff.
            same_speed = replace(
                entry, outcome=replace(entry.outcome, latency_ms=old.outcome.latency_ms)
            )
            kept[key] = old if same_speed == old else entry
        with files.writing(self._path) as file:
            file.write(encode(files.stamp("recording")) + b"\n")
            file.writelines(encode(kept[key], sort=True) + b"\n" for key in sorted(kept))


class Replay:
    def __init__(self, path: Path, suite: str) -> None:
        self.name, self._suite = files.shown(path), suite
        self.misses = 0
        self._by_key: defaultdict[str, list[_Entry]] = defaultdict(list)
        self._by_case: defaultdict[str, list[_Entry]] = defaultdict(list)
        for entry in _read(path):
            self._by_key[entry.key[-1]].append(entry)
            self._by_case[entry.case].append(entry)

    def answer(self, origin: CallOrigin, question: RecordingKey) -> Outcome:
        question = _as_stored(question, RecordingKey)
        if entries := self._by_key.get(recording_digest(question, origin.trial)):
            # Two cases may ask the same and, with the cache off, have got different answers.
            own = max(
                entries,
                key=lambda entry: (
                    entry.suite == self._suite,
                    entry.case == origin.case,
                    entry.arm == origin.arm,
                ),
            )
            return replace(own.outcome, cached=True)
        self.misses += 1
        cause = _what_changed(
            origin,
            question,
            [each for each in self._by_case.get(origin.case, ()) if each.check == origin.check],
        )
        raise CallError(f"not in {self.name}: {cause}. Record again with --record {self.name}.")


def _what_changed(origin: CallOrigin, now: RecordingKey, same_case: Iterable[_Entry]) -> str:
    def likeness(entry: _Entry) -> tuple[bool, ...]:
        then = entry.question
        return (
            entry.arm == origin.arm,
            then.asked == now.asked,
            then.to == now.to,
            entry.trial == origin.trial,
        )

    if (nearest := max(same_case, key=likeness, default=None)) is None:
        return (
            f"the {'check or ' * bool(origin.check)}case is new, or its call failed while recording"
        )
    then = nearest.question
    changes = [
        change
        for name in sorted({*then.to, *now.to})
        for change in _changes(name, then.to.get(name), now.to.get(name))
    ]
    if then.asked != now.asked:
        data, wording = (
            ("the answer or the case", "the rubric") if origin.check else ("the case", "the prompt")
        )
        changes.append(f"{data if then.template == now.template else wording} changed")
    return ", and ".join(changes) or f"trial {origin.trial} was not recorded"


def _changes(name: str, then: Any, now: Any) -> Iterator[str]:
    if then == now:
        return
    if name == "code":
        yield "the code changed"
    elif _are_checksums(then or {}) and _are_checksums(now or {}) and (then or now):
        then, now = then or {}, now or {}
        for part in sorted(key for key in {*then, *now} if then.get(key) != now.get(key)):
            verb = "is new" if part not in then else "changed" if part in now else "is gone"
            yield f"{part} in `{name}` {verb}"
    else:
        yield f"`{name}` changed from {_shown(then)} to {_shown(now)}"


def _are_checksums(value: Any) -> bool:
    """By name, as for the files in an agent's fixture."""
    return isinstance(value, dict) and all(str(v).startswith("sha256:") for v in value.values())


def _shown(value: Any) -> str:
    return "unset" if value is None else quote(value, 60)
