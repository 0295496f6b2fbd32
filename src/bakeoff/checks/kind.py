"""How a kind of check is declared.

A kind is a function from its argument and options to a scorer:

    @kind
    def ends_with(text: Name) -> Scorer:
        '''Passes when the answer ends with that text.'''
        return lambda answer: Score(answer.text.endswith(text))

The function runs before any call is paid for, so it is the place to refuse a bad argument. Its
name, signature and docstring give the suite key, the accepted options, `checks.ends_with(...)` and
the row in docs/checks.md. A parameter that names a model, a file or a command takes its type from
`resources.py`. What the check needs of an arm goes in the decorator: `@kind(event="tool_call")`.
"""

import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import cached_property, partial
from types import UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    TypedDict,
    Union,
    Unpack,
    get_args,
    get_origin,
    get_type_hints,
    overload,
)

from msgspec import Struct, field, structs

from bakeoff.checks.answer import Answer
from bakeoff.checks.arguments import LIST_IN_CELL, VERBATIM
from bakeoff.checks.resources import Resource
from bakeoff.core.score import Score
from bakeoff.support.errors import InvalidError, Problem, SuiteError, suggest
from bakeoff.support.validation import Amount, FromFile, Name, Positive, Share
from bakeoff.support.values import freeze

Scorer = Callable[[Answer], Score | Awaitable[Score]]

KINDS: dict[str, "Kind"] = {}


class SharedOptions(Struct, frozen=True, kw_only=True):
    """The options that every kind of check takes."""

    name: Name | None = None
    """What reports call the check. By default its kind, or its function's name."""
    json_field: Name | None = field(default=None, name="field")
    """Check this part of the answer's JSON, such as `items[0].sku`."""
    extract: Name | None = None
    """Check the last match of this regular expression, or its first group."""
    file: Name | None = None
    """Check the text of this file in an agent's workspace, not the answer."""
    turn: Positive | None = None
    """Check the reply to this turn of a conversation, not the last."""
    negate: bool = field(default=False, name="not")
    """Pass where the check would fail."""
    threshold: Share | None = None
    """Pass when the score reaches this."""
    weight: Amount = 1
    """The check's share of the attempt's mean score."""
    lenient: bool | None = None
    """Forgive the form of a class, a number or JSON, such as `**C**` for `C`."""


SHARED_KEYS: tuple[str, ...] = SharedOptions.__struct_encode_fields__


class Traits(TypedDict, total=False):
    """What a kind says about itself, as keywords of `@kind(...)`."""

    event: str
    """The kind of event that an arm's trace must be able to show."""
    needs_workspace: Callable[[Mapping[str, Any]], bool]
    """Given a check's entry, says whether it reads the files that an agent left."""
    require: Callable[[Mapping[str, Any]], None]
    """Given a check's entry, raises `InvalidError` if this machine lacks something for it."""
    has_lenient_reading: bool
    """Whether it reads the answer more freely under `lenient: true`."""


class Kind:
    """A kind of check. Calling it gives the entry that a suite file would hold."""

    def __init__(self, declaration: Callable[..., Scorer], **traits: Unpack[Traits]) -> None:
        self.name = self.__name__ = declaration.__name__
        self.__doc__ = inspect.getdoc(declaration)
        self.event = traits.get("event")
        self.needs_workspace: Callable[[Mapping[str, Any]], bool] = traits.get(
            "needs_workspace", lambda entry: False
        )
        self.require = traits.get("require")
        self.has_lenient_reading = traits.get("has_lenient_reading", False)
        self.declaration = declaration
        argument, *options = inspect.signature(declaration).parameters.values()
        self.parameters = {self.name: argument} | {_key(each.name): each for each in options}
        """The declaration's parameters by their suite keys. The argument's is the kind's name."""
        hints = get_type_hints(declaration, include_extras=True)
        self.hints = {key: hints[each.name] for key, each in self.parameters.items()}
        marks = {key: getattr(hint, "__metadata__", ()) for key, hint in self.hints.items()}
        self.resources = {
            key: mark for key in marks for mark in marks[key] if isinstance(mark, Resource)
        }
        self.list_keys = {key for key in marks if LIST_IN_CELL in marks[key]}
        """The keys for which a case's text may spell out a list."""
        self.verbatim_keys = {key for key in marks if VERBATIM in marks[key]}
        self.types = {
            key: Any if self.resources.get(key) in _OPAQUE else hint
            for key, hint in self.hints.items()
        }
        """The type that each value must have, once any resource has been looked up."""
        self.defaults = {
            _key(each.name): each.default for each in options if each.default is not each.empty
        }
        self.needs_argument = argument.default is argument.empty

    @property
    def summary(self) -> str:
        """The docstring's first paragraph, on one line."""
        return " ".join((self.__doc__ or "").partition("\n\n")[0].split())

    @property
    def written_types(self) -> dict[str, Any]:
        """The type of each value as a suite file writes it."""
        prose = [key for key, each in self.resources.items() if each is Resource.PROSE]
        return self.types | dict.fromkeys(prose, Name | FromFile)

    def make_scorer(self, values: dict[str, Any]) -> Scorer:
        """Call the declaration with `values`, which go by their suite keys and are used up."""
        if "with" in values:
            values["with_"] = values.pop("with")
        return self.declaration(values.pop(self.name), **values)

    def __call__(self, argument: Any = None, /, **options: Any) -> Mapping[str, Any]:
        if argument is None and not self.needs_argument:
            argument = True
        entry = {self.name: argument} | {_key(name): value for name, value in options.items()}
        # `checks.file("a.txt", contains="x")` is a `contains` check, with that kind's options.
        others = [KINDS[key] for key in options if key in KINDS and self.name == "file"]
        known = [key for each in (self, *others) for key in each.types] + list(SHARED_KEYS)
        for name in options:
            if _key(name) not in known:
                remedy = suggest(name, [python_name(key) for key in known[1:]])
                raise SuiteError(Problem(f"checks.{self.name}() has no option `{name}`. {remedy}"))
        frozen: Mapping[str, Any] = freeze(entry)
        return frozen

    @cached_property
    def __signature__(self) -> inspect.Signature:
        """What `help()` and a notebook show."""
        parameter = inspect.Parameter
        argument, *options = (
            parameter(
                python_name(key),
                parameter.KEYWORD_ONLY,
                default=each.default,
                annotation=self.python_type(key),
            )
            for key, each in self.parameters.items()
        )
        argument = argument.replace(name="argument", kind=parameter.POSITIONAL_ONLY, default=None)
        shared = [each for each in shared_parameters() if each.name != self.name]
        return inspect.Signature([argument, *options, *shared], return_annotation=Mapping[str, Any])

    def python_type(self, key: str) -> Any:
        """The type that a caller in Python may give for `key`. A template is always text."""
        if key in self.resources:
            return _PYTHON_TYPES[self.resources[key]]
        if key in self.list_keys:
            return str | Sequence[Any]
        given = _without_limits(self.hints[key])
        return given if given is Any or key in self.verbatim_keys else str | given

    def __repr__(self) -> str:
        return f"checks.{self.name}"


