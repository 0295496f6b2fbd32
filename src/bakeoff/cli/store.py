"""`prune`, which keeps the store from growing without end."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from bakeoff.cli import console

if TYPE_CHECKING:
    from bakeoff.store.pruning import ListedRun

_MOST_RUNS_SHOWN = 10


@click.command()
@click.option("--keep", type=click.IntRange(min=0), metavar="N", help="Keep the newest N runs.")
@click.option(
    "--older-than",
    "days",
    type=click.FloatRange(min=0),
    metavar="DAYS",
    help="Delete only runs that are older than this.",
)
@click.option("--suite", metavar="NAME", help="Count and delete only this suite's runs.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
def prune(keep: int | None, days: float | None, suite: str | None, yes: bool) -> None:
    """Delete old runs and give the space back.

    The cache stays, and so does a run that is going on. With both --keep and --older-than, a run
    is deleted only if both allow it.
    """
    from bakeoff.store import pruning
    from bakeoff.store.database import Database
    from bakeoff.support.errors import suggest
    from bakeoff.support.wording import counted

    if (keep is None and days is None) or math.isnan(days or 0):
        raise click.UsageError("say which runs to delete, with --keep N or --older-than DAYS.")
    database = Database()
    runs = pruning.old_runs(database, keep=keep, days=days, suite=suite)
    if not runs:
        pruning.compact(database)  # An earlier prune may have had to leave this undone.
        click.echo("There is no run to delete.")
        if suite and (known := pruning.suite_names(database)) and suite not in known:
            console.say(f"No stored run is of a suite called `{suite}`. {suggest(suite, known)}")
    elif yes or _is_agreed(runs):
        pruned = pruning.delete_runs(database, runs)
        click.echo(f"Deleted {counted(pruned.runs, 'run')} ({pruned.bytes / 1e6:,.2f} MB).")
        if not pruned.is_compacted:
            console.say("The store is in use. To shrink its file, prune again when it is idle.")
    else:
        click.echo("Nothing was deleted.")


def _is_agreed(runs: Sequence["ListedRun"]) -> bool:
    from bakeoff.support.wording import counted

    for run in runs[:_MOST_RUNS_SHOWN]:
        console.say(f"  {run.name} ({run.suite})")
    if len(runs) > _MOST_RUNS_SHOWN:
        console.say(f"  and {len(runs) - _MOST_RUNS_SHOWN:,} older")
    return console.confirm_deletion(f"Delete {counted(len(runs), 'run')}?", "prune")
