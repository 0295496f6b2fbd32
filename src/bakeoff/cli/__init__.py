"""The command line: it parses, calls the library and prints.

Each command imports the library inside its body, so that `--help` and `--version` stay quick.
"""

import click

from bakeoff import __version__
from bakeoff.cli import (
    calibrating,
    completion,
    improving,
    models,
    rescoring,
    running,
    showing,
    starting,
    store,
    stored,
)
from bakeoff.cli.console import Commands


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="bakeoff %(version)s")
def main() -> None:
    """Find out which model, prompt or setup is really better on your own cases.

    \b
    Exit codes: 0 done, 1 the gate failed, 2 bad usage or input (nothing was
    called), 3 incomplete, 130 interrupted.
    """


for command in (
    *starting.COMMANDS,
    *running.COMMANDS,
    rescoring.rescore,
    calibrating.calibrate,
    improving.improve,
    showing.show,
    *stored.COMMANDS,
    store.prune,
    models.models,
):
    main.add_command(command)
    completion.offer_values(command)
