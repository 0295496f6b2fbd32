"""The commands `run`, `race` and `validate`."""

import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import click

from bakeoff.cli import console
from bakeoff.cli.arguments import (
    dry_run_option,
    from_flags,
    load_suite,
    only_replays,
    run_options,
    suite_argument,
    suites_argument,
)

if TYPE_CHECKING:
    from bakeoff.api.run import Run


@click.command()
@suites_argument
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


def _carry_out(
    start: Callable[..., "Run"],
    suite: str,
    dry_run: bool,
    verbose: bool,
    as_json: bool,
    **flags: Any,
) -> NoReturn:
    """Run or race one suite, print its report, and exit with its gate's code."""
    console.stop_on_signals()
    options = from_flags(flags)
    if dry_run:
        _dry_run(suite, options, as_json)
    with console.users_output_to_stderr():
        finished = start(load_suite(suite, is_offline=only_replays(options)), **options)
    console.print_run(finished, verbose, as_json)
    sys.exit(finished.gate.exit_code)


def _run_several(
    paths: Sequence[str], dry_run: bool, verbose: bool, as_json: bool, **flags: Any
) -> NoReturn:
    from bakeoff.api.several_suites import SeveralSuites
    from bakeoff.reports import several_report

    console.stop_on_signals()
    options = from_flags(flags)
    is_offline = dry_run or only_replays(options)
    suites = SeveralSuites(paths, options, lambda path: load_suite(path, is_offline=is_offline))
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


def _dry_run(suite: str, options: dict[str, Any], as_json: bool) -> NoReturn:
    from bakeoff.reports import forecast_report

    with console.users_output_to_stderr():
        forecast = load_suite(suite, is_offline=True).dry_run(**options)
    if as_json:
        console.print_json(forecast_report.document(forecast))
    else:
        console.print_sections(forecast_report.sections(forecast))
    sys.exit(int(forecast.is_over_budget))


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
            loaded = load_suite(suite, is_offline=not live)
            problems = loaded.validate()
            if live and not any(problem.severity == "error" for problem in problems):
                from bakeoff.api.live_check import check_models

                models = check_models(loaded._document)
                problems += [each for model in models for each in model.problems]
                if not models:
                    remedy = "To try your own code or an agent, use `run --limit 1`."
                    console.say(
                        f"--live made no call, as the suite calls no model itself. {remedy}"
                    )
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
