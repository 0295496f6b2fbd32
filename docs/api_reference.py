"""Writes the body of docs/api.md from the signatures and docstrings of the public names.

Signatures are read from the source, so the page is the same on every version of Python.
"""

import ast
import inspect
import re
import runpy
import textwrap
import typing
from collections.abc import Iterator
from functools import cache
from itertools import groupby, pairwise, zip_longest
from pathlib import Path

import bakeoff

SURFACE = runpy.run_path(str(Path(__file__).parents[1] / "tests/support/public_surface.py"))
LINE_LENGTH = 88

GROUPS = {
    "Making and running a suite": "Suite load RunOptions Case Prompt Model Price Tool Gate Limit",
    "What your functions take and return": "Outcome Usage Event Message Score Workspace",
    "Reading a run": "Run open_run history Attempt ArmSummary Verdict Difference GateResult",
    "Comparing, calibrating and improving": "compare Comparison calibrate Calibration Improvement",
    "Errors": "BakeoffError SuiteError Problem UsageError StorageError",
    "Extending bakeoff": "Provider Request Cache Driver Job Invocation Exit AgentError",
}
"""The page's headings with their names. Any other public class is listed as a part of results."""

Function = ast.FunctionDef | ast.AsyncFunctionDef


def api_reference() -> str:
    groups = {title: names.split() for title, names in GROUPS.items()}
    listed = {"checks", *(name for names in groups.values() for name in names)}
    groups["Parts of results"] = [name for name in bakeoff.__all__ if name not in listed]
    blocks: list[str] = []
    inner: list[type] = []
    for title, names in groups.items():
        blocks.append(f"## {title}")
        for name in names:
            blocks += [f"### {name}", *describe(getattr(bakeoff, name), inner)]
    blocks += [
        "## Inner types",
        "You meet these as fields of the classes above, and do not import them.",
    ]
    for kind in inner:  # describing one may add more
        blocks += [f"### {kind.__name__}", *describe(kind, inner)]
    return "\n\n".join(filter(None, blocks))


def describe(thing: typing.Any, inner: list[type]) -> Iterator[str]:
    """The blocks about a class or function. Its fields' unexported classes go in `inner`."""
    if not inspect.isclass(thing):
        yield signature(definition(thing), thing.__name__)
        yield docstring(definition(thing))
        return
    name = thing.__name__
    ours = [each for each in thing.__mro__ if each.__module__.startswith("bakeoff")]
    methods: dict[str, Function] = {}
    rows: dict[str, str] = {}

    def is_public(member: str) -> bool:
        return not member.startswith("_") and f"{name}.{member}" not in SURFACE["PLUMBING"]

    for kind in ours:
        namespace = vars(inspect.getmodule(kind))
        for field, annotation, text in fields(definition(kind)):
            if is_public(field) and field not in rows:
                text = option_help(field) if thing is bakeoff.RunOptions else text
                types = expanded(type_text(annotation), namespace, inner).replace(" | ", " \\| ")
                rows[field] = f"| `{field}` | `{types}` | {' '.join(text.split())} |"
        for statement in definition(kind).body:
            if isinstance(statement, Function) and not is_property(statement):
                methods.setdefault(statement.name, statement)

    if thing in (bakeoff.Suite, bakeoff.AgentError):  # the others come from bakeoff, or have fields
        yield signature(methods["__init__"], name)
    yield docstring(definition(thing))
    if rows:
        yield "\n".join(["| Name | Type | Notes |", "|---|---|---|", *rows.values()])
    for member, method in methods.items():
        if is_public(member):
            yield from (f"#### {name}.{member}", signature(method, member), docstring(method))


@cache
def module_tree(path: str) -> ast.Module:
    return ast.parse(Path(path).read_text(encoding="utf-8"))


def definition(thing: typing.Any) -> typing.Any:
    tree = module_tree(inspect.getfile(thing))
    return [node for node in tree.body if getattr(node, "name", None) == thing.__name__][-1]


def fields(node: ast.ClassDef) -> Iterator[tuple[str, ast.expr | None, str]]:
    """The name, annotation and description of each field and property."""
    for statement, following in pairwise([*node.body, None]):
        match statement:
            case ast.AnnAssign(ast.Name(name), annotation, ast.Constant(default)) if default:
                yield name, annotation, f"{text_of(following)} By default `{default!r}`."
            case ast.AnnAssign(ast.Name(name), annotation):
                yield name, annotation, text_of(following)
            case ast.FunctionDef("__init__"):
                yield from documented_attributes(statement)
            case ast.FunctionDef(name) if is_property(statement):
                yield name, statement.returns, re.sub(r"(?s)```.*?```", "", docstring(statement))


