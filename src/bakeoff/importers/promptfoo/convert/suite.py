"""Puts the native suite together."""

from pathlib import Path
from typing import Any

from bakeoff.importers.conversion import ConversionNotes, NativeSuite, is_same, unreserved_name
from bakeoff.importers.parts import ImportState
from bakeoff.importers.promptfoo.config.reader import PromptfooConfig, read_config
from bakeoff.importers.promptfoo.config.settings import run_settings, suite_name
from bakeoff.importers.promptfoo.config.tests import ConfigTest
from bakeoff.importers.promptfoo.convert.arms import ArmWriter
from bakeoff.importers.promptfoo.convert.checks import CheckWriter
from bakeoff.importers.promptfoo.convert.prompts import CaseValues, empty_defaults, write_prompts
from bakeoff.importers.promptfoo.javascript.values import with_one_kind_of_number
from bakeoff.suite.document import Document
from bakeoff.support import privacy
from bakeoff.support.system import relative_path


def to_native(document: Document, folder: Path) -> NativeSuite:
    """Convert a config to a native suite, whose file will be written in `folder`."""
    state = ImportState(document, "promptfoo")
    config, notes = read_config(state), ConversionNotes(state)
    root = config.root
    if root["env"].value:
        root["env"].unsupported("a suite has no `env`. Put it in a .env file.")
    # With no other tests, reading the config has reported it already.
    if root["redteam"].value and (root["tests"].value or root["scenarios"].value):
        root["redteam"].unsupported("red teaming has no native form.")
    tests = [test for test in config.tests if _can_be_a_case(test)]
    defaults = empty_defaults(config, tests)
    values: CaseValues = {test.id: defaults | _values(test) for test in tests}
    arms = ArmWriter(config, notes, folder)
    pairings = arms.write(write_prompts(config, tests, values, notes), tests)
    defaults |= _shared_values(values)
    checks, cases = CheckWriter(arms, notes), []
    for test in tests:
        arm_names = [each.name for each in pairings if each.applies_to(test)]
        if pairings and not arm_names:
            test.part.unsupported("none of this test's providers and prompts is left.")
            continue
        own = {k: v for k, v in values[test.id].items() if not _has(defaults, k, v)}
        only = {"arms": arm_names} if len(arm_names) < arms.count else {}
        cases.append({"id": test.id, **own, **only, **checks.keys_of(test, values[test.id])})
    data = {"name": suite_name(document), **arms.sections(), "vars": defaults}
    data = with_one_kind_of_number({**data, **_settings(config, folder), "cases": cases})
    if (public := privacy.scrub(data)) != data:
        notes.differs(f"Keys are written as {privacy.MASK}. Put `${{VARIABLE}}` in their place.")
    return notes.suite(public)


def _values(test: ConfigTest) -> dict[str, Any]:
    given = with_one_kind_of_number(dict(test.variables.values))
    return {unreserved_name(name): value for name, value in given.items()}


def _can_be_a_case(test: ConfigTest) -> bool:
    obstacles = {
        "a variable from a script": test.variables.scripts,
        "an image as a variable": test.variables.shown() != test.variables.values,
        "a `provider` of its own": test.provider,
        "`providerOutput`": test.written.get("providerOutput"),
        "a `threshold` outside 0 to 1": not 0 <= (test.threshold or 0) <= 1,
    }
    if obstacle := next((name for name, is_there in obstacles.items() if is_there), None):
        test.part.unsupported(f"a test with {obstacle} has no native form.")
    return not obstacle


def _has(values: dict[str, Any], name: str, value: Any) -> bool:
    return name in values and is_same(values[name], value)


def _shared_values(values: CaseValues) -> dict[str, Any]:
    first, *others = values.values() or [{}]
    return {k: v for k, v in first.items() if others and all(_has(each, k, v) for each in others)}


def _settings(config: PromptfooConfig, folder: Path) -> dict[str, Any]:
    settings, home = run_settings(config, has_baseline=False), config.root.state.folder
    saved = [relative_path(home / name, folder).as_posix() for name in settings["save"]]
    return settings | {"save": saved}
