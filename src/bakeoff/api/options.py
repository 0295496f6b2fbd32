"""The options of one run."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, TypedDict

from msgspec import Struct
from msgspec.structs import replace

from bakeoff.api.run import FilePath
from bakeoff.core.race import Margin, RaceRules
from bakeoff.core.run import Selection
from bakeoff.store.cache import Cache
from bakeoff.suite.spec import Concurrency
from bakeoff.support.errors import InvalidError, UsageError, suggest
from bakeoff.support.validation import Amount, Name, Positive, conform, given_fields


class RunOptions(TypedDict, total=False):
    """Each does what its flag of `bakeoff run` does. Paths start from the current folder."""

    name: str | None
    trials: int | None
    concurrency: int | None
    limit: int | None
    tags: Sequence[str]
    ids: Sequence[str]
    cases: FilePath | None
    arms: Sequence[str]
    models: Sequence[str]
    prompts: Sequence[FilePath]
    max_cost_usd: float | None
    cache: bool | Cache
    """`False` neither reads nor writes the cache. A `Cache` replaces the built-in one."""
    baseline: FilePath | Literal[False] | None
    """`False` sets aside the one that the suite names."""
    record: FilePath | None
    replay: FilePath | None
    resume: bool
    ray: str | None
    save: Sequence[FilePath]
    """Files to write afterwards. That they can be written is checked before any call."""
    progress: bool
    """Show a progress bar on standard error."""


class Options(Struct, frozen=True):
    """`RunOptions`, verified."""

    name: Name | None = None
    trials: Positive | None = None
    concurrency: Concurrency | None = None
    limit: Positive | None = None
    tags: list[Name] = []
    ids: list[Name] = []
    cases: Name | None = None
    arms: list[Name] = []
    models: list[Name] = []
    prompts: list[Name] = []
    max_cost_usd: Amount | None = None
    cache: Any = True
    baseline: Name | None = None
    no_baseline: bool = False
    record: Name | None = None
    replay: Name | None = None
    resume: bool = False
    ray: Name | None = None
    save: list[Name] = []
    progress: bool = False
    race: bool = False
    seed: int | None = None
    margin: Margin | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any], **racing: Any) -> Self:
        for name in given.keys() - RunOptions.__optional_keys__:
            raise UsageError(f"{name}: unknown option. {suggest(name, RunOptions.__annotations__)}")
        lists = ("tags", "ids", "arms", "models", "prompts", "save")
        listed = {
            k: [v] if k in lists and isinstance(v, str | os.PathLike) else v
            for k, v in given.items()
        }
        if listed.get("baseline") is False:
            listed |= {"baseline": None, "no_baseline": True}
        try:
            options = conform(listed | racing, cls)
        except InvalidError as error:
            raise UsageError(
                "\n".join(f"{path[0]}: {text}" for path, text in error.mistakes)
            ) from None
        if options.baseline and options.race:
            raise UsageError("a race leaves cases untried, so only `run` takes a baseline.")
        if options.name == "latest":
            raise UsageError("`latest` always means the newest run. Choose another name.")
        if options.record and (options.replay or options.resume):
            raise UsageError(
                "--record needs a whole live run, so it goes with neither --replay nor --resume."
            )
        return options

    @property
    def own_cache(self) -> Cache | None:
        return None if isinstance(self.cache, bool) else self.cache

    def selection(self, folder: Path, resumed: Selection | None) -> Selection:
        """What a `resumed` run was started with holds, unless it is given again."""

        def from_folder(path: str | None) -> str | None:
            return path and os.path.relpath(path, folder)

        given: dict[str, Any] = {
            "trials": self.trials,
            "limit": self.limit,
            "tags": tuple(self.tags),
            "ids": tuple(self.ids),
            "cases": from_folder(self.cases),
            "arms": tuple(self.arms),
            "models": tuple(self.models),
            "prompts": tuple(map(from_folder, self.prompts)),
            "baseline": from_folder(self.baseline),
            "no_baseline": self.no_baseline,
            "record": from_folder(self.record),
            "save": tuple(map(from_folder, self.save)),
            "replay": from_folder(self.replay),
            "no_cache": self.cache is False,
        }
        chosen = {key: value for key, value in given.items() if value}
        if self.baseline:
            chosen["no_baseline"] = False
        if self.max_cost_usd is not None:
            chosen["max_cost_usd"] = self.max_cost_usd
        if self.race:
            chosen["race"] = self._rules(resumed.race if resumed else None)
        return Selection(**given_fields(resumed or Selection()) | chosen)

    def _rules(self, resumed: RaceRules | None) -> RaceRules:
        given = {
            name: value
            for name, value in given_fields(self).items()
            if name in RaceRules.__struct_fields__
        }
        rules = replace(resumed or RaceRules(), **given)
        if resumed and rules != resumed:
            raise UsageError("a resumed race keeps its seed and margin. Leave them out.")
        return rules
