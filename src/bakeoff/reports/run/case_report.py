"""One case in full: its values, and each arm's prompt, trace, reply and reasons."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from bakeoff.core.attempt import Attempt
from bakeoff.core.duel import Duel
from bakeoff.core.message import Event, Message
from bakeoff.core.run import CaseRecord, RunData, RunRecord
from bakeoff.core.score import Score
from bakeoff.reports.blocks import Line, Section, Tone
from bakeoff.reports.run.run_failures import endings
from bakeoff.support.errors import UsageError, suggest
from bakeoff.support.values import as_text, plain
from bakeoff.support.wording import dollars, duration, quote

_LONGEST_BESIDE_LABEL = 60
_STATUS_WORDS = {"pass": "passed", "fail": "failed", "error": "error"}


def case_sections(data: RunData, case_id: str, arms: Sequence[str] = ()) -> list[Section]:
    """Everything that a run holds about one case, for all its arms or only for `arms`."""
    record = data.record
    known = [arm.name for arm in record.arms]
    for arm in arms:
        if arm not in known:
            raise UsageError(f"run {record.name} has no arm `{arm}`. {suggest(arm, known)}")
    case = _find_case(data, case_id)
    attempts = [
        each for each in data.attempts() if each.case == case.id and each.arm in (arms or known)
    ]
    about = [Line(f"Tags: {', '.join(case.tags)}", "quiet", 1)] if case.tags else []
    for name, value in case.values.items():
        if name not in record.answer_columns:  # Those are shown as their arms' replies.
            about += _labelled(name, value)
    if not attempts:
        about.append(Line("The run made no attempt at it.", "warning", 1))
    title = f"Case {case.id} of run {record.name}"
    sections = [Section(title, about or [Line("It has no other values.", "quiet", 1)])]
    first_with_prompt: list[Attempt] = []
    for attempt in attempts:
        same = next((e for e in first_with_prompt if e.messages == attempt.messages), None)
        if same is None:
            first_with_prompt.append(attempt)
            prompt = list(_prompt(attempt.messages))
        else:
            prompt = [Line(f"Prompt: as for {_name(same, record)}", "quiet", 1)]
        lines = [*(prompt if attempt.messages else ()), *_answer(attempt, record)]
        sections.append(Section(f"{_name(attempt, record)}: {_status(attempt)}", lines))
    return sections


def _find_case(data: RunData, wanted: str) -> CaseRecord:
    """The case with that id or, failing that, the only one whose id starts so."""
    ids: list[str] = []
    starting: list[CaseRecord] = []
    for case in data.cases():
        if case.id == wanted:
            return case
        ids.append(case.id)
        if case.id.startswith(wanted.removesuffix("...")) and len(starting) < 2:
            starting.append(case)
    if len(starting) == 1:
        return starting[0]
    run = data.record.name
    if wanted in data.left_out_ids():
        raise UsageError(f"run {run} left out the case `{wanted}`. Name a run that has it.")
    raise UsageError(f"run {run} has no case `{wanted}`. {suggest(wanted, ids)}")


def _name(attempt: Attempt, record: RunRecord) -> str:
    return f"{attempt.arm}, trial {attempt.trial}" if record.trials > 1 else attempt.arm


def _status(attempt: Attempt) -> str:
    if attempt.status == "pass" and not attempt.scores:
        return "answered"
    return _STATUS_WORDS[attempt.status]


def _prompt(messages: Sequence[Message]) -> Iterator[Line]:
    for message in messages:
        if message.content or not message.tool_calls:
            yield from _labelled(message.role.capitalize(), message.content)
        yield from (Line(f"Attached: {each.name}", indent=1) for each in message.images)
        yield from _trace(message.tool_calls)


def _answer(attempt: Attempt, record: RunRecord) -> Iterator[Line]:
    yield from _trace(attempt.events)
    if attempt.reasoning:
        yield from _labelled("Reasoning", attempt.reasoning, "quiet")
    if attempt.output is not None:
        yield from _labelled("Reply", attempt.output)
    yield from (Line(f"Note: {each}", "warning", 1) for each in endings(attempt, 100_000))
    if attempt.error:
        yield from _labelled("Error", attempt.error, "bad")
    for score in attempt.scores:
        yield from _score(score)
    for name, value in attempt.measures.items():
        yield Line(f"Measure {name}: {as_text(value)}", indent=1)
    for duel in record.duels:
        if (duel.arm, duel.case, duel.trial) == (attempt.arm, attempt.case, attempt.trial):
            yield from _duel(duel, record.pairwise_reference)
    if figures := ", ".join(_figures(attempt)):
        yield Line(figures, "quiet", 1)


def _trace(events: Iterable[Event]) -> Iterator[Line]:
    for event in events:
        heading = f"{event.kind.replace('_', ' ').capitalize()} {event.name}".rstrip()
        if event.status not in (None, "ok"):
            heading += f" ({event.status})"
        yield Line(heading, indent=1)
        for label, value in (("input", event.input), ("output", event.output)):
            if value is not None:
                yield from _labelled(label, value, indent=2)


def _score(score: Score) -> Iterator[Line]:
    label = f"{'Passed' if score.passed else 'Failed'} {score.check}"
    if score.value != float(score.passed):
        label += f" ({score.value:.2f})"
    tone: Tone = "good" if score.passed else "bad"
    if score.reason:
        yield from _labelled(label, score.reason, tone, longest_beside=None)
    else:
        yield Line(label, tone, 1)
    # A reason shortens long values, and a judge's does not quote the reference.
    is_said = (
        as_text(score.expected) in score.reason or quote(score.expected, 10**6) in score.reason
    )
    if not (score.passed or is_said):
        yield from _labelled("expected", score.expected, indent=2)
    if judge := score.judge:
        yield from _labelled("rubric", judge.rubric, "quiet", 2)
        said = f"judged by {', '.join(judge.models)}, with a pass mark of {judge.pass_mark:.2f}"
        yield Line(said, "quiet", 2)


def _duel(duel: Duel, reference: str | None) -> Iterator[Line]:
    if duel.error:
        yield from _labelled(f"Not judged against {reference}", duel.error, "bad")
        return
    result = {"arm": "Won against", "reference": "Lost to"}.get(duel.winner or "", "Tied with")
    yield Line(f"{result} {reference}", indent=1)
    for order, reason in zip(("shown first", "shown second"), duel.reasons, strict=False):
        yield from _labelled(order, reason, "quiet", 2, longest_beside=None)


def _figures(attempt: Attempt) -> Iterator[str]:
    if (attempt.latency_ms or 0) >= 1:
        yield duration(attempt.latency_ms)
    if (usage := attempt.usage) and None not in (usage.input_tokens, usage.output_tokens):
        yield f"{usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"
    if attempt.cost_usd is not None:
        yield dollars(attempt.cost_usd)
    if attempt.cached:
        yield "needed no call"


def _labelled(
    label: str,
    value: Any,
    tone: Tone = "plain",
    indent: int = 1,
    *,
    longest_beside: int | None = _LONGEST_BESIDE_LABEL,
) -> Iterator[Line]:
    """A short value beside its label, or a long one under it with its own line breaks."""
    text = as_text(value)
    if isinstance(value, dict | list | tuple) and len(text) > _LONGEST_BESIDE_LABEL:
        text = json.dumps(plain(value), ensure_ascii=False, indent=2, default=str)
    lines = text.replace("\r\n", "\n").rstrip("\n").expandtabs(4).split("\n")
    if len(lines) == 1 and (longest_beside is None or len(text) <= longest_beside):
        yield Line(f"{label}: {lines[0] if text.strip() else '(empty)'}", tone, indent)
        return
    yield Line(f"{label}:", tone, indent)
    yield from (Line(line, tone, indent + 1) for line in lines)
