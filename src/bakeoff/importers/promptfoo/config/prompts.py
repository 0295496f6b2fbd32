"""Reads a config's `prompts`."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from msgspec import Struct

from bakeoff.core.outcome import CallError
from bakeoff.importers.parts import Part, UnsupportedError
from bakeoff.importers.promptfoo.files import (
    DATA_FILES,
    contents,
    find_files,
    names_file,
    open_data,
    open_rows,
)
from bakeoff.importers.promptfoo.javascript.nunjucks import has_tags, map_texts
from bakeoff.importers.promptfoo.javascript.values import SPACE, output_text, to_json
from bakeoff.importers.promptfoo.names import distinct
from bakeoff.importers.promptfoo.providers.model_settings import SETTINGS
from bakeoff.importers.promptfoo.providers.reader import with_files
from bakeoff.importers.promptfoo.scripts import ScriptLoader, UserScript, is_script_path
from bakeoff.suite.casefiles.row import CaseFile, Columns
from bakeoff.suite.textfile import UserFile
from bakeoff.suite.yaml_reader import read_data
from bakeoff.support import privacy
from bakeoff.support.errors import InvalidError, SuiteError
from bakeoff.support.system import relative_path
from bakeoff.support.validation import Name
from bakeoff.support.wording import quote

_PATH = re.compile(r"\S+\.(txt|md|j2|jsonl?|ya?ml|csv|py|[cm]?[jt]s|\{\S+\})(:\w+)?|\S*\*\S*")


@dataclass(frozen=True)
class ConfigPrompt:
    """One prompt of a config: a template in `raw`, or a `script` that makes one."""

    part: Part
    name: str
    raw: str
    aliases: Sequence[str] = ()
    """The other names by which a provider or test may list it."""
    config: Mapping[str, Any] = field(default_factory=dict)
    script: UserScript | None = None
    file: UserFile | None = None
    """The text file that it came from, if any."""


async def run_prompt_script(
    script: UserScript, values: Mapping[str, Any], provider: Mapping[str, Any]
) -> tuple[str, Mapping[str, Any]]:
    """Call a prompt's script, and return its template and its settings for the model."""
    result = await script({"vars": values, "provider": provider})
    if isinstance(result, dict) and "prompt" in result:
        if not isinstance(config := result.get("config") or {}, dict):
            raise CallError(f"the prompt's script gave {quote(config)} as `config`, not an object")
        return output_text(result["prompt"]), config
    if not isinstance(result, str | list | dict):
        raise CallError(f"the prompt's script returned {quote(result)}, not text or messages")
    return output_text(result), {}


class _PromptEntry(Struct):
    """An entry under `prompts`, as it is written."""

    id: Name | None = None
    raw: Any = None
    label: Name | None = None
    config: dict[str, Any] = {}


def read_prompts(given: Part, scripts: ScriptLoader) -> list[ConfigPrompt]:
    """Read the prompts. One entry may give several, and repeated names are numbered."""
    parts = given.each() if given else [given.with_value("{{prompt}}")]
    if isinstance(given.value, dict):
        # This older form maps each path to its label.
        parts = [
            given[path].with_value({"id": path, "label": given.value[path]}) for path in given.value
        ]
    prompts: list[ConfigPrompt] = []
    for part in parts:
        with part.guard():
            prompts += _read_entry(part, scripts)
    names = distinct([each.name for each in prompts], "-", number_first=True)
    return [replace(each, name=name) for each, name in zip(prompts, names, strict=True)]


def _read_entry(part: Part, scripts: ScriptLoader) -> Iterator[ConfigPrompt]:
    entry = (
        part.read(_PromptEntry)
        if isinstance(part.value, dict)
        else _PromptEntry(raw=part.fit(Name))
    )
    if not (raw := output_text(entry.raw or entry.id or "")):
        raise InvalidError("needs `raw` or `id`.")
    if re.match(r"exec:|(portkey|langfuse|helicone)://", raw):
        raise UnsupportedError(f"`{raw.partition(':')[0]}:` prompts are not supported.")
    aliases = list(filter(None, [entry.label, entry.id, raw, raw.removeprefix("file://")]))
    # Without `raw`, the `id` is the prompt itself, and no name for it.
    name = entry.label or (entry.id if entry.raw else None) or "prompt"
    base = ConfigPrompt(part, name, raw, aliases, _settings(part["config"]))
    if not (names_file(raw) or (_PATH.fullmatch(raw) and not has_tags(raw))):
        yield base
        return
    path = re.sub(r":\w+$", "", raw) if is_script_path(raw) else raw
    function = raw.removeprefix(path)
    for file in find_files(part, path):
        relative = relative_path(file.path, part.state.folder).as_posix()
        name = entry.label or file.path.stem + function
        prompt = replace(base, name=name, aliases=[*aliases, relative])
        if is_script_path(relative):
            yield replace(prompt, script=_script(part, file, relative + function, scripts))
        else:
            yield from _read_file(prompt, file)


def _settings(given: Part) -> dict[str, Any]:
    """A prompt's `config`, with the files loaded that its settings for a model name."""
    config = {
        key: with_files(given[key]) if key in SETTINGS else value
        for key, value in (given.value or {}).items()
    }
    # The arm's record holds these, even in a replay, where no model looks at its headers.
    privacy.remember_settings(config.get("headers"))
    return config


def _script(part: Part, file: UserFile, reference: str, scripts: ScriptLoader) -> UserScript:
    if reference.endswith(".py"):
        raise UnsupportedError(f"name its function, as in `file://{file.path.name}:create_prompt`.")
    return scripts.file(part, reference, "")


def _read_file(prompt: ConfigPrompt, file: UserFile) -> Iterator[ConfigPrompt]:
    part, suffix, text = prompt.part, file.path.suffix.lower(), file.text()
    if suffix in DATA_FILES:
        yield replace(prompt, raw=_data_prompt(part, file, text))
        return
    if suffix == ".csv":
        for row in open_rows(part, CaseFile(file, Columns(["prompt", "label"]))):
            label = row["label"].value or prompt.name
            if raw := row.value.get("prompt", next(iter(row.value.values()))).strip():
                yield replace(prompt, name=label, raw=raw, aliases=[label])
            else:
                row.refuse("the prompt is empty.")
        return
    texts = [text]
    if suffix == ".jsonl":
        texts = re.split("\r?\n", text)
    elif suffix == ".txt":
        separator = re.escape(os.environ.get("PROMPTFOO_PROMPT_SEPARATOR") or "---")
        sections = re.split(rf"(?m)^[ \t]*{separator}[ \t]*$", text.replace("\r\n", "\n"))
        texts = [section.strip(SPACE) for section in sections]
    if not (texts := [each for each in texts if each.strip()]):
        raise file.error(None, "the prompt is empty.")
    yield from (replace(prompt, raw=each, file=file) for each in texts)


def _data_prompt(part: Part, file: UserFile, text: str) -> str:
    """A YAML or JSON prompt as JSON text. One that parses only once rendered stays as it is."""
    if has_tags(text) and not _parses(file, text):
        return text
    data = open_data(part, file).value
    return to_json(map_texts(data, lambda each: contents(part, each) if names_file(each) else each))


def _parses(file: UserFile, text: str) -> bool:
    try:
        if file.path.suffix == ".json":
            json.loads(text)
        else:
            read_data(file, text)
    except (ValueError, SuiteError):
        return False
    return True
