"""One attempt as the page shows it: all text, ready to be put in place."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from bakeoff.core.attempt import Attempt
from bakeoff.core.duel import Duel
from bakeoff.core.message import Message
from bakeoff.core.score import Score
from bakeoff.reports.html.texts import LONGEST_GIST, LONGEST_TEXT, Fields, text
from bakeoff.reports.html.timeline import Step, steps
from bakeoff.reports.phrases import score
from bakeoff.reports.run_failures import endings
from bakeoff.support.values import as_text
from bakeoff.support.wording import counted, dollars, duration, printable

_PREFERENCES = {"arm": "Won", "reference": "Lost", "tie": "Tied"}
_DECIDED: Mapping[str | None, str] = {"arm": "won", "reference": "lost"}


class Check(Struct, omit_defaults=True):
    name: str
    status: str
    score: str = ""
    reason: str = ""


class Reply(Struct, omit_defaults=True, tag=True, rename="camel"):
    column: int
    case: str
    trial: int
    status: str
    output: str | None = None
    gist: str = ""
    """What a check took from a long output, which says more than its first words do."""
    error: str = ""
    duel: str = ""
    """Won or lost, before a pairwise judge."""
    notes: Sequence[str] = ()
    checks: Sequence[Check] = ()
    facts: Sequence[str] = ()
    prompt: Sequence[int] = ()
    """The numbers of its messages, which many replies share."""
    reasoning: str = ""
    trace: Sequence[Step] = ()
    judge_replies: Fields = ()


def reply(
    attempt: Attempt, column: int, prompt: Sequence[int], duel: Duel | None, rival: str
) -> Reply:
    return Reply(
        column=column,
        case=printable(attempt.case),
        trial=attempt.trial,
        status="unchecked" if attempt.status == "pass" and not attempt.scores else attempt.status,
        output=None if attempt.output is None else text(attempt.output),
        gist=_extract(attempt),
        error=text(f"{attempt.error_source} error: {attempt.error}") if attempt.error else "",
        duel=_DECIDED.get(duel.winner, "") if duel and not duel.error else "",
        notes=tuple(map(text, endings(attempt, LONGEST_TEXT))),
        checks=(*map(_check, attempt.scores), *([_duel(duel, rival)] if duel else ())),
        facts=tuple(map(text, _facts(attempt))),
        prompt=tuple(prompt),
        reasoning=text(attempt.reasoning),
        trace=tuple(steps(attempt.events)),
        judge_replies=tuple((text(each.name), text(each.output)) for each in attempt.judge_replies),
    )


def opening(attempt: Attempt) -> Sequence[Message]:
    """The prompt, without the rest of a conversation, which is in the trace."""
    turns = sum(event.kind == "user" for event in attempt.events)
    said = [n for n, message in enumerate(attempt.messages) if message.role == "user"]
    return attempt.messages[: said[-turns] + 1] if 0 < turns <= len(said) else attempt.messages


def message_text(message: Message) -> str:
    images = (f"[image: {image.name}]" for image in message.images)
    calls = (f"[{call.name}: {as_text(call.input)}]" for call in message.tool_calls)
    return "\n".join(filter(None, [message.content, *images, *calls]))


def _extract(attempt: Attempt) -> str:
    if len(attempt.output or "") <= LONGEST_GIST:
        return ""
    failed_first = sorted(attempt.scores, key=lambda each: each.passed)
    found = as_text(failed_first[0].found).strip() if failed_first else ""
    is_a_part = len(found) <= LONGEST_GIST and found in (attempt.output or "")
    return text(found) if is_a_part else ""


def _check(each: Score) -> Check:
    sides = {"expected": each.expected, "found": each.found}
    seen = (f"{side} {as_text(value)}" for side, value in sides.items() if value is not None)
    return Check(
        name=text(each.check),
        status="pass" if each.passed else "fail",
        score="" if each.value == each.passed else score(each.value),
        reason=text(each.reason or ", ".join(seen)),
    )


def _duel(duel: Duel, rival: str) -> Check:
    if duel.error or duel.winner is None:
        return Check(text(f"Pairwise against {rival}"), "error", reason=text(duel.error))
    orders = zip(("Shown first", "Shown second"), duel.reasons, strict=False)
    reason = "\n".join(f"{order}: {said}" for order, said in orders) or "The replies are the same."
    status = {"arm": "pass", "reference": "fail", "tie": "tie"}[duel.winner]
    return Check(text(f"{_PREFERENCES[duel.winner]} against {rival}"), status, reason=text(reason))


def _facts(attempt: Attempt) -> Iterator[str]:
    if (attempt.latency_ms or 0) >= 1:
        yield duration(attempt.latency_ms)
    if attempt.cost_usd:
        yield dollars(attempt.cost_usd)
    if (usage := attempt.usage) and None not in (usage.input_tokens, usage.output_tokens):
        yield f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
    if attempt.retries:
        yield f"retried {counted(attempt.retries, 'time')}"
    if attempt.cached:
        yield "cached"
    yield from (f"{name} {value:g}" for name, value in attempt.measures.items())
