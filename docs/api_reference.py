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
ALIASES = {
    "Name": "str",
    **dict.fromkeys(["Count", "Positive"], "int"),
    **dict.fromkeys(["Amount", "Seconds", "Share"], "float"),
}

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
    blocks = []
    for title, names in groups.items():
        blocks.append(f"## {title}")
        for name in names:
            blocks += [f"### {name}", *describe(getattr(bakeoff, name))]
    return "\n\n".join(filter(None, blocks))


def describe(thing: typing.Any) -> Iterator[str]:
    if not inspect.isclass(thing):
        yield signature(definition(thing), thing.__name__)
        yield docstring(definition(thing))
        return
    name = thing.__name__
    ours = [each for each in thing.__mro__ if each.__module__.startswith("bakeoff")]
    methods: dict[str, Function] = {}
    rows: dict[str, str] = {}
    for statement, following in (pair for each in ours for pair in statements(each)):
        if isinstance(statement, ast.AnnAssign):
            field = ast.unparse(statement.target)
            text = option_help(field) if thing is bakeoff.RunOptions else text_of(following)
            rows.setdefault(field, row(field, statement.annotation, text, statement.value))
        elif isinstance(statement, Function) and is_property(statement):
            text = re.sub(r"(?s)```.*?```", "", docstring(statement))
            rows.setdefault(statement.name, row(statement.name, statement.returns, text))
        elif isinstance(statement, Function):
            methods.setdefault(statement.name, statement)
    if "__init__" in methods:
        rows |= documented_attributes(methods["__init__"])

    def is_public(member: str) -> bool:
        return not member.startswith("_") and f"{name}.{member}" not in SURFACE["PLUMBING"]

    if thing in (bakeoff.Suite, bakeoff.AgentError):  # the others come from bakeoff, or have fields
        yield signature(methods["__init__"], name)
    yield docstring(definition(thing))
    if shown := [text for member, text in rows.items() if is_public(member)]:
        yield "\n".join(["| Name | Type | Notes |", "|---|---|---|", *shown])
    for member, method in methods.items():
        if is_public(member):
            yield from (f"#### {name}.{member}", signature(method, member), docstring(method))


@cache
def module_tree(path: str) -> ast.Module:
    return ast.parse(Path(path).read_text(encoding="utf-8"))


def definition(thing: typing.Any) -> typing.Any:
    tree = module_tree(inspect.getfile(thing))
    return [node for node in tree.body if getattr(node, "name", None) == thing.__name__][-1]


def statements(kind: type) -> Iterator[tuple[ast.stmt, ast.stmt | None]]:
    """Each statement of a class with the next one, which may be a field's docstring."""
    return pairwise([*definition(kind).body, None])


def documented_attributes(constructor: Function) -> dict[str, str]:
    """A row for each `self.name = ...` with a docstring, typed as the parameter of that name."""
    parameters = [*constructor.args.args, *constructor.args.kwonlyargs]
    types = {each.arg: each.annotation for each in parameters}
    rows = {}
    for statement, following in pairwise(constructor.body):
        match statement:
            case ast.Assign([ast.Attribute(attr=name)]) if name in types and text_of(following):
                rows[name] = row(name, types[name], text_of(following))
    return rows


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
    """An annotation as a caller sees it: without quotes, constraints or aliases for them."""
    match annotation:
        case ast.Subscript(value=ast.Name("Annotated"), slice=ast.Tuple([plain, *_])):
            return type_text(plain)
        case ast.Constant(str(quoted)):
            return quoted
        case ast.BinOp(left, _, right):
            return f"{type_text(left)} | {type_text(right)}"
        case None:
            return ""
    return re.sub(r"\w+", lambda word: ALIASES.get(word[0], word[0]), ast.unparse(annotation))


def row(name: str, annotation: ast.expr | None, text: str, default: ast.expr | None = None) -> str:
    if isinstance(default, ast.Constant) and default.value not in (None, "", 0):
        text = f"{text} By default `{default.value!r}`."
    types = type_text(annotation).replace(" | ", " \\| ")
    return f"| `{name}` | `{types}` | {' '.join(text.split())} |"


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
