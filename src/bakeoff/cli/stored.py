"""The commands that work on what is stored, and call nothing."""

import sys
from collections.abc import Iterable

import click

from bakeoff.api.options import RUN_FORMATS
from bakeoff.cli import console

run_argument = click.argument("run", default="latest")
metric_option = click.option(
    "--metric", metavar="NAME", help="Judge by this instead. Add :lower if lower is better."
)
margin_option = click.option(
    "--margin", type=float, metavar="AMOUNT", help="How much worse is still good enough."
)


def _say_written(paths: Iterable[object]) -> None:
    console.say(f"Wrote {' and '.join(map(str, paths))}.")


@click.command()
@click.argument("runs", nargs=-1, required=True, metavar="RUN RUN...")
@click.option("--detailed", is_flag=True, help="List every case that changed, and changes by tag.")
@console.output_option(".html, .csv (a row for each case), .json or .md")
@metric_option
@margin_option
@console.json_option
def compare(
    runs: tuple[str, ...],
    detailed: bool,
    outputs: tuple[str, ...],
    metric: str | None,
    margin: float | None,
    as_json: bool,
) -> None:
    """Hold later runs against the first. Exits 1 if the last regressed.

    RUN is a run's name or id, `latest`, or a results or baseline file.
    """
    from bakeoff.api.comparison import compare
    from bakeoff.reports import comparison_report

    comparison = compare(*runs, metric=metric, margin=margin)
    for path in outputs:
        _say_written(comparison.save(path))
    if as_json:
        console.print_json(comparison_report.document(comparison._side_by_side))
    else:
        console.print_sections(
            comparison_report.sections(comparison._side_by_side, detailed=detailed)
        )
    sys.exit(int(comparison.regressed))


@click.command()
@click.argument("run", required=False)
@click.option("-o", "--output", required=True, metavar="FILE", help="The file to write and commit.")
def baseline(run: str | None, output: str) -> None:
    """Write the file that later runs are held to, and show what that accepts.

    RUN is a run's name or id, or a results file. By default it is the newest run of FILE's suite.
    """
    from pathlib import Path

    from bakeoff.api.baselines import latest_run_for, save_baseline
    from bakeoff.api.run import open_run
    from bakeoff.reports import baseline_report

    summary = open_run(run or latest_run_for(Path(output)))._summary
    accepted = save_baseline(summary, Path(output))
    console.print_sections(baseline_report.sections(summary, accepted))
    console.say(f"Wrote {output} from run {summary.record.name}.")


@click.command()
@run_argument
@console.output_option(RUN_FORMATS)
@metric_option
@margin_option
@console.verbose_option
@console.json_option
def report(
    run: str,
    outputs: tuple[str, ...],
    metric: str | None,
    margin: float | None,
    verbose: bool,
    as_json: bool,
) -> None:
    """Show a stored run again, or write it to files.

    RUN is a run's name or id, `latest` (the default), or a results file.
    """
    from bakeoff.api.run import open_run

    found = open_run(run, metric=metric, margin=margin)
    for path in outputs:
        _say_written(found.save(path))
    if as_json or not outputs:
        console.print_run(found, verbose, as_json)


@click.command()
@click.argument("runs", nargs=-1, metavar="[RUN]...")
def view(runs: tuple[str, ...]) -> None:
    """Open a run's report in the browser, or the comparison of several.

    RUN is a run's name or id, `latest` (the default), or a results file.
    """
    from bakeoff.api.viewing import open_in_browser, write_view

    path = write_view(runs or ["latest"])
    console.say(f"Wrote {path}.")
    if not open_in_browser(path):
        console.say("No browser was found. Open that file in one, or name one in BROWSER.")


@click.command()
@click.option("--suite", metavar="NAME", help="Only this suite's runs.")
@click.option(
    "--limit", type=click.IntRange(min=1), default=20, metavar="N", help="The newest N (20)."
)
@console.output_option(".html (plots of quality and cost), .csv or .json")
@metric_option
@console.json_option
def history(
    suite: str | None, limit: int, outputs: tuple[str, ...], metric: str | None, as_json: bool
) -> None:
    """List stored runs, newest first."""
    from bakeoff.api.history import recent_runs, save_history
    from bakeoff.reports import history_report

    runs = recent_runs(suite, limit, with_arms=bool(outputs), metric=metric)
    for path in outputs:
        _say_written(save_history(runs, path))
    if as_json:
        console.print_json(history_report.document(runs))
    else:
        console.print_sections(history_report.sections(runs))


@click.group()
def cache() -> None:
    """Look at or empty the response cache."""


@cache.command()
@console.json_option
def stats(as_json: bool) -> None:
    """Show how much the cache holds."""
    from bakeoff.store.cache import cache_stats
    from bakeoff.store.database import Database

    found = cache_stats(database := Database())
    if as_json:
        console.print_json(found._asdict())
    else:
        click.echo(f"{found} in {database.home}")


@cache.command()
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
def clear(yes: bool) -> None:
    """Empty the cache. Stored runs stay."""
    from bakeoff.store.cache import cache_stats, clear_cache
    from bakeoff.store.database import Database

    found = cache_stats(database := Database())
    if yes or not found.entries or console.confirm_deletion(f"Delete {found}?", "clear the cache"):
        clear_cache(database)
        click.echo(f"Deleted {found}.")
    else:
        click.echo("Nothing was deleted.")


COMMANDS = (compare, baseline, report, view, history, cache)
