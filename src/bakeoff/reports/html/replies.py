"""One attempt as the page shows it. `script/reply.js` draws these records."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from bakeoff.core.attempt import Attempt
from bakeoff.core.duel import Duel
from bakeoff.core.message import Message
from bakeoff.core.run import RunRecord
from bakeoff.core.score import JudgeDetails, Score
from bakeoff.reports.html.columns import Column
from bakeoff.reports.html.texts import LONGEST_GIST, LONGEST_TEXT, Fields, TextTable, text
from bakeoff.reports.html.timeline import TimelineStep, steps
from bakeoff.reports.phrases import score
from bakeoff.reports.run.class_tables import NO_CLASS
from bakeoff.reports.run.run_failures import endings
from bakeoff.support.values import as_text, class_of
from bakeoff.support.wording import counted, dollars, duration

_DUEL_TITLES = {"arm": "Won", "reference": "Lost", "tie": "Tied"}
_DUEL_STATUSES = {"arm": "pass", "reference": "fail", "tie": "tie"}
_DUEL_MARGINS: Mapping[str | None, int] = {"arm": 1, "reference": -1, "tie": 0}


class ShownCheck(Struct, omit_defaults=True, rename="camel"):
    """What one check, or the pairwise judge, made of a reply."""

    name: str
    status: str
    score: str = ""
    reason: str = ""
    basis: Sequence[tuple[str, int]] = ()
    """What a judge went by, such as its rubric: pairs of a title and a number in the text table."""
    is_pairwise: bool = False
    missed: Sequence[str] = ()
    """The classes that were expected and not found, where the check reads classes."""
    extra: Sequence[str] = ()
    """The classes that were found and not expected."""


class ShownReply(Struct, omit_defaults=True, tag="reply", rename="camel"):
    """One attempt. `output` and the texts of `prompt` are numbers in the page's text table."""

    column: int
    case: str
    trial: int
    status: str
    output: int | None = None
    is_cut: bool = False
    gist: str = ""
    """What a check took from a long output, which says more than its first words do."""
    error: str = ""
    duel: int | None = None
    """1 if the pairwise judge preferred it to the reference arm's reply, -1 if not, 0 for a tie."""
    notes: Sequence[str] = ()
    checks: Sequence[ShownCheck] = ()
    facts: Sequence[str] = ()
    prompt: Sequence[tuple[str, int]] = ()
    """The role and text of each message."""
    reasoning: str = ""
    trace: Sequence[TimelineStep] = ()
    judge_replies: Fields = ()


