"""The top-level keys of a suite."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from bakeoff.core.gate import Gate
from bakeoff.core.metric import MetricChoice
from bakeoff.core.model import Settings
from bakeoff.suite.document import ProblemCollector
from bakeoff.suite.trigger import TriggerSpec
from bakeoff.support import limits
from bakeoff.support.errors import ErrorCollector
from bakeoff.support.validation import Amount, Name, Positive, Share, conform, refuse_unknown_keys

Concurrency = Annotated[int, Meta(ge=1, le=limits.CONCURRENCY)]


class Spec(Struct, frozen=True):
    """The top-level keys of a suite.

    Sections typed `Any` are read entry by entry, so that one bad entry hides no other. An editor
    shows each key's docstring, through `bakeoff schema`.
    """

    name: Name | None = None
    """What `history` and `--resume` know the suite by."""
    extends: list[Name] | Name = []
    """Suite files to build on. Mappings merge by key, lists append, and this file wins."""
    cases: Any = None
    """A file of cases, or a list of files and inline cases."""
    vars: dict[str, Any] = {}
    """Values for every case that lacks them."""
    models: list[Any] | dict[str, Any] = {}
    """A list of `vendor/model` ids, or names with settings."""
    defaults: Settings = Settings()
    """Settings for all models."""
    providers: dict[str, Any] = {}
    """Endpoints that are not built in."""
    prompts: dict[str, Any] = {}
    """Every model meets every prompt, as an arm named MODEL@PROMPT."""
    arms: dict[str, Any] = {}
    """Other targets: functions, endpoints, commands, recorded columns and agents."""
    checks: list[Any] = []
    """What turns an answer into a score."""
    measures: dict[str, Any] = {}
    """Functions whose values are summarised, and never pass or fail."""
    pairwise: Any = None
    """A judge that says which of two arms answered better."""
    trigger: TriggerSpec | None = None
    """Makes the cases and the check for whether a skill is used when it should be."""
    metric: Name | MetricChoice | None = None
    """What ranks the arms: `pass_rate`, `score`, a check, a measure, `cost` or `latency`."""
    margin: Amount | None = None
    """How much worse than the best, in the metric's units, is still good enough."""
    pass_score: Share | None = None
    """An attempt also passes when its mean score reaches this."""
    trials: Positive = 1
    """How often each arm tries each case."""
    concurrency: Concurrency = 16
    """The most attempts under way at once."""
    max_cost_usd: Amount | None = None
    """The run stops at this spend."""
    reference_arm: Name | None = None
    """What the other arms are compared with; by default, the best."""
    cluster_by: Name | None = None
    """A column whose equal values mark cases that are not independent."""
    gate: Gate = Gate()
    """What fails the command."""
    save: list[Name] | Name = []
    """Files to write after every run. `{{ run }}` is its timestamped name."""


def read_spec(findings: ProblemCollector) -> Spec:
    """Read a suite's keys. One with a mistake gets its default, so the rest can be checked."""
    data = findings.document.data
    with findings.at():
        unknown = ErrorCollector()
        refuse_unknown_keys(data, Spec.__struct_fields__, unknown)
        unknown.raise_any()
    fitted = {}
    for field in msgspec.structs.fields(Spec):
        if data.get(field.name) is not None:
            with findings.at(field.name):
                fitted[field.name] = conform(data[field.name], field.type)
    return Spec(**fitted)
