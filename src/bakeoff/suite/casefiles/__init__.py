"""Case files, one format a module. Each yields rows, and problems for the rows it cannot read."""

from collections.abc import Callable

from bakeoff.suite.casefiles import delimited, excel, parquet, structured
from bakeoff.suite.casefiles.row import CaseFile, Rows
from bakeoff.support.errors import InvalidError

_TEXT_FORMATS: dict[str, Callable[[CaseFile], Rows]] = {
    ".csv": delimited.read,
    ".tsv": delimited.read,
    ".txt": delimited.read,
    ".jsonl": structured.read_json_lines,
    ".ndjson": structured.read_json_lines,
    ".json": structured.read_json,
    ".yaml": structured.read_yaml,
    ".yml": structured.read_yaml,
}
FORMATS = _TEXT_FORMATS | {".xlsx": excel.read, ".parquet": parquet.read}
"""The reader for each file extension."""


def read_rows(source: CaseFile) -> Rows:
    """Read a file with the reader that its extension names."""
    file = source.file
    if file.suffix not in (_TEXT_FORMATS if file.is_compressed else FORMATS):
        raise InvalidError(
            f"cannot read cases from `{file.path.name}`. Use {', '.join(FORMATS)}. "
            "A text format may have .gz after it."
        )
    if source.sheet is not None and file.suffix != ".xlsx":
        raise InvalidError("only an .xlsx file has sheets.", "sheet")
    return FORMATS[file.suffix](source)
