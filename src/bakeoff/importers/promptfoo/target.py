"""The arm that one provider on one prompt becomes."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from bakeoff.core.case import Case
from bakeoff.core.identity import code_fingerprint
from bakeoff.core.message import Message
from bakeoff.core.outcome import CallError, Outcome
from bakeoff.core.run import ArmRecord
from bakeoff.gateway.session import CallSession
from bakeoff.importers.promptfoo.assertions.grading import AssertionContext, PromptfooOutcome
from bakeoff.importers.promptfoo.config.prompts import run_prompt_script
from bakeoff.importers.promptfoo.config.reader import Pairing, PromptfooConfig
from bakeoff.importers.promptfoo.config.tests import ConfigTest
from bakeoff.importers.promptfoo.javascript.values import output_text
from bakeoff.importers.promptfoo.providers.clients import ProviderCall, ProviderReply, given_reply
from bakeoff.importers.promptfoo.providers.models import ModelClient
from bakeoff.importers.promptfoo.providers.reader import ConfigProvider
from bakeoff.support.errors import InvalidError
from bakeoff.support.jsondata import digest
from bakeoff.support.privacy import without_credentials
from bakeoff.targets.target import Target


class PairingTarget(Target):
    """An arm that renders a prompt for each test, calls the provider and applies transforms."""

    error_source = "provider"
    variables: frozenset[str] = frozenset()

    def __init__(self, pairing: Pairing, config: PromptfooConfig) -> None:
        (self._provider, self._prompt), self._config = pairing, config
        self._tests = {test.id: test for test in config.tests if pairing.applies_to(test)}
        self._fingerprint = digest(self._prompt.raw)[:12]
        live = [test for test in self._tests.values() if not test.written.get("providerOutput")]
        self._called = {id(each): each for each in map(self._provider_for, live)}.values()
        routes = (self._provider_for(test).client.routes(self._settings(test)) for test in live)
        self.routes = list(dict.fromkeys(route for each in routes for route in each))
        self.uses_http = any(each.client.uses_http for each in self._called)
        self._tests_code = code_fingerprint(sorted(config.scripts.files - set(self.code_files())))
        self.reads_case_files = self._tests_code is not None

    def _provider_for(self, test: ConfigTest) -> ConfigProvider:
        return test.provider or self._provider

    def _settings(self, test: ConfigTest) -> dict[str, Any]:
        return {**self._prompt.config, **test.config}

    def definition(self) -> dict[str, Any]:
        prompt = {"prompt": self._fingerprint, "prompt_config": self._prompt.config}
        transform = {"transform": self._provider.part["transform"].value}
        return {**self._provider.client.definition(), **prompt, **transform}

    def code_files(self) -> Iterable[Path]:
        scripts = filter(None, [self._prompt.script, self._provider.transform])
        return [*self._provider.client.files, *(file for each in scripts for file in each.files)]

    def address(self) -> Any:
        """The config's `env`, and the providers that tests name in place of this arm's."""
        providers = [
            each.client.definition() for each in self._called if each is not self._provider
        ]
        env = self._config.renderer.nunjucks.own_env
        return [without_credentials(env), providers]

    def case_file_checksums(self, case: Case) -> list[str]:
        """One checksum for the config's other script files, such as those of assertions."""
        return [self._tests_code or ""]

    def record(self, arm: str) -> ArmRecord:
        client, prompt = self._provider.client, self._prompt
        if not isinstance(client, ModelClient):
            return ArmRecord(arm, self._provider.name, prompt.name, {}, self._fingerprint)
        settings = client.definition() | dict(prompt.config)
        return ArmRecord(arm, settings.pop("model"), prompt.name, settings, self._fingerprint)

    def require(self) -> None:
        self._config.scripts.require()
        for provider in (*self._called, *self._config.judges):
            provider.require()

    def request(self, case: Case) -> ProviderCall | None:
        """The call for a case, or `None` if it needs a script, which validation never runs."""
        test = self._tests[case.id]
        if self._prompt.script or test.variables.scripts:
            return None
        call = self._call(test, test.wrapped(self._prompt.raw), test.variables.values, {})
        if not (provider := self._provider_for(test)).unset:
            provider.client.verify(call)
        return call

    def _call(
        self, test: ConfigTest, raw: str, values: Mapping[str, Any], config: Mapping[str, Any]
    ) -> ProviderCall:
        settings = {**self._prompt.config, **config, **test.config}
        prompt = {"raw": raw, "label": self._prompt.name, "config": settings}
        context = {"vars": values, "prompt": prompt, "test": test.written}
        return ProviderCall(
            self._config.renderer.render(raw, values), context, settings, self._fingerprint
        )

    async def run(self, case: Case, session: CallSession) -> Outcome:
        try:
            return await self._run(self._tests[case.id], session)
        except InvalidError as error:
            # A script gave something unusable, which could not be known before the run.
            raise CallError(str(error)) from None

    async def _run(self, test: ConfigTest, session: CallSession) -> PromptfooOutcome:
        provider, raw = self._provider_for(test), self._prompt.raw
        about = {"id": provider.id, "label": provider.name}
        values = await test.variables.for_prompt(raw)
        if self._prompt.script:
            raw, config = await run_prompt_script(self._prompt.script, values, about)
            call = self._call(test, raw, values, config)
        else:
            call = self._call(test, test.wrapped(raw), values, {})
        if given := test.written.get("providerOutput"):
            reply = given_reply(given)
        else:
            reply = await provider.client.call(call, session)
        outcome, response = reply.outcome, _response(reply)
        context = {**call.context, "provider": about, "metadata": response.get("metadata")}
        # A dry run makes its answers up, and those are not worth a script's time.
        if outcome.cached or not session.is_dry:
            for transform in filter(None, [self._provider.transform, test.transform]):
                try:
                    response["output"] = await transform(response["output"], context)
                    if response["output"] is None:
                        raise CallError("it returned nothing")
                except CallError as error:
                    raise _transform_error(error, outcome) from None
        context |= {"prompt": call.prompt, "providerResponse": response}
        shown: dict[str, Any] = {
            "text": output_text(response["output"]),
            "messages": outcome.messages or [Message("user", call.prompt)],
            "as_received": None,
        }
        graded = AssertionContext(response["output"], context, outcome, session)
        return PromptfooOutcome(**asdict(outcome) | shown, context=graded)


def _response(reply: ProviderReply) -> dict[str, Any]:
    """A reply as promptfoo's `providerResponse`, which scripts and transforms can read."""
    outcome, facts = reply.outcome, {}
    if outcome.usage:
        tokens = {"prompt": outcome.usage.input_tokens, "completion": outcome.usage.output_tokens}
        facts["tokenUsage"] = {**tokens, "total": sum(filter(None, tokens.values()))}
    known = {"cost": outcome.cost_usd, "cached": outcome.cached, "finishReason": outcome.finish}
    return {**facts, **known, **reply.response}


def _transform_error(cause: CallError, answer: Outcome) -> CallError:
    error = CallError(f"the transform failed: {cause}", billed=answer)
    error.source = "target"
    return error
