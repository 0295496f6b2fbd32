"""Parquet, a batch of rows at a time. Values keep their types, and dates become text."""

import math
from collections.abc import Iterator
from datetime import datetime, time
from decimal import Decimal
from typing import Any

from bakeoff.suite.casefiles.row import CaseFile, Row, Rows
from bakeoff.suite.textfile import UserFile
from bakeoff.support.jsondata import spelled_float
from bakeoff.support.values import is_blank

_BATCH_ROWS = 256
_BUFFER_BYTES = 2**20
_PANDAS_INDEX = "__index_level_"


def read(source: CaseFile) -> Rows:
    """Yield each row. Its number, from 1, stands where a text file would give a line."""
    for number, fields in enumerate(read_records(source.file), 1):
        if not all(map(is_blank, fields.values())):  # As in a CSV file, an empty row is no case.
            yield Row(number, fields)


def read_records(file: UserFile) -> Iterator[dict[str, Any]]:
    """Yield each row of a Parquet file as the values that JSON would hold."""
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise file.error(None, "Parquet needs an extra: pip install 'bakeoff[parquet]'") from None
    try:
        with pyarrow.parquet.ParquetFile(file.path, buffer_size=_BUFFER_BYTES) as table:
            names = [n for n in table.schema_arrow.names if not n.startswith(_PANDAS_INDEX)]
            if len(set(names)) < len(names):
                repeated = next(name for name in names if names.count(name) > 1)
                raise file.error(None, f"two columns are called `{repeated}`. Rename one.")
            for batch in table.iter_batches(_BATCH_ROWS, use_threads=False):
                columns = [_values(batch[name]) for name in names]
                for values in zip(*columns, strict=True):
                    yield dict(zip(names, values, strict=True))
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError, KeyError) as error:
        # The last two come from a date past the year 9999, and from a map that repeats a key.
        raise file.error(None, f"cannot be read as Parquet: {error}") from None


def _values(column: Any) -> list[Any]:
    import pyarrow

    if pyarrow.types.is_float32(column.type):
        # By way of its text, 0.1 stays 0.1 and does not become 0.10000000149.
        column = column.cast(pyarrow.string()).cast(pyarrow.float64())
    elif pyarrow.types.is_timestamp(column.type):  # Python's own type has no nanoseconds.
        column = column.cast(pyarrow.timestamp("us", column.type.tz), safe=False)
    return [_as_json(value) for value in column.to_pylist(maps_as_pydicts="strict")]


def _as_json(value: Any) -> Any:
    match value:
        case str() | int() | None:
            return value
        case float():
            return None if math.isnan(value) else value
        case list():
            return [_as_json(item) for item in value]
        case dict():
            return {str(key): _as_json(item) for key, item in value.items()}
        case Decimal():
            return spelled_float(str(value))
        case bytes():
            return value.decode(errors="replace")
        case datetime() if value.time() == time() and value.tzinfo is None:
            return str(value.date())
    return str(value)
