"""Rewrites what follows from the code: parts of the manual, and the type stub of the checks.

With `--check` it only verifies them.
"""

import re
import sys
import textwrap
from collections import defaultdict
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

import click
from api_reference import api_reference

from bakeoff.checks import RUBRICS
from bakeoff.checks.kind import KINDS, shared_parameters
from bakeoff.cli import main
from bakeoff.providers.vendors import VENDORS

PROJECT = Path(__file__).parents[1]
STUB = PROJECT / "src" / "bakeoff" / "checks" / "__init__.pyi"

CHECK_GROUPS = {
    "Exact text": ["text"],
    "Classes and numbers": ["classes", "numeric"],
    "JSON": ["structured", "tabular"],
    "Likeness and ranking": ["word_overlap", "meaning", "ranking"],
    "A judge, or your own function": ["judging", "functions"],
    "Code and files": ["files"],
    "Tools and other steps": ["trace"],
    "Time and cost": ["spending"],
}
"""The headings of docs/checks.md, each with the modules whose kinds it lists."""


def checks() -> str:
    by_module = defaultdict(list)
    for kind in KINDS.values():
        by_module[kind.declaration.__module__.rpartition(".")[2]].append(kind)
    sections = []
    for title, modules in CHECK_GROUPS.items():
        rows = [f"### {title}", "", "| Kind | Passes when the answer | Options |", "|---|---|---|"]
        for kind in (kind for module in modules for kind in by_module.pop(module)):
            text = kind.summary.removeprefix("Passes when the answer ")
            options = [f"`{option}`" for option in kind.types if option != kind.name]
            if kind.has_lenient_reading:
                options.append("`lenient`")
            rows.append(f"| `{kind.name}` | {text} | {', '.join(options)} |")
        sections.append("\n".join(rows))
    if by_module:
        sys.exit(f"Add {', '.join(by_module)} to CHECK_GROUPS in docs/generate.py.")
    return "\n\n".join(sections)


def checks_stub() -> str:
    """The signatures of `bakeoff.checks`, for editors and type checkers."""
    lines = [
        "# Written by docs/generate.py from the `@kind` declarations. Edit those instead.",
        "# fmt: off",
        "from collections.abc import Callable, Mapping, Sequence",
        "from typing import Any, TypedDict, Unpack",
        "",
        "RUBRICS: dict[str, str]",
        "",
        "class _SharedOptions(TypedDict, total=False):",
        *(f"    {each.name}: {type_text(each.annotation)}" for each in shared_parameters()),
    ]
    for name, kind in KINDS.items():
        argument, *options = (
            f"{each.name}: {type_text(kind.python_type(key))}"
            + ("" if each.default is each.empty else f" = {each.default!r}")
            for key, each in kind.parameters.items()
        )
        parameters = [argument, "/", *(["*", *options] if options else [])]
        lines += ["", f"def {name}("]
        lines += [f"    {each}," for each in parameters]
        lines += ["    **options: Unpack[_SharedOptions],", ") -> Mapping[str, Any]:"]
        lines.append(textwrap.indent(f'"""{kind.__doc__}\n"""', "    "))
    return "\n".join(lines) + "\n"


def type_text(hint: Any) -> str:
    if get_origin(hint) in (Union, UnionType):
        return " | ".join(map(type_text, get_args(hint)))
    if get_origin(hint):
        return re.sub(r"(typing|collections\.abc)\.", "", str(hint))
    return "None" if hint is NoneType else str(hint.__name__)


def commands(group: click.Group = main, name: str = "bakeoff") -> str:
    sections = []
    for word, command in group.commands.items():
        if isinstance(command, click.Group):
            sections.append(commands(command, f"{name} {word}"))
        else:
            context = click.Context(command, info_name=f"{name} {word}", terminal_width=92)
            title = f"{name} {word}".removeprefix("bakeoff ")
            sections.append(f"### {title}\n\n```text\n{command.get_help(context)}\n```")
    return "\n\n".join(sections)


def vendors() -> str:
    rows = ["| Vendor | Reads | Protocols |", "|---|---|---|"]
    for name, vendor in VENDORS.items():
        reads = [" or ".join(f"`{key}`" for key in vendor.key_variables)]
        reads += [f"`{variable}`" for variable in re.findall(r"\$\{(\w+)", vendor.base_url)]
        protocols = ", ".join(f"`{each}`" for each in vendor.protocols)
        rows.append(
            f"| `{name}` | {', '.join(reads) or f'No key; {vendor.base_url}'} | {protocols} |"
        )
    return "\n".join(rows)


def rubrics() -> str:
    return "\n".join(
        [
            "| Name | Rubric |",
            "|---|---|",
            *(f"| `{name}` | {text} |" for name, text in RUBRICS.items()),
        ]
    )


GENERATED = {
    "judging.md": rubrics,
    "models.md": vendors,
    "checks.md": checks,
    "commands.md": commands,
    "api.md": api_reference,
}


def with_generated(page: Path, text: str) -> str:
    before, _, after = re.split(r"<!-- /?generated -->", page.read_text(encoding="utf-8"))
    return f"{before}<!-- generated -->\n{text}\n<!-- /generated -->{after}"


if __name__ == "__main__":
    contents = {STUB: checks_stub()}
    for name, generate in GENERATED.items():
        page = PROJECT / "docs" / name
        contents[page] = with_generated(page, generate())
    for path, text in contents.items():
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            if "--check" in sys.argv:
                sys.exit(f"{path.relative_to(PROJECT)} is stale. Run: python docs/generate.py")
            path.write_text(text, encoding="utf-8")
