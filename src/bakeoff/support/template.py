"""Sandboxed Jinja templates. Values are put in as text and never rendered themselves."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping, Sized
from functools import cache, lru_cache
from typing import Any
from urllib.parse import quote as percent_encode

import jinja2
from jinja2 import meta, nodes
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from bakeoff.support import limits
from bakeoff.support.errors import ErrorCollector, InvalidError, describe
from bakeoff.support.names import as_variable
from bakeoff.support.template_cells import CELL_FILTERS, looped_names, read_cells_in
from bakeoff.support.values import as_text, plain
from bakeoff.support.wording import quote

Values = Mapping[str, Any]

_HEADING = re.compile(r"\{\{ *(\w[\w .'()/%#&?$€£-]{0,80})(?:\||\}\})")


class MissingVariablesError(InvalidError):
    """A template or a function needs values, `names`, that a case does not have."""

    def __init__(self, *names: str) -> None:
        super().__init__(f"needs {', '.join(f'`{name}`' for name in names)}")
        self.names = names


class TemplateSyntaxError(InvalidError):
    """A template is not valid Jinja. `line` counts from the start of the template."""

    def __init__(self, error: jinja2.TemplateSyntaxError, remedy: str = "") -> None:
        super().__init__(
            f"template syntax, in its line {error.lineno}: {str(error.message).rstrip('.')}. "
            f"{remedy}"
            "To keep braces as text, put them between {% raw %} and {% endraw %}."
        )
        self.line = error.lineno


def _heading_remedy(source: str) -> str:
    """Say how to write a heading, such as `{{ Order ID }}`, that was typed as it stands."""
    for heading in map(str.strip, _HEADING.findall(source)):
        try:
            _sandbox(as_text).parse(f"{{{{ {heading} }}}}")
        except (jinja2.TemplateSyntaxError, RecursionError):
            return f"For the column `{heading}`, write {{{{ {as_variable(heading)} }}}}. "
    return ""


def _within_limit(size: int) -> None:
    if size > limits.TEXT_SIZE:
        raise InvalidError(limits.too_large("the rendered text"))


def _join(parts: Iterable[str]) -> str:
    kept, size = [], 0
    for part in parts:
        _within_limit(size := size + len(part))
        kept.append(part)
    return "".join(kept)


class Sandbox(ImmutableSandboxedEnvironment):
    """Jinja's sandbox, which also stops a loop, a repetition or a power that would fill memory."""

    concat = staticmethod(_join)
    intercepted_binops = frozenset(["*", "**"])

    def make_globals(self, d: MutableMapping[str, Any] | None) -> MutableMapping[str, Any]:
        # Every rendering copies these, and Jinja's own `ChainMap` is slow to copy.
        return {**self.globals, **(d or {})}

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "**" and isinstance(left, int) and isinstance(right, int):
            _within_limit((left.bit_length() - 1) * right if left else 0)
        for repeated, times in ((left, right), (right, left)):
            if isinstance(repeated, Sized) and isinstance(times, int):
                _within_limit(len(repeated) * times)
        return super().call_binop(context, operator, left, right)

    def getattr(self, obj: Any, attribute: str) -> Any:
        # `order.items` means the order's items, not the method that every dict has.
        if isinstance(obj, dict) and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)


def _to_json(value: Any, indent: int | None = None) -> str:
    """Jinja's own `tojson` escapes for HTML, which a model should not have to read."""
    return json.dumps(plain(value), ensure_ascii=False, indent=indent, default=str)


def in_url(value: Any) -> str:
    """Write a value so that it stays one part of a URL."""
    return percent_encode(as_text(value), safe="")


@cache
def _sandbox(write: Callable[[Any], str]) -> Sandbox:
    sandbox = Sandbox(undefined=jinja2.StrictUndefined, finalize=write, keep_trailing_newline=True)
    sandbox.filters["tojson"] = _to_json
    sandbox.filters.update(CELL_FILTERS)
    return sandbox


