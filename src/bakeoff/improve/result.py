"""What `improve` plans, and what it returns."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher, unified_diff
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from bakeoff.analysis.pairing import Difference
from bakeoff.core.metric import Metric
from bakeoff.improve.output import OutputFile
from bakeoff.support.wording import quote

Ending = Literal[
    "dry_run", "finished", "max_calls", "max_cost", "no_failures", "no_examples", "errors"
]
StepResult = Literal["kept", "dropped", "rejected"]


class ImprovementPlan(Struct, frozen=True, kw_only=True):
    """What a search may do, as it is printed before the first call."""

    arm: str
    subject: str
    """What is changed, in words."""
    metric: str
    search_cases: int
    held_out_cases: int
    seed: int
    max_calls: int
    """The most attempts that are made, those of the final test included."""
    test_calls: int
    writer: str | None
    max_edits: int
    """The most calls to the writer, which `max_calls` does not count."""
    examples: int
    example_sets: int
    likely_cost_usd: float | None
    """The likely cost if every call is made and none is cached. `None` if a price is unknown."""
    max_cost_usd: float | None
    earlier_tests: int
    """How many earlier final tests used any of these held-out cases."""


class SearchStep(Struct, frozen=True):
    """One draft, and what became of it. A `rejected` one was never tried on a case."""

    number: int
    result: StepResult
    change: str
    reason: str


class BeforeAndAfter(NamedTuple):
    """A figure for the original and for the new text. `None` is unknown."""

    before: float | None
    after: float | None


@dataclass(frozen=True, kw_only=True)
class Improvement:
    """The result of `Suite.improve`. Printing it gives the terminal's report.

    `test` is the only measure of the gain, since it comes from cases that the search never saw:

        found = suite.improve(writer="openai/gpt-6-luna", max_calls=600)
        if found.test.verdict == "better":
            found.save("better.txt")
    """

    plan: ImprovementPlan
    original: str
    prompt: str
    """The edited text or, with `examples`, the prompt's messages as YAML."""
    test: Difference
    """New against original, on the held-out cases. It has no `pairs` if no test was made."""
    pass_rate: Difference | None = None
    """The same for the pass rate, where the metric is another and the suite has checks."""
    cost_per_attempt_usd: BeforeAndAfter = field(default=BeforeAndAfter(None, None))
    characters: BeforeAndAfter
    """The length of the whole prompt, or of the rubric."""
    ending: Ending
    """Why the search ended."""
    problems: Sequence[str] = ()
    """Why the work is incomplete, if it is."""
    is_repeat: bool = False
    """Whether an earlier test compared the same two texts on these held-out cases."""
    steps: Sequence[SearchStep] = ()
    calls: int = 0
    """The attempts that were made or taken from the cache, the final test included."""
    writer_calls: int = 0
    spent_usd: float | None = 0.0
    run: str | None = None
    """The name of the stored run that holds the final test, for `open_run` and `bakeoff report`."""
    _metric: Metric = field(repr=False)
    _output: OutputFile = field(repr=False)

    @property
    def is_changed(self) -> bool:
        return self.prompt != self.original

    @property
    def diff(self) -> str:
        """A unified diff from the original to the new text."""
        before, after = self.original.splitlines(), self.prompt.splitlines()
        return "\n".join(unified_diff(before, after, "original", "new", lineterm=""))

    def save(self, path: str | os.PathLike[str] | None = None) -> Path:
        """Write the new text, by default to a new file beside the suite, and return the path.

        A `.yaml` or `.json` file gets all the prompt's messages, and any other gets only the text
        that was edited. One of the suite's own files is refused.
        """
        return self._output.write(None if path is None else Path(path))

    def __str__(self) -> str:
        from bakeoff.improve.report import sections
        from bakeoff.reports.terminal import as_plain_text

        return as_plain_text(sections(self))


def describe_edit(before: str, after: str) -> str:
    """Say on one line which sentences an edit removes and adds."""
    old, new = _sentences(before), _sentences(after)
    removed, added = [], []
    for kind, old_start, old_end, start, end in SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            removed.append(" ".join(old[old_start:old_end]))
            added.append(" ".join(new[start:end]))
    parts = {"removes": removed, "adds": added}
    return ", ".join(
        f"{verb} {quote(' ... '.join(filter(None, pieces)), 200)}"
        for verb, pieces in parts.items()
        if any(pieces)
    )


def _sentences(text: str) -> list[str]:
    return [each.strip() for each in re.split(r"(?<=[.!?])\s+|\n", text) if each.strip()]
