"""An `agent` entry under `arms`."""

import tomllib
from collections.abc import Mapping
from typing import Any

from bakeoff.agents.adapter import AgentAdapter, DriverAdapter
from bakeoff.agents.claude_code import ClaudeCode
from bakeoff.agents.codex import Codex
from bakeoff.suite.code import CodeLoader
from bakeoff.suite.textfile import find_file
from bakeoff.suite.yaml_reader import read_data
from bakeoff.support.errors import InvalidError, describe, suggest
from bakeoff.support.validation import conform
from bakeoff.support.values import plain

AGENTS: dict[str, AgentAdapter] = {each.name: each for each in (ClaudeCode(), Codex())}


def read_adapter(value: Any, code: CodeLoader) -> AgentAdapter:
    """The adapter for a built-in name, or for a driver: `file.py:Name`, a class or an instance."""
    if isinstance(value, str) and ":" not in value:
        if value not in AGENTS:
            remedy = suggest("claude-code" if value == "claude" else value, AGENTS)
            raise InvalidError(f"unknown agent. {remedy} Or name a driver: `file.py:MyDriver`.")
        return AGENTS[value]
    if isinstance(driver := code.find(value), type):
        try:
            driver = driver()
        except Exception as error:
            raise InvalidError(f"cannot make a {driver.__name__}: {describe(error)}") from None
    return DriverAdapter(driver)


def read_settings(given: str | Mapping[str, Any] | None, code: CodeLoader) -> dict[str, Any]:
    """An agent's `settings`, which are written in place or in a JSON, YAML or TOML file."""
    if isinstance(given, str):
        file = find_file(code.folder, given)
        try:
            given = tomllib.loads(file.text()) if file.path.suffix == ".toml" else read_data(file)
        except tomllib.TOMLDecodeError as error:
            raise file.error(None, f"is not TOML: {error}.") from None
    settings: dict[str, Any] = conform(given or {}, dict[str, Any])
    if "env" in settings:
        # An agent would drop all of its settings if a value here were a number.
        settings["env"] = conform(settings["env"], dict[str, str])
    return dict(plain(settings))