class Template:
    """Text with `{{ variables }}`. `write` turns each value into the text that replaces it."""

    def __init__(self, source: str, write: Callable[[Any], str] = as_text) -> None:
        self.source = source
        self.variables: frozenset[str] = frozenset()
        self.looped_variables: frozenset[str] = frozenset()
        """The variables that a `for` loop goes through."""
        self._write = write
        self._evaluate: Callable[[Values], Any] = lambda values: source
        self.is_lone_expression = False
        """Whether it is one `{{ x }}` and nothing else, and so can give a value of any type."""
        self.is_constant = not re.search(r"\{[{%#]", source)
        if not self.is_constant:
            try:
                self._compile(_sandbox(write))
            except jinja2.TemplateSyntaxError as error:
                raise TemplateSyntaxError(error, _heading_remedy(source)) from None
            except (SyntaxError, ValueError, RecursionError) as error:
                # Jinja writes Python code, and leaves some mistakes for Python to find.
                is_too_deep = isinstance(error, RecursionError)
                cause = "it is nested too deeply" if is_too_deep else error.args[0]
                raise InvalidError(f"cannot compile the template: {cause}.") from None

    def _compile(self, sandbox: Sandbox) -> None:
        tree = sandbox.parse(self.source)
        looped = looped_names(tree)
        read_cells_in(tree)
        self.variables = frozenset(meta.find_undeclared_variables(tree))
        self.looped_variables = looped & self.variables
        match tree.body:
            case [nodes.Output(nodes=[nodes.Name(name=name)])]:
                self.is_lone_expression, self.variables = True, frozenset([name])
                self._evaluate = lambda values: (
                    values[name] if name in values else sandbox.undefined(name=name)
                )
            case [nodes.Output(nodes=[only])] if not isinstance(only, nodes.TemplateData):
                keep = nodes.Template([nodes.Assign(nodes.Name("value", "store"), only, lineno=1)])
                module = sandbox.from_string(keep).make_module
                self.is_lone_expression = True
                self._evaluate = lambda values: vars(module(dict(values)))["value"]
            case _:
                self._evaluate = sandbox.from_string(tree).render

    def value(self, values: Values) -> Any:
        """Return the rendered text or, for a lone `{{ x }}`, the value itself."""
        try:
            result = self._evaluate(values)
            if type(result) is str:
                return result
            if isinstance(result, jinja2.Undefined):
                str(result)  # This raises the error that names it.
        except jinja2.UndefinedError as error:
            raise self._explain(error, values) from None
        except InvalidError:
            raise
        except Exception as error:
            raise InvalidError(f"cannot render {quote(self.source)}: {describe(error)}") from None
        return list(result) if isinstance(result, Iterator) else result

    def text(self, values: Values) -> str:
        """Return the rendered text. Raises `InvalidError` if `values` do not fit the template."""
        result = self.value(values)
        text: str = self._write(result) if self.is_lone_expression else result
        _within_limit(len(text))
        return text

    def _explain(self, error: jinja2.UndefinedError, values: Values) -> InvalidError:
        """Jinja stops at the first missing name; stand in for each in turn to find them all."""
        missing: list[str] = []
        message = str(error)
        while (found := re.fullmatch(r"'(\w+)' is undefined", message)) and found[1] not in missing:
            missing.append(found[1])
            try:
                str(self._evaluate({**values, **dict.fromkeys(missing, "")}))
            except Exception as next_error:
                message = str(next_error)
        if missing:
            return MissingVariablesError(*missing)
        return InvalidError(f"cannot render {quote(self.source)}: {error}")


def render_all(templates: Iterable[Template], values: Values) -> list[str]:
    """Render each template, or raise one error that names all their missing variables."""
    texts: list[str] = []
    missing: list[str] = []
    for template in templates:
        try:
            texts.append(template.text(values))
        except MissingVariablesError as error:
            missing += error.names
    if missing:
        raise MissingVariablesError(*dict.fromkeys(missing))
    return texts


compile_template = lru_cache(maxsize=4096)(Template)  # Cases often repeat their checks.


class DataTemplate:
    """Nested lists and mappings in which every text is a template."""

    def __init__(self, data: Any) -> None:
        self.templates: list[Template] = []
        self._tree = self._compile(data)
        self.variables = frozenset(name for each in self.templates for name in each.variables)
        self.is_constant = all(each.is_constant for each in self.templates)

    def _compile(self, data: Any) -> Any:
        if isinstance(data, str):
            self.templates.append(compile_template(data))
            return self.templates[-1]
        if not isinstance(data, Mapping | list | tuple):
            return data
        mistakes, compiled = ErrorCollector(), {}
        for key, item in data.items() if isinstance(data, Mapping) else enumerate(data):
            with mistakes.at(key):
                compiled[key] = self._compile(item)
        mistakes.raise_any()
        return compiled if isinstance(data, Mapping) else list(compiled.values())

    def value(self, values: Values) -> Any:
        """Return the same lists and mappings, with every template filled in."""
        return _fill(self._tree, values)


def _fill(tree: Any, values: Values) -> Any:
    if isinstance(tree, Template):
        return tree.value(values)
    if isinstance(tree, dict):
        return {key: _fill(item, values) for key, item in tree.items()}
    return [_fill(item, values) for item in tree] if isinstance(tree, list) else tree
