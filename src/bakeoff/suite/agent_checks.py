"""Refuses a check that an arm could never answer, which would be an error on every paid attempt."""

from collections.abc import Sequence

from bakeoff.checks.check import Check
from bakeoff.engine.plan import Arm
from bakeoff.suite.case_loader import CaseLoader
from bakeoff.suite.document import ProblemCollector
from bakeoff.suite.trigger import TriggerSpec, verify_model
from bakeoff.support.errors import KeyPath
from bakeoff.support.wording import quote
from bakeoff.targets.target import Target


def verify_agent_checks(
    arms: Sequence[tuple[KeyPath, Arm]],
    loader: CaseLoader,
    trigger: TriggerSpec | None,
    findings: ProblemCollector,
) -> None:
    """Note each arm that lacks the files or the events that a check, or `trigger`, looks at."""
    for path, (name, target) in arms:
        for check in loader.checks:
            if lack := _lack(target, check, f"check `{check.name}`"):
                findings.add(lack, *path)
        # These are only warnings, since the other cases can still be scored.
        for check, case in () if trigger else loader.own_checks.values():
            title = f"check `{check.name}` of case {quote(case.id)}"
            if (not case.arms or name in case.arms) and (lack := _lack(target, check, title)):
                findings.warn(lack, *path)
        if trigger and (not target.is_agent or "skill" in target.unreported):
            findings.add("`trigger` needs an agent that reports its skills.", *path)
        elif trigger and trigger.min_model:
            with findings.at(*path):
                verify_model(target.record(name).model, trigger.min_model)


def _lack(target: Target, check: Check, title: str) -> str | None:
    """What the target cannot give that the check needs, in words that follow the arm's name."""
    if check.needs_workspace and not target.is_agent:
        remedy = " Its `answer_file` can hold the answer." if "command" in check.spec else ""
        return f"is no agent, so it leaves no files for {title}.{remedy}"
    event = check.kind.event
    if event and (not target.gives_trace or event in target.unreported):
        return f"reports no `{event}` events, which {title} needs."
    return None
