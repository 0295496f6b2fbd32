"""Outcomes in a cache, which itself holds only bytes."""

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from bakeoff.core.identity import cache_key, model_cache_identity
from bakeoff.core.outcome import Outcome, decode_outcome
from bakeoff.gateway.calls import Call, ModelCall
from bakeoff.gateway.concealment import conceal, reveal, was_masked
from bakeoff.store.cache import Cache
from bakeoff.support.jsondata import encode, to_builtins
from bakeoff.support.privacy import MASK, holds_secret

_MASK = MASK.encode()


class _Marks(Struct):
    """The key that an entry has, beside its outcome's own, if anything in it looks hidden."""

    hidden: list[str] | None = None


class OutcomeCache:
    """Keeps outcomes without their secrets, and gives each back whole or not at all."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache

    def find(self, key: str, call: Call, trial: int) -> Outcome | None:
        """The outcome under `key`, or under the one that an older release gave the same call."""
        if outcome := self.get(key):
            return outcome
        if isinstance(call, ModelCall) and (former := call.route.former_fingerprint):
            identity = model_cache_identity(former, call.messages, call.repeat)
            return self.get(cache_key(identity, trial))
        return None

    def get(self, key: str) -> Outcome | None:
        """The outcome, or `None` if it is absent, damaged, or held a secret unknown here."""
        if not (entry := self._cache.get(key)):
            return None
        try:
            outcome = replace(decode_outcome(entry), cached=True, retries=0)
            if not outcome.workspace and _MASK not in entry:
                return outcome
            marks = msgspec.json.decode(entry, type=_Marks).hidden
        except (ValueError, TypeError):
            return None
        if marks is None:
            return None if was_masked(outcome) else outcome
        outcome, unknown = reveal(outcome, marks)
        return None if unknown else outcome

    def put(self, key: str, outcome: Outcome) -> None:
        entry = encode(outcome)
        if outcome.workspace or _MASK in entry or holds_secret(entry):
            concealed, marks = conceal(outcome)
            entry = encode(to_builtins(concealed) | {"hidden": marks})
        self._cache.put(key, entry)
