"""The `checks` of a suite, and of single cases."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from bakeoff.checks.check import Check
from bakeoff.checks.kind import Kind
from bakeoff.checks.meaning import DEFAULT_EMBEDDER
from bakeoff.checks.structured import valid_json
from bakeoff.core.tree import Tree
from bakeoff.gateway.route import Route
from bakeoff.suite.code import CodeLoader
from bakeoff.suite.models import Models
from bakeoff.suite.textfile import find_file
from bakeoff.suite.yaml_reader import read_data
from bakeoff.support.errors import ErrorCollector, InvalidError
from bakeoff.support.jsondata import digest
from bakeoff.support.validation import Name, conform
from bakeoff.support.wording import quote
from bakeoff.usercode.process import Arguments


class CheckReader:
    def __init__(self, code: CodeLoader, models: Models) -> None:
        self._code, self._models = code, models

    def read(
        self,
        entries: Sequence[Any],
        mistakes: ErrorCollector,
        after: Sequence[Check] = (),
        *,
        is_trusted: bool = True,
    ) -> dict[int, Check]:
        """The usable checks by their place in `entries`, each named apart from those in `after`."""
        checks = {}
        for number, entry in enumerate(entries):
            with mistakes.at(number):
                if isinstance(entry, Check):  # an importer's
                    checks[number] = entry
                else:
                    checks[number] = Check(self._resolved(_as_mapping(entry), is_trusted))
        _name_apart(checks, after, mistakes)
        return checks

    def _resolved(self, entry: Mapping[str, Any], is_trusted: bool) -> Mapping[str, Any]:
        """With the function, file or models that it names looked up."""
        found, mistakes = dict(entry), ErrorCollector()
        schema = entry.get("json_schema")
        if is_trusted and isinstance(schema, str) and schema.endswith((".json", ".yaml", ".yml")):
            found["json_schema"] = read_data(find_file(self._code.folder, schema))
        if "command" in entry:
            with mistakes.at("command"):
                _verify_command(entry["command"], is_trusted)
            if is_trusted and "fixture" in entry:
                with mistakes.at("fixture"):
                    found["fixture"] = self._fixture(conform(entry["fixture"], Name))
        if "python" in entry:
            with mistakes.at("python"):
                found["python"] = self._code.function(entry["python"], is_trusted=is_trusted)
        with mistakes.at("model"):
            if "similar" in entry:
                found["model"] = [
                    self._helper(entry.get("model", DEFAULT_EMBEDDER), is_trusted, embeds=True)
                ]
            elif "judge" in entry and "model" in entry:
                panel = (
                    entry["model"]
                    if isinstance(entry["model"], list) and entry["model"]
                    else [entry["model"]]
                )
                found["model"] = [self._helper(each, is_trusted) for each in panel]
        mistakes.raise_any()
        return found

    def _fixture(self, name: str) -> "_Fixture":
        from bakeoff.workspace.trees import fingerprints, read_folder

        tree = read_folder(self._code.folder, name)
        return _Fixture(tree, digest(fingerprints(tree)))

    def _helper(self, entry: Any, is_trusted: bool, *, embeds: bool = False) -> Route:
        if not is_trusted and not isinstance(entry, str):  # settings could put a secret in a header
            raise InvalidError("a case file may only give a model's name or id.")
        return self._models.helper(entry, embeds=embeds)


class _Fixture:
    def __init__(self, tree: Tree, fingerprint: str) -> None:
        self.tree, self._fingerprint = tree, fingerprint

    def __str__(self) -> str:
        """As a check's fingerprint sees it."""
        return self._fingerprint


def _verify_command(arguments: Any, is_trusted: bool) -> None:
    if not is_trusted:
        remedy = 'Put it in the suite, with arguments from the case: [pytest, "{{ tests }}"].'
        raise InvalidError(f"a case file may not name a command. {remedy}")
    if isinstance(arguments, str):
        raise InvalidError("must be an argument list, such as [pytest, -q]: no shell is used.")
    if "{{" in conform(arguments, Arguments)[0]:
        raise InvalidError("the program cannot come from a case; only its arguments can.")


def _name_apart(
    checks: Mapping[int, Check], after: Sequence[Check], mistakes: ErrorCollector
) -> None:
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
