"""How the heading of a column becomes a name."""

import re
from functools import lru_cache


@lru_cache(maxsize=4096)
def loosely(name: str) -> str:
    """Return one spelling for `Order ID`, `order-id` and `order_id`."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


@lru_cache(maxsize=4096)
def as_variable(name: str) -> str:
    """Return a column's name in templates: `price_usd` for `Price (USD)`, `_2024` for `2024`."""
    if (words := loosely(name)).isidentifier():
        return words
    words = re.sub(r"[\W_]+", "_", words).rstrip("_")
    return f"_{words}" if words[:1].isdigit() else words
