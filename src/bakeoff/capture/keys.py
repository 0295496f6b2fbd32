"""Stand-in keys, for an app that must start on a machine that has none."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from bakeoff.support.values import is_blank

_VARIABLES = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY")
_PLACEHOLDER = "placeholder"


def lacks_keys() -> bool:
    return bool(_missing_keys())


def _missing_keys() -> dict[str, str | None]:
    """The variables that hold no key, as they are. CI makes a secret that it withholds empty."""
    values = {name: os.environ.get(name) for name in _VARIABLES}
    return {name: value for name, value in values.items() if is_blank(value)}


@contextmanager
def placeholder_keys() -> Iterator[None]:
    """Set the missing keys while the block lasts, since an SDK makes no request without one."""
    missing = _missing_keys()
    os.environ.update(dict.fromkeys(missing, _PLACEHOLDER))
    try:
        yield
    finally:
        for name, before in missing.items():
            if os.environ.get(name) != _PLACEHOLDER:
                continue
            if before is None:
                del os.environ[name]
            else:
                os.environ[name] = before
