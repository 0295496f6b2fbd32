"""OpenRouter's live list of models, kept for a day."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from bakeoff.core.outcome import CallError
from bakeoff.providers.catalogue import located
from bakeoff.providers.failures import failure
from bakeoff.providers.http import Http
from bakeoff.providers.price_table import Listing
from bakeoff.providers.remote import WRONG_SHAPE
from bakeoff.support import files
from bakeoff.support.errors import StorageError
from bakeoff.support.jsondata import digest, encode, parse_json
from bakeoff.support.privacy import expand_variables

_FRESH_SECONDS = 24 * 3600
_TIMEOUT_SECONDS = 10


def openrouter_listings(home: Path, *, use_cache: bool) -> list[Listing]:
    """Return OpenRouter's models, or raise `CallError` with no fresh copy and no network."""
    url = f"{expand_variables(located('openrouter').base_url).rstrip('/')}/models"
    copy = home / f"models-{digest(url)[:8]}.json"
    with suppress(OSError, ValueError):
        if use_cache and time.time() - copy.stat().st_mtime < _FRESH_SECONDS:
            return msgspec.json.decode(copy.read_bytes(), type=list[Listing])
    found = asyncio.run(_fetch(url))
    with suppress(StorageError), files.writing(copy) as file:
        file.write(encode(found))
    return found


async def _fetch(url: str) -> list[Listing]:
    http = Http()
    try:
        response = await asyncio.wait_for(http.send("GET", url, {}, None), _TIMEOUT_SECONDS)
        if response.status != 200:
            raise failure(response)
        rows = [_row(model) for model in parse_json(response.text)["data"]]
        return msgspec.convert(rows, list[Listing])
    except (TimeoutError, *WRONG_SHAPE):
        raise CallError("it gave no list of models") from None
    finally:
        await http.close()


def _row(model: Any) -> list[Any]:
    pricing = model.get("pricing") or {}
    per_token = [float(pricing.get(key, -1)) for key in ("prompt", "completion")]
    # -1 is unknown.
    prices = [round(price * 1e6, 6) if price >= 0 else None for price in per_token]
    return [f"openrouter/{model['id']}", *prices, model.get("context_length")]
