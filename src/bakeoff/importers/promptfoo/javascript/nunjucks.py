"""Nunjucks templates, on Jinja's sandbox. The two share a syntax, and differ in their values."""

import operator
import os
import re
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import jinja2
from jinja2 import meta, nodes
from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream
from jinja2.runtime import Context
from jinja2.visitor import NodeTransformer

from bakeoff.importers.parts import UnsupportedError
from bakeoff.importers.promptfoo.javascript.nunjucks_filters import (
    FILTERS,
    METHODS,
    SAME_IN_JINJA,
    text_of,
    to_number,
)
from bakeoff.importers.promptfoo.javascript.values import as_utf16, is_true
from bakeoff.support.errors import InvalidError, describe
from bakeoff.support.template import Sandbox, TemplateSyntaxError
from bakeoff.support.wording import quote

_OPENING = re.compile(r"\{[{%#]")
_STRICTLY = "__strictly__"
_COMPARISONS = {
    **{name: getattr(operator, name) for name in ("eq", "ne", "lt", "gt")},
    "lteq": operator.le,
    "gteq": operator.ge,
}


def has_tags(text: str) -> bool:
    """Whether a text has any template syntax."""
    return bool(_OPENING.search(text))


class Nunjucks:
    """Renders Nunjucks templates with a config's own `filters` and `env`.

    That `env` is visible to templates, and is never put into the process's environment.
    """

    def __init__(self, filters: Mapping[str, Callable[..., Any]], env: dict[str, str]) -> None:
        self.own_env, self.env = env, ChainMap(env, os.environ)
        self._jinja = jinja = _NunjucksSandbox(
            undefined=jinja2.ChainableUndefined,
            finalize=text_of,
            keep_trailing_newline=True,
            extensions=[_NunjucksSyntax],
        )
        jinja.filters = {name: jinja.filters[name] for name in SAME_IN_JINJA}
        jinja.filters |= {**FILTERS, **filters, **_OPERATORS}
        jinja.globals = {"range": jinja.globals["range"], "null": None, "env": self.env}
        self._compile = lru_cache(maxsize=4096)(self._compile_anew)

    def render(self, source: str, values: Mapping[str, Any]) -> str:
        if not has_tags(source):
            return source
        template, _ = self._compile(source)
        try:
            return template.render(values)
        except Exception as error:
            raise InvalidError(f"cannot render {quote(source)}: {describe(error)}") from None

    def render_all(self, data: Any, values: Mapping[str, Any]) -> Any:
        """Render every text inside lists and mappings."""
        return map_texts(data, lambda text: self.render(text, values))

    def variables(self, source: str) -> frozenset[str]:
        return self._compile(source)[1] if has_tags(source) else frozenset()

    def _compile_anew(self, source: str) -> tuple[jinja2.Template, frozenset[str]]:
        try:
            tree = _AsJavaScript().visit(self._jinja.parse(source)).set_environment(self._jinja)
            _refuse_running_totals(tree)
            return self._jinja.from_string(tree), frozenset(meta.find_undeclared_variables(tree))
        except jinja2.TemplateSyntaxError as error:
            raise TemplateSyntaxError(error) from None
        except RecursionError:
            raise InvalidError(f"the template {quote(source)} is nested too deeply.") from None


def map_texts(data: Any, change: Callable[[str], Any]) -> Any:
    """Apply `change` to every text inside lists and mappings."""
    if isinstance(data, dict):
        return {key: map_texts(item, change) for key, item in data.items()}
    if isinstance(data, list):
        return [map_texts(item, change) for item in data]
    return change(data) if isinstance(data, str) else data


