"""Refuses a check that an arm could never answer, which would be an error on every paid attempt."""

from collections.abc import Sequence

from bakeoff.checks.check import Check
from bakeoff.checks.trace import EVENT_NEEDED
from bakeoff.engine.plan import Arm
from bakeoff.suite.case_loader import CaseLoader
from bakeoff.suite.document import ProblemCollector
from bakeoff.suite.trigger import TriggerSpec, verify_model
from bakeoff.support.errors import KeyPath


def verify_agent_checks(
    arms: Sequence[tuple[KeyPath, Arm]],
    loader: CaseLoader,
    trigger: TriggerSpec | None,
    findings: ProblemCollector,
) -> None:
    for path, (name, target) in arms:
        for check in loader.checks:
            if not target.is_agent and _needs_workspace(check):
                findings.add(f"is no agent, so it leaves no files for check `{check.name}`.", *path)
            elif (kind := EVENT_NEEDED.get(check.kind.name)) in target.unreported:
                findings.add(
                    f"reports no `{kind}` events, which check `{check.name}` needs.", *path
                )
        if trigger and (not target.is_agent or "skill" in target.unreported):
            findings.add("`trigger` needs an agent that reports its skills.", *path)
        elif trigger and trigger.min_model:
            with findings.at(*path):
                verify_model(target.record(name).model, trigger.min_model)


def _needs_workspace(check: Check) -> bool:
    takes = check.function.takes if check.function else ()
    return check.kind.name == "command" or "file" in check.spec or "workspace" in takes
