"""Reads and verifies a whole config."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec import Struct

from bakeoff.importers.parts import ImportState, Part
from bakeoff.importers.promptfoo.config.prompts import ConfigPrompt, read_prompts
from bakeoff.importers.promptfoo.config.tests import ConfigTest, TestReader
from bakeoff.importers.promptfoo.files import with_refs
from bakeoff.importers.promptfoo.javascript.nunjucks import Nunjucks
from bakeoff.importers.promptfoo.names import refers_to
from bakeoff.importers.promptfoo.providers.reader import ConfigProvider, ProviderReader
from bakeoff.importers.promptfoo.rendering import PromptRenderer, has_unclosed_tag
from bakeoff.importers.promptfoo.scripts import ScriptLoader
from bakeoff.suite.spec import Concurrency
from bakeoff.support import privacy
from bakeoff.support.errors import did_you_mean, suggest
from bakeoff.support.validation import Amount, Positive
from bakeoff.support.values import as_text

_READ = (
    *("description", "prompts", "providers", "targets", "tests", "scenarios", "defaultTest"),
    *("env", "evaluateOptions", "commandLineOptions", "nunjucksFilters", "outputPath", "gate"),
    "redteam",
)
_NO_EFFECT = (
    *("$schema", "assertionTemplates", "definitions", "metadata", "sharing", "tags"),
    "writeLatestResults",
)
_UNSUPPORTED = ("extensions", "tracing")


class EvaluateOptions(Struct, frozen=True, rename="camel"):
    """The settings under `evaluateOptions` and `commandLineOptions` that bakeoff honours."""

    max_concurrency: Concurrency | None = None
    repeat: Positive | None = None
    timeout_ms: Amount = 0
    grader: Any = None
    var: dict[str, Any] = {}


class Pairing(NamedTuple):
    """One provider on one prompt, which becomes an arm."""

    provider: ConfigProvider
    prompt: ConfigPrompt

    @property
    def name(self) -> str:
        return f"{self.provider.name}@{self.prompt.name}"

    def applies_to(self, test: ConfigTest) -> bool:
        """Whether the test's lists of `providers` and `prompts` allow this pairing."""
        names = {"providers": _provider_names(self.provider), "prompts": _prompt_names(self.prompt)}
        if not self.provider.written:
            # This provider comes from `--model`, so no test could have listed it.
            return _is_listed(test.only.get("prompts"), names["prompts"])
        return all(_is_listed(part, names[key]) for key, part in test.only.items())


@dataclass(frozen=True)
class PromptfooConfig:
    """A config that has been read, with its files opened and its scripts loaded."""

    root: Part
    options: EvaluateOptions
    renderer: PromptRenderer
    scripts: ScriptLoader
    prompts: Sequence[ConfigPrompt]
    pairings: Sequence[Pairing]
    tests: Sequence[ConfigTest]
    judges: Sequence[ConfigProvider]


def read_config(state: ImportState, models: Sequence[str] = ()) -> PromptfooConfig:
    """Read a config.

    A part with a mistake is reported to `state` and left out. `models`, from `--model`, replace the
    config's providers.
    """
    root = state.root
    with root.guard():
        root = root.with_value(with_refs(root).mapping())
    _verify_keys(root)
    scripts, options = ScriptLoader(state.folder), _read_options(root)
    filters = _read_filters(root["nunjucksFilters"], scripts)
    renderer = PromptRenderer(Nunjucks(filters, _read_env(root["env"])))
    reader = ProviderReader(renderer.nunjucks, scripts, options.timeout_ms / 1000 or None)
    key = "targets" if root["targets"] and not root["providers"] else "providers"
    providers = _read_providers(root[key], reader, models)
    prompts, variables = [], {}
    for prompt in read_prompts(root["prompts"], scripts):
        with prompt.part.guard():
            variables[prompt.name] = set() if prompt.script else renderer.variables(prompt.raw)
            prompts.append(prompt)
    flags = {"vars": options.var, "options": {"provider": options.grader}}
    test_reader = TestReader(renderer, scripts, reader, set().union(*variables.values()))
    tests = test_reader.read_all(root, root["commandLineOptions"].with_value(flags))
    given_names = {name for test in tests for name in test.variables.values}
    if tests:
        for prompt in prompts:
            _verify_prompt(prompt, variables[prompt.name] - given_names, given_names)
    _verify_lists(providers, prompts, tests, has_own_providers=not models)
    pairings = [
        Pairing(provider, prompt)
        for provider in providers
        for prompt in prompts
        if _is_listed(provider.part["prompts"], _prompt_names(prompt))
    ]
    return PromptfooConfig(
        root, options, renderer, scripts, prompts, pairings, tests, reader.judges
    )


