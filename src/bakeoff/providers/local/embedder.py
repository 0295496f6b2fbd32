"""Sentence embeddings in this process, on ONNX Runtime (the `similar` extra)."""

from functools import cached_property
from pathlib import Path
from typing import Any

from bakeoff.core.model import Request
from bakeoff.core.outcome import Outcome
from bakeoff.providers.backend import Backend, require_extra
from bakeoff.providers.http import Http
from bakeoff.providers.local.checkpoint import MINILM, Checkpoint
from bakeoff.providers.protocols.embeddings import cosine
from bakeoff.support.errors import InvalidError
from bakeoff.support.threads import in_thread

_WEIGHTS = "onnx/model.onnx"
_MOST_TOKENS = 256  # The model was trained on no more than this.


class LocalEmbedder(Backend):
    """The backend that says how alike two texts are, by a small model in this process."""

    is_free = in_process = embeds = True

    def __init__(self, name: str) -> None:
        if name.lower() != MINILM:
            raise InvalidError("the local embedding model is `local/all-MiniLM-L6-v2`.")
        self._checkpoint = Checkpoint(name, Path())

    def identity(self) -> Any:
        return ["local", self._checkpoint.identity]

    def require(self) -> None:
        require_extra("similar", "huggingface_hub", "onnxruntime", "tokenizers")

    def prepare(self) -> None:
        _ = self._loaded

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()
        tokenizer = Tokenizer.from_file(str(self._checkpoint.fetch("tokenizer.json")))
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_MOST_TOKENS)
        weights = str(self._checkpoint.fetch(_WEIGHTS, announce=True))
        return tokenizer.compile(), onnxruntime.InferenceSession(
            weights, providers=["CPUExecutionProvider"]
        )

    def _embed(self, text: str) -> Any:
        import numpy as np

        tokenizer, session = self._loaded
        ids = np.array([tokenizer.encode(text.encode(errors="replace").decode()).ids], np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        return session.run(None, inputs)[0][0].mean(axis=0).tolist()

    async def complete(self, request: Request, http: Http) -> Outcome:
        return Outcome(
            await in_thread(
                lambda: cosine(*(self._embed(each.content) for each in request.messages))
            )
        )
