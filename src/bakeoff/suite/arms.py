"""The arms of a suite: every model on every prompt, and the entries under `arms`."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from bakeoff.agents.options import AgentOptions
from bakeoff.core.case import Case
from bakeoff.core.run import Selection
from bakeoff.engine.plan import Arm
from bakeoff.suite.apps import AppLoader
from bakeoff.suite.code import CodeLoader
from bakeoff.suite.consumers import CaseConsumer
from bakeoff.suite.document import ProblemCollector
from bakeoff.suite.models import Models
from bakeoff.suite.prompts import read_prompts
from bakeoff.suite.spec import Spec
from bakeoff.suite.sweep import expand_sweep
from bakeoff.support.errors import ErrorCollector, InvalidError, KeyPath, suggest
from bakeoff.support.template import DataTemplate
from bakeoff.support.validation import Name, conform
from bakeoff.targets.command import CommandOptions, CommandTarget
from bakeoff.targets.http import HttpSpec, HttpTarget
from bakeoff.targets.prompt import PromptTarget
from bakeoff.targets.python import PythonChatTarget, PythonOptions, PythonTarget
from bakeoff.targets.recorded import RecordedOptions, RecordedTarget
from bakeoff.targets.target import CallOptions, Target
from bakeoff.targets.user import SimulatedUser
from bakeoff.usercode.function import UserFunction
from bakeoff.usercode.process import Arguments


class Arms:
    """Reads every arm of a suite, and notes its mistakes in `findings`."""

    def __init__(
        self,
        spec: Spec,
        selection: Selection,
        models: Models,
        code: CodeLoader,
        findings: ProblemCollector,
    ) -> None:
        self.names: list[str] = []
        """The name of every arm, with or without mistakes."""
        self.usable: list[tuple[KeyPath, Arm]] = []
        self.own: list[str] = []
        """The names that the suite itself gives, whatever --model and --prompt made of them."""
        self.consumers: list[CaseConsumer] = []
        self._findings = findings
        self._cross(spec, selection, models)
        apps = AppLoader(spec, selection, models, code)
        context = _ArmContext(code, apps, models, spec.trigger is not None)
        for name, entry in spec.arms.items():
            variants: dict[str, Any] = {}
            with findings.at("arms", name, "sweep"):
                variants = _swept(name, entry)
            for variant in variants.items():
                with findings.at("arms", name):
                    self._add_own_arm(("arms", name), *variant, context)
        if not self.names and not findings.has_errors:
            findings.add("there is nothing to run. Give `models` and `prompts`, or `arms`.")

    def _cross(self, spec: Spec, selection: Selection, models: Models) -> None:
        findings = self._findings
        routes = models.routes(selection.models)
        prompts = read_prompts(spec.prompts, selection.prompts, findings, models.helper)
        given = findings.document.data
        if routes and not prompts and not given.get("prompts") and not spec.arms:
            findings.add("models need a prompt. Add `prompts:`, or pass --prompt FILE.", "models")
        if prompts and not routes and not given.get("models"):
            findings.add("prompts need a model. Add `models:`, or pass --model ID.", "prompts")
        self.own += [f"{model}@{prompt}" for model in models.names for prompt in spec.prompts]
        for model_name, (path, route) in routes.items():
            for prompt_name, (_, prompt) in prompts.items():
                with findings.at(*path):
                    self._claim(name := f"{model_name}@{prompt_name}")
                    if route and prompt:
                        self._add_prompt_arm(path, name, PromptTarget(route, prompt))
        for prompt_name, (path, prompt) in prompts.items():
            if prompt:
                arms = {f"{model_name}@{prompt_name}" for model_name in routes}
                self.consumers.append(
                    CaseConsumer(path, prompt.variables, prompt.render, arms, prompt.templates)
                )

    def _add_prompt_arm(self, path: KeyPath, name: str, target: PromptTarget) -> None:
        self.usable.append((path, Arm(name, target)))
        for result in target.toolbox.results.values():
            fill = partial(_filled, result)
            self.consumers.append(
                CaseConsumer((*path, "tools"), result.variables, fill, {name}, result.templates)
            )

    def _add_own_arm(self, path: KeyPath, name: str, entry: Any, context: "_ArmContext") -> None:
        self.own.append(name)
        self._claim(name)
        target = _read_target(entry, context)
        self.usable.append((path, Arm(name, target)))
        self.consumers.append(CaseConsumer.of_target(path, target, {name}))

    def _claim(self, name: str) -> None:
        if name in self.names:
            raise InvalidError(f"two arms are called `{name}`. Rename one.")
        self.names.append(name)


def _filled(template: DataTemplate, case: Case) -> Any:
    return template.value(case.values)


def _swept(name: str, entry: Any) -> dict[str, Any]:
    """The arms that an entry stands for. A sweep's values go into `with`, or an agent's keys."""
    if not isinstance(entry, Mapping) or not entry.get("sweep") or "recorded" in entry:
        return {name: entry}
    rest = {key: value for key, value in entry.items() if key != "sweep"}
    combinations = expand_sweep(name, entry["sweep"])
    if "agent" in entry:
        return {variant: rest | values for variant, values in combinations.items()}
    if not isinstance(bound := entry.get("with", {}), Mapping):
        return {name: rest}
    return {
        variant: rest | {"with": {**bound, **values}} for variant, values in combinations.items()
    }


class _ArmContext(NamedTuple):
    """What the rest of the suite gives to the building of an arm."""

    code: CodeLoader
    apps: AppLoader
    models: Models
    is_trigger: bool


def _python(value: Any, options: PythonOptions, context: _ArmContext) -> Target:
    is_chat = bool(options.turns or options.user)
    mistakes, capture, user = ErrorCollector(), context.apps.capture(options), None
    with mistakes.at("python"):
        supplied = ["messages"] if is_chat else []
        function = UserFunction(context.apps.function(value), supplied, options.bound)
    with mistakes.at("user"):
        user = SimulatedUser(options.user, context.models.helper) if options.user else None
    with mistakes.at("turns"):
        DataTemplate(options.turns)
    mistakes.raise_any()
    if is_chat:
        target: PythonTarget = PythonChatTarget(function, options, user, capture)
    else:
        target = PythonTarget(function, options, capture)
    target.import_error = context.apps.import_error
    return target


def _http(value: Any, options: CallOptions, context: _ArmContext) -> Target:
    return HttpTarget(
        conform({"url": value} if isinstance(value, str) else value, HttpSpec),
        options,
    )


def _command(value: Any, options: CommandOptions, context: _ArmContext) -> Target:
    if isinstance(value, str):
        raise InvalidError(
            'must be an argument list, such as [./answer.sh, "{{ text }}"]: no shell is used.'
        )
    return CommandTarget(
        conform(value, Arguments), options, context.code.folder, context.apps.capture(options)
    )


def _recorded(value: Any, options: RecordedOptions, context: _ArmContext) -> Target:
    return RecordedTarget(conform(value, Name))


def _agent(value: Any, options: AgentOptions, context: _ArmContext) -> Target:
    from bakeoff.agents.target import AgentTarget
    from bakeoff.suite.agents import read_adapter, read_settings

    mistakes = ErrorCollector()
    with mistakes.at("agent"):
        cli = read_adapter(value, context.code)
    with mistakes.at("settings"):
        settings = read_settings(options.settings, context.code)
    mistakes.raise_any()
    if context.is_trigger and options.stub_skills is None and "stub_skills" in cli.honours:
        options = replace(options, stub_skills=True)
    return AgentTarget(cli, options, settings, context.code.folder)


class ArmKind(NamedTuple):
    """One of the keys that say what an arm is, such as `python` or `http`."""

    build: Callable[[Any, Any, _ArmContext], Target]
    value: Any
    """The type of what stands under the kind's own key, in a suite file."""
    options: Any
    checks_options: bool = False
    """Whether `build` places its mistakes among all the arm's keys, not under the kind's own."""


