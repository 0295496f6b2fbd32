"""A config's tests, with `defaultTest` and `scenarios` folded in."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from bakeoff.importers.parts import Part
from bakeoff.importers.promptfoo.assertions.reader import (
    Assertion,
    AssertionReader,
    refuse_loose_ref,
)
from bakeoff.importers.promptfoo.config import spreadsheet
from bakeoff.importers.promptfoo.config.variables import Variables, expanded, read_variables
from bakeoff.importers.promptfoo.files import (
    entries,
    find_files,
    load_if_file,
    open_data,
    open_list,
    open_rows,
)
from bakeoff.importers.promptfoo.javascript.values import to_string
from bakeoff.importers.promptfoo.names import distinct
from bakeoff.importers.promptfoo.providers.reader import (
    ConfigProvider,
    ProviderReader,
    sendable_settings,
)
from bakeoff.importers.promptfoo.rendering import PromptRenderer
from bakeoff.importers.promptfoo.scripts import ScriptLoader, UserScript, is_script_path
from bakeoff.suite.casefiles.row import CaseFile, Columns
from bakeoff.support.errors import InvalidError
from bakeoff.support.jsondata import digest
from bakeoff.support.wording import clip

_KEYS = (
    *("description", "vars", "assert", "threshold", "metadata", "options", "provider"),
    *("providerOutput", "providers", "prompts", "assertScoringFunction"),
)
_OPTIONS = (
    *("provider", "rubricPrompt", "factuality", "prefix", "suffix", "transform", "postprocess"),
    *("transformVars", "disableVarExpansion", "disableDefaultAsserts", "runSerially"),
)
_UNSUPPORTED_OPTIONS = ("storeOutputAs", "repeat")


@dataclass(frozen=True)
class ConfigTest:
    """One test, with `defaultTest` merged in and one value chosen for each variable."""

    part: Part
    id: str
    written: Mapping[str, Any]
    """The merged test as plain data, which scripts get as `context.test`."""
    variables: Variables
    assertions: Sequence[Assertion]
    threshold: float | None
    options: Mapping[str, Part]
    config: Mapping[str, Any]
    """The options that are settings for the model."""
    transform: UserScript | None
    provider: ConfigProvider | None
    only: Mapping[str, Part]
    """The test's lists of `prompts` and `providers`, if it has any."""

    def wrapped(self, raw: str) -> str:
        """A prompt with the test's `prefix` and `suffix` around it."""
        before, after = (self.written["options"].get(key) or "" for key in ("prefix", "suffix"))
        return f"{before}{raw}{after}"

    @property
    def tags(self) -> list[str]:
        """The test's metadata, as the `key=value` texts that `--filter-metadata` takes."""
        return [
            f"{key}={to_string(item)}"
            for key, value in self.written["metadata"].items()
            for item in (value if isinstance(value, list) else [value])
            if not isinstance(item, dict | list) and len(to_string(item)) <= 60
        ]


class _UnnamedTest(NamedTuple):
    """A test that has no id yet, since its id depends on the other tests."""

    test: ConfigTest
    id_parts: list[str]
    """The id takes as many of these as it needs to differ from the others."""


