"""How often a skill fires when it should, and when it should not. The unit is the prompt."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby

from msgspec import Struct

from bakeoff.analysis.stats import estimates
from bakeoff.analysis.stats.estimates import Interval
from bakeoff.core.attempt import Attempt
from bakeoff.core.run import SHOULD, TRIGGER_CHECK, RunData


class Share(Struct, frozen=True):
    """A share from 0 to 1, with its 95% range."""

    value: float | None
    interval: Interval | None


class PromptFiring(Struct, frozen=True):
    """How often one prompt made the skill fire."""

    prompt: str
    should_fire: bool
    fired: int
    trials: int
    """How many trials did not end in an error."""
    errors: int
    instead: Mapping[str, int]
    """The other skills that fired in the trials where this one did not."""


class TriggerRate(Struct, frozen=True):
    """How reliably one arm fires a skill when it should, and only then."""

    arm: str
    skill: str | None
    recall: Share
    false_positive_rate: Share
    precision: Share
    """Precision depends on how many prompts each list has."""
    errors: int
    competitors: int | None
    """The other skills installed, the agent's own included."""
    prompts: Sequence[PromptFiring]


def trigger_rates(data: RunData) -> list[TriggerRate]:
    """The trigger rate of each arm, if the run had a `trigger`."""
    if data.record.checks.get(TRIGGER_CHECK) != "used_skill":
        return []
    return [_of_arm(arm, list(each)) for arm, each in groupby(data.attempts(), lambda a: a.arm)]


def _of_arm(arm: str, attempts: Sequence[Attempt]) -> TriggerRate:
    prompts = [_firing(list(each)) for _, each in groupby(attempts, lambda a: a.case)]
    wanted = [each for each in prompts if each.trials and each.should_fire]
    unwanted = [each for each in prompts if each.trials and not each.should_fire]
    recall, false_alarms = _share(wanted), _share(unwanted)
    scores = (s for each in attempts for s in each.scores if s.check == TRIGGER_CHECK)
    agents = (event.output for each in attempts for event in each.events if event.kind == "agent")
    installed = next((each["skills"] for each in agents if each.get("skills")), None)
    return TriggerRate(
        arm,
        next((score.expected for score in scores), None),
        recall,
        false_alarms,
        _precision(recall, len(wanted), false_alarms, len(unwanted)),
        sum(each.errors for each in prompts),
        len(installed) - 1 if installed else None,
        prompts,
    )


def _firing(trials: Sequence[Attempt]) -> PromptFiring:
    should = SHOULD in trials[0].tags
    scores = [
        s for t in trials if t.status != "error" for s in t.scores if s.check == TRIGGER_CHECK
    ]
    quiet = [score for score in scores if score.passed != should]
    instead = Counter(skill for score in quiet for skill in dict.fromkeys(score.found))
    errors = sum(each.status == "error" for each in trials)
    fired = len(scores) - len(quiet)
    return PromptFiring(trials[0].case, should, fired, len(scores), errors, dict(instead))


def _share(prompts: Sequence[PromptFiring]) -> Share:
    rates = [each.fired / each.trials for each in prompts]
    interval = estimates.rate_interval(rates, sum(each.trials for each in prompts))
    return Share(estimates.mean(rates) if rates else None, interval)


def _precision(recall: Share, wanted: int, false_alarms: Share, unwanted: int) -> Share:
    """A prompt's firings are one piece of evidence, however many trials it had."""
    if recall.value is None or false_alarms.value is None:
        return Share(None, None)
    right, wrong = recall.value * wanted, false_alarms.value * unwanted
    if not right + wrong:
        return Share(None, None)
    return Share(value := right / (right + wrong), estimates.wilson(value, right + wrong))
