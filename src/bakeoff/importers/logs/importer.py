"""Reads logs and writes their conversations as a case file."""

import sqlite3
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import Any

from bakeoff.importers.logs import langfuse, langsmith, openai_files, otlp
from bakeoff.importers.logs.conversations import Conversations, Exchange
from bakeoff.importers.logs.left_out import LeftOut
from bakeoff.importers.logs.messages import NotTextError, reply_message, request_messages
from bakeoff.importers.logs.records import TABLES, read_log_records
from bakeoff.importers.logs.step import MALFORMED, LogStep, StepKind
from bakeoff.suite.textfile import UserFile
from bakeoff.support import files
from bakeoff.support.errors import StorageError, SuiteError, UsageError
from bakeoff.support.jsondata import digest
from bakeoff.support.privacy import encode_scrubbed
from bakeoff.support.wording import counted

_FORMATS = (otlp, langsmith, langfuse, openai_files)
_ONLY_LOGS = (".jsonl", ".ndjson", ".log", *TABLES)


@dataclass
class ImportedLogs:
    """What came of importing some logs."""

    cases: int = 0
    unanswered: int = 0
    """How many of the cases have no `output`, as when a batch's results were not given."""
    formats: list[str] = field(default_factory=list)
    left_out: Counter[LeftOut] = field(default_factory=Counter)
    first_places: dict[LeftOut, str] = field(default_factory=dict)
    """The file and line of the first record that was left out, for the reasons that have one."""

    def notes(self) -> list[str]:
        """Return a line for each reason that something was left out."""
        lines = []
        for reason in LeftOut:
            if count := self.left_out[reason]:
                line = f"  {count:>7,}  {reason.what}"
                if reason in self.first_places:
                    line += f" (first at {self.first_places[reason]})"
                lines.append(f"{line}. {reason.remedy}".rstrip())
        if lines:
            lines.insert(0, "Left out:")
        if self.unanswered:
            remedy = "For a batch's answers, name its output file too."
            lines.append(f"`output` is null in {counted(self.unanswered, 'case')}. {remedy}")
        return lines


def is_log(path: Path) -> bool:
    """Tell a log from a suite, by its extension or else by its first record."""
    file = UserFile(path)
    if file.is_compressed or file.suffix in _ONLY_LOGS:
        return True
    if not path.is_file() or file.suffix in (".yaml", ".yml"):
        return False
    try:
        return any(_format_of(row.fields) for row in islice(read_log_records(file), 2))
    except SuiteError:
        return False


def import_logs(sources: Sequence[Path], target: Path) -> ImportedLogs:
    """Write one case to `target` for each conversation in `sources`.

    The files are read as one log, so a trace or a batch may be spread over several. If they hold no
    conversation, nothing is written, and a `UsageError` says why.
    """
    imported = ImportedLogs()
    try:
        with closing(Conversations(imported.left_out)) as conversations:
            for source in sources:
                _read_log(UserFile(source), conversations, imported)
            with files.writing(target) as file:
                for case_id, exchange in conversations.finish():
                    file.write(encode_scrubbed(_as_case(case_id, exchange)) + b"\n")
                    imported.cases += 1
                    imported.unanswered += exchange.reply is None
                if not imported.cases:
                    raise UsageError(_why_no_cases(sources, imported))
    except sqlite3.OperationalError as error:
        remedy = "Free some space, or set TMPDIR to another folder."
        raise StorageError(f"cannot write a temporary file: {error}. {remedy}") from None
    return imported


def _why_no_cases(sources: Sequence[Path], imported: ImportedLogs) -> str:
    lines = [f"{', '.join(map(str, sources))}: no conversation was found, so nothing was written."]
    if not imported.formats:
        lines.append(
            "`import` reads OpenTelemetry JSON, Langfuse and LangSmith exports, and OpenAI's "
            "fine-tuning and batch files. A table of cases needs no import: name it under `cases:`."
        )
    return "\n".join([*lines, *imported.notes()])


def _format_of(record: Any) -> ModuleType | None:
    if not isinstance(record, dict):
        return None
    return next((each for each in _FORMATS if each.recognises(record)), None)


def _read_log(file: UserFile, conversations: Conversations, imported: ImportedLogs) -> None:
    for row in read_log_records(file):
        for reason in _read_record(row.fields, conversations, imported.formats):
            imported.left_out[reason] += 1
            if reason not in imported.first_places:
                imported.first_places[reason] = f"{file.name}:{row.line}"


def _read_record(record: Any, conversations: Conversations, formats: list[str]) -> list[LeftOut]:
    """Add a record's steps to `conversations`, and return the reason for each that is no use."""
    if (log_format := _format_of(record)) is None:
        return [LeftOut.UNKNOWN_RECORD if isinstance(record, dict) else LeftOut.NOT_JSON]
    if log_format.NAME not in formats:
        formats.append(log_format.NAME)
    reasons = []
    try:
        for step in log_format.read(record):
            if reason := _add_step(step, conversations):
                reasons.append(reason)
    except MALFORMED:
        reasons.append(LeftOut.UNKNOWN_RECORD)
    return reasons


def _add_step(step: LogStep, conversations: Conversations) -> LeftOut | None:
    found = None if step.kind is StepKind.OTHER else _exchange_of(step)
    if isinstance(found, Exchange):
        conversations.add(step.kind, step.trace or digest(found)[:12], found)
        return None
    if step.kind in (StepKind.ROOT, StepKind.OTHER):
        conversations.note_trace(step.trace, has_call=False)
        return None
    if step.kind is StepKind.MODEL_CALL:
        conversations.note_trace(step.trace, has_call=True)
        if found is LeftOut.NOT_TEXT:
            conversations.rule_out_root(step.trace)
    elif step.kind is StepKind.BATCH_RESULT:
        conversations.note_failed_request(step.trace)
    return found


def _exchange_of(step: LogStep) -> Exchange | LeftOut:
    if step.has_failed:
        return LeftOut.FAILED
    if step.is_malformed:
        return LeftOut.UNKNOWN_RECORD
    try:
        messages, reply = request_messages(step.request), reply_message(step.response)
    except NotTextError:
        return LeftOut.NOT_TEXT
    except MALFORMED:
        return LeftOut.UNKNOWN_RECORD
    if not messages and step.kind is not StepKind.BATCH_RESULT:
        return LeftOut.NO_CONTENT
    has_reply = reply and (reply.content or reply.tool_calls)
    if not has_reply and step.kind is not StepKind.BATCH_REQUEST:
        return LeftOut.NO_REPLY
    return Exchange(messages, reply, None if step.model is None else str(step.model))


def _as_case(case_id: str, exchange: Exchange) -> dict[str, Any]:
    messages, reply, model = exchange
    asked = max((n for n, message in enumerate(messages) if message.role == "user"), default=-1)
    answering = [*messages[asked + 1 :], *filter(None, [reply])]
    return {
        "id": case_id,
        "messages": [message.as_openai() for message in messages],
        "input": messages[asked].content if asked >= 0 else "",
        "output": reply.content if reply else None,
        "tool_calls": [
            {"name": call.name, "arguments": call.arguments}
            for message in answering
            for call in message.tool_calls
        ],
        "model": model,
    }
