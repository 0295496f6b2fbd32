"""Outcomes in a cache."""

from contextlib import suppress

from msgspec.structs import replace

from bakeoff.core.outcome import Outcome, decode_outcome
from bakeoff.store.cache import Cache
from bakeoff.support.privacy import encode_scrubbed


class OutcomeCache:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache

    def get(self, key: str) -> Outcome | None:
        if entry := self._cache.get(key):
            with suppress(ValueError):  # a damaged entry is a miss
                return replace(decode_outcome(entry), cached=True, retries=0)
        return None

    def put(self, key: str, outcome: Outcome) -> None:
        self._cache.put(key, encode_scrubbed(outcome))
