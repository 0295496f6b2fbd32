"""What is different about two runs' arms and checks, as opposed to their results, in words."""

from bakeoff.analysis.diff import ArmPair, Diff, standing
from bakeoff.analysis.snapshot import Snapshot
from bakeoff.core.run import Scoring
from bakeoff.support.wording import clip, quote


def setup_notes(diff: Diff) -> list[str]:
    """All that is different about the checks and the arms, with each arm's name."""
    arms = [
        f"{pair.after.record.name}: {said}" for pair in diff.pairs for said in arm_changes(pair)
    ]
    return [*scoring_changes(diff.before, diff.after), *diff.reference_changes(), *arms]


def arm_changes(pair: ArmPair) -> list[str]:
    old, new = pair.before.record, pair.after.record
    if not all(each.fingerprint or each.model for each in (old, new)):
        return []  # Another tool's results do not say what made them.
    said = []
    if old.model != new.model:
        said.append(f"the model changed from {old.model or 'none'} to {new.model or 'none'}")
    is_same_text = bool(new.fingerprint) and old.fingerprint == new.fingerprint
    if old.prompt != new.prompt and not is_same_text:
        said.append(f"the prompt changed from {old.prompt or 'none'} to {new.prompt or 'none'}")
    elif old.fingerprint and new.fingerprint and not is_same_text:
        said.append("the prompt's text changed" if new.prompt else "the target changed")
    for name in sorted({*old.settings, *new.settings}):
        if (was := old.settings.get(name)) != (now := new.settings.get(name)):
            values = ("unset" if value is None else quote(value, 30) for value in (was, now))
            said.append("`{}` changed from {} to {}".format(name, *values))
    return said if said or old.name == new.name else [f"renamed from {old.name}"]


def missing_checks(before: Snapshot, after: Snapshot) -> list[str]:
    """The checks that are gone, which would hide what they caught just as a deleted case does."""
    kept = after.scoring.checks if _is_known(after) or not after.data else after.data.record.checks
    return [
        f"the check `{name}` went missing" for name in before.scoring.checks if name not in kept
    ]


def _is_known(run: Snapshot) -> bool:
    """Whether the run says how it was scored. Another tool's results do not."""
    return run.scoring != Scoring()


def scoring_changes(before: Snapshot, after: Snapshot) -> list[str]:
    old, new = before.scoring, after.scoring
    said = missing_checks(before, after)
    if not (_is_known(before) and _is_known(after)):
        return said
    for name, fingerprint in new.checks.items():
        if old.checks.get(name) != fingerprint:
            said.append(f"the check `{name}` {'changed' if name in old.checks else 'is new'}")
    return said + [
        f"`{key}` changed"
        for key in ("vars", "pass_score")
        if getattr(old, key) != getattr(new, key)
    ]


def flaky_before(pair: ArmPair) -> list[str]:
    new = pair.after.results
    flaky = [
        f"{clip(case, 40)} ({standing(result)}, now {standing(new[case])})"
        for case, result in pair.before.results.items()
        if result.overall.is_flaky and case in new
    ]
    more = f" and {len(flaky) - 5:,} more" if len(flaky) > 5 else ""
    return [f"flaky before, so not held against it: {', '.join(flaky[:5])}{more}"] if flaky else []
