"""Starts and configures Claude Code. Its output is read in `claude_code_trace.py`."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from bakeoff.agents import claude_code_trace
from bakeoff.agents.adapter import (
    BUILT_IN_KEYS,
    DRIVER_KEYS,
    PLACEHOLDER_KEY,
    AgentAdapter,
    Wiring,
    merged_hooks,
    own_hooks,
)
from bakeoff.agents.driver import Invocation, Job
from bakeoff.agents.options import AgentOptions
from bakeoff.core.message import Event
from bakeoff.core.outcome import Outcome
from bakeoff.core.tree import Tree
from bakeoff.support.errors import ErrorCollector, InvalidError
from bakeoff.support.validation import conform
from bakeoff.usercode.process import Exit
from bakeoff.workspace import trees

_SETTINGS = ".arm.json"
_CLOUDS = tuple(f"CLAUDE_CODE_USE_{name}" for name in ("BEDROCK", "VERTEX", "FOUNDRY", "MANTLE"))
_DEFAULT_ENV = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_TELEMETRY": "1",
    "DISABLE_AUTOUPDATER": "1",
    # Its own ten, which it also makes for a bad key, would look like a time-out.
    "CLAUDE_CODE_MAX_RETRIES": "3",
}


class ClaudeCode(AgentAdapter):
    """The adapter for Anthropic's Claude Code, run as `claude -p` with a stream of JSON lines."""

    name, program, package = "claude-code", "claude", "@anthropic-ai/claude-code"
    honours = DRIVER_KEYS | BUILT_IN_KEYS
    keys = ("ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_AUTH_TOKEN")
    base_url_name = "ANTHROPIC_BASE_URL"
    login_file, skills_folder = ".claude/.credentials.json", ".claude/skills"

    def invocation(self, job: Job, wiring: Wiring) -> Invocation:
        pinned = self._pinned(job, wiring)
        settings = {**job.settings, "env": {**job.settings.get("env", {}), **pinned}}
        if self.runs_hook(job.settings, wiring):
            own = own_hooks(wiring, watches_calls=wiring.has_intercepts or wiring.has_stubs)
            settings["hooks"] = merged_hooks(job.settings.get("hooks", {}), own)
            # Otherwise the fixture's own settings could switch the hooks off.
            settings["disableAllHooks"] = False
        options = {
            "--output-format": "stream-json",
            "--settings": job.home / _SETTINGS,
            "--permission-mode": settings.get("permissions", {}).get("defaultMode", "acceptEdits"),
            "--model": job.model,
            "--effort": job.effort,
            "--max-turns": job.max_turns,
            "--max-budget-usd": job.max_cost_usd,
            "--allowedTools": ",".join(job.allowed_tools or ()) or None,
            "--tools": None if job.tools is None else ",".join(job.tools),
        }
        pairs = [*options.items(), *(("--plugin-dir", each) for each in job.plugin_dirs)]
        arguments = [
            word for flag, value in pairs if value is not None for word in (flag, str(value))
        ]
        # Untrusted, the workspace's own settings would lose their permissions.
        trust = {"projects": {str(job.workspace): {"hasTrustDialogAccepted": True}}}
        return Invocation(
            ["-p", *arguments, "--verbose", "--include-hook-events", "--no-session-persistence"],
            {name: wiring.env.get(name, value) for name, value in _DEFAULT_ENV.items()} | pinned,
            job.task,
            {_SETTINGS: json.dumps(settings), ".claude.json": json.dumps(trust)},
        )

    def _pinned(self, job: Job, wiring: Wiring) -> dict[str, str]:
        """The variables that nothing may override.

        They go into the settings too, whose `env` outranks the process's and the fixture's.
        """
        pinned = {} if job.effort is None else {"CLAUDE_CODE_EFFORT_LEVEL": str(job.effort)}
        if wiring.base_url:
            pinned[self.base_url_name] = wiring.base_url
        if wiring.is_free:
            pinned |= {self.keys[0]: PLACEHOLDER_KEY, **dict.fromkeys(_CLOUDS, "0")}
        return pinned

    def runs_hook(self, settings: Mapping[str, Any], wiring: Wiring) -> bool:
        is_needed = bool(settings) or wiring.has_intercepts or wiring.has_stubs
        return is_needed and not settings.get("disableAllHooks")

    def parse(self, ended: Exit) -> Outcome:
        return claude_code_trace.parse(ended)

    def completed(self, outcome: Outcome, job: Job, log: Sequence[Mapping[str, Any]]) -> Outcome:
        """Add the skill that a task beginning with `/name` loads without any tool call."""
        agent, *events = outcome.events
        word = next(iter(job.task.split(maxsplit=1)), "")
        skill = claude_code_trace.full_name(word[1:], installed := agent.output["skills"] or ())
        if word.startswith("/") and skill in installed:
            return replace(outcome, events=[agent, Event("skill", skill), *events])
        return outcome

    def verify(self, settings: Mapping[str, Any], options: AgentOptions) -> None:
        mistakes = ErrorCollector()
        shapes = {
            "env": dict[str, str],
            "hooks": dict[str, list[Any]],
            "permissions": dict[str, Any],
        }
        for key, shape in shapes.items():
            with mistakes.at(key):
                conform(settings.get(key, {}), shape)
        if options.intercepts and settings.get("disableAllHooks"):
            mistakes.add("would switch off the `intercepts`, which are hooks.", "disableAllHooks")
        mistakes.raise_any()

    def verify_files(self, workspace: Tree) -> None:
        for path in workspace.keys() & {".claude/settings.json", ".claude/settings.local.json"}:
            try:
                json.loads(trees.content(workspace[path]) or b"{}")
            except ValueError as error:
                raise InvalidError(
                    f"{path} is not JSON ({error}), so it would be ignored."
                ) from None

    def has_own_access(self, settings: Mapping[str, Any], env: Mapping[str, str]) -> bool:
        names = {*env, *settings.get("env", {})}
        return "apiKeyHelper" in settings or not names.isdisjoint([*_CLOUDS, *self.keys])

    def endpoint(self, settings: Mapping[str, Any], env: Mapping[str, str]) -> str | None:
        env = {**env, **settings.get("env", {})}
        is_cloud = not env.keys().isdisjoint(_CLOUDS)
        return None if is_cloud else env.get(self.base_url_name, "https://api.anthropic.com")

    def effort_in(self, request: Mapping[str, Any]) -> Any:
        return request.get("output_config", {}).get("effort")
