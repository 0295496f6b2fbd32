"""What the reader of each log format yields."""

from enum import Enum
from typing import Any, NamedTuple

MALFORMED = (AttributeError, LookupError, TypeError, ValueError, RecursionError)
"""What reading a record raises when the record does not have the shape of its format."""


class StepKind(Enum):
    """The part that a logged step plays in a conversation."""

    MODEL_CALL = "a call to a model, within a trace"
    ROOT = "the outermost step of a trace, which has the app's own input and output"
    OTHER = "any other step of a trace, such as a tool call"
    EXAMPLE = "a whole conversation of a fine-tuning file"
    BATCH_REQUEST = "a line of a batch's input file"
    BATCH_RESULT = "a line of a batch's output or error file"


class LogStep(NamedTuple):
    """One span, observation, run or line of a log, with its content still as it was logged."""

    kind: StepKind
    trace: str
    """The id of its trace or, in a batch, its `custom_id`. Empty if it has neither."""
    request: Any = None
    response: Any = None
    model: str | None = None
    has_failed: bool = False
    is_malformed: bool = False
