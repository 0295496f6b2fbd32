"""A test's `vars`: expanding lists, loading files, and letting one value name another."""

import base64
import itertools
import mimetypes
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from bakeoff.core.outcome import CallError
from bakeoff.importers.parts import Part, UnsupportedError
from bakeoff.importers.promptfoo.files import find_files, names_file, open_data
from bakeoff.importers.promptfoo.javascript.values import SPACE, to_json, to_string
from bakeoff.importers.promptfoo.scripts import ScriptLoader, UserScript, names_script
from bakeoff.support.system import relative_path
from bakeoff.support.wording import quote

_NAME = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_ROUNDS = 5


def expanded(written: Mapping[str, Any], part: Part) -> list[dict[str, Any]]:
    """Every combination of values, where a list of texts or a pattern of files is a choice."""
    choices = []
    for value in written.values():
        if names_file(value) and not names_script(value):
            files = find_files(part, value)
            paths = [relative_path(file.path, part.state.folder) for file in files]
            choices.append([f"file://{path.as_posix()}" for path in paths])
        else:
            is_choice = isinstance(value, list) and value and isinstance(value[0], str)
            choices.append(value if is_choice else [value])
    return [dict(zip(written, chosen, strict=True)) for chosen in itertools.product(*choices)]


@dataclass(frozen=True)
class Variables:
    """One test's variables. Most are known when the config is read, and scripts give the rest."""

    written: Mapping[str, Any]
    values: Mapping[str, Any]
    """The values, as far as they are known before the run."""
    scripts: Mapping[str, UserScript]

    def shown(self) -> dict[str, Any]:
        """The values for reports, with the name of an image in place of its bytes."""
        return {
            name: self.written[name] if str(value).startswith("data:image/") else value
            for name, value in self.values.items()
        }

    async def for_prompt(self, prompt: str) -> Mapping[str, Any]:
        """All the values, including those that scripts compute for this prompt."""
        if not self.scripts:
            return self.values
        values = dict(self.values)
        for name, script in self.scripts.items():
            result = await script(name, prompt, values)
            if not isinstance(result, dict) or not isinstance(result.get("output"), str):
                cause = result.get("error") if isinstance(result, dict) else None
                raise CallError(f"the script for `{name}` gave no output: {cause or quote(result)}")
            values[name] = result["output"].strip() if script.is_python else result["output"]
        return _resolved(values, ())


def read_variables(written: Mapping[str, Any], part: Part, scripts: ScriptLoader) -> Variables:
    """Load the files and scripts that a test's variables name."""
    found = {k: scripts.file(part, v, "get_var") for k, v in written.items() if names_script(v)}
    values = {
        name: _contents(part, value) if names_file(value) and name not in found else value
        for name, value in written.items()
    }
    return Variables(written, _resolved(values, found), found)


def _contents(part: Part, reference: str) -> str:
    file = find_files(part, reference)[0]
    media_type = mimetypes.guess_type(file.path)[0] or ""
    if file.path.suffix in (".yaml", ".yml"):
        return to_json(open_data(part, file).value)
    if media_type.startswith("image/"):
        return f"data:{media_type};base64,{base64.b64encode(file.path.read_bytes()).decode()}"
    if file.path.suffix.lower() in (".pdf", ".mp3", ".mp4", ".wav", ".m4a", ".webm", ".mov"):
        raise UnsupportedError(f"a {file.path.suffix} file as a variable is not supported.")
    return file.text().strip(SPACE)


def _resolved(values: Mapping[str, Any], later: Collection[str]) -> dict[str, Any]:
    """Fill one variable into another.

    As in promptfoo, each round fills in the first `{{ name }}` of each text. Names in `later` are
    left for when their scripts have run.
    """
    filled = {k: v.removesuffix("\n") if isinstance(v, str) else v for k, v in values.items()}
    for _, name in itertools.product(range(_ROUNDS), values):
        tag = _NAME.search(text) if isinstance(text := filled[name], str) else None
        if tag and tag[1] in filled and tag[1] not in later:
            filled[name] = text[: tag.start()] + to_string(filled[tag[1]]) + text[tag.end() :]
    return filled