ARM_KINDS = {
    "python": ArmKind(_python, Name, PythonOptions, checks_options=True),
    "http": ArmKind(_http, Name | HttpSpec, CallOptions),
    "command": ArmKind(_command, Arguments, CommandOptions),
    "recorded": ArmKind(_recorded, Name, RecordedOptions),
    "agent": ArmKind(_agent, Name, AgentOptions, checks_options=True),
}


def _read_target(entry: Any, context: _ArmContext) -> Target:
    if isinstance(entry, Target):  # An importer has made it already.
        return entry
    entry = conform({"python": entry} if callable(entry) else entry, dict[str, Any])
    kinds = [key for key in entry if key in ARM_KINDS]
    if not kinds and entry:
        key = next(iter(entry))
        raise InvalidError(f"unknown kind of arm. {suggest(key, ARM_KINDS)}", key)
    if len(kinds) != 1:
        raise InvalidError(f"needs exactly one of: {', '.join(ARM_KINDS)}.")
    build, _, option_type, checks_options = ARM_KINDS[kinds[0]]
    mistakes, options = ErrorCollector(), option_type()
    with mistakes.at():
        options = conform({key: entry[key] for key in entry if key != kinds[0]}, option_type)
    with mistakes.at() if checks_options else mistakes.at(kinds[0]):
        target = build(entry[kinds[0]], options, context)
    mistakes.raise_any()
    return target
