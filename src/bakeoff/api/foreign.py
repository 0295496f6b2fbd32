"""Tells other tools' files from bakeoff's own. An importer is loaded only when its file is met."""

import re
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from bakeoff.core.run import RunData
from bakeoff.suite.document import Document, read_document
from bakeoff.suite.environment import load_environment
from bakeoff.support import files
from bakeoff.support.errors import UsageError

if TYPE_CHECKING:
    from bakeoff.importers.conversion import NativeSuite
    from bakeoff.importers.logs.importer import ImportedLogs

_USUAL_NAMES = (
    "bakeoff.yaml",
    "promptfooconfig.yaml",
    "promptfooconfig.yml",
    "promptfooconfig.json",
    "benchmarks/exact_match_classification.yaml",  # This is evalblink's usual name.
)


def find_suite(path: Path) -> Path:
    """Return the file itself or, in a folder, the first with a usual name."""
    names = [path / name for name in _USUAL_NAMES] if path.is_dir() else [path]
    if found := next(filter(Path.exists, names), None):
        return found
    raise UsageError(
        f"there is no {names[0]}. Name a suite file, or write one with `bakeoff init`."
    )


def open_suite(path: Path) -> Document:
    """Read a suite file, whether it is bakeoff's, promptfoo's or evalblink's."""
    document = _read(find_suite(path))
    if (tool := _tool_of(document)) is None:
        return document
    opened: Document = _importer(tool).open_suite(document)
    return opened


def import_suite(source: Path, target: Path) -> "NativeSuite":
    """Write the native form of another tool's suite."""
    document = _read(source := find_suite(source))
    if (tool := _tool_of(document)) is None:
        raise UsageError(
            f"{source} is neither a promptfoo config nor an evalblink benchmark, nor a known log."
        )
    _refuse_taken(target)
    load_environment()
    suite: NativeSuite = _importer(tool).to_native(document, target.absolute().parent)
    with files.writing(target) as file:
        file.write(suite.text.encode())
    return suite


def is_log(path: Path) -> bool:
    """Say whether `import` should read `path` as a log, and not as another tool's suite."""
    from bakeoff.importers.logs import importer

    return importer.is_log(path)


def import_logs(sources: Sequence[Path], target: Path) -> "ImportedLogs":
    """Write a case file with one case for each conversation in the logs."""
    from bakeoff.importers.logs import importer

    if missing := next((source for source in sources if not source.is_file()), None):
        raise UsageError(f"there is no file {missing}.")
    if target.suffix.lower() not in (".jsonl", ".ndjson"):
        raise UsageError(f"cases from a log are written as JSON lines, so {target} needs .jsonl.")
    _refuse_taken(target)
    # The keys in .env must be known, so that they are hidden if a log holds them.
    load_environment()
    return importer.import_logs(sources, target)


def _refuse_taken(target: Path) -> None:
    if target.exists():
        raise UsageError(f"{target} is there already. Name another file with -o.")


def _read(file: Path) -> Document:
    if file.suffix in (".js", ".cjs", ".mjs", ".ts"):
        raise UsageError(f"{file}: a config that is a program is not supported. Write it as YAML.")
    document = read_document(file)
    if "extends" not in document.data:
        return document
    from bakeoff.suite.extending import with_extended

    return with_extended(document)


def _tool_of(document: Document) -> str | None:
    data: Mapping[str, Any] = document.data
    if document.file and document.file.path.name.startswith("promptfooconfig"):
        return "promptfoo"
    if "cases" in data or "arms" in data:
        return None
    if "test_cases" in data or ("models" in data and isinstance(data.get("prompts"), list)):
        return "evalblink"
    return "promptfoo" if "models" not in data and data.keys() & {"providers", "targets"} else None


def _importer(tool: str) -> ModuleType:
    return import_module(f"bakeoff.importers.{tool}.suite")


def foreign_run(path: Path, data: bytes) -> RunData | None:
    """Return the run in another tool's results file, if that is what `data` is."""
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx"):
        from bakeoff.importers.ragas import read_experiment

        return read_experiment(path)
    is_own = re.match(rb'\W*"format"', data)
    if not is_own and b'"test_cases"' in data and b'"prompt_id"' in data:
        from bakeoff.importers.evalblink.results import read_results

        return read_results(data, path)
    return None
