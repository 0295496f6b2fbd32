"""A row of a CSV file or a spreadsheet, as a test."""

import re
from dataclasses import replace
from typing import Any

from bakeoff.importers.parts import Part
from bakeoff.importers.promptfoo.assertions.reader import SUPPORTED, UNSUPPORTED
from bakeoff.importers.promptfoo.scripts import names_script
from bakeoff.support.errors import InvalidError, did_you_mean
from bakeoff.support.validation import conform

COLUMNS = ("__expected", "__expected1", "__description", "__metric", "__threshold")
_OTHERS = ("__prefix", "__suffix", "__providerOutput", "__metadata", "__config")
_NAMES = {name.lower(): name for name in (*COLUMNS, *_OTHERS)}

_TYPES = "|".join(sorted({*SUPPORTED, *UNSUPPORTED} - {"assert-set"}, key=len, reverse=True))
_CELL = re.compile(rf"(?s)((?:not-)?({_TYPES}))(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?")
_SHORTHANDS = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
_THRESHOLDS = {**dict.fromkeys(["cost", "latency", "levenshtein", "rouge-n"], 0.75), "similar": 0.8}


def test_of(row: Part) -> Part:
    """Turn a row into a test. Columns are variables, except special ones such as `__expected`."""
    test: dict[str, Any] = {"vars": {}, "assert": [], "options": {}, "metadata": {}}
    thresholds, metric = {}, None
    for written, cell in row.value.items():
        with row[written].guard():
            column = _as_special(written)
            if not column.startswith("__"):
                test["vars"][column] = cell
                if re.match("_(expected|description|metric|threshold|metadata)", column):
                    row[column].warn(f"this is a variable. Did you mean `_{column}`?")
            elif not cell.strip():
                continue
            elif column.startswith("__expected"):
                test["assert"].append(_assertion(cell.strip()))
            elif column in ("__prefix", "__suffix"):
                test["options"][column[2:]] = cell
            elif column in ("__description", "__providerOutput"):
                test[column[2:]] = cell
            elif column == "__threshold":
                test["threshold"] = conform(cell, float, from_text=True)
            elif key := re.fullmatch(r"__metadata:(.+?)(\[\])?", column):
                items = [item.strip().replace(r"\,", ",") for item in re.split(r"(?<!\\),", cell)]
                test["metadata"][key[1]] = items if key[2] else cell
            elif target := re.fullmatch(r"__config:__expected([1-9]\d*)?:threshold", column):
                thresholds[int(target[1] or 1) - 1] = conform(cell, float, from_text=True)
            elif column.startswith("__config"):
                raise InvalidError("must be called `__config:__expectedN:threshold`.")
            elif column == "__metric":
                metric = cell
            else:
                test["vars"][column] = cell
                remedy = did_you_mean(column, COLUMNS)
                row[column].warn(f"no such special column, so it is a variable. {remedy}".strip())
    for number, assertion in enumerate(test["assert"]):
        assertion["threshold"] = thresholds.get(number, assertion.get("threshold"))
        assertion["metric"] = metric
    return replace(row, value=test)


def _as_special(column: str) -> str:
    """Correct a special column's letter case, so that an assertion never becomes a variable."""
    word, colon, rest = column.partition(":")
    name = _NAMES.get(word.lower().rstrip("0123456789"))
    return name + word[len(name) :] + colon + rest if name else column


def _assertion(cell: str) -> dict[str, Any]:
    """Read an `__expected` cell: `[not-]TYPE[(THRESHOLD)][:VALUE]`, or else text to equal."""
    word, colon, rest = cell.partition(":")
    if colon and word in _SHORTHANDS:
        return {"type": _SHORTHANDS[word], "value": rest.strip()}
    if names_script(cell):
        return {"type": "python" if re.search(r"\.py\b", cell) else "javascript", "value": cell}
    if not (match := _CELL.fullmatch(cell)):
        return {"type": "equals", "value": cell}
    full_type, base_type, threshold, value = match.groups()
    return {
        "type": full_type,
        "value": value and value.strip(),
        "threshold": float(threshold) if threshold else _THRESHOLDS.get(base_type),
    }
