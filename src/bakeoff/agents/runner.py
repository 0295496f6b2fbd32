"""Runs an agent once, in a folder of its own, and gathers all that it did into an outcome."""

import time
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from bakeoff.agents.adapter import AgentAdapter, DriverAdapter, Wiring
from bakeoff.agents.diffs import change_events
from bakeoff.agents.driver import Job, misconfigured
from bakeoff.agents.host import AgentHost
from bakeoff.agents.inputs import AttemptInputs, InputBuilder
from bakeoff.agents.interception import HookLog, Interception, read_log, with_log
from bakeoff.agents.options import AgentOptions
from bakeoff.core.message import Event
from bakeoff.core.outcome import CallError, Outcome
from bakeoff.core.tree import WorkspaceState
from bakeoff.providers.http import Http
from bakeoff.support.errors import InvalidError
from bakeoff.support.threads import in_thread
from bakeoff.usercode.process import Exit
from bakeoff.workspace import trees
from bakeoff.workspace.running import run_in
from bakeoff.workspace.scratch import Scratch, new_scratch, write_tree

if TYPE_CHECKING:
    from bakeoff.agents.stand_in import StandIn


@dataclass
class AgentRunner:
    """Runs one arm's agent: prepares a folder, starts the program and reads what it did."""

    adapter: AgentAdapter
    options: AgentOptions
    settings: Mapping[str, Any]
    builder: InputBuilder
    interception: Interception
    host: AgentHost

    async def run(
        self, inputs: AttemptInputs, http: Http, stand_in: "StandIn | None" = None
    ) -> Outcome:
        """Make one attempt. With `stand_in`, the agent gets no key and costs nothing."""
        async with AsyncExitStack() as stack:
            scratch = await stack.enter_async_context(new_scratch())
            base_url, requests = await self._connect(stack, http, stand_in)
            job = self._job(inputs, scratch)
            wiring = await in_thread(
                lambda: self._prepare(scratch, inputs, base_url, bool(stand_in))
            )
            ended, milliseconds = await self._execute(job, wiring, scratch)
            log = read_log(scratch)

            def with_trace(outcome: Outcome) -> Outcome:
                events = [*self._trace(outcome, ended, job, log), *requests]
                cost = 0.0 if stand_in else outcome.cost_usd
                model = "stand-in" if inputs.script is not None else outcome.model or job.model
                return replace(
                    outcome, events=events, latency_ms=milliseconds, cost_usd=cost, model=model
                )

            try:
                outcome = self._parse(ended, wiring, log)
                changes = await self._changes(scratch, outcome)
            except CallError as error:
                so_far = error.billed
                error.billed = with_trace(so_far) if so_far and _was_paid_for(so_far) else None
                raise
            outcome = with_trace(outcome)
            changed = await in_thread(
                lambda: list(change_events(WorkspaceState(changes, inputs.workspace)))
            )
            return replace(
                outcome, events=[*outcome.events, *changed], workspace=WorkspaceState(changes)
            )

    async def _connect(
        self, stack: AsyncExitStack, http: Http, stand_in: "StandIn | None"
    ) -> tuple[str | None, Sequence[Event]]:
        """Start the stand-in and the proxy, as needed.

        Returns the address that replaces the vendor's, and the list that the proxy will add
        requests to.
        """
        if not (stand_in or self.options.record_requests):
            return None, ()
        from bakeoff.agents.proxy import RecordingProxy
        from bakeoff.support.loopback import serving

        url = await stack.enter_async_context(serving(stand_in.answer)) if stand_in else None
        if not self.options.record_requests:
            return url, ()
        proxy = RecordingProxy(url or self.host.endpoint or "", http)
        return await stack.enter_async_context(serving(proxy.relay)), proxy.requests

    def _job(self, inputs: AttemptInputs, scratch: Scratch) -> Job:
        passed_on = ("model", "effort", "allowed_tools", "tools", "max_turns", "max_cost_usd")
        return Job(
            task=inputs.task,
            workspace=scratch.workspace,
            home=scratch.home,
            settings=self.settings,
            plugin_dirs=[scratch.home / each for each in self.builder.plugin_places],
            **{name: getattr(self.options, name) for name in passed_on},
        )

    def _prepare(
        self, scratch: Scratch, inputs: AttemptInputs, base_url: str | None, is_free: bool
    ) -> Wiring:
        scratch.fill(inputs.workspace)
        host, interception = self.host, self.interception
        env = scratch.environment() | ({} if is_free else host.access) | host.env
        env["PATH"] = interception.search_path(scratch, env.get("PATH", ""))
        return Wiring(
            env,
            interception.install(scratch),
            has_stubs=bool(interception.stubs),
            has_intercepts=bool(interception.intercepts),
            has_login=not is_free and bool(host.login),
            base_url=base_url,
            is_free=is_free,
        )

    async def _execute(self, job: Job, wiring: Wiring, scratch: Scratch) -> tuple[Exit, float]:
        host, invocation = self.host, self.adapter.invocation(job, wiring)
        try:
            files = trees.of_texts(invocation.files)
        except InvalidError as error:
            raise misconfigured(f"{self.adapter.name}: {error}") from None
        home = trees.layered(self.builder.home, host.login if wiring.has_login else {}, files)
        await in_thread(lambda: write_tree(home, scratch.home))
        started = time.perf_counter()
        ended = await run_in(
            scratch,
            [host.program, *invocation.arguments, *self.options.arguments],
            env={**wiring.env, **invocation.env},
            timeout=self.options.timeout,
            readable=host.readable,
            stdin=invocation.stdin,
        )
        milliseconds = round((time.perf_counter() - started) * 1000, 3)
        stdout, stderr = map(scratch.relative, (ended.stdout, ended.stderr))
        return replace(ended, stdout=stdout, stderr=stderr), milliseconds

    def _parse(self, ended: Exit, wiring: Wiring, log: HookLog) -> Outcome:
        outcome = self.adapter.parse(ended)
        has_started = any(entry["kind"] == "start" for entry in log)
        if (
            self.adapter.runs_hook(self.settings, wiring)
            and not has_started
            and not ended.timed_out
        ):
            cause = "It drops them all, hooks included, if one value is not of the type it expects"
            raise misconfigured(
                f"{self.adapter.name} ignored the arm's `settings`. {cause}.", outcome
            )
        has_worked = _shows_work(outcome) or any(entry["kind"] == "call" for entry in log)
        if ended.timed_out and not has_worked and not isinstance(self.adapter, DriverAdapter):
            message = f"the model sent no reply within the `timeout` of {self.options.timeout:g} s"
            raise CallError(message, billed=outcome)
        return outcome

    async def _changes(self, scratch: Scratch, outcome: Outcome) -> dict[str, Any]:
        try:
            return await in_thread(lambda: scratch.changes(self.options.ignore))
        except CallError as error:
            error.billed = outcome
            raise

    def _trace(self, outcome: Outcome, ended: Exit, job: Job, log: HookLog) -> list[Event]:
        agent, *events = self.adapter.completed(outcome, job, log).events
        facts = {"version": self.host.version, "exit_code": ended.code}
        return [replace(agent, output=agent.output | facts), *with_log(events, log)]


def _was_paid_for(outcome: Outcome) -> bool:
    """Whether a broken run counts towards cost. One refused at once would lower the mean."""
    return bool(outcome.cost_usd) or _shows_work(outcome)


def _shows_work(outcome: Outcome) -> bool:
    return any(each.kind in ("turn", "message", "tool_call") for each in outcome.events)
