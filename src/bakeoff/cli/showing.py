"""The command `show`."""

import click

from bakeoff.cli import console


@click.command()
@click.argument("case")
@click.argument("run", default="latest")
@click.option("--arm", "arms", multiple=True, metavar="NAME", help="Only this arm. Repeatable.")
def show(case: str, run: str, arms: tuple[str, ...]) -> None:
    """Show one case in full: its values, and each arm's prompt, reply and reasons.

    CASE is an id, or the start of one. RUN is a run's name or id, `latest` (the default), or a
    results file.
    """
    from bakeoff.api.run import open_run
    from bakeoff.reports.run.case_report import case_sections

    console.print_sections(case_sections(open_run(run)._summary.data, case, arms))