class _NunjucksSandbox(Sandbox):
    """Jinja's sandbox, with JavaScript's properties, methods and arithmetic."""

    intercepted_binops = frozenset("+-*/%")

    def getattr(self, obj: Any, attribute: str) -> Any:
        if isinstance(obj, Mapping):
            return obj[attribute] if attribute in obj else self.undefined(name=attribute)
        if not isinstance(obj, str | list | int | float):
            return super().getattr(obj, attribute)
        if attribute == "length" and isinstance(obj, str | list):
            return len(as_utf16(obj) if isinstance(obj, str) else obj)
        if method := METHODS.get(attribute):
            return lambda *arguments: method(obj, *arguments)
        return self.undefined(name=attribute)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "+" and any(isinstance(side, str | list | dict) for side in (left, right)):
            return text_of(left) + text_of(right)
        return super().call_binop(context, operator, to_number(left), to_number(right))


class _NunjucksSyntax(Extension):
    """Adds `elseif`, and `a === b`, which becomes the chain `a == __strictly__ == b`."""

    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        for token in stream:
            if token.type in ("eq", "ne") and stream.skip_if("assign"):
                yield from (token, Token(token.lineno, "name", _STRICTLY))
            yield token._replace(value="elif") if token.test("name:elseif") else token


def _through(name: str, value: Any, *arguments: Any) -> nodes.Filter:
    """The syntax tree of `value | name(*arguments)`."""
    given = [each if isinstance(each, nodes.Node) else nodes.Const(each) for each in arguments]
    return nodes.Filter(value, name, given, [], None, None, lineno=value.lineno)


class _AsJavaScript(NodeTransformer):
    """Sends conditions, loops and comparisons through filters that follow JavaScript's rules."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        match node := super().generic_visit(node):
            case nodes.If() | nodes.CondExpr():
                node.test = _through("is true", node.test)
            case nodes.Not():
                node.node = _through("is true", node.node)
            case nodes.Or():
                return nodes.CondExpr(_through("is true", node.left), node.left, node.right)
            case nodes.And():
                return nodes.CondExpr(_through("is true", node.left), node.right, node.left)
            case nodes.For():
                is_unpacked = isinstance(node.target, nodes.Tuple)
                node.iter = _through("to loop over", node.iter, is_unpacked)
            case nodes.Div(left=nodes.Div(left=nodes.Name(name="r"))):
                raise UnsupportedError("a pattern in a template, `r/.../`, is not supported.")
            case nodes.Concat():
                node.nodes = [_through("string", each) for each in node.nodes]
            case nodes.Compare(ops=[*before, last]) if last.op in _COMPARISONS:
                is_strict = bool(before) and getattr(before[0].expr, "name", "") == _STRICTLY
                if is_strict or not before:
                    return _through("compared with", node.expr, last.op, last.expr, is_strict)
        return node


def _refuse_running_totals(tree: nodes.Template) -> None:
    """Refuse a `set` in a loop that changes an outer variable, which Jinja cannot do."""
    outer = [each.target for each in tree.body if isinstance(each, nodes.Assign)]
    for loop in tree.find_all(nodes.For):
        if any(each.target in outer for each in loop.find_all(nodes.Assign)):
            raise UnsupportedError("a `set` in a loop, of a variable outside it, is not supported.")


def _to_loop_over(value: Any, is_unpacked: bool) -> Any:
    if isinstance(value, Mapping):
        return value.items() if is_unpacked else ()
    return () if value is None or isinstance(value, int | float) else value


def _compared(left: Any, operation: str, right: Any, is_strict: bool) -> bool:
    """Compare as JavaScript does. That matters since a CSV cell is text, and `"3" == 3` holds."""
    is_absent = [side is None or jinja2.is_undefined(side) for side in (left, right)]
    if is_strict:
        left, right = ((isinstance(side, bool), side) for side in (left, right))
    elif any(is_absent) and operation in ("eq", "ne"):
        left, right = is_absent
    elif not (isinstance(left, str) and isinstance(right, str)):
        left, right = to_number(left), to_number(right)
    return bool(_COMPARISONS[operation](left, right))


# No template can name these, since they hold spaces.
_OPERATORS: dict[str, Callable[..., Any]] = {
    "is true": is_true,
    "to loop over": _to_loop_over,
    "compared with": _compared,
}
