"""Joins a template, the styles and the scripts into one page."""

import base64
import hashlib
import re
import zlib
from collections.abc import Iterable, Iterator
from importlib import metadata, resources
from typing import Any, BinaryIO
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from bakeoff.reports.blocks import Line, Table
from bakeoff.reports.html.texts import readable

_STYLES = ["theme", "page", "blocks", "charts", "grid", "case", "labelling"]
# The scripts are joined into one module, so each may use the names that the others declare.
_SCRIPTS = [
    "dom",
    "address",
    "records",
    "text",
    "search",
    "filters",
    "toolbar",
    "saving",
    "previews",
    "grid",
    "diff",
    "reply",
    "case",
    "labels",
    "labelling",
    "explorer",
    "tables",
    "page",
]


def _finalize(value: Any) -> Any:
    """Applied to all that a template prints. `Markup`, a subclass of `str`, is left as it is."""
    return readable(value) if type(value) is str else value


def _with_code(sentence: str) -> Markup:
    """Sets in a code font the settings and commands that a sentence names between backticks."""
    escaped = str(escape(readable(sentence)))
    return Markup(re.sub(r"`([a-z_ -]+)`", r"<code>\1</code>", escaped))


def _address(**keys: str | None) -> str:
    """A link to a view of the page, in the form that `script/address.js` reads."""
    given = {key: value for key, value in keys.items() if value is not None}
    return "#" + urlencode(given, errors="replace")


_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_finalize,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.tests["table"] = lambda part: isinstance(part, Table)
_templates.filters["as_line"] = lambda cell: Line(cell) if isinstance(cell, str) else cell
_templates.filters["css_percent"] = lambda share: f"{share * 100:.2f}%"
_templates.filters["with_code"] = _with_code
_templates.globals["address"] = _address


def _source(path: str) -> str:
    return resources.files(__package__).joinpath(path).read_text(encoding="utf-8")


def _policy(scripts: Iterable[str]) -> str:
    """A content security policy that forbids every request, and every script but these."""
    digests = (base64.b64encode(hashlib.sha256(each.encode()).digest()) for each in scripts)
    allowed = " ".join(f"'sha256-{digest.decode()}'" for digest in digests)
    return (
        f"default-src 'none'; script-src {allowed}; style-src 'unsafe-inline'; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )


def write_page(file: BinaryIO, template: str, **content: Any) -> None:
    """Write a template that extends `page.html`, piece by piece. `content` is its variables."""
    licence, diff = _source("vendor/jsdiff/LICENSE"), _source("vendor/jsdiff/diff.min.js")
    scripts = [
        f"/* jsdiff\n\n{licence}*/\n{diff}",
        "\n".join(_source(f"script/{name}.js") for name in _SCRIPTS),
    ]
    pieces = _templates.get_template(template).generate(
        policy=_policy(scripts),
        scripts=map(Markup, scripts),
        style=Markup("\n".join(_source(f"style/{name}.css") for name in _STYLES)),
        version=metadata.version("bakeoff"),
        **content,
    )
    file.writelines(piece.encode() for piece in pieces)


def fragment(template: str, **content: Any) -> str:
    """Render a template by itself, with no styles or scripts."""
    return _templates.get_template(template).render(**content)


def packed(records: Iterable[bytes]) -> Iterator[Markup]:
    """JSON values as one deflated list in base64, which is small and can hold no markup."""
    deflater = zlib.compressobj(level=4)
    waiting = deflater.compress(b"[")
    for number, record in enumerate(records):
        waiting += deflater.compress(b"," + record if number else record)
        # Base64 pads whatever is not a multiple of three bytes, and padding may only come last.
        if ready := len(waiting) // 3 * 3:
            yield Markup(base64.b64encode(waiting[:ready]).decode())
            waiting = waiting[ready:]
    yield Markup(base64.b64encode(waiting + deflater.compress(b"]") + deflater.flush()).decode())
