"""Answers calls from a recording, and explains why one is not in it."""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from bakeoff.core.identity import RecordingKey, recording_digest
from bakeoff.core.outcome import CallError, Outcome
from bakeoff.gateway.calls import CallOrigin
from bakeoff.gateway.concealment import reveal, was_masked
from bakeoff.gateway.recording.file import (
    RecordedCall,
    RecordedSuite,
    as_read,
    read_recording,
    without_secrets,
)
from bakeoff.support import files
from bakeoff.support.errors import UsageError
from bakeoff.support.jsondata import encode
from bakeoff.support.privacy import MASK, remember
from bakeoff.support.wording import printable, quote

_ByArm = dict[str, RecordedCall]
_ByCase = dict[str, _ByArm]
_BySuite = dict[str, _ByCase]

log = logging.getLogger("bakeoff")


class Replay:
    """A recording that is open for answering.

    With `is_complete`, it must hold every call, and one that it lacks is an error. Otherwise it
    gives the answers that it has, and the rest are made live.
    """

    def __init__(self, path: Path, suite: RecordedSuite, *, is_complete: bool) -> None:
        self.name, self.is_complete = files.shown(path), is_complete
        self._suite = suite.name
        self._remedy = f"--replay {self.name} --record {self.name}"
        self.misses = 0
        self.unknown_secrets: dict[CallOrigin, str] = {}
        """The attempts whose answer held a secret that is not known here, with its name."""
        self.lost_secrets: set[CallOrigin] = set()
        """The attempts whose answer release 0.1 recorded with a secret hidden for good."""
        self._learnt_from: set[str] = set()
        self._warnings: set[str] = set()
        recording = read_recording(path)
        if recording.has_conflicts and is_complete:
            raise UsageError(
                f"{path}: it has merge conflict marks. To keep the calls of both sides, "
                f"run once with {self._remedy}."
            )
        self._by_digest: defaultdict[str, _BySuite] = defaultdict(dict)
        self._by_case: defaultdict[str, list[RecordedCall]] = defaultdict(list)
        for call in recording.calls:
            if call.outcome or is_complete:
                for digest in filter(None, (call.digest, call.exact)):
                    cases = self._by_digest[digest].setdefault(call.suite, {})
                    cases.setdefault(call.case, {}).setdefault(call.arm, call)
                self._by_case[call.case].append(call)

    def find(self, origin: CallOrigin, question: RecordingKey) -> RecordedCall | None:
        """The recorded call that asked this, if any.

        Several may have, and have got different answers. The one from the same suite, case and arm
        is preferred, in that order.
        """
        question = as_read(question)
        digests = (recording_digest(each, origin.trial) for each in _recorded_forms(question))
        if not (suites := next(filter(None, map(self._by_digest.get, digests)), None)):
            return None
        candidates = [suites[self._suite]] if self._suite in suites else list(suites.values())
        ids = (origin.case, origin.former_case)
        same_case = (cases[id_] for cases in candidates for id_ in ids if id_ and id_ in cases)
        arms = next(same_case, None) or next(iter(candidates[0].values()))
        call = arms.get(origin.arm) or next(iter(arms.values()))
        if call.exact and call.exact not in self._learnt_from:
            self._learnt_from.add(call.exact)
            _remember_secrets(call.question, question)
        then = call.question.template
        if "python" in question.to and then not in ("", question.template):
            self._warn_once(
                f"{origin.arm} has captured other values than when {self.name} was recorded, "
                "and is replayed all the same. If they change its answers, record it again."
            )
        return call

    def play(self, origin: CallOrigin, call: RecordedCall) -> Outcome:
        """The recorded outcome, or the recorded error raised again."""
        if call.outcome is None:
            cause = call.error.message if call.error else "there was no answer"
            raise CallError(
                f"{cause} (as recorded; try it again with {self._remedy})",
                call.error.kind if call.error else "bad_request",
            )
        outcome = replace(call.outcome, cached=True)
        if call.hidden:
            outcome, unknown = reveal(outcome, call.hidden)
            if unknown:
                self.unknown_secrets[origin] = unknown[0]
        elif call.hidden is None and was_masked(outcome):
            self.lost_secrets.add(origin)
        return outcome

    def _warn_once(self, warning: str) -> None:
        if warning not in self._warnings:
            self._warnings.add(warning)
            log.warning("%s", printable(warning))

    def miss(self, origin: CallOrigin, question: RecordingKey) -> CallError:
        """Count a call that is not in the file, and give the error that says what changed."""
        self.misses += 1
        recorded = self._by_case.get(origin.case) or self._by_case.get(origin.former_case or "", [])
        cause = _what_changed(
            origin,
            without_secrets(as_read(question)),
            [call for call in recorded if call.check == origin.check],
        )
        return CallError(f"not in {self.name}: {cause}. Add what is missing with {self._remedy}.")


def _recorded_forms(question: RecordingKey) -> Iterator[RecordingKey]:
    """The forms in which a recording may hold a question, with the most exact first."""
    yield question
    yield without_secrets(question)
    if "http" in question.to and question.to.get("code"):
        # Release 0.1 left out the code of the scripts that a promptfoo HTTP provider runs.
        yield from _recorded_forms(replace(question, to={**question.to, "code": None}))


def _remember_secrets(recorded: RecordingKey, asked: RecordingKey) -> None:
    """Learn the secrets that a question holds, from where its recorded form hides them.

    A canary that the suite itself writes into a prompt is then known without its variable, and can
    be put back into the answers.
    """
    then, now = (encode([key.to, key.asked], sort=True).decode() for key in (recorded, asked))
    if found := re.fullmatch("(.+?)".join(map(re.escape, then.split(MASK))), now):
        for spelled in set(found.groups()):
            with suppress(ValueError):
                remember(json.loads(f'"{spelled}"'), is_credential=False)


def _what_changed(origin: CallOrigin, now: RecordingKey, same_case: Sequence[RecordedCall]) -> str:
    def likeness(call: RecordedCall) -> tuple[bool, ...]:
        return (
            call.arm == origin.arm,
            call.question.asked == now.asked,
            call.question.to == now.to,
            call.trial == origin.trial,
        )

    if not same_case:
        return "the check or case is new" if origin.check else "the case is new"
    then = max(same_case, key=likeness).question
    changes = [
        change
        for name in sorted({*then.to, *now.to})
        for change in _changes(name, then.to.get(name), now.to.get(name))
    ]
    if then.asked != now.asked:
        if then.template != now.template:
            changes.append("the rubric changed" if origin.check else "the prompt changed")
        else:
            changes.append("the answer or the case changed" if origin.check else "the case changed")
    return ", and ".join(changes) or f"trial {origin.trial} was not recorded"


def _changes(name: str, then: Any, now: Any) -> Iterator[str]:
    if then == now:
        return
    if name == "code":
        yield "the code changed"
    elif _are_checksums(then or {}) and _are_checksums(now or {}) and (then or now):
        then, now = then or {}, now or {}
        for part in sorted({*then, *now}):
            if part not in then:
                yield f"{part} in `{name}` is new"
            elif part not in now:
                yield f"{part} in `{name}` is gone"
            elif then[part] != now[part]:
                yield f"{part} in `{name}` changed"
    else:
        yield f"`{name}` changed from {_shown(then)} to {_shown(now)}"


def _are_checksums(value: Any) -> bool:
    """Whether a value maps names to checksums, as for the files in an agent's fixture."""
    return isinstance(value, dict) and all(str(v).startswith("sha256:") for v in value.values())


def _shown(value: Any) -> str:
    return "unset" if value is None else quote(value, 60)