class ReplyMaker:
    """Turns the attempts of one column into the records that the page carries."""

    def __init__(self, column: Column, number: int, record: RunRecord, texts: TextTable) -> None:
        self._number, self._record, self._texts = number, record, texts
        self._duels = {
            (duel.case, duel.trial): duel for duel in record.duels if duel.arm == column.arm
        }
        self._classes = {
            check: {class_of(name): name for name in names}
            for check, names in column.classes.items()
        }

    def make(self, attempt: Attempt) -> ShownReply:
        checks = [self._check(each) for each in attempt.scores]
        if duel := self._duels.get((attempt.case, attempt.trial)):
            checks.append(self._duel(duel))
        is_unchecked = attempt.status == "pass" and not attempt.scores
        return ShownReply(
            column=self._number,
            case=attempt.case,
            trial=attempt.trial,
            status="unchecked" if is_unchecked else attempt.status,
            output=None if attempt.output is None else self._texts.number(text(attempt.output)),
            is_cut=len(attempt.output or "") > LONGEST_TEXT,
            gist=_gist(attempt),
            error=f"{attempt.error_source} error: {attempt.error}" if attempt.error else "",
            duel=_DUEL_MARGINS.get(duel.winner) if duel and not duel.error else None,
            notes=tuple(endings(attempt, LONGEST_TEXT)),
            checks=tuple(checks),
            facts=tuple(_facts(attempt)),
            prompt=tuple(
                (message.role, self._texts.number(_message_text(message)))
                for message in _opening(attempt)
            ),
            reasoning=text(attempt.reasoning),
            trace=tuple(steps(attempt.events)),
            judge_replies=tuple((each.name, text(each.output)) for each in attempt.judge_replies),
        )

    def _check(self, result: Score) -> ShownCheck:
        sides = {"expected": result.expected, "found": result.found}
        seen = (f"{side} {as_text(value)}" for side, value in sides.items() if value is not None)
        shown = ShownCheck(
            name=result.check,
            status="pass" if result.passed else "fail",
            score="" if result.value == result.passed else score(result.value),
            reason=text(result.reason or ", ".join(seen)),
        )
        if judge := result.judge:
            shown.score = f"{score(result.value)}, pass mark {score(judge.pass_mark)}"
            shown.basis = self._basis(judge, result.expected)
        if not result.passed and (known := self._classes.get(result.check)):
            expected = _class_names(result.expected, known)
            found = [NO_CLASS] if result.found is None else _class_names(result.found, known)
            shown.missed = tuple(name for name in expected if name not in found)
            shown.extra = tuple(name for name in found if name not in expected)
        return shown

    def _duel(self, duel: Duel) -> ShownCheck:
        rival = self._record.pairwise_reference
        if duel.error or duel.winner is None:
            name, status, reason = f"Pairwise against {rival}", "error", text(duel.error)
        else:
            name, status = (
                f"{_DUEL_TITLES[duel.winner]} against {rival}",
                _DUEL_STATUSES[duel.winner],
            )
            orders = zip(("Shown first", "Shown second"), duel.reasons, strict=False)
            reasons = "\n".join(f"{order}: {reason}" for order, reason in orders)
            reason = text(reasons or "The replies are the same.")
        judge = self._record.pairwise_judge
        basis = self._basis(judge) if judge else ()
        return ShownCheck(name, status, reason=reason, basis=basis, is_pairwise=True)

    def _basis(self, judge: JudgeDetails, reference: object = None) -> tuple[tuple[str, int], ...]:
        parts = {
            "Rubric": judge.rubric,
            "Reference": as_text(reference),
            "Judges" if len(judge.models) > 1 else "Judge": ", ".join(judge.models),
        }
        return tuple(
            (title, self._texts.number(text(said))) for title, said in parts.items() if said
        )


def _class_names(value: object, known: Mapping[str, str]) -> list[str]:
    """One class or a list of them, each spelled as the class tables spell it."""
    names = value if isinstance(value, list) else [value]
    return [known.get(class_of(str(name)), NO_CLASS) for name in names]


def _opening(attempt: Attempt) -> Sequence[Message]:
    """The prompt without the rest of a conversation, which the trace shows."""
    turns = sum(event.kind == "user" for event in attempt.events)
    from_user = [n for n, message in enumerate(attempt.messages) if message.role == "user"]
    if 0 < turns <= len(from_user):
        return attempt.messages[: from_user[-turns] + 1]
    return attempt.messages


def _message_text(message: Message) -> str:
    images = (f"[image: {image.name}]" for image in message.images)
    calls = (f"[{call.name}: {as_text(call.input)}]" for call in message.tool_calls)
    return text("\n".join(filter(None, [message.content, *images, *calls])))


def _gist(attempt: Attempt) -> str:
    """The short part of a long output that a check read, preferring a check that failed."""
    output = attempt.output or ""
    if len(output) <= LONGEST_GIST or not attempt.scores:
        return ""
    found = as_text(min(attempt.scores, key=lambda each: each.passed).found).strip()
    return found if len(found) <= LONGEST_GIST and found in output else ""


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
    for name, value in attempt.measures.items():
        yield f"{name} {as_text(value) if isinstance(value, str | bool) else format(value, 'g')}"
