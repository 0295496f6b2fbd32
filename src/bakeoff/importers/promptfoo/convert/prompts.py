"""Prompts as Jinja templates. Each is tried on every test, so that it sends what it used to."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from bakeoff.core.message import Message
from bakeoff.importers.conversion import ConversionNotes, unreserved_name, with_unreserved_names
from bakeoff.importers.parts import UnsupportedError
from bakeoff.importers.promptfoo.config.prompts import ConfigPrompt
from bakeoff.importers.promptfoo.config.reader import PromptfooConfig
from bakeoff.importers.promptfoo.config.tests import ConfigTest
from bakeoff.importers.promptfoo.providers.models import messages_of
from bakeoff.support.errors import InvalidError
from bakeoff.support.template import compile_template

CaseValues = dict[str, dict[str, Any]]
"""The values of each case, by its id."""
MessageTemplates = Sequence[tuple[str, str]]
"""A prompt's messages, each as a role and a template."""


def empty_defaults(config: PromptfooConfig, tests: Sequence[ConfigTest]) -> dict[str, str]:
    """An empty default for each variable that some test lacks, which Jinja would refuse."""
    return {
        unreserved_name(name): ""
        for prompt in config.prompts
        for name in sorted(() if prompt.script else config.renderer.variables(prompt.raw))
        if any(name not in test.variables.values for test in tests)
        and not re.search(rf"\b{name}\s*(\|\s*d(efault)?\b|is\s)", prompt.raw)
    }


def write_prompts(
    config: PromptfooConfig, tests: Sequence[ConfigTest], values: CaseValues, notes: ConversionNotes
) -> dict[str, MessageTemplates]:
    """Convert the prompts, and add to `values` any columns that the new templates need."""
    prompts = {}
    for prompt in config.prompts:
        pairings = [each for each in config.pairings if each.prompt is prompt]
        own = [test for test in tests if any(each.applies_to(test) for each in pairings)]
        with prompt.part.guard():
            if prompt.script:
                raise UnsupportedError("a prompt from a script has no native form.")
            if own:
                prompts[prompt.name] = _turns(prompt, config, own, values, notes)
    return prompts


def _turns(
    prompt: ConfigPrompt,
    config: PromptfooConfig,
    tests: Sequence[ConfigTest],
    values: CaseValues,
    notes: ConversionNotes,
) -> MessageTemplates:
    render = config.renderer.render
    sent = {t.id: messages_of(render(t.wrapped(prompt.raw), t.variables.values)) for t in tests}
    roles, *others = {tuple(each.role for each in messages) for messages in sent.values()}
    if others or any(each.images for messages in sent.values() for each in messages):
        raise UnsupportedError("a prompt with images, or a varying list of messages, is not kept.")
    before, after = (_wrapping(side, tests, values) for side in ("prefix", "suffix"))
    sources, turns = _sources(before + prompt.raw + after), []
    for number, role in enumerate(roles):
        texts = {case: messages[number].content for case, messages in sent.items()}
        source = _as_jinja(sources[number].content) if len(sources) == len(roles) else ""
        if not (source and _renders_alike(source, texts, values)):
            suffix = f"_{number + 1}" if len(roles) > 1 else ""
            column = re.sub(r"\W+", "_", f"text_of_{prompt.name}{suffix}".lower(), flags=re.ASCII)
            notes.differs(
                f"Jinja would fill in the prompt `{prompt.name}` differently, so each case holds "
                f"the finished text, as `{column}`."
            )
            source = f"{{{{ {column} }}}}"
            for case, text in texts.items():
                values[case][column] = text
        turns.append((role, source))
    return turns


def _wrapping(side: str, tests: Sequence[ConfigTest], values: CaseValues) -> str:
    """The `prefix` or `suffix` that all tests share, or else a new column that holds each one's."""
    texts = {test.id: str(test.written["options"].get(side) or "") for test in tests}
    if len(set(texts.values())) == 1:
        return texts[tests[0].id]
    for case, text in texts.items():
        values[case][f"prompt_{side}"] = text
    return f"{{{{ prompt_{side} }}}}"


def _sources(raw: str) -> list[Message]:
    try:
        return messages_of(raw)
    except InvalidError:
        # The prompt becomes a list of messages only once it is rendered.
        return []


def _as_jinja(source: str) -> str:
    source = re.sub(r"(\|\s*)dump(?=\s*-?\}\})", r"\1tojson", source)
    return with_unreserved_names(re.sub(r"(\{%-?\s*)elseif\b", r"\1elif", source))


def _renders_alike(source: str, texts: Mapping[str, str], values: CaseValues) -> bool:
    """Whether a Jinja template gives each case exactly the text that Nunjucks did."""
    try:
        template = compile_template(source)
        return all(template.text(values[case]) == text for case, text in texts.items())
    except InvalidError:
        return False