def _verify_keys(root: Part) -> None:
    anchors = [key for key in root.value if key.startswith(("x-", "_", "."))]
    root.warn_of_unknown_keys([*_READ, *_NO_EFFECT, *_UNSUPPORTED, "derivedMetrics", *anchors])
    for key in _UNSUPPORTED:
        if root[key].value:
            root[key].unsupported("this part of promptfoo is not supported.")
    if root["redteam"].value and not (root["tests"].value or root["scenarios"].value):
        root["redteam"].unsupported("red teaming is not supported, and there are no other tests.")
    if root["derivedMetrics"]:
        root["derivedMetrics"].warn("these are not computed. They decide no test.")


def _read_options(root: Part) -> EvaluateOptions:
    options: dict[str, Any] = {}
    for part in filter(None, [root["evaluateOptions"], root["commandLineOptions"]]):
        with part.guard():
            for key in part.mapping():
                if key in EvaluateOptions.__struct_encode_fields__:
                    part.with_value({key: part.value[key]}).read(EvaluateOptions)
                    options[key] = part.value[key]
                elif key == "cache" and part.value[key] is False:
                    part[key].warn("is ignored. To call every model afresh, pass --no-cache.")
                elif key not in ("cache", "showProgressBar", "progressBar", "table", "share"):
                    part[key].warn("this option is ignored.")
    return root.with_value(options).read(EvaluateOptions)


def _read_filters(given: Part, scripts: ScriptLoader) -> dict[str, Callable[..., Any]]:
    filters = {}
    with given.guard():
        for name, path in (given.fit(dict[str, str] | None) or {}).items():
            filters[name] = scripts.file(given[name], path, name).now
    return filters


def _read_env(given: Part) -> dict[str, str]:
    """Read `env`, whose values may use the machine's variables. Empty values are dropped."""
    env = {}
    with given.guard():
        rendered = Nunjucks({}, {}).render_all(given.fit(dict[str, str] | None) or {}, {})
        env = {name: value for name, value in rendered.items() if value.strip()}
        privacy.remember_named_keys(env)
    return env


def _read_providers(
    given: Part, reader: ProviderReader, models: Sequence[str]
) -> list[ConfigProvider]:
    if not models:
        if not given.value:
            given.refuse("there is no provider. Name one, such as `openai:gpt-6-luna`.")
        return reader.read_all(given)
    chosen = []
    for name in models:
        with given.state.findings.at("--model"):
            chosen.append(reader.native(given, name))
    return chosen


def _verify_prompt(prompt: ConfigPrompt, unknown: set[str], known: set[str]) -> None:
    if not prompt.script and has_unclosed_tag(prompt.raw):
        prompt.part.warn("a tag does not close on its line, so nothing in it is filled in.")
    for name in sorted(unknown):
        if name == "_conversation":
            prompt.part.unsupported("`_conversation` is not supported.")
        else:
            remedy = did_you_mean(name, sorted(known))
            prompt.part.warn(f"no test has `{name}`, so it is left empty. {remedy}".strip())


def _prompt_names(prompt: ConfigPrompt) -> list[str]:
    return [prompt.name, *prompt.aliases]


def _provider_names(provider: ConfigProvider) -> list[str]:
    return [provider.name, provider.id]


def _is_listed(part: Part | None, names: Sequence[str]) -> bool:
    return not part or any(refers_to(as_text(each.value), names) for each in part.each())


def _verify_lists(
    providers: Sequence[ConfigProvider],
    prompts: Sequence[ConfigPrompt],
    tests: Sequence[ConfigTest],
    *,
    has_own_providers: bool,
) -> None:
    """Verify the lists with which a provider or a test limits what it is paired with."""
    prompt_names = [_prompt_names(each) for each in prompts]
    provider_names = [_provider_names(each) for each in providers]
    for provider in providers:
        _verify_list(provider.part["prompts"], prompt_names)
    for test in tests:
        _verify_list(test.only.get("prompts"), prompt_names)
        if has_own_providers:
            _verify_list(test.only.get("providers"), provider_names)


def _verify_list(part: Part | None, candidates: Sequence[Sequence[str]]) -> None:
    """Report each entry in a list of prompts or providers that refers to none of `candidates`."""
    if not (part and candidates):
        return
    for each in part.each():
        reference = as_text(each.value)
        if not any(refers_to(reference, names) for names in candidates):
            remedy = suggest(reference, [names[0] for names in candidates])
            each.refuse(f"nothing is called `{reference}`. {remedy}")
