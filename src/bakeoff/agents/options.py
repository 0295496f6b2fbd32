"""The keys that may stand beside `agent` in an arm."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from bakeoff.core.model import Price
from bakeoff.support.validation import Amount, Count, Name, Positive, Seconds


class StubRule(Struct, frozen=True, omit_defaults=True):
    """How a stubbed program answers when its arguments match, or always."""

    matching: Name | None = None
    stdout: str = ""
    stderr: str = ""
    exit_code: Annotated[int, Meta(ge=0, le=255)] = 0


class Intercept(Struct, frozen=True, omit_defaults=True):
    """Stops a tool's calls: with `result`, by faking them, or else by refusing with `reason`."""

    tool: Name
    matching: Name | None = None
    reason: Name = "This call is not allowed here."
    result: str | None = None


class Turn(Struct, frozen=True, omit_defaults=True):
    """One reply of the stand-in. `when` keeps it for conversations whose prompt holds that text."""

    text: str = ""
    tool: Name | None = None
    input: Any = None
    when: Name | None = None


class AgentOptions(Struct, frozen=True, kw_only=True):
    """The settings of an agent arm. docs/agents.md explains each."""

    task: Name = "{{ task }}"
    model: Name | None = None
    effort: Name | int | None = None
    fixture: Name | dict[str, str] | None = None
    files: Name | dict[str, str] | None = None
    ignore: list[Name] = []
    settings: Name | dict[str, Any] | None = None
    plugin_dir: Name | list[Name] | None = None
    skills: Name | list[Name] | None = None
    stub_skills: bool | None = None
    allowed_tools: list[Name] | None = None
    tools: list[Name] | None = None
    stubs: dict[str, str | StubRule | list[StubRule]] = {}
    intercepts: list[Intercept] | None = None
    env: dict[str, str] = {}
    arguments: list[str] = []
    executable: Name | None = None
    login: Name | None = None
    sandbox: bool | list[Name] = False
    timeout: Seconds = 600
    max_turns: Positive | None = None
    max_cost_usd: Amount | None = None
    price: Price | None = None
    retries: Count | None = None
    spacing: Amount = 0
    record_requests: bool | None = None
    script: list[Turn] | None = None
    rehearse: bool = True


def listed(names: str | list[str] | None) -> list[str]:
    """The names under a key that takes one or a list."""
    return [names] if isinstance(names, str) else names or []
