"""A judge that says which of two answers is better."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from bakeoff.checks.judging import as_judge, rubric_text, verdicts
from bakeoff.checks.shown import judge_messages
from bakeoff.checks.verdict_reader import read_verdict, unusable
from bakeoff.core.case import Case
from bakeoff.core.duel import Duel, Preference
from bakeoff.core.outcome import CallError, Outcome
from bakeoff.core.score import JudgeDetails
from bakeoff.gateway.calls import ModelCall
from bakeoff.gateway.route import Route
from bakeoff.gateway.session import CallSession, add_costs
from bakeoff.support.errors import InvalidError
from bakeoff.support.jsondata import digest
from bakeoff.support.template import Template, render_all
from bakeoff.support.validation import FromFile, Name, Positive, conform
from bakeoff.support.values import as_text

_WINNER = {"type": "string", "enum": ["A", "B", "tie"]}
_ARM_FIRST: dict[str, Preference] = {"a": "arm", "b": "reference", "tie": "tie"}
_ARM_SECOND: dict[str, Preference] = {"a": "reference", "b": "arm", "tie": "tie"}


class PairwiseSpec(Struct, frozen=True):
    """The `pairwise` key of a suite."""

    judge: Name | FromFile
    model: Any
    input: str = ""
    max_tokens: Positive | None = None


class Pairwise:
    """A judge that compares two arms' answers to one case."""

    def __init__(self, spec: PairwiseSpec, route: Route) -> None:
        if spec.judge in ("correctness", "faithfulness"):
            remedy = "Write a rubric with its `{{ column }}` in it."
            raise InvalidError(f"this rubric needs a reference or context. {remedy}", "judge")
        self.route = as_judge(route, spec.max_tokens, "winner", _WINNER)
        self.templates = Template(rubric_text(conform(spec.judge, str))), Template(spec.input)
        self.details = JudgeDetails(self.templates[0].source, 0.5, (route.model.model,))
        self.variables = frozenset(name for each in self.templates for name in each.variables)

    def render(self, case: Case) -> list[str]:
        """Render the rubric and the input, which is empty unless the suite gives one."""
        return render_all(self.templates, case.values)

    async def duel(
        self, case: Case, inputs: str, ours: str, theirs: str, session: CallSession
    ) -> Duel:
        """Ask which answer is better in both orders, because judges favour a position."""
        duel = Duel(*session.origin[:3])
        if ours.strip() == theirs.strip():
            return replace(duel, shown_first="tie", shown_second="tie")
        rubric, given = self.render(case)
        task = "Say which of two answers is better by a rubric."
        form = '{"reason": "...", "winner": "A", "B" or "tie"}'
        calls = [
            ModelCall(
                self.route,
                judge_messages(
                    task, rubric, form, input=given or inputs or None, answer_A=a, answer_B=b
                ),
                digest(rubric)[:12],
            )
            for a, b in ((ours, theirs), (theirs, ours))
        ]
        try:
            (one, first), (other, second) = await verdicts(session, calls, _read_winner)
            duel = replace(
                duel,
                shown_first=_ARM_FIRST[first],
                shown_second=_ARM_SECOND[second],
                reasons=(one, other),
            )
        except CallError as error:
            duel = replace(duel, error=str(error))
        return replace(duel, cost_usd=add_costs([each.cost_usd for each in session.outcomes]))


def _read_winner(outcome: Outcome) -> tuple[str, str]:
    reason, winner = read_verdict(outcome, "winner")
    if (letter := as_text(winner).strip().lower()) not in _ARM_FIRST:
        raise unusable(outcome, "names neither A, B nor a tie")
    return reason, letter