def documented_attributes(constructor: Function) -> Iterator[tuple[str, ast.expr | None, str]]:
    """Each `self.name = ...` with a docstring, typed as the parameter of that name."""
    parameters = [*constructor.args.args, *constructor.args.kwonlyargs]
    types = {each.arg: each.annotation for each in parameters}
    for statement, following in pairwise(constructor.body):
        match statement:
            case ast.Assign([ast.Attribute(attr=name)]) if name in types and text_of(following):
                yield name, types[name], text_of(following)


def is_property(function: Function) -> bool:
    return any(ast.unparse(each).endswith("property") for each in function.decorator_list)


def text_of(statement: ast.stmt | None) -> str:
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant):
        return str(statement.value.value)
    return ""


def option_help(name: str) -> str:
    option = typing.get_args(bakeoff.RunOptions.__annotations__[name])[1]
    return option.help or f"If `False`: {option.off_help}"


def type_text(annotation: ast.expr | None) -> str:
    """An annotation as a caller sees it: without quotes or constraints."""
    match annotation:
        case ast.Subscript(value=ast.Name("Annotated"), slice=ast.Tuple([plain, *_])):
            return type_text(plain)
        case ast.Constant(str(quoted)):
            return quoted
        case ast.BinOp(left, _, right):
            return f"{type_text(left)} | {type_text(right)}"
        case None:
            return ""
    return ast.unparse(annotation)


def expanded(types: str, namespace: dict[str, typing.Any], inner: list[type]) -> str:
    """A type with its aliases spelled out, since a reader cannot look them up."""

    def spelled(word: re.Match[str]) -> str:
        hint = namespace.get(word[0])
        arguments, origin = typing.get_args(hint), typing.get_origin(hint)
        if origin is typing.Annotated:
            return str(arguments[0].__name__)
        if arguments and word[0] != "FilePath":
            return str(hint).replace("typing.", "")
        is_ours = inspect.isclass(hint) and hint.__module__.startswith("bakeoff")
        if is_ours and word[0] not in bakeoff.__all__ and hint not in inner:
            inner.append(hint)
        return word[0]

    return re.sub(r"\w+", spelled, types)


def signature(function: Function, name: str) -> str:
    def parameter(argument: ast.arg, default: ast.expr | None = None) -> str:
        text = f"{argument.arg}: {type_text(argument.annotation)}"
        return f"{text} = {ast.unparse(default)}" if default else text

    arguments = function.args
    positional = [each for each in (*arguments.posonlyargs, *arguments.args) if each.arg != "self"]
    pairs = zip_longest(reversed(positional), reversed(arguments.defaults))
    parts = [parameter(*pair) for pair in pairs][::-1]
    if arguments.vararg:
        parts.append(f"*{parameter(arguments.vararg)}")
    elif arguments.kwonlyargs:
        parts.append("*")
    parts += map(parameter, arguments.kwonlyargs, arguments.kw_defaults)
    if arguments.kwarg:
        parts.append(f"**{parameter(arguments.kwarg)}")

    start = f"async {name}(" if isinstance(function, ast.AsyncFunctionDef) else f"{name}("
    end = ")" if function.name == "__init__" else f") -> {type_text(function.returns)}"
    text = f"{start}{', '.join(parts)}{end}"
    if len(text) > LINE_LENGTH:
        text = "\n".join([start, *(f"    {part}," for part in parts), end])
    return f"```python\n{text}\n```"


def docstring(node: Function | ast.ClassDef) -> str:
    """A docstring as Markdown. A paragraph that is indented, or is no sentence, is an example."""
    text = ast.get_docstring(node) or ""
    if "```" not in text:
        paragraphs = groupby(text.split("\n\n"), is_example)
        parts = [(example, "\n\n".join(group)) for example, group in paragraphs]
        text = "\n\n".join(
            f"```python\n{textwrap.dedent(part)}\n```" if example else part
            for example, part in parts
            if part
        )
    text, _, arguments = text.partition("Args:\n")
    return text + re.sub(r"(?m)^    ([*\w]+):", r"- `\1`:", arguments)


def is_example(paragraph: str) -> bool:
    return paragraph.startswith("    ") or not paragraph.endswith((".", ":"))
