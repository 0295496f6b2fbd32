"""Stand-in keys, for an app that must start on a machine that has none."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

_VARIABLES = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY")
_PLACEHOLDER = "placeholder"


def lacks_keys() -> bool:
    return any(name not in os.environ for name in _VARIABLES)


@contextmanager
def placeholder_keys() -> Iterator[None]:
    """Set the missing keys while the block lasts, since an SDK makes no request without one."""
    missing = [name for name in _VARIABLES if name not in os.environ]
    os.environ.update(dict.fromkeys(missing, _PLACEHOLDER))
    try:
        yield
    finally:
        for name in missing:
            if os.environ.get(name) == _PLACEHOLDER:
                del os.environ[name]
