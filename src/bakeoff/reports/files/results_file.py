"""The JSON results file: all of a run, which can be opened again."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from bakeoff.analysis.summary import Summary
from bakeoff.analysis.trigger import trigger_rates
from bakeoff.core.attempt import Attempt
from bakeoff.core.run import CaseRecord, RunRecord, Selection
from bakeoff.support import files
from bakeoff.support.errors import UsageError
from bakeoff.support.jsondata import encode


def figures(summary: Summary) -> dict[str, Any]:
    """The results without their cases and attempts."""
    record = summary.record
    run = msgspec.structs.asdict(record)
    # The rest of the selection holds paths, and only serves resuming.
    chosen = run.pop("selection")
    told = Selection(only=chosen.only, sample=chosen.sample, batch=chosen.batch)
    if told != Selection():
        run["selection"] = told
    return {
        **files.stamp("results"),
        "run": {**run, "spent_usd": summary.spent_usd},
        "arms": list(summary.arms.values()),
        "verdict": summary.verdict,
        "comparisons": summary.comparisons,
        "pairwise": summary.pairwise,
        "trigger": trigger_rates(summary.data),
        "gate": summary.gate,
        "changes": record.against_baseline.changes if record.against_baseline else [],
        "race": summary.race,
    }


def pretty(document: Any) -> bytes:
    return msgspec.json.format(encode(document), indent=2) + b"\n"


def write_json(summary: Summary, file: BinaryIO) -> None:
    """Write the figures, and then stream the cases and attempts, one to a line."""
    file.write(pretty(figures(summary)).removesuffix(b"\n}\n"))
    _write_list(file, "left_out", sorted(summary.data.left_out_ids()))
    _write_list(file, "cases", summary.data.cases())
    _write_list(file, "attempts", summary.data.attempts())
    file.write(b"\n}\n")


def _write_list(file: BinaryIO, key: str, items: Iterable[Any]) -> None:
    file.write(f',\n  "{key}": ['.encode())
    for number, item in enumerate(items):
        file.write((b",\n    " if number else b"\n    ") + encode(item))
    file.write(b"\n  ]")


def write_json_lines(summary: Summary, file: BinaryIO) -> None:
    start = b'{"format":%d,' % files.FORMATS["results"]
    file.writelines(start + encode(attempt)[1:] + b"\n" for attempt in summary.data.attempts())


class _Contents(msgspec.Struct):
    """The parts of a results file from which its figures can be worked out again."""

    run: RunRecord
    cases: list[CaseRecord]
    attempts: list[msgspec.Raw]
    left_out: set[str]


class ResultsFile:
    """A run that is read from a results file, and not from the store."""

    def __init__(self, data: bytes, path: Path) -> None:
        self._path = path
        self._contents = files.decode(data, _Contents, path)
        self.record = self._contents.run

    def cases(self) -> Iterator[CaseRecord]:
        return iter(self._contents.cases)

    def left_out_ids(self) -> Collection[str]:
        return self._contents.left_out

    def attempts(self) -> Iterator[Attempt]:
        arms = {arm.name: number for number, arm in enumerate(self.record.arms)}
        cases = {case.id: number for number, case in enumerate(self._contents.cases)}
        last = (-1, -1, -1)
        for number, raw in enumerate(self._contents.attempts):
            attempt = files.decode(raw, Attempt, where := f"{self._path}: attempts[{number}]")
            place = arms.get(attempt.arm, -1), cases.get(attempt.case, -1), attempt.trial
            if -1 in place or place <= last:
                raise UsageError(f"{where}: damaged: out of order, or of an unknown arm or case.")
            last = place
            yield attempt
