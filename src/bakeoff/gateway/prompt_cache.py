"""Gets the vendor's discount on a long prefix that several prompts share.

A vendor can read a prefix from its cache only after one call has written it, and some vendors
charge extra for writing and cache only where they are told to. So a prefix is marked only once a
second prompt is seen to share it, and its first call goes alone.
"""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from bakeoff.core.message import Message
from bakeoff.core.outcome import Outcome
from bakeoff.gateway.slots import Slots
from bakeoff.support.jsondata import encode

_SHORTEST_PREFIX = 4096  # This is in characters. No vendor caches fewer than about 1,000 tokens.
_LIFETIME_SECONDS = 270  # Every vendor keeps an unused prefix for a little longer than this.
_MOST_REMEMBERED = 64
_MOST_POINTS = 3  # Vendors allow four, and some add one of their own.
_MOST_UNREAD = 2
_FEWEST_IN_A_BATCH = 5  # A batch's requests run side by side, so some of them miss the cache.


class _Prompt:
    """A request's messages as one text, in which the prefixes of two requests can be compared."""

    def __init__(self, messages: Sequence[Message]) -> None:
        self.messages, self.is_sent = messages, False
        self._spans: dict[int, tuple[int, int]] = {}
        pieces, size = [], 0
        for index, message in enumerate(messages):
            # A PDF file is long enough to be worth caching by itself.
            files = [f.sha256.ljust(_SHORTEST_PREFIX if f.is_pdf else 0) for f in message.images]
            head = f"\0{message.role}{''.join(files)}{encode(message.tool_calls)!r}\0"
            pieces += [head, message.content]
            start, size = size + len(head), size + len(head) + len(message.content)
            if message.role in ("system", "developer", "user"):
                self._spans[index] = start, size
        self.text = "".join(pieces) + "\0"

    def shared_with(self, other: "_Prompt") -> int:
        """Return the length of the longest prefix that both have and that can be cached."""
        low, high = 0, min(len(self.text), len(other.text))
        while low < high:
            middle = (low + high + 1) // 2
            if other.text.startswith(self.text[low:middle], low):
                low = middle
            else:
                high = middle - 1
        return next(self._cuts_before(low), 0)

    def _cuts_before(self, limit: int) -> Iterator[int]:
        """Yield places where a cache point can go, last first. None parts a line or a sentence."""
        for index, (start, end) in reversed(self._spans.items()):
            if end < limit and end > start:
                yield end
            elif start <= limit:
                for separator in ("\n", ". "):
                    cut = self.text.rfind(separator, start, limit) + len(separator)
                    is_near = cut > max(start, limit - _SHORTEST_PREFIX // 2)
                    if is_near and self.text[start:cut].strip() and self.text[cut:end].strip():
                        yield cut
                if self.messages[index].images:
                    yield start

    def marked(self, cuts: Sequence[int]) -> list[Message]:
        """Return the messages with a cache point at each of these places in the text."""
        messages = list(self.messages)
        for index, (start, end) in self._spans.items():
            points = [cut - start for cut in cuts if start <= cut <= end]
            # Vendors reject a part of a message that is nothing but white space.
            content = messages[index].content
            points = sorted({p if content[p:].strip() else len(content) for p in points})
            messages[index] = replace(messages[index], cache_points=points or ())
        return messages


@dataclass
class _Prefix:
    """A prefix that the vendor has in its cache, or is about to."""

    text: str
    used_at: float = field(default_factory=time.monotonic)
    reads: int = 0
    is_written: bool = False
    writing: asyncio.Lock = field(default_factory=asyncio.Lock)


class PromptCache:
    """Finds the prefixes that one model's prompts share, and has each written once.

    With `takes_points` the vendor is told where to cache. Otherwise it caches by itself, and
    waiting for the first call helps only if `has_discount` says that reading is cheaper.
    """

    def __init__(self, takes_points: bool, has_discount: Callable[[], bool]) -> None:
        self._takes_points, self._has_discount = takes_points, has_discount
        self._recent: deque[_Prompt] = deque(maxlen=_MOST_REMEMBERED)
        self._prefixes: deque[_Prefix] = deque(maxlen=_MOST_REMEMBERED)

    def is_worth_it(self, messages: Sequence[Message]) -> bool:
        """Whether a prompt is long enough to be cached, at a vendor that rewards it."""
        size = 0
        for message in messages:
            size += len(message.content) + len(message.images) * _SHORTEST_PREFIX
        return size >= _SHORTEST_PREFIX and (self._takes_points or self._has_discount())

    async def call(
        self,
        messages: Sequence[Message],
        run_slots: Slots,
        send: Callable[[Sequence[Message]], Awaitable[Outcome]],
    ) -> Outcome:
        """Send the messages with their cache points, once any shared prefix has been written."""
        prompt = _Prompt(messages)
        self._recent.append(prompt)
        await asyncio.sleep(0)  # This lets the calls that started with this one be seen.
        prefixes = self._prefixes_of(prompt)
        to_write: list[_Prefix] = []
        try:
            # The shortest always comes first, so that two calls cannot deadlock.
            for prefix in prefixes:
                if not prefix.is_written:
                    await run_slots.lent_during(_acquire(prefix, to_write))
                if prefix.is_written:
                    prefix.reads += 1
                prefix.used_at = time.monotonic()
            prompt.is_sent = True
            cuts = [len(prefix.text) for prefix in prefixes] if self._takes_points else []
            outcome = await send(prompt.marked(cuts) if cuts else messages)
            for prefix in to_write:
                prefix.is_written = True
            return outcome
        finally:
            for prefix in to_write:  # After a failure, the next call in line writes it.
                prefix.writing.release()

    def for_batch(self, requests: Sequence[Sequence[Message]]) -> list[Sequence[Message]]:
        """Return a batch's requests, with a cache point where enough of them share a prefix."""
        marked = list(requests)
        groups: defaultdict[str, dict[int, _Prompt]] = defaultdict(dict)
        for index, messages in enumerate(requests):
            if self._takes_points and self.is_worth_it(messages):
                prompt = _Prompt(messages)
                groups[prompt.text[:_SHORTEST_PREFIX]][index] = prompt
        for group in groups.values():
            first = next(iter(group.values()))
            cut = min(map(first.shared_with, group.values()))
            if len(group) >= _FEWEST_IN_A_BATCH and cut >= _SHORTEST_PREFIX:
                for index, prompt in group.items():
                    marked[index] = prompt.marked([cut])
        return marked

    def _prefixes_of(self, prompt: _Prompt) -> list[_Prefix]:
        """Return the prompt's known prefixes and any new ones that it shares, shortest first."""
        oldest = time.monotonic() - _LIFETIME_SECONDS
        found = [p for p in self._prefixes if p.used_at > oldest and prompt.text.startswith(p.text)]
        found.sort(key=lambda prefix: len(prefix.text))
        while cut := self._next_shared(prompt, len(found[-1].text) if found else 0):
            found.append(_Prefix(prompt.text[:cut]))
            self._prefixes.append(found[-1])
        return found[-_MOST_POINTS:]

    def _next_shared(self, prompt: _Prompt, known: int) -> int | None:
        """Return where the shortest shared prefix that is well beyond `known` ends."""
        # Sharing with a call that has gone already pays only if a third one follows.
        unread = sum(prefix.is_written and not prefix.reads for prefix in self._prefixes)
        may_guess = self._takes_points and unread < _MOST_UNREAD
        least = known + _SHORTEST_PREFIX
        start = prompt.text[:least]
        cuts = (
            prompt.shared_with(other)
            for other in self._recent
            if other is not prompt
            and (may_guess or not other.is_sent)
            and other.text.startswith(start)
        )
        return min((cut for cut in cuts if cut >= least), default=None)


async def _acquire(prefix: _Prefix, to_write: list[_Prefix]) -> None:
    """Wait for whoever is writing `prefix`. If nobody has written it, add it to `to_write`."""
    await prefix.writing.acquire()
    if prefix.is_written:
        prefix.writing.release()
    else:
        to_write.append(prefix)
