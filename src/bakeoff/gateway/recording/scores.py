"""Records the scores of answers that hold a secret.

A replay usually runs without keys, and so cannot put a leaked one back into an answer. Scoring the
hidden form would pass a check that looks for the leak, so the recorded score is used instead.
"""

from collections.abc import Awaitable, Callable

import msgspec

from bakeoff.core.identity import RecordingKey
from bakeoff.core.outcome import CallError, Outcome
from bakeoff.core.score import Score
from bakeoff.gateway.calls import CallOrigin
from bakeoff.gateway.recording.recorder import Recorder
from bakeoff.gateway.recording.replay import Replay
from bakeoff.support.privacy import encode_scrubbed


class RecordedScores:
    """Stands between an attempt and its checks, where its answer holds a secret."""

    def __init__(self, recorder: Recorder | None, replay: Replay | None) -> None:
        self._recorder, self._replay = recorder, replay

    def applies_to(self, attempt: CallOrigin) -> bool:
        replay = self._replay
        if replay and (attempt in replay.unknown_secrets or attempt in replay.lost_secrets):
            return True
        return self._recorder is not None and attempt in self._recorder.with_secrets

    async def score(
        self,
        attempt: CallOrigin,
        key: RecordingKey,
        apply_check: Callable[[], Awaitable[Score]],
        *,
        may_seek_secrets: bool,
    ) -> Score:
        """The check's score: made now if the answer is whole, and else read from the recording."""
        origin = attempt._replace(check="(score)")
        if self._replay and (secret := self._replay.unknown_secrets.get(attempt)):
            call = self._replay.find(origin, key)
            if not (call and call.outcome):
                raise CallError(
                    f"the recorded answer held a secret ({secret}) that is not set here, and this "
                    "check or case has changed since. Set it as it was, or record again."
                )
            score = msgspec.json.decode(call.outcome.text, type=Score)
        else:
            score = await apply_check()
        is_lost = self._replay and attempt in self._replay.lost_secrets
        if is_lost and may_seek_secrets and score.passed:
            raise CallError(
                "an older release recorded this answer with [hidden] in place of a secret, which "
                "this check may be looking for. Record it again, without --replay."
            )
        if self._recorder:
            self._recorder.add(origin, key, Outcome(encode_scrubbed(score).decode()))
        return score
