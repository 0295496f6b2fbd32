"""Starts and configures Codex. Its output is read in `codex_trace.py`."""

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from bakeoff.agents import codex_trace
from bakeoff.agents.adapter import (
    BUILT_IN_KEYS,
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
from bakeoff.support.jsondata import merged
from bakeoff.support.validation import conform
from bakeoff.usercode.process import Exit
from bakeoff.workspace import trees

_PROVIDER = "bakeoff"
_BEYOND_SKILLS = ("agents", "commands", "hooks", ".mcp.json")
_SKILL_FILES = (".agents/skills/*/SKILL.md", ".codex/skills/**/SKILL.md")
_DEFAULTS: dict[str, Any] = {
    "approval_policy": "never",
    "sandbox_mode": "workspace-write",
    # Other attempts' workspaces are under /tmp.
    "sandbox_workspace_write": {"exclude_slash_tmp": True},
    # A login shell would reset PATH, and lose the stubs.
    "allow_login_shell": False,
    "check_for_update_on_startup": False,
    "analytics": {"enabled": False},
    "features": {
        # Otherwise the model sees only a skill's name.
        "omit_skill_descriptions": False,
        # Otherwise a wrong address uses up the whole time-out.
        "unbounded_connection_retries": False,
    },
}


class Codex(AgentAdapter):
    """The adapter for OpenAI's Codex, run as `codex exec --json` and configured by file."""

    name, program, package = "codex", "codex", "@openai/codex"
    honours = BUILT_IN_KEYS | {"model", "effort", "settings", "plugin_dir"}
    keys = ("OPENAI_API_KEY", "CODEX_API_KEY")
    base_url_name = "OPENAI_BASE_URL"
    login_file, skills_folder = ".codex/auth.json", ".agents/skills"
    reports_cost, unreported = False, ("turn",)

    def invocation(self, job: Job, wiring: Wiring) -> Invocation:
        import tomli_w

        hidden = {"shell_environment_policy": {"exclude": list(self.keys)}}
        pinned = {"model": job.model, "model_reasoning_effort": job.effort}
        config = merged(_DEFAULTS | hidden, job.settings) | self._provider(job.settings, wiring)
        config |= {key: value for key, value in pinned.items() if value is not None}
        hooks = merged_hooks(
            own_hooks(wiring, watches_calls=True), _logged(config.pop("hooks", {}), wiring.hook)
        )
        # Without its trust, hooks are skipped in silence. The only ones here are the arm's own.
        flags = [
            "--json",
            "--skip-git-repo-check",
            "--strict-config",
            "--dangerously-bypass-hook-trust",
        ]
        return Invocation(
            ["exec", *flags],
            {"CODEX_HOME": str(job.home / ".codex")}
            | ({self.keys[0]: PLACEHOLDER_KEY} if wiring.is_free else {}),
            job.task,
            {
                ".codex/config.toml": tomli_w.dumps(config),
                ".codex/hooks.json": json.dumps({"hooks": hooks}),
            },
        )

    def _provider(self, settings: Mapping[str, Any], wiring: Wiring) -> dict[str, Any]:
        if not wiring.base_url and (wiring.has_login or "model_provider" in settings):
            return {}
        provider = {
            "name": _PROVIDER,
            "wire_api": "responses",
            "env_key": next((key for key in self.keys if key in wiring.env), self.keys[0]),
            "request_max_retries": 2,
            "stream_max_retries": 2,
        }
        if not wiring.is_free:
            provider = _own_provider(settings) or provider
        provider["base_url"] = wiring.base_url or self.endpoint(settings, wiring.env)
        return {"model_provider": _PROVIDER, "model_providers": {_PROVIDER: provider}}

    def runs_hook(self, settings: Mapping[str, Any], wiring: Wiring) -> bool:
        return wiring.has_intercepts or "hooks" in settings

    def parse(self, ended: Exit) -> Outcome:
        return codex_trace.parse(ended)

    def completed(self, outcome: Outcome, job: Job, log: Sequence[Mapping[str, Any]]) -> Outcome:
        agent, *events = outcome.events
        files = (
            f for at in (job.home, job.workspace) for each in _SKILL_FILES for f in at.glob(each)
        )
        installed = sorted({file.parent.name for file in files if not _is_hidden(file.parent)})
        events = list(codex_trace.with_skills(events, installed))
        facts: dict[str, Any] = {"skills": installed, "unreported": [*self.unreported, "hook"]}
        if any(entry["kind"] == "start" for entry in log):
            events, facts["unreported"] = codex_trace.with_hooks(events, log), self.unreported
        # `$name` in the task loads that skill without any call.
        named = [Event("skill", x) for x in re.findall(r"\$([\w-]+)", job.task) if x in installed]
        agent = replace(agent, output=agent.output | facts)
        return replace(outcome, events=[agent, *named, *events])

    def verify(self, settings: Mapping[str, Any], options: AgentOptions) -> None:
        import tomli_w

        mistakes = ErrorCollector()
        with mistakes.at("hooks"):
            groups = conform(settings.get("hooks", {}), dict[str, list[dict[str, Any]]])
            for event, matchers in groups.items():
                for number, each in enumerate(matchers):
                    with mistakes.at("hooks", event, number, "hooks"):
                        conform(each.get("hooks"), list[dict[str, Any]])
        with mistakes.at("model_providers"):
            conform(settings.get("model_providers", {}), dict[str, dict[str, Any]])
        if options.stubs and settings.get("sandbox_mode") == "read-only":
            mistakes.add("would keep the `stubs` from logging their calls.", "sandbox_mode")
        try:
            tomli_w.dumps(settings)
        except TypeError:
            mistakes.add("holds an empty value, which Codex's TOML cannot. Leave that key out.")
        mistakes.raise_any()

    def plugin_place(self, number: int, plugin: Tree, name: str) -> tuple[str, Tree]:
        if other := [part for part in _BEYOND_SKILLS if part in plugin]:
            remedy = "Name its skills/ folder under `skills`."
            raise InvalidError(
                f"codex can take only a plugin's skills, not its {other[0]}. {remedy}"
            )
        return self.skills_folder, trees.inside(plugin, "skills")

    def has_own_access(self, settings: Mapping[str, Any], env: Mapping[str, str]) -> bool:
        return "model_provider" in settings or not env.keys().isdisjoint(self.keys)

    def endpoint(self, settings: Mapping[str, Any], env: Mapping[str, str]) -> str | None:
        if "model_provider" in settings:
            return _own_provider(settings).get("base_url")
        return env.get(self.base_url_name, "https://api.openai.com/v1")

    def effort_in(self, request: Mapping[str, Any]) -> Any:
        return (request.get("reasoning") or {}).get("effort")


def _is_hidden(skill: Path) -> bool:
    """Whether this is a bundled skill that the model is never shown, and so competes with none."""
    policy = skill / "agents" / "openai.yaml"
    is_bundled = skill.parent.name == ".system" and policy.is_file()
    return is_bundled and b"allow_implicit_invocation: false" in policy.read_bytes()


def _own_provider(settings: Mapping[str, Any]) -> dict[str, Any]:
    return dict(settings.get("model_providers", {}).get(settings.get("model_provider"), {}))


def _logged(hooks: Mapping[str, Sequence[Any]], runner: str) -> dict[str, list[Any]]:
    """Wrap each of the user's hooks in one that logs it, since Codex reports no hooks."""

    def wrapped(event: str, hook: Mapping[str, Any]) -> Mapping[str, Any]:
        words = shlex.join(["hook", event, str(hook.get("command"))])
        return {**hook, "command": f"{runner} {words}"} if "command" in hook else hook

    return {
        event: [
            {**group, "hooks": [wrapped(event, each) for each in group["hooks"]]}
            for group in groups
        ]
        for event, groups in hooks.items()
    }
