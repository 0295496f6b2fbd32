"""The command `improve`."""

import sys
from typing import Any

import click

from bakeoff.api.options import IMPROVE_OPTIONS, OPTIONS
from bakeoff.cli import console
from bakeoff.cli.arguments import (
    dry_run_option,
    from_flags,
    load_suite,
    only_replays,
    run_options,
    suite_argument,
)

_ARGUMENTS = ("writer", "examples", "arm", "max_calls", "holdout", "check", "truth", "labels")


def _share_or_file(ctx: click.Context, option: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        return text


@click.command()
@suite_argument
@click.option("--writer", metavar="MODEL", help="The model that proposes edits, by id or name.")
@click.option(
    "--examples", type=int, metavar="N", help="Choose N few-shot examples from the cases."
)
@click.option("--arm", metavar="NAME", help="The arm to improve, if the suite has several.")
@click.option(
    "--max-calls", type=int, metavar="N", help="Make at most N attempts, the final test included."
)
@click.option(
    "--holdout",
    metavar="SHARE|FILE",
    callback=_share_or_file,
    help="The cases kept for the final test (a third).",
)
@click.option("--seed", type=int, metavar="N", help="Another split of the cases, and search (0).")
@click.option("--check", metavar="NAME", help="Improve this judge's rubric instead of a prompt.")
@click.option("--truth", metavar="COLUMN", help="The labels that the judge should agree with.")
@click.option("--labels", multiple=True, metavar="FILE", help="A file of such labels. Repeatable.")
@click.option("-o", "--output", metavar="FILE", help="Write the new text here, not to a new name.")
@run_options(leave_out=[*(OPTIONS.keys() - IMPROVE_OPTIONS), "seed", "resume"])
@click.option("--resume", is_flag=True, help="Not needed: the same command always goes on.")
@dry_run_option
@console.json_option
def improve(suite: str, output: str | None, dry_run: bool, as_json: bool, **flags: Any) -> None:
    """Search for a better prompt, and test it on held-out cases.

    The gain that is shown comes only from cases that the search never saw. The new text goes to a
    new file, and the suite is left as it is.
    """
    from bakeoff.api.improvement import improve_suite
    from bakeoff.improve import report
    from bakeoff.support.system import relative_path

    console.stop_on_signals()
    arguments = {name: flags.pop(name) for name in _ARGUMENTS}
    options: Any = from_flags(flags)
    with console.users_output_to_stderr():
        document = load_suite(suite, is_offline=dry_run or only_replays(options))._document
        found = improve_suite(document, arguments, options, output=output, dry_run=dry_run)
    file = None
    if found.is_changed:
        file = found.save(output)
        file = file if output else relative_path(file)
    if as_json:
        console.print_json(report.document(found, file))
    else:
        console.print_sections(report.sections(found))
    if file:
        console.say(f"Wrote {file}, which can take the place of {found.plan.subject}.")
    sys.exit(3 if found.problems else 0)
