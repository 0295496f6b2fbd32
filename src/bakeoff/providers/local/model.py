"""The backend for `local/...`. The heavy libraries are imported only when there is work."""

import threading
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bakeoff.core.model import Request, Settings, answer_shaping
from bakeoff.core.outcome import Outcome
from bakeoff.providers.backend import Backend, refuse_settings, require_extra
from bakeoff.providers.http import Http
from bakeoff.providers.local.checkpoint import USE_OLLAMA, Checkpoint
from bakeoff.support.threads import in_thread

if TYPE_CHECKING:
    from bakeoff.providers.local.generator import Generator

_LIBRARIES = ("ctranslate2", "huggingface_hub", "ml_dtypes", "safetensors", "tokenizers")
_HONOURED = {"model", "temperature", "top_p", "max_tokens", "stop"}


class LocalModel(Backend):
    """The backend for a small language model that runs in this process."""

    is_free = in_process = True
    takes_images = takes_pdfs = False

    def __init__(self, name: str, suite_folder: Path) -> None:
        self._checkpoint = Checkpoint(name, suite_folder)

    def identity(self) -> Any:
        return ["local", self._checkpoint.identity]

    def verify(self, settings: Settings) -> None:
        refuse_settings(
            settings, answer_shaping(settings).keys() - _HONOURED, "a local model", USE_OLLAMA
        )

    def require(self) -> None:
        require_extra("local", *_LIBRARIES)

    def prepare(self) -> None:
        if not self._checkpoint.converted.exists():
            from bakeoff.providers.local.convert import convert

            convert(self._checkpoint)

    @cached_property
    def _generator(self) -> "Generator":
        from bakeoff.providers.local.generator import Generator

        return Generator(self._checkpoint.converted)

    async def complete(self, request: Request, http: Http) -> Outcome:
        abandoned = threading.Event()
        try:
            return await in_thread(lambda: self._generator.answer(request, abandoned))
        finally:
            abandoned.set()  # After a time-out, the model must stop using the cores.
