"""The `calibrate` command."""

import sys
from pathlib import Path
from typing import Any

import click

from bakeoff.cli import console
from bakeoff.cli.arguments import load_suite, only_replays, suite_argument


@click.command()
@suite_argument
@click.option("--truth", metavar="COLUMN", help="The column of known labels; empty where unknown.")
@click.option(
    "--check",
    multiple=True,
    metavar="NAME",
    help="Run the suite for this check's verdicts, or `pairwise`. Repeat it to compare judges.",
)
@click.option(
    "--arm", "arms", multiple=True, metavar="NAME", help="The arm whose outputs were labelled."
)
@click.option(
    "--verdict",
    multiple=True,
    metavar="COLUMN",
    help="Read the verdicts instead. SUITE may be a case file. Repeatable.",
)
@click.option(
    "--swapped", metavar="COLUMN", help="A pairwise judge's verdicts with output 2 shown first."
)
@click.option(
    "--where", multiple=True, metavar="COLUMN=VALUE", help="Read only these rows. Repeatable."
)
@click.option(
    "--sample", type=click.IntRange(min=2), metavar="N", help="Write N cases to label, to -o."
)
@click.option("-o", "--output", metavar="FILE", help="The new .csv file for --sample.")
@click.option(
    "--labels",
    multiple=True,
    metavar="FILE",
    help="Take labels from a filled-in sample, or a file that the report saved. Repeatable.",
)
@click.option("--stratified", is_flag=True, help="The labels in the cases were drawn by verdict.")
@click.option("--no-cache", is_flag=True, help="Neither read nor write the cache.")
@click.option("--replay", metavar="FILE", help="Answer every call from this recording.")
@console.verbose_option
@console.json_option
def calibrate(
    suite: str,
    where: tuple[str, ...],
    sample: int | None,
    output: str | None,
    no_cache: bool,
    verbose: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Measure a judge, or compare several, against known labels."""
    from bakeoff.api.calibration import calibrate, verify_sample_path
    from bakeoff.reports import calibration_report

    if bool(sample) != bool(output):
        raise click.UsageError("--sample and -o go together.")
    if output:
        verify_sample_path(Path(output))
    if not all("=" in each for each in where):
        raise click.UsageError("write --where as COLUMN=VALUE.")
    wanted = {column: value for column, _, value in (each.partition("=") for each in where)}
    if len(wanted) < len(set(where)):
        raise click.UsageError("give --where one value for each column.")
    console.stop_on_signals()
    with console.users_output_to_stderr():
        is_replay = options["check"] and only_replays(options)
        source = load_suite(suite, is_offline=True) if is_replay else suite
        found = calibrate(source, where=wanted, cache=not no_cache, progress=True, **options)
    if sample and output:
        found.save_sample(output, sample)
        console.say(f"Wrote {output}. Fill in its last column, then add --labels {output}.")
    if as_json and found.comparisons:
        console.print_json({"judges": found.judges, "comparisons": found.comparisons})
    elif as_json:
        console.print_json(found.agreement)
    elif found.agreement.labelled or not sample:
        sections = calibration_report.sections(found.judges, found.comparisons, verbose=verbose)
        console.print_sections(sections)
    if found.run and found.run.status != "complete":
        console.say(
            f"The run is incomplete: {'; '.join(found.run.gate.reasons)}. See `bakeoff report`."
        )
        sys.exit(3)