_OPAQUE = (
    Resource.JUDGES,
    Resource.EMBEDDER,
    Resource.FUNCTION,
    Resource.FOLDER,
    Resource.EXAMPLES,
)
"""The resources that become objects of bakeoff's own, which need no further checking."""

_PYTHON_TYPES: dict[Resource, Any] = dict.fromkeys(Resource, Any) | {
    Resource.FUNCTION: str | Callable[..., Any],
    Resource.COMMAND: Sequence[str],
    Resource.FOLDER: str | None,
    Resource.PROSE: str | Mapping[str, str],
    Resource.EXAMPLES: str | Sequence[Mapping[str, Any]] | None,
}


def _key(parameter: str) -> str:
    return parameter.removesuffix("_")


def python_name(key: str) -> str:
    """Spell a suite key as a Python parameter."""
    return f"{key}_" if key in ("not", "with") else key


def shared_parameters() -> list[inspect.Parameter]:
    """Describe `SharedOptions` as keyword parameters."""
    return [
        inspect.Parameter(
            python_name(each.encode_name),
            inspect.Parameter.KEYWORD_ONLY,
            default=each.default,
            annotation=_without_limits(each.type),
        )
        for each in structs.fields(SharedOptions)
    ]


def _without_limits(hint: Any) -> Any:
    """Reduce a type to what a type checker can hold a caller to: `Count` becomes `int`."""
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return _without_limits(parts[0])
    if origin in (Union, UnionType):
        return Union[tuple(map(_without_limits, parts))]  # noqa: UP007  (`|` takes no tuple)
    if origin is list:
        return Sequence[_without_limits(parts[0])]  # type: ignore[misc]
    if origin is dict:
        return Mapping[str, Any]
    return str if origin is Literal else hint


@overload
def kind(declaration: Callable[..., Scorer], /) -> Kind: ...
@overload
def kind(**traits: Unpack[Traits]) -> Callable[[Callable[..., Scorer]], Kind]: ...
def kind(declaration: Callable[..., Scorer] | None = None, /, **traits: Unpack[Traits]) -> Any:
    """Declare a kind of check, as `@kind` or as `@kind(event="tool_call")`."""
    if declaration is None:
        return partial(kind, **traits)
    KINDS[declaration.__name__] = Kind(declaration, **traits)
    return KINDS[declaration.__name__]


def kind_of(entry: Mapping[str, Any]) -> Kind:
    """Find the one kind that a check's entry names, or raise `InvalidError`."""
    kinds = [KINDS[key] for key in entry if key in KINDS]
    if len(kinds) > 1:  # Beside another kind, `file` is the shared option.
        kinds = [each for each in kinds if each.name not in SHARED_KEYS]
    if len(kinds) == 1:
        return kinds[0]
    if kinds:
        both = " and ".join(f"`{each.name}`" for each in kinds)
        raise InvalidError(f"has {both}. Give each a list item of its own.", kinds[1].name)
    options = {*SHARED_KEYS, *(option for each in KINDS.values() for option in each.types)}
    for key in entry:
        if key not in options:
            raise InvalidError(f"unknown check. {suggest(str(key), sorted(KINDS))}", key)
    raise InvalidError(f"names no kind of check. {suggest('', sorted(KINDS))}")
