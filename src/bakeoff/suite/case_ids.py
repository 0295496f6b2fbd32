"""Ids for cases that have none.

An id must outlast the edits that a team makes, so it comes from as little of the case as tells it
from the others. It starts as a fingerprint of the case's main value: the longest one, apart from
answers. Only cases that share that get a further part, made from all their values.

Whether a case shares its main value is known only after the last row. So each case first gets all
its parts, and `CaseIds.settle` later keeps as many of them as are needed.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from bakeoff.suite.casefiles.row import is_named_like_an_answer
from bakeoff.suite.consumers import CaseConsumer
from bakeoff.support.jsondata import digest
from bakeoff.support.names import as_variable
from bakeoff.support.values import as_text


class DerivedId(NamedTuple):
    """The ids that a case could have."""

    candidates: tuple[str, ...]
    """From the shortest to one that is sure to be unique."""
    former: str
    """The id that release 0.1 gave it, which its baselines, runs and recordings still hold."""


class CaseIds:
    """Derives the ids for the cases of one suite."""

    def __init__(self, consumers: Sequence[CaseConsumer]) -> None:
        targets = [each for each in consumers if each.is_live_target]
        self._inputs = {name for each in targets for name in each.variables}
        self._reads_whole_case = any(each.reads_whole_case for each in targets)
        self._recorded = {n for each in consumers if each.reads_answers for n in each.variables}
        self.not_inputs = {
            name for each in consumers if not each.is_live_target for name in each.variables
        }
        """The values that checks, measures and recorded arms read."""
        self._uses: dict[str, int] = {}
        self._former_uses: dict[str, int] = {}
        self._shared: set[str] = set()

    def input_names(self, values: Mapping[str, Any]) -> Collection[str]:
        """Return the names of the values that the targets read.

        A recorded arm reads none, so its input is taken to be what no check reads either.
        """
        names: Collection[str] = self._inputs & values.keys()
        if self._reads_whole_case or not names:
            names = (values.keys() - self.not_inputs) | set(names) or values.keys()
        return names

    def derive(self, values: Mapping[str, Any], scoring: Any) -> DerivedId:
        """Derive the next case's id. `scoring` is its own checks and arms, if it has any."""
        texts = {name: as_text(value) for name, value in values.items()}
        # A recorded answer changes from run to run while the case stays the same.
        own = {
            as_variable(n): text for n, text in texts.items() if n not in self._recorded and text
        }
        recorded = {name: texts[name] for name in self._recorded if name in texts}
        main = _main_value(own) or recorded
        candidates = [digest(main)[:12]]
        candidates.append(f"{candidates[-1]}-{digest([own, scoring])[:6]}")
        if recorded:
            candidates.append(f"{candidates[-1]}-{digest(recorded)[:6]}")
        for candidate in candidates:
            self._uses[candidate] = self._uses.get(candidate, 0) + 1
        # Cases that are alike in everything can only be numbered, and their order does not matter.
        candidates[-1] = _numbered(candidates[-1], self._uses[candidates[-1]])
        inputs = {name: texts[name] for name in self.input_names(values)}
        former = candidates[0] if inputs == main else digest(inputs)[:12]
        self._former_uses[former] = self._former_uses.get(former, 0) + 1
        return DerivedId(tuple(candidates), _numbered(former, self._former_uses[former]))

    def finish(self, given_ids: Collection[str]) -> None:
        """After the last case, keep only what `settle` needs. The rest is most of the memory."""
        self._shared = {each for each, uses in self._uses.items() if uses > 1 or each in given_ids}
        self._uses, self._former_uses = {}, {}

    @property
    def has_shared_values(self) -> bool:
        """After `finish`, whether any case needs more than its shortest id."""
        return bool(self._shared)

    def settle(self, derived: DerivedId) -> str:
        """Return the shortest of a case's candidates that no other case has."""
        unshared = (each for each in derived.candidates if each not in self._shared)
        return next(unshared, derived.candidates[-1])


def _main_value(texts: Mapping[str, str]) -> dict[str, str]:
    if not texts:
        return {}
    name = max(texts, key=lambda name: (not is_named_like_an_answer(name), len(texts[name]), name))
    return {name: texts[name]}


def _numbered(base: str, occurrence: int) -> str:
    return base if occurrence == 1 else f"{base}-{occurrence}"
