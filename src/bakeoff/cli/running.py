"""`run` and `validate`."""

import signal
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

import click

from bakeoff.cli import console

if TYPE_CHECKING:
    from bakeoff.api.run import Run

RUN_FORMATS = ".html, .json, .jsonl, .csv, .md or .xml (JUnit)"


def suite_argument(command: console.Command) -> console.Command:
    """SUITE, which promptfoo's users give after -c."""

    def remember(ctx: click.Context, option: click.Parameter, files: tuple[str, ...]) -> None:
        ctx.meta["configs"] = files

    def choose(ctx: click.Context, argument: click.Parameter, file: str | None) -> str:
        named = [*filter(None, [file]), *ctx.meta.get("configs", ())]
        if len(named) > 1:
            raise click.UsageError("give one suite.")
        return named[0] if named else "."

    argument = click.argument("suite", required=False, type=click.Path(), callback=choose)
    settings: dict[str, Any] = {"multiple": True, "is_eager": True, "expose_value": False}
    option = click.option(
        "-c", "--config", metavar="FILE", callback=remember, help="The same as SUITE.", **settings
    )
    return argument(option(command))


def _repeatable(flag: str, name: str, metavar: str, text: str) -> Callable[[Any], Any]:
    return click.option(flag, name, multiple=True, metavar=metavar, help=f"{text} Repeatable.")


_RUN_OPTIONS = (
    suite_argument,
    click.option("--name", help="A name to find this run by."),
    click.option("--trials", "--repeat", type=int, metavar="N", help="Try each case N times."),
    click.option(
        "-j", "--concurrency", type=int, metavar="N", help="Make at most N calls at once."
    ),
    click.option("--limit", type=int, metavar="N", help="Only the first N cases."),
    _repeatable("--tag", "tags", "TAG", "Only cases with this tag."),
    _repeatable("--id", "ids", "ID", "Only this case."),
    _repeatable("--arm", "arms", "NAME", "Only this arm."),
    _repeatable(
        "--model", "models", "ID", "Use this model, by id or name, instead of the suite's."
    ),
    _repeatable("--prompt", "prompts", "FILE", "Use this prompt instead of the suite's."),
    click.option("--cases", metavar="FILE", help="Use these cases instead of the suite's."),
    click.option("--no-cache", is_flag=True, help="Neither read nor write the cache."),
    click.option("--dry-run", is_flag=True, help="Estimate calls and cost. Needs no key."),
    click.option(
        "--max-cost", "max_cost_usd", type=float, metavar="USD", help="Stop at this spend."
    ),
    click.option("--record", metavar="FILE", help="Keep every call in this file, to replay."),
    click.option("--replay", metavar="FILE", help="Answer every call from this recording."),
    click.option("--resume", is_flag=True, help="Complete this suite's last unfinished one."),
    click.option("--ray", metavar="ADDRESS", help="Do the heavy work on this Ray cluster."),
    console.output_option(RUN_FORMATS),
    console.verbose_option,
    console.json_option,
)


def _run_options(command: console.Command) -> console.Command:
    for option in reversed(_RUN_OPTIONS):
        command = option(command)
    return command


@click.command()
@_run_options
@click.option("--baseline", metavar="FILE", help="Fail if a case is worse than in this file.")
@click.option("--no-baseline", is_flag=True, help="Set aside the baseline that the suite names.")
def run(**options: Any) -> None:
    """Run a suite: every arm on every case."""
    from bakeoff.api.suite import Suite

    _carry_out(Suite.run, **options)


@click.command()
@_run_options
@click.option("--seed", type=int, metavar="N", help="Another order of the cases (0).")
@click.option("--margin", type=float, metavar="SHARE", help="How near the best will do (0.02).")
def race(seed: int | None, margin: float | None, **options: Any) -> None:
    """Find the best arm with as few calls as it can.

    Arms drop out as the evidence comes in. --dry-run gives the most that it could cost.
    """
    from bakeoff.api.suite import Suite

    _carry_out(partial(Suite.race, seed=seed, margin=margin), **options)


def _carry_out(
    start: Callable[..., "Run"],
    suite: str,
    no_cache: bool,
    dry_run: bool,
    outputs: tuple[str, ...],
    verbose: bool,
    as_json: bool,
    **options: Any,
) -> NoReturn:
    from bakeoff.api.suite import load

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # how CI cancels a job
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:  # no `nohup`
        signal.signal(signal.SIGHUP, signal.default_int_handler)  # or agents outlive the terminal
    options |= {"cache": not no_cache, "save": outputs, "progress": True}
    if options.pop("no_baseline", False):
        if options["baseline"]:
            raise click.UsageError("give --baseline or --no-baseline, not both.")
        options["baseline"] = False
    if dry_run:
        _dry_run(suite, options, as_json)
    with console.users_output_to_stderr():
        finished = start(load(suite), **options)
    print_run(finished, verbose, as_json)
    sys.exit(finished.gate.exit_code)


def _dry_run(suite: str, options: dict[str, Any], as_json: bool) -> NoReturn:
    from bakeoff.api.suite import load
    from bakeoff.reports import forecast_report

    with console.users_output_to_stderr():
        forecast = load(suite).dry_run(**options)
    if as_json:
        console.print_json(forecast_report.document(forecast))
    else:
        console.print_sections(forecast_report.sections(forecast))
    sys.exit(int(forecast.is_over_budget))


def print_run(run: "Run", verbose: bool, as_json: bool) -> None:
    from bakeoff.reports import results_file, run_report

    if as_json:
        console.print_json(results_file.figures(run._summary))
    else:
        console.print_sections(run_report.for_terminal(run._summary, verbose=verbose))


@click.command()
@suite_argument
@console.json_option
def validate(suite: str, as_json: bool) -> None:
    """List every error and warning in a suite, with no call."""
    from pathlib import Path

    from bakeoff.api.foreign import find_suite
    from bakeoff.api.suite import load
    from bakeoff.support.errors import SuiteError
    from bakeoff.support.wording import counted, printable

    suite = str(find_suite(Path(suite)))
    try:
        with console.users_output_to_stderr():
            problems = load(suite).validate()
    except SuiteError as error:
        problems = list(error.problems)
    errors = sum(problem.severity == "error" for problem in problems)
    if as_json:
        console.print_json({"valid": not errors, "problems": problems})
    else:
        for problem in problems:
            console.say(f"{problem.severity}: {problem}")
        counts = f"{counted(errors, 'error')}, {counted(len(problems) - errors, 'warning')}"
        click.echo(printable(f"{suite} is {'not ' * bool(errors)}valid: {counts}."))
    sys.exit(2 if errors else 0)


COMMANDS = (run, race, validate)
