"""From a rendered prompt to the messages that a model is sent."""

import base64
import binascii
import hashlib
import re
from pathlib import Path
from typing import Any

from bakeoff.core.message import Image, Message
from bakeoff.importers.promptfoo.prompts import as_json
from bakeoff.suite.textfile import UserFile
from bakeoff.suite.yaml_reader import read_data
from bakeoff.support.errors import InvalidError, SuiteError
from bakeoff.support.values import as_text
from bakeoff.support.wording import quote

_ROLES = ("system", "developer", "user", "assistant")


def messages_of(prompt: str) -> list[Message]:
    """A list of messages in JSON or YAML, or else one message from the user."""
    entries = as_json(prompt)
    if prompt.lstrip().startswith("- role:"):
        try:
            entries = read_data(UserFile(Path()), prompt)
        except SuiteError as error:
            raise InvalidError(f"the rendered messages are {error.problems[0].message}") from None
    elif entries is None and re.match(r'\s*\[\s*\{\s*"(role|content)"', prompt):
        remedy = "Write a value into JSON with `{{ value | dump }}`."
        raise InvalidError(f"the rendered messages are not valid JSON. {remedy}")
    is_chat = isinstance(entries, list) and entries and all(isinstance(e, dict) for e in entries)
    if is_chat and any("role" in entry for entry in entries):
        return list(map(_message, entries))
    return [Message("user", prompt)]


def _message(entry: dict[str, Any]) -> Message:
    if entry.get("role") not in _ROLES or entry.keys() - {"role", "content"}:
        wanted = f"only `content` and a `role` of {', '.join(_ROLES)}"
        raise InvalidError(f"the message {quote(entry)} is not supported: give {wanted}.")
    if not isinstance(content := entry.get("content"), list):
        return Message(entry["role"], as_text(content))
    texts, images = [], []
    for piece in content:
        if isinstance(piece, dict) and "text" in piece:
            texts.append(as_text(piece["text"]))
        else:
            images.append(_image(piece))
    return Message(entry["role"], "\n".join(texts), images)


def _image(piece: Any) -> Image:
    url = piece.get("image_url") if isinstance(piece, dict) else None
    url = url.get("url") if isinstance(url, dict) else url
    try:
        if found := re.fullmatch(r"data:(image/\w+);base64,(.*)", as_text(url), re.DOTALL):
            data = base64.b64decode(found[2], validate=True)
            return Image("image", found[1], hashlib.sha256(data).hexdigest(), data)
    except (binascii.Error, ValueError):
        pass
    wanted = "text, or an `image_url` that holds a file"
    raise InvalidError(f"the content {quote(piece)} is not supported: give {wanted}.")
