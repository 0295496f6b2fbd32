"""A suite's prompts, checks and arms as text, which a baseline keeps to show what was edited."""

from collections.abc import Iterable, Mapping
from textwrap import indent
from typing import Any

from bakeoff.checks.check import Check
from bakeoff.engine.plan import Arm
from bakeoff.gateway.route import Route
from bakeoff.support.jsondata import digest
from bakeoff.support.values import as_text
from bakeoff.targets.prompt import ChatTemplate, PromptTarget

# An edit to a longer text is only named, since every stored run would carry a copy.
_LONGEST = 50_000


def definition_texts(arms: Iterable[Arm], checks: Iterable[Check]) -> dict[str, str]:
    """The value of `RunRecord.definitions`."""
    texts = {}
    for name, target in arms:
        record = target.record(name)
        if isinstance(target, PromptTarget):
            texts[record.definition_key] = _prompt_text(target.prompt)
        elif record.prompt is None:
            texts[record.definition_key] = _mapping_text(target.definition())
    for check in checks:
        texts[f"check {check.name}"] = _mapping_text(check.spec)
    return {key: text for key, text in texts.items() if len(text) <= _LONGEST}


def _prompt_text(prompt: ChatTemplate) -> str:
    messages = prompt.messages
    sources = {source for _, source in messages}
    others = [("also", each.source) for each in prompt.templates if each.source not in sources]
    return "\n".join(f"[{role}]\n{source}" for role, source in [*messages, *others])


def _mapping_text(mapping: Mapping[str, Any]) -> str:
    """A line for each key that is set, with nested and long values indented below it."""
    lines = []
    for key, value in mapping.items():
        if value is None or (isinstance(value, Mapping | list | tuple) and not value):
            continue
        text = _value_text(value)
        is_block = isinstance(value, Mapping) or "\n" in text
        lines.append(f"{key}:\n{indent(text, '  ')}" if is_block else f"{key}: {text}")
    return "\n".join(lines)


def _value_text(value: Any) -> str:
    if isinstance(value, Mapping):
        return _mapping_text(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value_text, value))}]"
    if isinstance(value, Route):
        return value.model.model
    if callable(value):  # Its own text would hold an address in memory.
        return str(getattr(value, "__name__", type(value).__name__))
    if isinstance(value, str | int | float):
        return as_text(value)
    return digest(value)[:12]
