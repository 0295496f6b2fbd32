"""The `prompts` of a suite."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from bakeoff.gateway.session import FindModel
from bakeoff.suite.document import Document, ProblemCollector
from bakeoff.suite.textfile import UserFile, file_name_warning, find_file, read_text_entry
from bakeoff.suite.yaml_reader import YamlReader
from bakeoff.support.errors import ErrorCollector, InvalidError, KeyPath, Problem, SuiteError
from bakeoff.support.jsondata import show_path
from bakeoff.support.template import Template, TemplateSyntaxError
from bakeoff.support.validation import FromFile, Name, conform, given_fields
from bakeoff.targets.prompt import CASE_MESSAGES, ChatTemplate, Prompt
from bakeoff.targets.user import SimulatedUser

Role = Literal["system", "developer", "user", "assistant"]
_Turns = list[tuple[str, Template]]
_MESSAGE_FILES = (".yaml", ".yml", ".json")


def read_prompts(
    entries: Mapping[str, Any],
    files: Sequence[str],
    findings: ProblemCollector,
    find_model: FindModel | None = None,
) -> dict[str, tuple[KeyPath, ChatTemplate | None]]:
    """Compile each prompt, and return it by name with its place in the suite.

    A prompt with a mistake is `None`. `files`, from `--prompt`, replace the suite's prompts.
    `find_model` looks up the model of a simulated user.
    """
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
            prompt = _read_prompt(name, entry, findings, find_model)
            if path[0] == "--prompt" and entry.get("system"):
                prompt = _with_one_system_text(prompt)
            prompts[name] = path, prompt
            for key, text in _texts_of(entry):
                if warning := file_name_warning(findings.document.folder, text):
                    findings.warn(warning, *path, *key)
    return prompts


def _with_one_system_text(prompt: ChatTemplate) -> ChatTemplate:
    """A `--prompt` file's own system message takes the place of the one kept from the suite."""
    kept, *from_file = prompt.messages
    if kept[0] == "system" and any(role in ("system", "developer") for role, _ in from_file):
        return prompt.with_messages(from_file)
    return prompt


def _texts_of(entry: Any) -> Iterator[tuple[KeyPath, Any]]:
    """Yield each part of a prompt that is sent as text, with its place in the prompt."""
    fields = _fields_of(entry)
    yield (), entry
    for key in ("system", "template"):
        yield (key,), fields.get(key)
    messages = entry if isinstance(entry, list | tuple) else fields.get("messages")
    for number, message in enumerate(messages if isinstance(messages, list | tuple) else ()):
        place = (number,) if messages is entry else ("messages", number)
        for key, text in _fields_of(message).items():
            if key != "role":
                yield (*place, key), text


def _fields_of(entry: Any) -> Mapping[str, Any]:
    if isinstance(entry, Prompt):
        return given_fields(entry)
    return entry if isinstance(entry, Mapping) else {}


def _surroundings(name: str, entries: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keys that a `--prompt` file keeps from the suite's prompts.

    They come from the prompt of the same name or, without one, from all prompts if they agree.
    """
    kept = []
    for entry in [entries[name]] if name in entries else entries.values():
        fields = _fields_of(entry)
        kept.append(
            {key: fields[key] for key in ("system", "turns", "images", "user") if key in fields}
        )
    return kept[0] if kept and all(each == kept[0] for each in kept) else {}


class MessageEntry(Struct):
    """One message of a prompt, as a suite writes it."""

    role: Role
    content: str | FromFile


def _read_prompt(
    name: str, entry: Any, findings: ProblemCollector, find_model: FindModel | None
) -> ChatTemplate:
    folder = findings.document.folder
    if isinstance(entry, ChatTemplate):  # An importer has made it already.
        return entry
    if isinstance(entry, str):
        return ChatTemplate(name, [("user", Template(conform(entry, Name)))], folder)
    if isinstance(entry, list | tuple):
        return ChatTemplate(name, _read_messages(list(entry), folder, findings.files_read), folder)
    prompt = conform(entry, Prompt)
    openings = sum(part is not None for part in (prompt.template, prompt.file, prompt.messages))
    if openings > 1 or not (openings or prompt.turns or prompt.user):
        raise InvalidError(
            "needs exactly one of `template`, `file` and `messages`, or `turns` or `user`."
        )
    if prompt.images and not (openings or prompt.turns):
        raise InvalidError("need a first turn to go with. Add a `template`.", "images")
    mistakes = ErrorCollector()
    turns: _Turns = []
    with mistakes.at("system"):
        if prompt.system:
            system = read_text_entry(folder, prompt.system, findings.files_read)
            turns.append(("system", Template(system)))
    with mistakes.at("template"):
        if prompt.template:
            turns.append(("user", Template(prompt.template)))
    with mistakes.at("messages"):
        if prompt.messages is not None:
            turns += _read_messages(prompt.messages, folder, findings.files_read)
    if prompt.file:
        with mistakes.at("file"):
            file = find_file(folder, prompt.file)
            findings.files_read.append(file.path)
            turns += _read_file(file, findings.files_read)
    with mistakes.at("user"):
        user = SimulatedUser(prompt.user, find_model) if prompt.user and find_model else None
    mistakes.raise_any()
    return ChatTemplate(name, turns, folder, prompt.turns, prompt.images, user)


def _read_messages(entries: Any, folder: Path, files_read: list[Path]) -> _Turns:
    if _is_lone_expression(entries):
        return [(CASE_MESSAGES, Template(entries))]
    if not isinstance(entries, list) or not entries:
        raise InvalidError(
            'must be a list of messages, such as `- user: Hello`, or "{{ messages }}".'
        )
    mistakes = ErrorCollector()
    turns: _Turns = []
    for number, entry in enumerate(entries):
        with mistakes.at(number):
            if _is_lone_expression(entry):
                turns.append((CASE_MESSAGES, Template(entry)))
                continue
            if (
                isinstance(entry, Mapping)
                and len(entry) == 1
                and entry.keys().isdisjoint(["role", "content"])
            ):
                [(role, content)] = entry.items()
                entry = {"role": role, "content": content}
            message = conform(entry, MessageEntry)
            text = read_text_entry(folder, message.content, files_read)
            turns.append((message.role, Template(text)))
    mistakes.raise_any()
    return turns


def _is_lone_expression(entry: Any) -> bool:
    return isinstance(entry, str) and Template(entry).is_lone_expression


def _read_file(file: UserFile, files_read: list[Path]) -> _Turns:
    text = file.prose()
    if file.path.suffix.lower() in _MESSAGE_FILES:
        return _read_message_file(file, files_read)
    try:
        return [("user", Template(text))]
    except TemplateSyntaxError as error:
        raise file.error(error.line, str(error)) from None


def _read_message_file(file: UserFile, files_read: list[Path]) -> _Turns:
    problems: list[Problem] = []
    entries, lines = YamlReader(file, problems, file.text()).document()
    try:
        turns = _read_messages(entries, file.path.parent, files_read)
    except InvalidError as error:
        document = Document({}, file.path.parent, file, lines)
        for path, message in error.mistakes:
            problems.append(
                Problem(f"messages{show_path(path)}: {message}", file.name, document.line_of(path))
            )
    if problems:
        raise SuiteError(*problems)
    return turns
