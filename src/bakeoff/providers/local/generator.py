"""A converted model, loaded and ready to answer. Every call here blocks."""

import json
import os
import threading
import time
from pathlib import Path
from typing import Any, NoReturn

import ctranslate2
from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer

from bakeoff.core.message import Message, show_open_calls
from bakeoff.core.model import Request
from bakeoff.core.outcome import CallError, Outcome, Usage
from bakeoff.support.values import as_text

_DEFAULT_MAX_TOKENS = 512  # Small models often never stop by themselves.


class Generator:
    """A local model with its tokenizer and chat template, which writes one answer at a time."""

    def __init__(self, folder: Path) -> None:
        threads = min(os.cpu_count() or 1, 8)
        self._model = ctranslate2.Generator(str(folder), device="cpu", intra_threads=threads)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        config = json.loads((folder / "source_config.json").read_bytes())
        self._context: int = config["max_position_embeddings"]
        chat = json.loads((folder / "tokenizer_config.json").read_bytes())
        special = {
            name: token["content"] if isinstance(token, dict) else token
            for name, token in chat.items()
            if name.endswith("_token")
        }
        ends = config["eos_token_id"]
        self._end_tokens = [
            *map(self._tokenizer.id_to_token, ends if isinstance(ends, list) else [ends]),
            *filter(None, [special.get("eos_token")]),
        ]
        # Chat templates are written for these settings.
        jinja = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
        names = {**special, "raise_exception": _refuse, "add_generation_prompt": True}
        self._template = jinja.from_string(chat["chat_template"], globals=names)

    def answer(self, request: Request, abandoned: threading.Event) -> Outcome:
        started, settings = time.perf_counter(), request.settings
        prompt = self._prompt(request)
        limit = min(settings.max_tokens or _DEFAULT_MAX_TOKENS, self._context - len(prompt))
        given = [settings.stop] if isinstance(settings.stop, str) else settings.stop or []
        stops = [stop for stop in given if stop]
        is_greedy = not settings.temperature or settings.top_p == 0
        ids: list[int] = []

        def is_done(step: Any) -> bool:
            ids.append(step.token_id)
            return abandoned.is_set() or any(stop in self._tokenizer.decode(ids) for stop in stops)

        # One prompt a call: in int8, an answer changes with what else is in its batch.
        [result] = self._model.generate_batch(
            [prompt],
            max_length=limit,
            include_prompt_in_result=False,
            end_token=self._end_tokens,
            sampling_topk=1 if is_greedy else 0,
            sampling_temperature=settings.temperature or 1,
            sampling_topp=settings.top_p or 1,
            callback=is_done,
        )
        written = result.sequences_ids[0]
        text = whole = self._tokenizer.decode(written)
        for stop in stops:
            text = text.partition(stop)[0]
        return Outcome(
            text,
            usage=Usage(len(prompt), len(written)),
            finish="length" if len(written) >= limit and text == whole else "stop",
            latency_ms=(time.perf_counter() - started) * 1000,
        )

    def _prompt(self, request: Request) -> list[str]:
        try:
            text = self._template.render(
                messages=[_as_plain_turn(each) for each in request.messages]
            )
        except TemplateError as error:
            raise CallError(f"the model's chat template refused the prompt: {error}") from None
        text = text.encode(errors="replace").decode()  # The tokenizer refuses half an emoji.
        tokens: list[str] = self._tokenizer.tokenize(text, add_special_tokens=False)
        if len(tokens) >= self._context:
            message = f"the prompt has {len(tokens):,} tokens; the model holds {self._context:,}"
            raise CallError(message, "context_length")
        return tokens


def _as_plain_turn(message: Message) -> dict[str, str]:
    """Write a turn for a chat template. Small models' templates know no tools, so use words."""
    if message.role == "tool":
        results = (f"({call.name} gives {as_text(call.output)})" for call in message.tool_calls)
        return {"role": "user", "content": "\n".join(results)}
    content = "\n".join(filter(None, [message.content, show_open_calls(message.tool_calls)]))
    return {"role": message.role, "content": content}


def _refuse(reason: str) -> NoReturn:
    raise TemplateError(reason)
