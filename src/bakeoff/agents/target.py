"""A coding agent as an arm."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from bakeoff.agents.adapter import BUILT_IN_KEYS, DRIVER_KEYS, AgentAdapter
from bakeoff.agents.host import AgentHost, remember_addresses, remember_keys
from bakeoff.agents.inputs import AttemptInputs, InputBuilder
from bakeoff.agents.interception import Interception, hooks_that_could_not_run
from bakeoff.agents.options import AgentOptions
from bakeoff.agents.runner import AgentRunner
from bakeoff.core.case import Case
from bakeoff.core.identity import RecordingKey, agent_cache_identity, code_fingerprint
from bakeoff.core.message import Message
from bakeoff.core.outcome import CallError, Outcome
from bakeoff.core.run import ArmRecord
from bakeoff.core.tree import Tree
from bakeoff.gateway.calls import TargetCall
from bakeoff.gateway.session import CallSession
from bakeoff.providers.http import Http
from bakeoff.support.errors import ErrorCollector, InvalidError
from bakeoff.support.jsondata import digest, to_builtins
from bakeoff.support.privacy import without_credentials
from bakeoff.support.validation import given_fields
from bakeoff.support.wording import printable
from bakeoff.targets.target import Target
from bakeoff.workspace import trees

# They change how an attempt is reached or paid for, never what the agent does.
_NOT_IN_IDENTITY = ("executable", "login", "price", "retries", "spacing", "rehearse")
# The runner enforces the agent's time-out. The gateway's is longer by this, as a last resort.
_CLEANUP_SECONDS = 600

log = logging.getLogger("bakeoff")


class AgentTarget(Target):
    """An arm that gives each case's task to a coding agent, in a fresh workspace."""

    is_agent = True

    def __init__(
        self,
        adapter: AgentAdapter,
        options: AgentOptions,
        settings: Mapping[str, Any],
        folder: Path,
    ) -> None:
        mistakes = ErrorCollector()
        for key in given_fields(options):
            if key in DRIVER_KEYS | BUILT_IN_KEYS and key not in adapter.honours:
                mistakes.add(f"{adapter.name} cannot honour this. Leave it out.", key)
        mistakes.raise_any()
        for name in options.env.keys() & {"HOME", "TMPDIR", "CLAUDE_CONFIG_DIR", "CODEX_HOME"}:
            mistakes.add("cannot be set: each attempt has a throw-away one.", "env", name)
        with mistakes.at("settings"):
            adapter.verify(settings, options)
        with mistakes.at():
            interception = Interception(options)
        with mistakes.at():
            self._builder = InputBuilder(options, adapter, folder)
        mistakes.raise_any()
        remember_keys({"settings": settings, "env": options.env})
        remember_addresses(adapter)
        self.adapter, self.options, self._settings = adapter, options, settings
        self._host = AgentHost(options, settings, adapter, folder)
        self._runner = AgentRunner(
            adapter, options, settings, self._builder, interception, self._host
        )
        self.templates = self._builder.templates
        self.variables = frozenset(name for each in self.templates for name in each.variables)
        self.reads_case_files = "fixture" not in self._builder.fixed
        self.unreported = adapter.unreported
        self.has_price = adapter.reports_cost or bool(options.price) or options.script is not None
        self._is_ready = False
        self._warned_of: set[str] = set()

    @cached_property
    def _definition(self) -> dict[str, Any]:
        """The arm's definition. Folders enter by their contents, so moving one changes nothing."""
        builder, defaults = self._builder, given_fields(AgentOptions())
        given = {
            key: value
            for key, value in given_fields(self.options).items()
            if key not in _NOT_IN_IDENTITY and value != defaults.get(key)
        }
        plugins = zip(builder.plugin_places, builder.plugins.values(), strict=True)
        given |= {
            "agent": self.adapter.name,
            "code": code_fingerprint(self.code_files()),
            "settings": self._settings,
            "plugin_dir": _checksums(
                {f"{n}/{place.rpartition('/')[2]}": tree for n, (place, tree) in enumerate(plugins)}
            ),
            "skills": _checksums(builder.skills),
            **{key: trees.fingerprints(tree) for key, tree in builder.fixed.items()},
        }
        return {
            key: without_credentials(to_builtins(x))
            for key, x in given.items()
            if x not in (None, {})
        }

    def definition(self) -> dict[str, Any]:
        return self._definition

    def code_files(self) -> list[Path]:
        return [*self.adapter.code_files, *filter(None, [self._host.local_program])]

    def address(self) -> object:
        with suppress(InvalidError):  # A replay or a dry run may lack the variables.
            return self._endpoint_and_env()
        return None

    def case_file_checksums(self, case: Case) -> list[str]:
        return [digest(trees.fingerprints(self.request(case).fixture))]

    def record(self, arm: str) -> ArmRecord:
        shown = ("agent", "effort", "max_turns", "max_cost_usd")
        settings = {key: value for key, value in self._definition.items() if key in shown}
        model = self.options.model if self.options.script is None else "stand-in"
        return ArmRecord(arm, model, None, settings, digest(self._definition)[:12])

    def request(self, case: Case) -> AttemptInputs:
        return self._builder.build(case)

    def require(self) -> None:
        self._host.require()
        self._is_ready = True

    async def preflight(self, case: Case, skill: str | None) -> None:
        if self.options.rehearse and "script" in self.adapter.honours:
            from bakeoff.agents.preflight import preflight

            await preflight(self._runner, self.request(case), skill)

    async def run(self, case: Case, session: CallSession) -> Outcome:
        inputs, options = self.request(case), self.options
        recording_key = self._recording_key(inputs)
        may_use_cache = self._is_ready or session.is_dry
        call = TargetCall(
            lambda http: self._send(inputs, http),
            timeout=options.timeout + _CLEANUP_SECONDS,
            retries=options.retries,
            recording_key=recording_key,
            cache_identity=self._cache_identity(recording_key) if may_use_cache else None,
            ceiling=options.max_cost_usd or 0,
            account=self.adapter.name,
            spacing=options.spacing,
        )
        outcome = await session.call(call)
        if outcome.workspace is None:
            # A dry run made this outcome up.
            return outcome
        self._warn(outcome, session.origin.arm)
        state = replace(outcome.workspace, start=inputs.workspace, sandbox=self._host.readable)
        return replace(
            self._priced(outcome), workspace=state, messages=[Message("user", inputs.task)]
        )

    def _recording_key(self, inputs: AttemptInputs) -> RecordingKey:
        to = {key: value for key, value in self._definition.items() if key != "task"}
        for key, tree in (("fixture", inputs.fixture), ("files", inputs.files)):
            if key not in self._builder.fixed:
                to[key] = trees.fingerprints(tree)
        if inputs.script is not None:
            to["script"] = to_builtins(inputs.script)
        return RecordingKey(to, inputs.task, digest(self.options.task)[:12])

    def _cache_identity(self, recording_key: RecordingKey) -> object:
        with suppress(InvalidError):  # A dry run needs neither the program nor the variables.
            program = self.options.executable, self._host.version
            return agent_cache_identity(recording_key, program, self._endpoint_and_env())
        return None

    def _endpoint_and_env(self) -> object:
        endpoint = self._host.endpoint if self.options.script is None else None
        return without_credentials([endpoint, self._host.env])

    async def _send(self, inputs: AttemptInputs, http: Http) -> Outcome:
        stand_in = None
        if inputs.script is not None:
            from bakeoff.agents.stand_in import StandIn

            stand_in = StandIn(inputs.script)
        try:
            return self._priced(await self._runner.run(inputs, http, stand_in))
        except CallError as error:
            error.billed = error.billed and self._priced(error.billed)
            raise

    def _priced(self, outcome: Outcome) -> Outcome:
        """Apply the arm's `price`, unless the agent has left its subagents' tokens uncounted."""
        is_partial = not self.adapter.reports_cost and any(
            x.kind == "subagent" for x in outcome.events
        )
        if not self.options.price or is_partial:
            return outcome
        cost = self.options.price.of(outcome.usage)
        return replace(outcome, cost_usd=cost.total) if cost else outcome

    def _warn(self, outcome: Outcome, arm: str) -> None:
        """Warn once of each denied tool or broken hook, which would make the arm look bad."""
        remedy = "If it should be allowed, list it under `allowed_tools`."
        denied = outcome.events[0].output.get("denied", ())
        warnings = {tool: f"{arm} was denied {tool}. {remedy}" for tool in denied}
        for hook, problem in hooks_that_could_not_run(outcome.events).items():
            warnings[hook] = f"{arm}: {problem}"
        for subject, warning in warnings.items():
            if subject not in self._warned_of:
                self._warned_of.add(subject)
                log.warning("%s", printable(warning))


def _checksums(folders: Mapping[str, Tree]) -> dict[str, str]:
    return {
        f"{name}/{part}": checksum
        for name, tree in folders.items()
        for part, checksum in trees.fingerprints(tree).items()
    }
