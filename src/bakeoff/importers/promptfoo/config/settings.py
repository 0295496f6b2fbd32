"""A config's settings for the run as a whole: its name, trials, gate and output files."""

from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from bakeoff.importers.parts import Part
from bakeoff.importers.promptfoo.config.reader import PromptfooConfig
from bakeoff.reports.formats import RUN_FORMATS
from bakeoff.suite.document import Document
from bakeoff.support.errors import InvalidError
from bakeoff.support.system import relative_path
from bakeoff.support.validation import conform
from bakeoff.support.values import as_text
from bakeoff.support.wording import clip

_PASS_RATE = "PROMPTFOO_PASS_RATE_THRESHOLD"


def suite_name(document: Document) -> str:
    """The config's description, or else the name of its file or folder."""
    description = " ".join(as_text(document.data.get("description")).split())
    stem = document.file.path.stem if document.file else ""
    usual = document.folder.resolve().name if stem == "promptfooconfig" else stem
    return clip(description, 60) or usual or "promptfoo"


def run_settings(config: PromptfooConfig, *, has_baseline: bool) -> dict[str, Any]:
    """The run's settings, as the top-level keys of a native suite."""
    is_serial = any(test.written["options"].get("runSerially") for test in config.tests)
    return {
        "trials": config.options.repeat,
        "concurrency": 1 if is_serial else config.options.max_concurrency,
        "gate": config.root["gate"].value or _gate(config, has_baseline),
        "save": _outputs(config.root["outputPath"]),
    }


def _gate(config: PromptfooConfig, has_baseline: bool) -> dict[str, Any]:
    """The gate: every test must pass, unless a threshold or a baseline replaces that rule."""
    if not any(test.assertions for test in config.tests):
        return {}  # With nothing to pass, a pass rate would have no evidence, and would fail.
    if given := config.renderer.nunjucks.env.get(_PASS_RATE, "").strip():
        try:
            percent = conform(given, Annotated[float, Meta(ge=0, le=100)], from_text=True)
            return {"min_pass_rate": round(percent / 100, 12), "max_error_rate": 1}
        except InvalidError as error:
            config.root.refuse(f"{_PASS_RATE} {error}")
    return {} if has_baseline else {"min_pass_rate": 1}


def _outputs(given: Part) -> list[str]:
    """The `outputPath` files, moved from being relative to the current folder to the config's."""
    paths = []
    for part in given.each():
        if Path(name := as_text(part.value)).suffix.lower() in RUN_FORMATS.writers:
            paths.append(relative_path(name, part.state.folder).as_posix())
        else:
            part.warn(f"this file is not written. bakeoff writes {', '.join(RUN_FORMATS.writers)}.")
    return paths
