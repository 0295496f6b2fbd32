"""Verifies the options of a run, and turns them into the selection that is stored with it."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePath
from typing import Annotated, Any, cast

from msgspec import Meta
from msgspec.structs import replace

from bakeoff.api.options import OPTIONS, Option, RunOptions
from bakeoff.core.race import RaceRules
from bakeoff.core.run import Selection
from bakeoff.support.errors import ErrorCollector, InvalidError, KeyPath, UsageError, suggest
from bakeoff.support.system import relative_path
from bakeoff.support.validation import Name, conform, given_fields


def verify_options(given: Mapping[str, Any]) -> RunOptions:
    """The options that are set, each as its declared type, or a `UsageError` for all mistakes."""
    if unknown := sorted(given.keys() - OPTIONS.keys()):
        raise UsageError(f"{unknown[0]}: unknown option. {suggest(unknown[0], OPTIONS)}")
    mistakes, verified = ErrorCollector(), {}
    for name, value in given.items():
        if value is not None:
            with mistakes.at(name):
                verified[name] = _verified(value, OPTIONS[name])
    if mistakes.found:
        raise options_error(mistakes.found)
    options = cast(RunOptions, verified)
    if options.get("name") == "latest":
        raise UsageError("`latest` always means the newest run. Choose another name.")
    if options.get("only") and options.get("resume"):
        raise UsageError("a resumed run keeps its cases. Leave out --only.")
    if options.get("record") and options.get("resume"):
        raise UsageError("--record needs a whole run, so it does not go with --resume.")
    return options


def options_error(mistakes: Iterable[tuple[KeyPath, str]]) -> UsageError:
    """One error with a line for each mistake, which starts with the name of its option."""
    return UsageError("\n".join(f"{path[0]}: {text}" for path, text in mistakes))


def _verified(value: Any, option: Option) -> Any:
    if option.type is object or (value is False and option.off_help):
        return value
    if option.is_repeatable:
        values = [value] if isinstance(value, str | os.PathLike) else value
        return tuple(conform(values, list[Name]))
    if option.type in (int, float):
        return conform(value, Annotated[option.type, Meta(ge=option.least, le=option.most)])
    return conform(value, bool if option.type is bool else Name)


def select(
    options: RunOptions, folder: Path, resumed: Selection | None, *, is_race: bool
) -> Selection:
    """How this run departs from its suite. What a `resumed` run had holds, unless given again."""
    fields = given_fields(resumed or Selection())
    for name, value in options.items():
        option = OPTIONS[name]
        if not option.is_stored or value == ():
            continue
        if option.off_help and value is False:
            fields[f"no_{name}"] = True
        elif option.type is not object and value is not False:
            fields[name] = _from_folder(value, folder) if option.type is PurePath else value
            if option.off_help:
                fields[f"no_{name}"] = False
    if is_race:
        fields["race"] = _race_rules(options, resumed.race if resumed else None)
    selection = Selection(**fields)
    if selection.batch and is_race:
        raise UsageError("a race would wait for a batch in each of its rounds. Use `run --batch`.")
    if not selection.batch and (options.get("cancel") or options.get("wait") is False):
        raise UsageError("--no-wait and --cancel are for a run that was started with --batch.")
    return selection


def _from_folder(path: Any, folder: Path) -> Any:
    """A path, or each of several, as seen from the suite's folder."""
    if isinstance(path, tuple):
        return tuple(relative_path(each, folder).as_posix() for each in path)
    return relative_path(path, folder).as_posix()


def _race_rules(options: RunOptions, resumed: RaceRules | None) -> RaceRules:
    if options.get("baseline"):
        raise UsageError("a race leaves cases untried, so only `run` takes a baseline.")
    given = {name: value for name, value in options.items() if name in RaceRules.__struct_fields__}
    try:
        rules = conform(replace(resumed or RaceRules(), **given), RaceRules)
    except InvalidError as error:
        raise options_error(error.mistakes) from None
    if resumed and rules != resumed:
        raise UsageError("a resumed race keeps its seed and margin. Leave them out.")
    return rules
