"""Refuses a check that an arm could never answer, which would be an error on every paid attempt."""

from collections.abc import Sequence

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
    """Note each arm that lacks the files or the events that a check, or `trigger`, looks at."""
    for path, (name, target) in arms:
        for check in loader.checks:
            event, title = check.kind.event, f"check `{check.name}`"
            if check.needs_workspace and not target.is_agent:
                remedy = (
                    " Its `answer_file` can hold the answer." if "command" in check.spec else ""
                )
                findings.add(f"is no agent, so it leaves no files for {title}.{remedy}", *path)
            elif event and (not target.gives_trace or event in target.unreported):
                findings.add(f"reports no `{event}` events, which {title} needs.", *path)
        if trigger and (not target.is_agent or "skill" in target.unreported):
            findings.add("`trigger` needs an agent that reports its skills.", *path)
        elif trigger and trigger.min_model:
            with findings.at(*path):
                verify_model(target.record(name).model, trigger.min_model)
