"""Runs an agent once, in a folder of its own, and gathers all that it did into an outcome."""

import time
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from bakeoff.agents.adapter import AgentAdapter, OwnCli, Wiring
from bakeoff.agents.changes import change_events
from bakeoff.agents.driver import Job, misconfigured
from bakeoff.agents.instruments import Instruments, Log, read_log, with_log
from bakeoff.agents.machine import Machine
from bakeoff.agents.materials import Materials, Start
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
from bakeoff.workspace.scratch import Scratch, lay, new_scratch

if TYPE_CHECKING:
    from bakeoff.agents.stand_in import StandIn


@dataclass
class Runner:
    cli: AgentAdapter
    options: AgentOptions
    settings: Mapping[str, Any]
    materials: Materials
    instruments: Instruments
    machine: Machine

    async def run(self, start: Start, http: Http, stand_in: "StandIn | None" = None) -> Outcome:
        """With `stand_in`, the agent gets no key and costs nothing."""
        async with AsyncExitStack() as stack:
            scratch = await stack.enter_async_context(new_scratch())
            base_url, requests = await self._connect(stack, http, stand_in)
            job = self._job(start, scratch)
            wiring = await in_thread(
                lambda: self._furnish(scratch, start, base_url, bool(stand_in))
            )
            ended, milliseconds = await self._execute(job, wiring, scratch)
            log = read_log(scratch)

            def whole(outcome: Outcome) -> Outcome:
                events = [*self._trace(outcome, ended, job, log), *requests]
                cost = 0.0 if stand_in else outcome.cost_usd
                model = "stand-in" if start.script is not None else outcome.model or job.model
                return replace(
                    outcome, events=events, latency_ms=milliseconds, cost_usd=cost, model=model
                )

            try:
                outcome = self._parse(ended, wiring, log)
                changes = await self._changes(scratch, outcome)
            except CallError as error:
                so_far = error.billed
                error.billed = whole(so_far) if so_far and _was_paid_for(so_far) else None
                raise
            outcome = whole(outcome)
            changed = await in_thread(
                lambda: list(change_events(WorkspaceState(changes, start.workspace)))
            )
            return replace(
                outcome, events=[*outcome.events, *changed], workspace=WorkspaceState(changes)
            )

    async def _connect(
        self, stack: AsyncExitStack, http: Http, stand_in: "StandIn | None"
    ) -> tuple[str | None, Sequence[Event]]:
        """The address that replaces the vendor's, if any, and the requests that will pass it."""
        if not (stand_in or self.options.record_requests):
            return None, ()
        from bakeoff.agents.loopback import serving
        from bakeoff.agents.proxy import Proxy

        url = await stack.enter_async_context(serving(stand_in.answer)) if stand_in else None
        if not self.options.record_requests:
            return url, ()
        proxy = Proxy(url or self.machine.endpoint or "", http)
        return await stack.enter_async_context(serving(proxy.relay)), proxy.requests

    def _job(self, start: Start, scratch: Scratch) -> Job:
        passed_on = ("model", "effort", "allowed_tools", "tools", "max_turns", "max_cost_usd")
        return Job(
            task=start.task,
            workspace=scratch.workspace,
            home=scratch.home,
            settings=self.settings,
            plugin_dirs=[scratch.home / each for each in self.materials.plugin_places],
            **{name: getattr(self.options, name) for name in passed_on},
        )

    def _furnish(
        self, scratch: Scratch, start: Start, base_url: str | None, is_free: bool
    ) -> Wiring:
        scratch.fill(start.workspace)
        machine, instruments = self.machine, self.instruments
        env = scratch.environment() | ({} if is_free else machine.access) | machine.env
        env["PATH"] = instruments.search_path(scratch, env.get("PATH", ""))
        return Wiring(
            env,
            instruments.install(scratch),
            has_stubs=bool(instruments.stubs),
            has_intercepts=bool(instruments.intercepts),
            has_login=not is_free and bool(machine.login),
            base_url=base_url,
            is_free=is_free,
        )

    async def _execute(self, job: Job, wiring: Wiring, scratch: Scratch) -> tuple[Exit, float]:
        machine, invocation = self.machine, self.cli.invocation(job, wiring)
        try:
            files = trees.of_texts(invocation.files)
        except InvalidError as error:
            raise misconfigured(f"{self.cli.name}: {error}") from None
        home = trees.layered(self.materials.home, machine.login if wiring.has_login else {}, files)
        await in_thread(lambda: lay(home, scratch.home))
        started = time.perf_counter()
        ended = await run_in(
            scratch,
            [machine.program, *invocation.arguments, *self.options.arguments],
            env={**wiring.env, **invocation.env},
            timeout=self.options.timeout,
            readable=machine.readable,
            stdin=invocation.stdin,
        )
        milliseconds = round((time.perf_counter() - started) * 1000, 3)
        stdout, stderr = map(scratch.relative, (ended.stdout, ended.stderr))
        return replace(ended, stdout=stdout, stderr=stderr), milliseconds

    def _parse(self, ended: Exit, wiring: Wiring, log: Log) -> Outcome:
        outcome = self.cli.parse(ended)
        has_started = any(entry["kind"] == "start" for entry in log)
        if self.cli.runs_hook(self.settings, wiring) and not has_started and not ended.timed_out:
            cause = "It drops them all, hooks included, if one value is not of the type it expects"
            raise misconfigured(f"{self.cli.name} ignored the arm's `settings`. {cause}.", outcome)
        has_worked = _shows_work(outcome) or any(entry["kind"] == "call" for entry in log)
        if ended.timed_out and not has_worked and not isinstance(self.cli, OwnCli):
            message = f"the model sent no reply within the `timeout` of {self.options.timeout:g} s"
            raise CallError(message, billed=outcome)
        return outcome

    async def _changes(self, scratch: Scratch, outcome: Outcome) -> dict[str, Any]:
        try:
            return await in_thread(lambda: scratch.changes(self.options.ignore))
        except CallError as error:
            error.billed = outcome
            raise

    def _trace(self, outcome: Outcome, ended: Exit, job: Job, log: Log) -> list[Event]:
        agent, *events = self.cli.completed(outcome, job, log).events
        facts = {"version": self.machine.version, "exit_code": ended.code}
        return [replace(agent, output=agent.output | facts), *with_log(events, log)]


def _was_paid_for(outcome: Outcome) -> bool:
    """A run that was refused at its first request would only drag the arm's mean cost down."""
    return bool(outcome.cost_usd) or _shows_work(outcome)


def _shows_work(outcome: Outcome) -> bool:
    return any(each.kind in ("turn", "message", "tool_call") for each in outcome.events)
