"""Divides the cases into those that the search may see and those held out for the final test."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from bakeoff.checks.check import Check
from bakeoff.core.case import Case
from bakeoff.core.run import CaseRecord
from bakeoff.engine.plan import Arm, Plan, PlannedCase
from bakeoff.support.jsondata import digest


class SplitCase(NamedTuple):
    """A case, with what decides which side it falls on."""

    item: PlannedCase
    record: CaseRecord
    inputs: str
    """A checksum of the values that the arm is given, by which duplicates are recognised."""

    @property
    def group(self) -> str:
        """Cases of one cluster, and duplicates, stay on one side."""
        return self.record.cluster or self.inputs


class Split(NamedTuple):
    """The two sides. `search` is in random order, and `held_out` in the suite's."""

    search: Sequence[SplitCase]
    held_out: Sequence[SplitCase]


def read_cases(plan: Plan, arm: Arm) -> list[SplitCase]:
    """Return the cases of `plan` that `arm` runs on."""
    cases = []
    for item, record in zip(plan.cases.items(), plan.cases.records(), strict=True):
        if item.is_for(arm):
            inputs = digest(plan.inputs(arm, item.case) or item.case.id)
            # The two arms of the final test have names of their own.
            for_any_arm = replace(item, case=replace(item.case, arms=()))
            cases.append(SplitCase(for_any_arm, record, inputs))
    return cases


def hold_out(cases: Sequence[SplitCase], count: int, seed: int) -> Split:
    """Hold out up to `count` cases, in whole groups.

    Groups are ranked by a checksum of the seed and their first id. So a case stays on its side when
    the file is reordered, and nearly always when other cases are added.
    """
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for case in cases:
        groups[case.group].append(case.record.id)
    held: set[str] = set()
    for ids in sorted(groups.values(), key=lambda ids: digest([seed, min(ids)])):
        if len(held) + len(ids) <= count:
            held.update(ids)
    return keep_apart(cases, [case for case in cases if case.record.id in held], seed)


def keep_apart(cases: Iterable[SplitCase], held_out: Sequence[SplitCase], seed: int) -> Split:
    """Give the search those of `cases` that share no input and no cluster with a held-out one."""
    taken = {key for case in held_out for key in (case.group, case.inputs)}
    search = [case for case in cases if case.group not in taken and case.inputs not in taken]
    return Split(sorted(search, key=lambda case: digest([case.record.id, seed])), held_out)


class CaseList:
    """The held-out cases, in the form that a `Plan` takes."""

    def __init__(self, cases: Sequence[SplitCase]) -> None:
        self._cases = {case.record.id: case for case in cases}

    def records(self) -> Iterator[CaseRecord]:
        return (case.record for case in self._cases.values())

    def items(self) -> Iterator[PlannedCase]:
        return (case.item for case in self._cases.values())

    def checks_for(self, case: Case) -> Sequence[Check]:
        return self._cases[case.id].item.checks
