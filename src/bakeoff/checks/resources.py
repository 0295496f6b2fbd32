"""Types for the parameters of a check that name something outside it, such as a model or a file.

A kind of check declares what it needs by annotating a parameter, as in `model: Judges`. The suite
looks the value up before any call (see `suite/checks.py`), and the kind receives the thing itself.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Annotated, Any, NamedTuple

from bakeoff.core.tree import Tree
from bakeoff.gateway.route import Route
from bakeoff.support.jsondata import digest
from bakeoff.support.validation import Name
from bakeoff.usercode.process import Arguments


class Resource(Enum):
    """What a parameter's value names."""

    JUDGES = auto()
    EMBEDDER = auto()
    FUNCTION = auto()
    COMMAND = auto()
    FOLDER = auto()
    DATA = auto()
    PROSE = auto()
    EXAMPLES = auto()


@dataclass(frozen=True)
class Folder:
    """The files of a folder that a suite names."""

    tree: Tree = field(repr=False)
    fingerprint: str

    def __str__(self) -> str:
        """This text stands for the folder in the check's fingerprint."""
        return self.fingerprint


class Example(NamedTuple):
    """An answer whose right verdict is known, to show a judge where the bar lies."""

    output: str
    label: str
    input: str = ""
    note: str = ""
    case: str = ""


@dataclass(frozen=True)
class ExampleSet:
    """A judge's examples. It is no list, so that their text is never rendered as a template."""

    items: Sequence[Example]

    def __str__(self) -> str:
        """This text stands for the examples in the check's fingerprint."""
        return digest(self.items)


Judges = Annotated[Sequence[Route], Resource.JUDGES]
"""A model, or a list of them. Calls to them are cached, recorded and budgeted like any other."""
Embedder = Annotated[Any, Resource.EMBEDDER]
"""An embedding model. It arrives as a list of one `Route`; a default is given by its id."""
Function = Annotated[Callable[..., Any], Resource.FUNCTION]
"""`file.py:function`, or the function itself."""
Command = Annotated[Arguments, Resource.COMMAND]
"""An argument list whose program the suite names."""
OptionalFolder = Annotated[Folder | None, Resource.FOLDER]
"""The name of a folder."""
Data = Annotated[Any, Resource.DATA]
"""Data written in place, or the name of a `.json` or `.yaml` file that holds it."""
Prose = Annotated[Name, Resource.PROSE]
"""Text written in place, or `{file: NAME}`."""
OptionalExamples = Annotated[ExampleSet | None, Resource.EXAMPLES]
"""A label file, or a list of labelled answers."""
