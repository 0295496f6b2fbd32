"""The argument SUITE and the flags of a run, for every command that takes them."""

from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import click

from bakeoff.api.options import OPTIONS, Option
from bakeoff.cli import console

if TYPE_CHECKING:
    from bakeoff.api.suite import Suite


def suite_argument(command: console.Command) -> console.Command:
    """Give a command the argument SUITE, which promptfoo's users give after -c."""

    def choose(ctx: click.Context, argument: click.Parameter, file: str | None) -> str:
        named = _named_suites(ctx, [file] if file else [])
        if len(named) > 1:
            raise click.UsageError("give one suite.")
        return named[0]

    argument = click.argument("suite", required=False, type=click.Path(), callback=choose)
    return argument(_config_option(command))


def suites_argument(command: console.Command) -> console.Command:
    """Give a command any number of SUITE arguments."""

    def choose(ctx: click.Context, argument: click.Parameter, files: Sequence[str]) -> list[str]:
        # promptfoo merges several configs into one, so running each alone would mislead.
        if ctx.meta.get("configs") and len(_named_suites(ctx, files)) > 1:
            raise click.UsageError("give one suite. To run several, name them without -c.")
        return _named_suites(ctx, files)

    argument = click.argument(
        "suites", nargs=-1, metavar="[SUITE]...", type=click.Path(), callback=choose
    )
    return argument(_config_option(command))


def _config_option(command: console.Command) -> console.Command:
    def remember(ctx: click.Context, option: click.Parameter, files: tuple[str, ...]) -> None:
        ctx.meta["configs"] = files

    settings: dict[str, Any] = {"multiple": True, "is_eager": True, "expose_value": False}
    return click.option(
        "-c", "--config", metavar="FILE", callback=remember, help="The same as SUITE.", **settings
    )(command)


def _named_suites(ctx: click.Context, files: Sequence[str]) -> list[str]:
    return [*files, *ctx.meta.get("configs", ())] or ["."]


def run_options(*, leave_out: Collection[str] = ()) -> Callable[[Any], Any]:
    """Give a command a flag for each of the `RunOptions`. `from_flags` reads their values."""
    flags = []
    for name, option in OPTIONS.items():
        if name in leave_out:
            continue
        if option.flags:
            flags.append(_flag(name, option))
        if option.off_help:
            flags.append(click.option(f"--no-{name}", is_flag=True, help=option.off_help))

    def add_flags(command: Any) -> Any:
        for flag in reversed(flags):
            command = flag(command)
        return command

    return add_flags


def _flag(name: str, option: Option) -> Callable[[Any], Any]:
    names = [*option.flags.split(), name]
    if option.type is bool:
        return click.option(*names, is_flag=True, help=option.help)
    return click.option(
        *names,
        type=option.type if option.type in (int, float) else str,
        metavar=option.metavar,
        multiple=option.is_repeatable,
        help=f"{option.help} Repeatable." if option.is_repeatable else option.help,
    )


def from_flags(flags: dict[str, Any]) -> dict[str, Any]:
    """The `RunOptions` that a command's flags amount to."""
    options = {name: value for name, value in flags.items() if name in OPTIONS}
    for name in OPTIONS:
        if flags.get(f"no_{name}"):
            if options.get(name):
                raise click.UsageError(f"give --{name} or --no-{name}, not both.")
            options[name] = False
    return options | {"progress": True}


dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Estimate calls and cost. Needs no key."
)


def only_replays(options: dict[str, Any]) -> bool:
    """Whether a recording must answer every call, so that none is made."""
    return bool(options.get("replay") and not options.get("record"))


def load_suite(path: str, *, is_offline: bool) -> "Suite":
    """Load a suite. If nothing will be called, a Python file may be imported without its keys."""
    from bakeoff.api.suite import load
    from bakeoff.suite.python_file import needing_no_keys

    with needing_no_keys() if is_offline and path.endswith(".py") else nullcontext():
        return load(path)
