"""The `models`, `defaults` and `providers` of a suite."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from bakeoff.core.model import Model, Settings, Tool
from bakeoff.gateway.route import Route
from bakeoff.providers.catalogue import find_backend
from bakeoff.suite.code import CodeLoader
from bakeoff.suite.document import ProblemCollector
from bakeoff.suite.providers import read_providers
from bakeoff.suite.spec import Spec
from bakeoff.suite.sweep import expand_sweep
from bakeoff.support import privacy
from bakeoff.support.errors import InvalidError, KeyPath, suggest
from bakeoff.support.jsondata import digest
from bakeoff.support.validation import conform, given_fields

_CONNECTION = ("headers", "timeout", "retries", "requests_per_minute", "price", "prompt_cache")
"""The settings that a judge, an embedder or a model for `ask` takes from `defaults`."""
_KEPT_BY_HELPERS = (
    *_CONNECTION,
    *("model", "api_key", "protocol", "temperature", "top_p", "seed", "effort", "extra"),
)
"""The settings that such a helper takes from the suite's model that it names."""


class Models:
    """A suite's models. It turns each entry, name or id into a `Route`, with the defaults."""

    def __init__(self, spec: Spec, code: CodeLoader, findings: ProblemCollector) -> None:
        self._defaults, self._findings = given_fields(spec.defaults), findings
        self._code = code
        self._helpers: dict[str, Route] = {}
        self.providers = read_providers(spec.providers, code, findings)
        self._entries: dict[str, tuple[KeyPath, Any]] = {}
        self._swept: dict[str, list[str]] = {}
        listed = spec.models
        for key, entry in listed.items() if isinstance(listed, dict) else enumerate(listed):
            name = key if isinstance(key, str) else _id_of(entry) or f"models[{key}]"
            if not (isinstance(entry, Mapping) and "sweep" in entry):
                self._add(name, ("models", key), entry)
                continue
            with findings.at("models", key, "sweep"):
                combinations = expand_sweep(name, entry["sweep"])
                self._swept[name] = list(combinations)
                fixed = {setting: entry[setting] for setting in entry if setting != "sweep"}
                for swept_name, settings in combinations.items():
                    self._add(swept_name, ("models", key), fixed | settings)

    def _add(self, name: str, path: KeyPath, entry: Any) -> None:
        if name in self._entries:
            first = self._findings.document.line_of(self._entries[name][0])
            where = f" on line {first}" if first else ""
            remedy = f"Give each a name: `NAME: {name}`."
            self._findings.add(f"`{name}` is also listed{where}. {remedy}", *path)
        self._entries[name] = path, entry

    @property
    def names(self) -> list[str]:
        return list(self._entries)

    def routes(self, chosen: Sequence[str]) -> dict[str, tuple[KeyPath, Route | None]]:
        """Return each model by name, or `None` for a mistake. `chosen` replace the suite's."""
        routes: dict[str, tuple[KeyPath, Route | None]] = {}
        names = [each for name in chosen for each in self._swept.get(name, [name])]
        for name in names or self._entries:
            # An id that the suite gives to one entry means that entry, with its settings.
            same_id = [key for key, (_, entry) in self._entries.items() if _id_of(entry) == name]
            if name not in self._entries and len(same_id) == 1:
                [name] = same_id
            path, entry = self._entries.get(name, (("--model",), name))
            routes[name] = path, None
            with self._findings.at(*path):
                routes[name] = path, self.route(entry)
        return routes

    def route(self, entry: Any) -> Route:
        return self._routed(self._given(entry), self._defaults)

    def helper(
        self, entry: Any, settings: Mapping[str, Any] | None = None, *, embeds: bool = False
    ) -> Route:
        """Return the route of a judge, an embedder or a model for `ask`.

        If it names one of the suite's models, it leaves out that model's tools, format and limits.
        """
        key = digest([entry, settings, embeds])
        if key not in self._helpers:
            if isinstance(entry, str) and entry in self._entries:
                given = self._given(self._entries[entry][1])
                given = {name: given[name] for name in given if name in _KEPT_BY_HELPERS}
            elif isinstance(entry, str) and "/" not in entry and self._entries:
                raise InvalidError(
                    f"`{entry}` is neither a model's name nor an id. {suggest(entry, self.names)}"
                )
            else:
                given = self._given(entry)
            if settings:
                given |= given_fields(conform(settings, Settings))
            defaults = {
                name: self._defaults[name] for name in _CONNECTION if name in self._defaults
            }
            self._helpers[key] = self._routed(
                given | ({"max_tokens": 1} if embeds else {}), defaults, embeds=embeds
            )
        return self._helpers[key]

    def _given(self, entry: Any) -> dict[str, Any]:
        model = conform({"model": entry} if isinstance(entry, str) else entry, Model)
        if model.api_key and self._findings.document.file:
            privacy.remember(model.api_key)
            remedy = "Use the vendor's variable, or `api_key_env` under `providers:`."
            raise InvalidError(f"a key does not belong in a file. {remedy}", "api_key")
        return given_fields(model)

    def _routed(
        self, given: dict[str, Any], defaults: dict[str, Any], *, embeds: bool = False
    ) -> Route:
        settings = defaults | given
        settings["headers"] = {**defaults.get("headers", {}), **given.get("headers", {})} or None
        tools = settings.get("tools", ())
        settings["tools"] = [self._with_function(tool) for tool in tools] or None
        tool_choices = (None, "auto", "required", "none", *(tool.name for tool in tools))
        if settings.get("tool_choice") not in tool_choices:
            raise InvalidError(
                "must be auto, required, none, or the name of one of its `tools`.", "tool_choice"
            )
        model = Model(**settings)
        backend = find_backend(model, self.providers, self._findings.document.folder, embeds=embeds)
        backend.verify(model)
        return Route(model, backend)

    def _with_function(self, tool: Tool) -> Tool:
        if tool.python is not None and tool.result is not None:
            raise InvalidError(
                f"give tool `{tool.name}` a `result` or `python`, not both.", "tools"
            )
        return (
            tool if tool.python is None else replace(tool, python=self._code.function(tool.python))
        )


def _id_of(entry: Any) -> str | None:
    model_id = entry.get("model") if isinstance(entry, Mapping) else getattr(entry, "model", entry)
    return model_id if isinstance(model_id, str) else None
