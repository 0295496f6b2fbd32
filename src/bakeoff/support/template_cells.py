"""Lets a template use a cell's text as the list or object that it spells out.

The parsed template is rewritten so that a value is read only at the places that need a list or an
object. `{{ items }}`, `{{ items[:200] }}` and `{{ items.strip() }}` still see the text as written.
"""

from collections.abc import Callable
from typing import Any

from jinja2 import nodes

from bakeoff.support.cells import read_cell
from bakeoff.support.errors import InvalidError
from bakeoff.support.wording import quote

_NEED_A_COLLECTION = frozenset(
    [
        *("batch", "dictsort", "groupby", "items", "join", "list", "map", "max", "min", "reject"),
        *("rejectattr", "select", "selectattr", "slice", "sort", "sum", "unique"),
    ]
)
_ALSO_TAKE_TEXT = frozenset(["count", "first", "last", "length", "random", "reverse"])


def _as_collection(value: Any) -> Any:
    """Read a cell that is looped over. Other text is left to give its characters."""
    found = read_cell(value, bare_words=True)
    if isinstance(found, str) and found.lstrip().startswith(("[", "{")):
        raise InvalidError(f"{quote(found)} is not a whole list or object. Write it as JSON.")
    return found


def _as_collection_or_text(value: Any) -> Any:
    try:
        return read_cell(value)
    except InvalidError:
        return value


def _from_json(value: Any) -> Any:
    found = read_cell(value, bare_words=True)
    if isinstance(found, str):
        raise InvalidError(f"{quote(found)} is not a list or an object. Write it as JSON.")
    return found


CELL_FILTERS: dict[str, Callable[[Any], Any]] = {
    "fromjson": _from_json,
    "_collection": _as_collection,
    "_collection_or_text": _as_collection_or_text,
}


def looped_names(tree: nodes.Template) -> frozenset[str]:
    """Return the names that a `for` loop goes through directly."""
    loops = tree.find_all(nodes.For)
    return frozenset(loop.iter.name for loop in loops if isinstance(loop.iter, nodes.Name))


def read_cells_in(tree: nodes.Template) -> None:
    """Rewrite `tree` in place, so that text is read wherever a list or an object is needed."""
    _CellReading().rewrite(tree)


class _CellReading:
    """One rewriting of a template, which remembers the variables that it uses as collections."""

    def __init__(self) -> None:
        self._collections: set[str] = set()

    def rewrite(self, tree: nodes.Template) -> None:
        text_methods = {
            id(call.node)
            for call in tree.find_all(nodes.Call)
            if isinstance(call.node, nodes.Getattr) and hasattr(str, call.node.attr)
        }
        for node in list(tree.find_all(nodes.Node)):
            if id(node) not in text_methods:
                self._read_operands(node)
        # In `{% if items %}{% for item in items %}`, the cell `[]` is empty for both.
        for branch in list(tree.find_all((nodes.If, nodes.CondExpr))):
            assert isinstance(branch, nodes.If | nodes.CondExpr)
            branch.test = self._read_in_condition(branch.test)

    def _read_operands(self, node: nodes.Node) -> None:
        match node:
            case nodes.For():
                node.iter = self._read(node.iter, "_collection")
            case nodes.Filter(node=nodes.Expr() as operand) if node.name in _NEED_A_COLLECTION:
                node.node = self._read(operand, "_collection")
            case nodes.Filter(node=nodes.Expr() as operand) if node.name in _ALSO_TAKE_TEXT:
                node.node = self._read(operand, "_collection_or_text")
            case nodes.Getattr():
                node.node = self._read(node.node, "_collection")
            case nodes.Getitem() if not isinstance(node.arg, nodes.Slice):
                node.node = self._read(node.node, "_collection_or_text")
            case nodes.Operand(op="in" | "notin"):
                node.expr = self._read(node.expr, "_collection_or_text")
            case nodes.Compare(
                ops=[nodes.Operand(op="eq" | "ne", expr=nodes.List() | nodes.Dict())]
            ):
                node.expr = self._read(node.expr, "_collection_or_text")

    def _read(self, operand: nodes.Node, reader: str) -> nodes.Expr:
        if isinstance(operand, nodes.Getitem) and isinstance(operand.arg, nodes.Slice):
            # A loop over `items[:3]` wants three items, not three characters.
            operand.node = self._read(operand.node, reader)
            return operand
        if isinstance(operand, nodes.Name):
            self._collections.add(operand.name)
        return nodes.Filter(
            operand,
            reader,
            [],
            [],
            None,
            None,
            lineno=operand.lineno,
            environment=operand.environment,
        )

    def _read_in_condition(self, test: Any) -> Any:
        match test:
            case nodes.Name() if test.name in self._collections:
                return self._read(test, "_collection_or_text")
            case nodes.Not():
                test.node = self._read_in_condition(test.node)
            case nodes.And() | nodes.Or():
                test.left = self._read_in_condition(test.left)
                test.right = self._read_in_condition(test.right)
        return test
