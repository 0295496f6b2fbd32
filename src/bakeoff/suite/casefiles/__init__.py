"""Case files, one format a module. Each yields rows, and problems for the rows it cannot read."""

from collections.abc import Callable

from bakeoff.suite.casefiles import delimited, excel, structured
from bakeoff.suite.casefiles.row import CaseFile, Rows
from bakeoff.support.errors import InvalidError

_FORMATS: dict[str, Callable[[CaseFile], Rows]] = {
    ".csv": delimited.read,
    ".tsv": delimited.read,
    ".jsonl": structured.read_json_lines,
    ".ndjson": structured.read_json_lines,
    ".json": structured.read_json,
    ".yaml": structured.read_yaml,
    ".yml": structured.read_yaml,
    ".xlsx": excel.read,
}


def read_rows(source: CaseFile) -> Rows:
    suffix = source.file.path.suffix.lower()
    if suffix not in _FORMATS:
        raise InvalidError(
            f"cannot read cases from `{source.file.path.name}`. Use {', '.join(_FORMATS)}."
        )
    if source.sheet is not None and suffix != ".xlsx":
        raise InvalidError("only an .xlsx file has sheets.", "sheet")
    return _FORMATS[suffix](source)
