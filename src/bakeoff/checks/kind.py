"""How a kind of check is declared.

A kind is a function from its argument and options to a scorer. It runs before any call is paid
for, so it is the place to refuse a bad argument. Its name, signature and docstring are the suite
key, the accepted options and the row in docs/checks.md.
"""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, get_type_hints

from bakeoff.checks.answer import Answer
from bakeoff.core.score import Score
from bakeoff.support.values import freeze

Scorer = Callable[[Answer], Score | Awaitable[Score]]

KINDS: dict[str, "Kind"] = {}


class Kind:
    def __init__(self, declaration: Callable[..., Scorer]) -> None:
        self.name, self.__doc__ = declaration.__name__, inspect.getdoc(declaration)
        self.make_scorer = declaration
        argument, *options = inspect.signature(declaration).parameters.values()
        hints = get_type_hints(declaration, include_extras=True)
        self.types = {self.name: hints[argument.name], **{o.name: hints[o.name] for o in options}}
        """Of the argument, under the kind's name, and of each option."""
        self.defaults = {o.name: o.default for o in options if o.default is not o.empty}
        self.needs_argument = argument.default is argument.empty

    def __call__(self, argument: Any = None, /, **options: Any) -> Mapping[str, Any]:
        """A check of this kind, for `Suite(checks=[...])`."""
        if argument is None and not self.needs_argument:
            argument = True
        named = {name.removesuffix("_"): value for name, value in options.items()}
        spec: Mapping[str, Any] = freeze({self.name: argument, **named})
        return spec


def kind(declaration: Callable[..., Scorer]) -> Kind:
    KINDS[declaration.__name__] = Kind(declaration)
    return KINDS[declaration.__name__]
