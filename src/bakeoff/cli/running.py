"""The commands `run`, `race` and `validate`."""

import signal
import sys
from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, NoReturn

import click

from bakeoff.api.options import OPTIONS, Option
from bakeoff.cli import console

if TYPE_CHECKING:
    from bakeoff.api.run import Run
    from bakeoff.api.suite import Suite


def suite_argument(command: console.Command) -> console.Command:
    """Gives a command the argument SUITE, which promptfoo's users give after -c."""

    def choose(ctx: click.Context, argument: click.Parameter, file: str | None) -> str:
        named = _named_suites(ctx, [file] if file else [])
        if len(named) > 1:
            raise click.UsageError("give one suite.")
        return named[0]

    argument = click.argument("suite", required=False, type=click.Path(), callback=choose)
    return argument(_config_option(command))


def _suites_argument(command: console.Command) -> console.Command:
    """Gives a command any number of SUITE arguments."""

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
    """Gives a command a flag for each of the `RunOptions`. `from_flags` reads their values."""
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


@click.command()
@_suites_argument
@run_options()
@dry_run_option
@console.verbose_option
@console.json_option
def run(suites: list[str], **flags: Any) -> None:
    """Run a suite: every arm on every case.

    Several suites are run in turn, and the exit code is the gravest of theirs.
    """
    from bakeoff.api.suite import Suite

    if len(suites) > 1:
        _run_several(suites, **flags)
    _carry_out(Suite.run, suites[0], **flags)


@click.command()
@suite_argument
@run_options(leave_out=["baseline", "since", "batch", "wait", "cancel"])
@dry_run_option
@console.verbose_option
@console.json_option
def race(**flags: Any) -> None:
    """Find the best arm with as few calls as it can.

    Arms drop out as the evidence comes in. --dry-run gives the most that it could cost.
    """
    from bakeoff.api.suite import Suite

    _carry_out(Suite.race, **flags)


def stop_on_signals() -> None:
    """Treat a cancelled CI job and a closed terminal like Ctrl-C, so that work is kept."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sys.platform == "win32":
        signal.signal(signal.SIGBREAK, signal.default_int_handler)
    elif signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:  # Under `nohup` it must stay ignored.
        signal.signal(signal.SIGHUP, signal.default_int_handler)


def _carry_out(
    start: Callable[..., "Run"],
    suite: str,
    dry_run: bool,
    verbose: bool,
    as_json: bool,
    **flags: Any,
) -> NoReturn:
    """Run or race one suite, print its report, and exit with its gate's code."""
    stop_on_signals()
    options = from_flags(flags)
    if dry_run:
        _dry_run(suite, options, as_json)
    with console.users_output_to_stderr():
        finished = start(_load(suite, is_offline=_is_offline(options)), **options)
    print_run(finished, verbose, as_json)
    sys.exit(finished.gate.exit_code)


def _run_several(
    paths: Sequence[str], dry_run: bool, verbose: bool, as_json: bool, **flags: Any
) -> NoReturn:
    from bakeoff.api.several_suites import SeveralSuites
    from bakeoff.reports import several_report

    stop_on_signals()
    options = from_flags(flags)
    is_offline = dry_run or _is_offline(options)
    suites = SeveralSuites(paths, options, lambda path: _load(path, is_offline=is_offline))
    if dry_run:
        with console.users_output_to_stderr():
            forecasts = suites.forecasts()
        if as_json:
            console.print_json(several_report.forecasts_document(forecasts))
        else:
            console.print_sections(several_report.forecast_sections(forecasts))
        sys.exit(int(suites.is_over_budget(forecasts.values())))
    with console.users_output_to_stderr():
        summaries = suites.run()
    if as_json:
        console.print_json(several_report.document(summaries))
    else:
        console.print_sections(several_report.sections(summaries, verbose=verbose))
    sys.exit(several_report.exit_code(summaries))


def _is_offline(options: dict[str, Any]) -> bool:
    return bool(options.get("replay") and not options.get("record"))


def _dry_run(suite: str, options: dict[str, Any], as_json: bool) -> NoReturn:
    from bakeoff.reports import forecast_report

    with console.users_output_to_stderr():
        forecast = _load(suite, is_offline=True).dry_run(**options)
    if as_json:
        console.print_json(forecast_report.document(forecast))
    else:
        console.print_sections(forecast_report.sections(forecast))
    sys.exit(int(forecast.is_over_budget))


def _load(path: str, *, is_offline: bool) -> "Suite":
    from bakeoff.api.suite import load
    from bakeoff.suite.python_file import needing_no_keys

    with needing_no_keys() if is_offline and path.endswith(".py") else nullcontext():
        return load(path)


def print_run(run: "Run", verbose: bool, as_json: bool) -> None:
    """Print a run's report, as text or as JSON."""
    from bakeoff.reports.files import results_file
    from bakeoff.reports.run import run_report

    if as_json:
        console.print_json(results_file.figures(run._summary))
    else:
        console.print_sections(run_report.for_terminal(run._summary, verbose=verbose))


@click.command()
@suite_argument
@click.option("--live", is_flag=True, help="Also make one small real call to each model and judge.")
@console.json_option
def validate(suite: str, live: bool, as_json: bool) -> None:
    """List every error and warning in a suite. It makes no call without --live."""
    from pathlib import Path

    from bakeoff.api.foreign import find_suite
    from bakeoff.support.errors import SuiteError
    from bakeoff.support.wording import counted, printable

    suite, models = str(find_suite(Path(suite))), []
    try:
        with console.users_output_to_stderr():
            loaded = _load(suite, is_offline=not live)
            problems = loaded.validate()
            if live and not any(problem.severity == "error" for problem in problems):
                from bakeoff.api.live_check import check_models

                models = check_models(loaded._document)
                problems += [each for model in models for each in model.problems]
    except SuiteError as error:
        problems = list(error.problems)
    errors = sum(problem.severity == "error" for problem in problems)
    if as_json:
        document = {"valid": not errors, "problems": problems}
        console.print_json(document | {"models": models} if live else document)
    else:
        for model in models:
            if model.summary:
                console.say(f"ok: {model.model}: {model.summary}")
        for problem in problems:
            console.say(f"{problem.severity}: {problem}")
        counts = f"{counted(errors, 'error')}, {counted(len(problems) - errors, 'warning')}"
        click.echo(printable(f"{suite} is {'not valid' if errors else 'valid'}: {counts}."))
    sys.exit(2 if errors else 0)


COMMANDS = (run, race, validate)
