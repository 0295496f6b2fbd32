"""The baseline file: sorted, one line a case and free of timestamps, for small diffs."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from bakeoff.analysis.results import CaseResult, Tally
from bakeoff.analysis.snapshot import ArmSnapshot, CaseFacts, Snapshot
from bakeoff.core.run import ArmRecord, Scoring
from bakeoff.support import files
from bakeoff.support.errors import UsageError
from bakeoff.support.jsondata import to_builtins
from bakeoff.support.validation import Count, Share


class _Result(Struct, omit_defaults=True):
    passes: Count
    trials: Annotated[int, Meta(ge=0, le=100_000)]
    """Those that were scored."""
    score: Share
    lowest: dict[str, Share]
    """Each check's lowest score."""
    failed: dict[str, Count] = {}
    """How often each check failed."""

    @classmethod
    def of(cls, result: CaseResult) -> "_Result":
        lowest = {name: tally.lowest for name, tally in result.checks}
        failed = {name: t.trials - t.passes for name, t in result.checks if not t.always_passes}
        return cls(
            result.overall.passes,
            result.overall.trials,
            round(result.overall.mean, 9),
            lowest,
            failed,
        )

    def __post_init__(self) -> None:
        if max([self.passes, *self.failed.values()]) > self.trials:
            raise ValueError("more passes or failures than trials")

    def restored(self) -> CaseResult:
        checks = tuple(
            (name, Tally(self.trials - self.failed.get(name, 0), self.trials, low, low, low))
            for name, low in self.lowest.items()
            if self.trials
        )
        return CaseResult(
            Tally(self.passes, self.trials, *[self.score] * 3), checks, int(not self.trials)
        )


class _Contents(Struct):
    arms: dict[str, ArmRecord]
    cases: dict[str, CaseFacts]
    scoring: Scoring
    results: dict[str, dict[str, _Result]]


def write_baseline(snapshot: Snapshot, path: Path) -> None:
    arms = sorted(snapshot.arms.items())
    results = [
        (
            name,
            _block(((case, _line(_Result.of(result))) for case, result in arm.results.items()), 3),
        )
        for name, arm in arms
    ]
    head = [(key, _line(value)) for key, value in files.stamp("baseline").items()]
    body = [
        ("arms", _block(((name, _line(arm.record)) for name, arm in arms), 2)),
        ("scoring", _line(snapshot.scoring)),
        ("cases", _block(((case, _line(facts)) for case, facts in snapshot.cases.items()), 2)),
        ("results", _block(results, 2)),
    ]
    with files.writing(path) as file:
        file.write(_block(head + body, 1, sort=False).encode() + b"\n")


def _line(value: Any) -> str:
    return json.dumps(to_builtins(value, sort=True), ensure_ascii=False)


def _block(entries: Iterable[tuple[str, str]], depth: int, *, sort: bool = True) -> str:
    lines = (
        f"{'  ' * depth}{_line(key)}: {text}"
        for key, text in (sorted(entries) if sort else entries)
    )
    return "{\n" + ",\n".join(lines) + f"\n{'  ' * (depth - 1)}}}"


def read_baseline(data: bytes, path: Path) -> Snapshot:
    contents = files.decode(data, _Contents, path)
    arms = {}
    for name, results in contents.results.items():
        if name not in contents.arms or not results.keys() <= contents.cases.keys():
            raise UsageError(
                f"{path}: damaged: it has results for an arm or case that it does not list."
            )
        arms[name] = ArmSnapshot(
            contents.arms[name], {case: each.restored() for case, each in results.items()}
        )
    return Snapshot(files.shown(path), arms, contents.cases, contents.scoring)
