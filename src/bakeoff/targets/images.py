"""Images and PDF files that a case names.

A case's values are data that may come from anyone, so they reach only under the suite's folder.
"""

import hashlib
import os
import re
from pathlib import Path

from bakeoff.core.message import Image
from bakeoff.support import limits
from bakeoff.support.errors import InvalidError
from bakeoff.support.wording import quote

_SIGNATURES = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8",
    "image/webp": rb"(?s)RIFF....WEBP",
    "application/pdf": rb"(?s).{0,1024}?%PDF-\d",  # Readers allow some bytes before the header.
}


def read_image(name: str, folder: Path) -> Image:
    path = folder / name
    if not os.path.isfile(path) or not path.resolve().is_relative_to(folder.resolve()):
        raise InvalidError(f"there is no image or PDF file {quote(name)} under the suite's folder.")
    if path.stat().st_size > limits.TEXT_SIZE:
        raise InvalidError(f"{limits.too_large(quote(name))}.")
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InvalidError(f"cannot read {quote(name)}: {error.strerror}.") from None
    for media_type, signature in _SIGNATURES.items():
        if re.match(signature, data):
            return Image(path.name, media_type, hashlib.sha256(data).hexdigest(), data)
    raise InvalidError(f"{quote(name)} is not a PNG, JPEG, GIF, WebP or PDF file.")
