"""Fills a test's variables into a prompt, as promptfoo does."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from bakeoff.importers.promptfoo.javascript.nunjucks import Nunjucks, has_tags, map_texts
from bakeoff.importers.promptfoo.javascript.values import as_json, to_json
from bakeoff.support.errors import InvalidError

_UNCLOSED_TAG = re.compile(r"(\{%[^%\n]*|\{\{[^}\n]*|\{#[^#\n]*)$", re.MULTILINE)


class PromptRenderer:
    """Renders prompts with Nunjucks, and follows promptfoo's rules for JSON and nested tags."""

    def __init__(self, nunjucks: Nunjucks) -> None:
        self.nunjucks = nunjucks

    def render_text(self, raw: str, values: Mapping[str, Any]) -> str:
        """Render a template. In JSON each text is rendered alone, so a quote breaks nothing."""
        if (data := as_json(raw)) is not None:
            return to_json(self.nunjucks.render_all(data, values), indent=2)
        return raw if has_unclosed_tag(raw) else self.nunjucks.render(raw, values)

    def render(self, raw: str, values: Mapping[str, Any]) -> str:
        """Render a prompt. Unless it is JSON, the values are first rendered as templates too."""
        if as_json(raw) is None:
            values = {name: self._value(value, values) for name, value in values.items()}
        return self.render_text(raw, values)

    def variables(self, raw: str) -> set[str]:
        """The names of the variables that a prompt reads."""
        texts: list[str] = []
        map_texts(as_json(raw) or ([] if has_unclosed_tag(raw) else raw), texts.append)
        return {name for text in texts for name in self.nunjucks.variables(text)}

    def _value(self, value: Any, values: Mapping[str, Any]) -> Any:
        if isinstance(value, str) and has_tags(value) and not has_unclosed_tag(value):
            # A value that only looks like a template is left as it is.
            with suppress(InvalidError):
                if self.nunjucks.variables(value) <= values.keys():
                    return self.nunjucks.render(value, values)
        return value


def has_unclosed_tag(text: str) -> bool:
    """Whether a tag does not close on its line, in which case promptfoo renders nothing."""
    return bool(_UNCLOSED_TAG.search(text)) and "endraw" not in text
