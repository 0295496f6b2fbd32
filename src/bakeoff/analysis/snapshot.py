"""What two runs are compared on. A run and a baseline file both give one."""

import zlib
from collections.abc import Collection, Mapping
from typing import NamedTuple

from msgspec import Struct

from bakeoff.analysis.results import Results
from bakeoff.core.run import ArmRecord, CaseRecord, RunData, Scoring
from bakeoff.support.jsondata import encode
from bakeoff.support.values import as_text


class CaseFacts(Struct, frozen=True, omit_defaults=True):
    fingerprint: dict[str, str]
    """A checksum for each field, so that an edit is named and a new column is not taken for one."""
    tags: tuple[str, ...] = ()
    cluster: str | None = None


class ArmSnapshot(NamedTuple):
    record: ArmRecord
    results: Results
    cost_per_attempt_usd: float | None = None
    latency_ms: float | None = None


class Snapshot(NamedTuple):
    name: str
    arms: Mapping[str, ArmSnapshot]
    cases: Mapping[str, CaseFacts]
    scoring: Scoring
    left_out_arms: Collection[str] = ()
    left_out_cases: Collection[str] = ()
    data: RunData | None = None
    """The whole run, unless this came from a baseline."""

    def clusters(self) -> dict[str, str]:
        return {case: facts.cluster for case, facts in self.cases.items() if facts.cluster}


def case_facts(case: CaseRecord, answer_columns: Collection[str]) -> CaseFacts:
    fields = {
        name: as_text(value).encode(errors="replace")
        for name, value in case.values.items()
        if name not in answer_columns
    }
    if case.checks or case.pass_score is not None:
        fields["checks"] = encode([case.checks, case.pass_score], sort=True)
    fingerprint = {name: f"{zlib.crc32(fields[name]):08x}" for name in sorted(fields)}
    return CaseFacts(fingerprint, case.tags, case.cluster)


def edited_fields(before: CaseFacts, after: CaseFacts) -> list[str]:
    old, new = before.fingerprint, after.fingerprint
    if old == new or not (old and new):  # another tool's results may not hold the cases
        return []
    return [
        name
        for name in {**old, **new}
        if old.get(name) != new.get(name) and (name == "checks" or (name in old and name in new))
    ]
