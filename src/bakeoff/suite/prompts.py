"""The `prompts` of a suite."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from bakeoff.suite.document import Document, ProblemCollector
from bakeoff.suite.textfile import UserFile, find_file
from bakeoff.suite.yaml_reader import YamlReader
from bakeoff.support.errors import ErrorCollector, InvalidError, KeyPath, Problem, SuiteError
from bakeoff.support.jsondata import show_path
from bakeoff.support.template import Template, TemplateSyntaxError
from bakeoff.support.validation import Name, conform, given_fields
from bakeoff.targets.prompt import ChatTemplate, Prompt

Role = Literal["system", "developer", "user", "assistant"]
_Turns = list[tuple[str, Template]]
_MESSAGE_FILES = (".yaml", ".yml", ".json")


def read_prompts(
    entries: Mapping[str, Any], files: Sequence[str], findings: ProblemCollector
) -> dict[str, tuple[KeyPath, ChatTemplate | None]]:
    """Each prompt by name; `None` where it has a mistake. `files` replace the suite's."""
    placed = {name: (("prompts", name), entry) for name, entry in entries.items()}
    if files:
        stems = [Path(file).stem for file in files]
        names = stems if len(set(stems)) == len(stems) else files
        placed = {
            name: placed[name]
            if name in placed and Path(file).name == name
            else (("--prompt", name), {**_surroundings(name, entries), "file": file})
            for name, file in zip(names, files, strict=True)
        }
    prompts: dict[str, tuple[KeyPath, ChatTemplate | None]] = {}
    for name, (path, entry) in placed.items():
        prompts[name] = path, None
        with findings.at(*path):
            prompts[name] = path, _read_prompt(name, entry, findings)
            if (
                isinstance(entry, str)
                and Path(entry).suffix in (".txt", ".md", ".j2")
                and " " not in entry
            ):
                findings.warn(
                    f"this is sent as it stands. To read the file, write {{file: {entry}}}.", *path
                )
    return prompts


def _surroundings(name: str, entries: Mapping[str, Any]) -> dict[str, Any]:
    """What a replacement file keeps: all but the text of its namesake, or of all alike."""
    kept = []
    for entry in [entries[name]] if name in entries else entries.values():
        fields = (
            given_fields(entry)
            if isinstance(entry, Prompt)
            else entry
            if isinstance(entry, Mapping)
            else {}
        )
        kept.append({key: fields[key] for key in ("system", "turns", "images") if key in fields})
    return kept[0] if kept and all(each == kept[0] for each in kept) else {}


class MessageEntry(Struct):
    role: Role
    content: str


def _read_prompt(name: str, entry: Any, findings: ProblemCollector) -> ChatTemplate:
    folder = findings.document.folder
    if isinstance(entry, ChatTemplate):  # an importer's
        return entry
    if isinstance(entry, str):
        return ChatTemplate(name, [("user", Template(conform(entry, Name)))], folder)
    if isinstance(entry, list | tuple):
        return ChatTemplate(name, _read_messages(list(entry)), folder)
    prompt = conform(entry, Prompt)
    openings = sum(part is not None for part in (prompt.template, prompt.file, prompt.messages))
    if openings > 1 or not (openings or prompt.turns):
        raise InvalidError("needs exactly one of `template`, `file` and `messages`, or `turns`.")
    mistakes = ErrorCollector()
    turns: _Turns = []
    with mistakes.at("system"):
        turns += [("system", Template(prompt.system))] if prompt.system else []
    with mistakes.at("template"):
        turns += [("user", Template(prompt.template))] if prompt.template else []
    with mistakes.at("messages"):
        turns += [] if prompt.messages is None else _read_messages(prompt.messages)
    if prompt.file:
        with mistakes.at("file"):
            file = find_file(folder, prompt.file)
            findings.files_read.append(file.path)
            turns += _read_file(file)
    mistakes.raise_any()
    return ChatTemplate(name, turns, folder, prompt.turns, prompt.images)


def _read_messages(entries: Any) -> _Turns:
    if not isinstance(entries, list) or not entries:
        raise InvalidError("must be a list of messages, such as `- user: Hello`.")
    mistakes = ErrorCollector()
    turns: _Turns = []
    for number, entry in enumerate(entries):
        with mistakes.at(number):
            if (
                isinstance(entry, Mapping)
                and len(entry) == 1
                and entry.keys().isdisjoint(["role", "content"])
            ):
                [(role, content)] = entry.items()
                entry = {"role": role, "content": content}
            message = conform(entry, MessageEntry)
            turns.append((message.role, Template(message.content)))
    mistakes.raise_any()
    return turns


def _read_file(file: UserFile) -> _Turns:
    text = file.text()
    if not text.strip():
        raise file.error(None, "the prompt is empty.")
    if file.path.suffix.lower() in _MESSAGE_FILES:
        return _read_message_file(file, text)
    try:
        # The last line end is the editor's, not the author's.
        return [("user", Template(text.replace("\r\n", "\n").rstrip("\n")))]
    except TemplateSyntaxError as error:
        raise file.error(error.line, str(error)) from None


def _read_message_file(file: UserFile, text: str) -> _Turns:
    problems: list[Problem] = []
    entries, lines = YamlReader(file, problems, text).document()
    try:
        turns = _read_messages(entries)
    except InvalidError as error:
        document = Document({}, file.path.parent, file, lines)
        for path, message in error.mistakes:
            problems.append(
                Problem(f"messages{show_path(path)}: {message}", file.name, document.line_of(path))
            )
    if problems:
        raise SuiteError(*problems)
    return turns