class TestReader:
    """Reads the tests under `tests` and `scenarios`, wherever they are written."""

    def __init__(
        self,
        renderer: PromptRenderer,
        scripts: ScriptLoader,
        providers: ProviderReader,
        columns: Collection[str],
    ) -> None:
        self._renderer, self._scripts, self._providers = renderer, scripts, providers
        self._columns = Columns([*spreadsheet.COLUMNS, *columns])

    def read_all(self, root: Part, overrides: Part) -> list[ConfigTest]:
        """Read all tests. `overrides` outranks `defaultTest`, and each test outranks both."""
        stacks = [[test] for test in self._listed(root["tests"])]
        for scenario in entries(root["scenarios"]):
            if not scenario["config"].value:
                scenario.refuse("needs `config`, a list of the variables to run its tests with.")
            tests = list(self._listed(scenario["tests"])) or [scenario.with_value({})]
            stacks += [[config, test] for config in entries(scenario["config"]) for test in tests]
        if not stacks and not root.state.has_errors:
            stacks = [[root["tests"].with_value({})]]
        default, unnamed = load_if_file(root["defaultTest"]), list[_UnnamedTest]()
        for stack in stacks:
            layers = [*filter(None, [default, overrides]), *stack]
            # Every layer is checked, even after a bad one, so that all mistakes are reported.
            are_tests = [_is_test(layer) for layer in layers]
            if all(are_tests):
                with stack[-1].guard():
                    unnamed += self._read(layers, stack)
        return _with_ids(unnamed)

    def _listed(self, given: Part) -> Iterator[Part]:
        for part in given.each():
            with part.guard():
                if isinstance(part.value, str):
                    yield from self._from_files(part, part.value, None)
                elif part["path"]:
                    yield from self._from_files(part, part["path"].fit(str), part["config"].value)
                else:
                    yield part

    def _from_files(self, part: Part, reference: str, config: Any) -> Iterator[Part]:
        reference = self._providers.with_environment(reference, [])
        if is_script_path(reference):
            generate = self._scripts.file(part, reference, "generate_tests")
            made = generate.now(*([] if config is None else [config]))
            if not made:
                raise InvalidError("the script gave no tests. Return a list of at least one.")
            yield from part.with_value(made).each()
            return
        path, _, sheet_name = reference.partition("#")
        for file in find_files(part, path):
            if file.path.suffix.lower() in (".csv", ".tsv", ".xlsx"):
                source = CaseFile(file, self._columns, sheet_name or None)
                tests = [spreadsheet.test_of(row) for row in open_rows(part, source)]
            else:
                tests = open_list(part, file)
            if not tests:
                raise file.error(None, "holds no tests. Add at least one.")
            yield from tests

    def _read(self, layers: list[Part], own: list[Part]) -> Iterator[_UnnamedTest]:
        """Merge one test's `layers`, and yield a test for each combination of its variables.

        `own` are the layers that belong to this test alone: its scenario's config, and itself.
        """
        part, keys = own[-1], _merged(layers)
        options = _merged([load_if_file(layer["options"]) for layer in layers])
        asserting = own if _is_on(options, "disableDefaultAsserts") else layers
        asserts = [each for layer in asserting for each in entries(layer["assert"])]
        written = _values(keys) | {
            "assert": [each.value for each in asserts],
            "options": _values(options),
            "metadata": _values(_merged([layer["metadata"] for layer in layers])),
        }
        shared = self._shared_fields(keys, options)
        choices, own_names = self._choices(layers, options), _variables_of(own).keys()
        is_one_of_many = len(own) > 1 or len(choices) > 1
        for choice in choices:
            variables = read_variables(choice, part, self._scripts)
            reader = AssertionReader(
                variables.values,
                bool(variables.scripts),
                options,
                self._renderer,
                self._scripts,
                self._providers,
            )
            assertions = reader.read_all(asserts)
            test = ConfigTest(part, "", written | {"vars": choice}, variables, assertions, **shared)
            varying = {
                k: v
                for k, v in choice.items()
                if k in own_names or v != choices[0][k] or v != choices[-1][k]
            }
            yield _UnnamedTest(test, _id_parts(own, varying, is_one_of_many=is_one_of_many))

    def _shared_fields(
        self, keys: Mapping[str, Part], options: Mapping[str, Part]
    ) -> dict[str, Any]:
        """The fields of a `ConfigTest` that are the same for every combination of its variables."""
        if "assertScoringFunction" in keys:
            keys["assertScoringFunction"].unsupported("a scoring function is not supported.")
        for key in _UNSUPPORTED_OPTIONS:
            if key in options:
                options[key].unsupported("this option is not supported.")
        settings = {k: v for k, v in options.items() if k not in (*_OPTIONS, *_UNSUPPORTED_OPTIONS)}
        transform = transform_in(options)
        return {
            "threshold": _number(keys["threshold"]) if "threshold" in keys else None,
            "options": options,
            "config": sendable_settings(settings),
            "transform": transform and self._scripts.transform(transform, "output", "context"),
            "provider": self._providers.shared(keys["provider"]) if "provider" in keys else None,
            "only": {key: keys[key] for key in ("prompts", "providers") if key in keys},
        }

    def _choices(self, layers: list[Part], options: Mapping[str, Part]) -> list[dict[str, Any]]:
        written = _variables_of(layers)
        if "transformVars" in options:
            script = self._scripts.transform(options["transformVars"], "vars", "context")
            if not isinstance(changed := script.now(written, {"prompt": {}}), dict):
                raise InvalidError("its `transformVars` must return an object.")
            written |= changed
        if _is_on(options, "disableVarExpansion"):
            return [written]
        return expanded(written, layers[-1])


