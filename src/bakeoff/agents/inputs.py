"""What an attempt starts from: its task, its workspace and its home."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from bakeoff.agents import skills
from bakeoff.agents.adapter import AgentAdapter
from bakeoff.agents.options import AgentOptions, Turn, listed
from bakeoff.core.case import Case
from bakeoff.core.tree import Tree
from bakeoff.support.errors import ErrorCollector, InvalidError
from bakeoff.support.files import path_from
from bakeoff.support.jsondata import parse_json, to_builtins
from bakeoff.support.template import DataTemplate, Template
from bakeoff.support.validation import conform
from bakeoff.support.values import as_text
from bakeoff.support.wording import quote
from bakeoff.workspace import trees

_PLUGIN_PARTS = (
    *(".claude-plugin", ".codex-plugin", ".mcp.json", ".lsp.json"),
    *("skills", "agents", "commands", "hooks", "output-styles"),
)


class AttemptInputs(NamedTuple):
    """What one case gives the agent. `workspace` is `files` laid over `fixture`."""

    task: str
    fixture: Tree
    files: Tree
    workspace: Tree
    script: list[Turn] | None


class InputBuilder:
    """Builds an arm's home folder once, and each case's task and workspace on request.

    Folders are read once, so all of a run's attempts start from the same files.
    """

    def __init__(self, options: AgentOptions, adapter: AgentAdapter, folder: Path) -> None:
        self._options, self._adapter, self._folder = options, adapter, folder
        self._read = cache(lambda name: trees.read_folder(folder, name, options.ignore))
        mistakes = ErrorCollector()
        self._given: dict[str, DataTemplate] = {}
        for key in ("task", "fixture", "files", "script"):
            with mistakes.at(key):
                self._given[key] = DataTemplate(to_builtins(getattr(options, key)))
        self.templates: list[Template] = [
            template for each in self._given.values() for template in each.templates
        ]
        self.fixed: dict[str, Tree] = {}
        """The fixture and the files, unless they depend on the case."""
        for key, read in (("fixture", self._fixture), ("files", self._files)):
            if key in self._given and self._given[key].is_constant:
                with mistakes.at(key):
                    adapter.verify_files(tree := read({}))
                    self.fixed[key] = tree
        self.plugins: dict[str, Tree] = {}
        self.skills: dict[str, Tree] = {}
        self.plugin_places: list[str] = []
        self.home = self._home(mistakes)
        mistakes.raise_any()

    def _home(self, mistakes: ErrorCollector) -> Tree:
        layers = []
        for number, name in enumerate(listed(self._options.plugin_dir)):
            with mistakes.at("plugin_dir"):
                self.plugins[name] = plugin = self._read(name)
                if "SKILL.md" in plugin:
                    raise InvalidError(f"{quote(name)} is a skill. Name it under `skills`.")
                if plugin.keys().isdisjoint(_PLUGIN_PARTS):
                    # The agent would load such a folder without complaint, and gain nothing.
                    remedy = "A folder of skills goes under `skills`."
                    raise InvalidError(f"{quote(name)} holds no part of a plugin. {remedy}")
                base_name = self._real_path(name).name
                place, installed = self._adapter.plugin_place(number, plugin, base_name)
                self.plugin_places.append(place)
                layers.append(trees.moved(installed, place))
        for name in listed(self._options.skills):
            # Of two skills with one name, the first is installed.
            with mistakes.at("skills"):
                found = skills.by_name(self._read(name), self._real_path(name).name)
                self.skills = found | self.skills
        under = self._adapter.skills_folder
        layers += [trees.moved(tree, f"{under}/{name}") for name, tree in self.skills.items()]
        return self._stubbed(trees.layered(*layers))

    def _real_path(self, name: str) -> Path:
        return Path(os.path.realpath(path_from(self._folder, name.replace("\0", ""))))

    def build(self, case: Case) -> AttemptInputs:
        """The inputs for a case. Raises `InvalidError` if its values do not fit."""
        task = as_text(self._given["task"].value(case.values))
        if not task.strip():
            raise InvalidError("the task is empty.")
        fixture = self.fixed.get("fixture") or self._fixture(case.values)
        files = self.fixed.get("files") or self._files(case.values)
        workspace = self._stubbed(trees.layered(fixture, files))
        if not {"fixture", "files"} <= self.fixed.keys():
            self._adapter.verify_files(workspace)
        script = conform(self._given["script"].value(case.values), list[Turn] | None)
        return AttemptInputs(task, fixture, files, workspace, script)

    def _fixture(self, values: Mapping[str, Any]) -> Tree:
        template = self._given["fixture"]
        if not isinstance(name := template.value(values), str | int):
            return _of_texts(name)
        name = as_text(name)
        if not template.is_constant:
            # A case may choose only among the folders that the suite points at.
            fixed = template.templates[0].source.partition("{")[0].rpartition("/")[0]
            if self._real_path(fixed) not in self._real_path(name).parents:
                where = f"{fixed}/" if fixed else "the suite's folder"
                raise InvalidError(f"the fixture {quote(name)} is not inside {where}.")
        tree: Tree = self._read(name)
        return tree

    def _files(self, values: Mapping[str, Any]) -> Tree:
        given = self._given["files"].value(values)
        if isinstance(given, str) and self._given["files"].is_constant:
            tree: Tree = self._read(given)
            return tree
        if isinstance(given, str):
            # A spreadsheet's cell holds the mapping as JSON text.
            try:
                given = parse_json(given.strip() or "{}")
            except ValueError:
                remedy = "A folder for each case goes under `fixture`."
                raise InvalidError(
                    f"must map paths to text, not {quote(given)}. {remedy}"
                ) from None
        return _of_texts(given)

    def _stubbed(self, tree: Tree) -> Tree:
        return skills.stubbed(tree) if self._options.stub_skills else tree


def _of_texts(given: Any) -> Tree:
    return trees.of_texts(conform(given or {}, dict[str, str], from_text=True))
