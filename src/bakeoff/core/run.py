"""What is kept about a run besides its attempts."""

import re
import secrets
from collections.abc import Collection, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, Literal, Protocol

from msgspec import Struct

from bakeoff.core.attempt import Attempt
from bakeoff.core.change import BaselineReport
from bakeoff.core.duel import Duel
from bakeoff.core.gate import Gate
from bakeoff.core.metric import MetricChoice
from bakeoff.core.race import RaceRecord, RaceRules
from bakeoff.core.score import JudgeDetails

Status = Literal["complete", "incomplete", "interrupted"]

TRIGGER_CHECK, SHOULD, SHOULD_NOT = "trigger", "should", "should_not"
"""The name of the check, and the tags of the cases, that a suite's `trigger` makes."""


class Selection(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How one run departs from its suite. It is stored, so that resuming needs no flags.

    Files are named relative to the suite's folder.
    """

    trials: int | None = None
    limit: int | None = None
    sample: int | None = None
    seed: int | None = None
    tags: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    only: str | None = None
    """`failed` or `errors`, if that is how `ids` were chosen."""
    cases: str | None = None
    arms: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    prompts: tuple[str, ...] = ()
    metric: str | None = None
    margin: float | None = None
    baseline: str | None = None
    no_baseline: bool = False
    record: str | None = None
    replay: str | None = None
    save: tuple[str, ...] = ()
    no_cache: bool = False
    batch: bool = False
    max_cost_usd: float | None = None
    race: RaceRules | None = None

    @property
    def is_offline(self) -> bool:
        """Whether a recording must answer every call. With `record` too, the rest are made live."""
        return bool(self.replay and not self.record)

    @property
    def reshapes(self) -> bool:
        """Whether it puts other models, prompts or cases in place of the suite's."""
        return bool(self.models or self.prompts or self.cases)


class Scoring(Struct, frozen=True):
    """Fingerprints of how answers are judged, so that a weaker test is not taken for a gain."""

    checks: dict[str, str] = {}
    vars: str = ""
    pass_score: float | None = None


class GitState(Struct, frozen=True):
    """Where a suite's git repository stood when a run started.

    `str(state)` gives a short form such as `3f2a9c1 on main, with uncommitted changes`.
    """

    commit: str
    branch: str | None = None
    """`None` if no branch was checked out."""
    is_dirty: bool | None = None
    """Whether tracked files had uncommitted changes, or `None` if git took too long to say."""

    def __str__(self) -> str:
        place = f"{self.commit[:7]} on {self.branch}" if self.branch else self.commit[:7]
        return f"{place}, with uncommitted changes" if self.is_dirty else place


class ArmRecord(Struct, frozen=True):
    """An arm as a stored run and a baseline describe it."""

    name: str
    model: str | None = None
    prompt: str | None = None
    settings: dict[str, Any] = {}
    """The model's settings that can change an answer."""
    fingerprint: str = ""
    """A checksum of the prompt's text, or of the definition of any other target."""

    @property
    def definition_key(self) -> str:
        """The key of its text in `RunRecord.definitions`."""
        return f"prompt {self.prompt}" if self.prompt else f"arm {self.name}"


class CaseRecord(Struct, frozen=True, omit_defaults=True):
    """A case as a stored run keeps it."""

    id: str
    tags: tuple[str, ...]
    values: Mapping[str, Any]
    checks: tuple[Any, ...] = ()
    pass_score: float | None = None
    cluster: str | None = None
    former_id: str | None = None
    """The id that release 0.1 derived for it, where that differs."""


class Headline(Struct, frozen=True):
    """What a list of runs shows of each, kept so that listing reads no attempts."""

    best_arm: str | None
    best_pass_rate: float | None
    attempts: int
    errors: int
    spent_usd: float | None
    metric: str | None = None
    metric_unit: str = "share"
    best_mean: float | None = None
    """The best arm's mean of the metric."""
    exit_code: int | None = None


class RunRecord(Struct, frozen=True, kw_only=True):
    """All that is stored about a run, apart from its cases and attempts."""

    id: str
    name: str
    suite: str
    suite_key: str | None = None
    """What every clone knows the suite by: its `name`, or its file's path in the repository."""
    suite_file: str | None = None
    """The path of the suite's file in the repository, if it has a file."""
    status: Status = "interrupted"
    """A run is stored as interrupted until it ends, so that one that is killed needs no update."""
    started_at: str
    git: GitState | None = None
    """`None` outside a git repository, and before its first commit."""
    arms: tuple[ArmRecord, ...]
    checks: dict[str, str]
    """The kind of each check, by name."""
    trials: int
    planned_attempts: int
    gate: Gate
    metric: MetricChoice | None = None
    """The metric that the suite or a flag named, if any."""
    margin: float | None = None
    scoring: Scoring = Scoring()
    selection: Selection = Selection()
    fingerprints: dict[str, str] = {}
    """Checksums of the parts that must be the same for the run to be resumed."""
    definitions: dict[str, str] = {}
    """The text of each prompt, check and other arm, so that a later run can show what was edited.

    The keys are `prompt NAME`, `check NAME` and `arm NAME`.
    """
    input_files: tuple[str, ...] = ()
    """The names of the files that the suite read, so that no report is written over one."""
    baseline_file: str | None = None
    """The baseline that the suite or a flag named, even if this run set it aside."""
    baseline_place: str | None = None
    """A checksum of that file's full path, since projects that share a store name theirs alike."""
    left_out_arms: tuple[str, ...] = ()
    left_out_cases: int = 0
    """How many of the suite's cases were not chosen for this run."""
    reference_arm: str | None = None
    cluster_by: str | None = None
    input_columns: tuple[str, ...] = ()
    """The case values that targets read, which reports show as a case's input."""
    answer_columns: tuple[str, ...] = ()
    """The case values that recorded arms give as their answers."""
    has_derived_ids: bool = False
    has_former_ids: bool = True
    """Whether ids were derived as release 0.1 did, from the values that targets read."""
    other_spend_usd: float = 0.0
    """What was paid that no stored attempt accounts for.

    That is further trials, duels, a prompt search, attempts that were stopped or made again, and
    the priced part of attempts whose total is unknown.
    """
    paid_for_batches: bool = False
    """Whether any of its spend was at a batch's prices."""
    shortfalls: tuple[str, ...] = ()
    """Why the run is incomplete, where its attempts alone do not show it."""
    is_improvement: bool = False
    """Whether it is the held-out test of `improve`, whose arms are not the suite's."""
    is_calibration: bool = False
    """Whether `calibrate` made it, with only the checks that it measured."""
    rescored_from: str | None = None
    """The id of the run whose answers this one scored again."""
    race: RaceRecord | None = None
    duels: tuple[Duel, ...] = ()
    pairwise_reference: str | None = None
    pairwise_judge: JudgeDetails | None = None
    against_baseline: BaselineReport | None = None
    headline: Headline | None = None


def new_run_id() -> tuple[str, str]:
    """An id for a run that starts now, and that time."""
    now = datetime.now(UTC)
    return f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}", now.isoformat(timespec="seconds")


def slug(text: str) -> str:
    """A form of `text` that is safe in a file name on any system."""
    return re.sub(r"[^\w-]+", "-", text).strip("-")[:60] or "run"


class RunData(Protocol):
    """A run wherever it is kept: in the store, or in a results file."""

    @property
    def record(self) -> RunRecord: ...

    def cases(self) -> Iterator[CaseRecord]:
        """In suite order."""

    def left_out_ids(self) -> Collection[str]: ...

    def attempts(self) -> Iterator[Attempt]:
        """In suite order: by arm, then case, then trial."""