def transform_in(options: Mapping[str, Part]) -> Part | None:
    """A test's transform, for which `postprocess` is promptfoo's older name."""
    return options.get("transform") or options.get("postprocess")


def _values(parts: Mapping[str, Part]) -> dict[str, Any]:
    return {key: part.value for key, part in parts.items()}


def _is_test(part: Part) -> bool:
    """Whether a part can be read as a test. If not, the cause is reported."""
    with part.guard():
        refuse_loose_ref(part)
        part.warn_of_unknown_keys(_KEYS)
        return True
    return False


def _is_on(options: Mapping[str, Part], key: str) -> bool:
    return key in options and options[key].value is True


def _number(part: Part) -> float | None:
    with part.guard():
        return float(part.fit(float))
    return None


def _merged(layers: Sequence[Part]) -> dict[str, Part]:
    """Merge mappings. For each key, the last layer that has it wins."""
    merged: dict[str, Part] = {}
    for layer in filter(None, layers):
        with layer.guard():
            merged |= {key: layer[key] for key in layer.mapping() if layer[key]}
    return merged


def _variables_of(layers: Sequence[Part]) -> dict[str, Any]:
    """Merge the layers' `vars`, each of which is a mapping or names files that hold one."""
    written: dict[str, Any] = {}
    for part in (each for layer in layers for each in layer["vars"].each()):
        with part.guard():
            sources = [part]
            if isinstance(part.value, str):
                files = find_files(part, part.value, part.document.folder)
                sources = [open_data(part, file) for file in files]
            for source in sources:
                written |= source.mapping()
    return written


def _id_parts(own: Sequence[Part], values: Mapping[str, Any], *, is_one_of_many: bool) -> list[str]:
    """The parts of a test's id. None depends on its position or on `defaultTest`."""
    descriptions = [to_string(each["description"].value) for each in own if each["description"]]
    description = clip(re.sub(r"\s+", " ", ": ".join(descriptions)).strip(), 80)
    inputs = digest(values)[:8]
    rest = digest([{**each.value, "vars": None} for each in own])[:8]
    if not description:
        return [inputs, rest]
    return [f"{description} {inputs}", rest] if is_one_of_many else [description, inputs, rest]


def _with_ids(unnamed: Sequence[_UnnamedTest]) -> list[ConfigTest]:
    """Give each test the shortest id that is its own, and number exact duplicates."""
    sharers = Counter(
        tuple(id_parts[:n]) for _, id_parts in unnamed for n in range(1, len(id_parts) + 1)
    )

    def shortest(id_parts: list[str]) -> str:
        starts = (id_parts[:n] for n in range(1, len(id_parts)))
        return " ".join(next((each for each in starts if sharers[tuple(each)] == 1), id_parts))

    ids = distinct([shortest(each.id_parts) for each in unnamed], "-")
    return [replace(each.test, id=name) for each, name in zip(unnamed, ids, strict=True)]
