"""Why part of a log gave no case."""

from enum import Enum


class LeftOut(Enum):
    """A reason, worded to follow a count. In `import --json`, its name in lower case is the key."""

    NOT_JSON = "lines that are not whole JSON objects"
    UNKNOWN_RECORD = "records that are in no known format, or are malformed"
    NO_CONTENT = (
        "model calls that were logged without their messages",
        "Turn on content capture: for the GenAI packages, "
        "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY.",
    )
    FAILED = "model calls that failed"
    NO_REPLY = "conversations with no reply"
    NOT_TEXT = "conversations that hold images, sound or files"
    NO_MODEL_CALL = "traces with no call to a chat model"
    NO_REQUEST = "batch results without their request", "Name the batch's input file too."
    NO_RESULT = "batch requests without their result", "Name the output and error files too."
    SHARED_ID = (
        "batch requests that differ and share a `custom_id`, so their results cannot be matched",
        "Import one batch at a time.",
    )
    REPEATED = "model calls that were logged twice"
    EARLIER_CALL = "earlier calls of a conversation, which its case holds in `messages`"
    SIDE_CALL = "model calls beside the one that gave their trace's answer, such as a router's"

    def __init__(self, what: str, remedy: str = "") -> None:
        self.what, self.remedy = what, remedy
