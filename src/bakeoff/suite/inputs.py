"""Which of a case's values are its input, for showing to a judge."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from bakeoff.core.case import Case
from bakeoff.engine.plan import Arm
from bakeoff.support.names import loosely
from bakeoff.targets.recorded import RecordedTarget

_USUAL = ("input", "question", "prompt", "query", "instruction", "task", "message", "text", "q")
_LIKE_A_LABEL = re.compile(
    "id$|tags$|.*(human|label|truth|gold|score|grade|verdict|expect|refer|correct|rating|winner"
    "|better|pass(ed|es|fail)?$)"
)


def usual_inputs(values: Mapping[str, Any]) -> dict[str, Any]:
    """Pick the values with a name that inputs usually have, such as `question`."""
    return {name: value for name, value in values.items() if loosely(name) in _USUAL}


class Inputs:
    """Picks the values of a case that a judge is shown as its input.

    `not_inputs` are the recorded answers, their labels, and whatever else checks read.
    """

    def __init__(self, not_inputs: Collection[str]) -> None:
        self._not_inputs = set(map(loosely, not_inputs))

    def __call__(self, arm: Arm, case: Case) -> dict[str, Any]:
        target = arm.target
        if not (isinstance(target, RecordedTarget) or target.reads_whole_case):
            return {name: case[name] for name in sorted(target.variables) if name in case.values}
        # The target does not say which values it reads, so they are guessed from their names. A
        # label must never reach the judge that is being measured against it.
        return usual_inputs(case.values) or {
            name: value
            for name, value in case.values.items()
            if loosely(name) not in self._not_inputs and not _LIKE_A_LABEL.match(loosely(name))
        }
