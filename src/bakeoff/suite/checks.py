"""Reads the `checks` of a suite, and of single cases, and looks up what they name."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from bakeoff.checks.check import Check
from bakeoff.checks.kind import Kind, kind_of
from bakeoff.checks.pairwise import Pairwise, PairwiseSpec
from bakeoff.checks.resources import Folder, Resource
from bakeoff.checks.structured import valid_json
from bakeoff.gateway.route import Route
from bakeoff.suite.code import CodeLoader
from bakeoff.suite.document import ProblemCollector
from bakeoff.suite.labels import read_examples
from bakeoff.suite.models import Models
from bakeoff.suite.textfile import file_name_warning, find_file, read_text_entry
from bakeoff.suite.yaml_reader import read_data
from bakeoff.support.errors import ErrorCollector, InvalidError
from bakeoff.support.jsondata import digest
from bakeoff.support.validation import Name, conform
from bakeoff.support.wording import quote
from bakeoff.usercode.process import Arguments
from bakeoff.workspace import trees

_DATA_FILES = (".json", ".yaml", ".yml")


class CheckReader:
    """Turns the entries under `checks`, and the one under `pairwise`, into objects that score."""

    def __init__(self, code: CodeLoader, models: Models, findings: ProblemCollector) -> None:
        self._code, self._models = code, models
        self._files_read = findings.files_read
        _warn_of_file_names(findings)

    def read_pairwise(self, entry: Any) -> Pairwise:
        spec, mistakes = conform(entry, PairwiseSpec), ErrorCollector()
        with mistakes.at("judge"):
            rubric = read_text_entry(self._code.folder, entry["judge"], self._files_read)
        with mistakes.at("model"):
            route = self._models.helper(spec.model)
        mistakes.raise_any()
        return Pairwise(replace(spec, judge=rubric), route)

    def read(
        self,
        entries: Sequence[Any],
        mistakes: ErrorCollector,
        after: Sequence[Check] = (),
        *,
        is_trusted: bool = True,
    ) -> dict[int, Check]:
        """Return the usable checks by their place in `entries`, named apart from those in `after`.

        Entries that came from a case file are not trusted, and may name little outside themselves.
        """
        checks = {}
        for number, entry in enumerate(entries):
            with mistakes.at(number):
                if isinstance(entry, Check):  # An importer has made it already.
                    checks[number] = entry
                else:
                    checks[number] = Check(self._looked_up(_as_mapping(entry), is_trusted))
        _name_apart(checks, after, mistakes)
        return checks

    def _looked_up(self, entry: Mapping[str, Any], is_trusted: bool) -> Mapping[str, Any]:
        """Return the entry with each model, function or file that it names in place of the name."""
        kind = kind_of(entry)
        found, mistakes = dict(entry), ErrorCollector()
        for key, resource in kind.resources.items():
            if key in entry or kind.defaults.get(key) is not None:
                with mistakes.at(key):
                    value = entry.get(key, kind.defaults.get(key))
                    found[key] = self._look_up(resource, value, is_trusted)
        mistakes.raise_any()
        return found

    def _look_up(self, resource: Resource, value: Any, is_trusted: bool) -> Any:
        folder = self._code.folder
        match resource:
            case Resource.JUDGES:
                panel = value if isinstance(value, list) and value else [value]
                return [self._model(each, is_trusted) for each in panel]
            case Resource.EMBEDDER:
                return [self._model(value, is_trusted, embeds=True)]
            case Resource.FUNCTION:
                return self._code.function(value, is_trusted=is_trusted)
            case Resource.COMMAND:
                return _verified_command(value, is_trusted)
            case Resource.DATA:
                if is_trusted and isinstance(value, str) and value.endswith(_DATA_FILES):
                    file = find_file(folder, value)
                    self._files_read.append(file.path)
                    return read_data(file)
                return value
            case Resource.PROSE if not isinstance(value, Mapping):
                return value
            case _ if not is_trusted:
                raise InvalidError("a case file may not name a file. Put this check in the suite.")
            case Resource.PROSE:
                return read_text_entry(folder, value, self._files_read)
            case Resource.FOLDER:
                tree = trees.read_folder(folder, conform(value, Name))
                return Folder(tree, digest(trees.fingerprints(tree)))
            case Resource.EXAMPLES:
                return read_examples(value, folder, self._files_read)

    def _model(self, entry: Any, is_trusted: bool, *, embeds: bool = False) -> Route:
        if not is_trusted and not isinstance(entry, str):  # Settings could send a secret elsewhere.
            raise InvalidError("a case file may only give a model's name or id.")
        return self._models.helper(entry, embeds=embeds)


def _warn_of_file_names(findings: ProblemCollector) -> None:
    """Warn where a rubric is a file's name, which would be sent to the judge as it stands."""
    data, folder = findings.document.data, findings.document.folder
    entries = data.get("checks")
    for number, entry in enumerate(entries if isinstance(entries, list | tuple) else ()):
        with suppress(InvalidError):  # The check's reader reports that.
            resources = kind_of(entry).resources if isinstance(entry, Mapping) else {}
            for key in (key for key, each in resources.items() if each is Resource.PROSE):
                if warning := file_name_warning(folder, entry.get(key)):
                    findings.warn(warning, "checks", number, key)
    pairwise = data.get("pairwise")
    if isinstance(pairwise, Mapping) and (text := file_name_warning(folder, pairwise.get("judge"))):
        findings.warn(text, "pairwise", "judge")


def _verified_command(arguments: Any, is_trusted: bool) -> Any:
    if not is_trusted:
        remedy = 'Put it in the suite, with arguments from the case: [pytest, "{{ tests }}"].'
        raise InvalidError(f"a case file may not name a command. {remedy}")
    if isinstance(arguments, str):
        raise InvalidError("must be an argument list, such as [pytest, -q]: no shell is used.")
    if "{{" in conform(arguments, Arguments)[0]:
        raise InvalidError("the program cannot come from a case; only its arguments can.")
    return arguments


def _name_apart(
    checks: Mapping[int, Check], after: Sequence[Check], mistakes: ErrorCollector
) -> None:
    """Refuse two checks with one given name, and number the unnamed ones: `contains_2`."""
    taken = {check.name for check in after}
    for number, check in checks.items():
        if check.is_named:
            if check.name in taken:
                mistakes.add(f"two checks are called `{check.name}`. Rename one.", number, "name")
            taken.add(check.name)
    repeats: Counter[str] = Counter()
    for check in checks.values():
        if not check.is_named:
            base = check.name
            while check.name in taken:
                repeats[base] += 1
                check.name = f"{base}_{repeats[base] + 1}"
            taken.add(check.name)


def _as_mapping(entry: Any) -> Mapping[str, Any]:
    if entry in ("valid_json", valid_json):
        return valid_json()
    if isinstance(entry, Kind):
        raise InvalidError(f"needs its argument: `checks.{entry.name}(...)`.")
    if callable(entry):
        return {"python": entry}
    if not isinstance(entry, Mapping):
        raise InvalidError(
            f"must be a kind with its argument, like `contains: Oslo`, not {quote(entry)}."
        )
    return entry
