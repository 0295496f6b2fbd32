"""The command `rescore`."""

import sys
from typing import Any, cast

import click

from bakeoff.api.options import OPTIONS, RESCORE_OPTIONS, RunOptions
from bakeoff.cli import console
from bakeoff.cli.arguments import from_flags, run_options


@click.command()
@click.argument("run")
@click.argument("suite", default=".", type=click.Path())
@run_options(leave_out=OPTIONS.keys() - RESCORE_OPTIONS)
@console.verbose_option
@console.json_option
def rescore(run: str, suite: str, verbose: bool, as_json: bool, **flags: Any) -> None:
    """Score a stored run's answers with today's checks.

    RUN is a name, an id, `latest` or a results file. The result is a new run. No arm is called.
    """
    from bakeoff.api.rescoring import rescore_run
    from bakeoff.api.suite import load

    console.stop_on_signals()
    with console.users_output_to_stderr():
        finished = rescore_run(load(suite)._document, run, cast(RunOptions, from_flags(flags)))
    console.print_run(finished, verbose, as_json)
    sys.exit(finished.gate.exit_code)
