"""Where a local model's published files are, and where its converted copy is kept."""

import os
import re
import sys
from pathlib import Path

from bakeoff.support.errors import InvalidError
from bakeoff.support.jsondata import digest

# Pinned, so that a cached answer and a fresh one come from the same weights.
_SHORT_NAMES = {
    "smollm2-135m": (
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    ),
    "smollm2-360m": (
        "HuggingFaceTB/SmolLM2-360M-Instruct",
        "a10cc1512eabd3dde888204e902eca88bddb4951",
    ),
}
MINILM = "all-minilm-l6-v2"
_PINNED = {
    **_SHORT_NAMES,
    MINILM: ("Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"),
}
WEIGHTS = "model.safetensors"
USE_OLLAMA = (
    "Serve it with Ollama and name it `ollama/MODEL`, or add its server under `providers:`."
)


class Checkpoint:
    """A model's published files, named by a short name, a Hugging Face repository or a folder."""

    def __init__(self, name: str, suite_folder: Path) -> None:
        self.name = name
        self._folder: Path | None = None
        self._repository, self._revision = _PINNED.get(name.lower(), (name, "main"))
        if name.startswith((".", "/")):
            self._folder = suite_folder / name
            if not (self._folder / WEIGHTS).is_file():
                raise InvalidError(f"{name} holds no {WEIGHTS}. {USE_OLLAMA}")
            weights = (self._folder / WEIGHTS).stat()
            self._revision = f"{weights.st_size}-{weights.st_mtime_ns}"
        elif not re.fullmatch(r"[\w.-]+/[\w.-]+", self._repository):
            raise InvalidError(
                f"unknown local model `{name}`. Name {' or '.join(_SHORT_NAMES)}, "
                "a Hugging Face repository (`local/OWNER/NAME`) or a folder (`local/./FOLDER`)."
            )
        self.identity = digest([self._repository, self._revision])[:16]
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self.converted = cache / "bakeoff" / "models" / f"{Path(name).name}-{self.identity}"

    def fetch(self, file: str, *, announce: bool = False) -> Path:
        """Return one file of the checkpoint, downloaded if need be. `announce` a large one."""
        if self._folder:
            return self._folder / file
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        from huggingface_hub import errors, hf_hub_download

        where = {"repo_id": self._repository, "filename": file, "revision": self._revision}
        try:
            if announce and (plan := hf_hub_download(**where, dry_run=True)).will_download:  # type: ignore[call-overload]
                size = f"{plan.file_size / 1e6:,.0f} MB"
                print(f"Downloading {self._repository} ({size}), once.", file=sys.stderr)
            return Path(hf_hub_download(**where))  # type: ignore[call-overload]
        except errors.RemoteEntryNotFoundError:
            raise InvalidError(f"{self._repository} has no {file}. {USE_OLLAMA}") from None
        except Exception as error:  # The hub's client raises errors with no common base.
            cause = str(error).strip().partition("\n")[0]
            remedy = "Check the name, and that huggingface.co can be reached."
            raise InvalidError(f"cannot download {self._repository}: {cause} {remedy}") from None
