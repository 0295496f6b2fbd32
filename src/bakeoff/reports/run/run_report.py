"""What a person reads about a run."""

from collections.abc import Iterable, Iterator

from bakeoff.analysis.summary import Summary
from bakeoff.reports.blocks import Line, Section
from bakeoff.reports.changes import baseline_sections
from bakeoff.reports.run import race_report
from bakeoff.reports.run.agent_figures import agent_section
from bakeoff.reports.run.failed_cases import count_cases
from bakeoff.reports.run.run_failures import run_failures
from bakeoff.reports.run.run_tables import run_tables
from bakeoff.reports.run.run_verdict import verdict_section
from bakeoff.support.system import command_line
from bakeoff.support.wording import counted, dollars

_CHANGES_OF_A_KIND = 10
HOW_TO_RESUME = Line("To make only the failed and missing calls, run it again with --resume.")


def title(summary: Summary) -> str:
    """The suite's name and the run's size, such as `cities: 4 arms, 20 cases`."""
    record = summary.record
    cases = count_cases(summary)
    sizes = [counted(len(record.arms), "arm"), counted(cases, "case")]
    if record.trials > 1:
        sizes.append(f"{record.trials} trials")
    return f"{record.suite}: {', '.join(sizes)}"


def for_terminal(summary: Summary, *, verbose: bool = False) -> Iterator[Section]:
    """The sections with the verdict last, where the eye is when the command ends."""
    if not verbose:
        # It measures text as the terminal would, with a library that other reports never load.
        from bakeoff.reports.run import short_report

        yield from short_report.sections(summary)
        return
    first, *tables = table_sections(summary, verbose=True)
    yield first._replace(title=title(summary))
    yield from tables
    yield from run_failures(summary, verbose=True)
    yield from change_sections(summary, None)
    yield agent_section(summary)
    yield verdict_section(summary)
    yield Section("", [*spending_lines(summary), *gate_lines(summary, summary.record.id)])


def for_reading(summary: Summary) -> Iterator[Section]:
    """The sections with the verdict first, for a page that is read from the top."""
    yield Section("", gate_lines(summary, "latest"))
    yield agent_section(summary)
    yield verdict_section(summary)
    yield from change_sections(summary, _CHANGES_OF_A_KIND)
    first, *tables = table_sections(summary, verbose=False)
    yield first._replace(title="Arms")
    yield from tables
    yield from run_failures(summary, verbose=False)
    yield Section("", spending_lines(summary))


def table_sections(summary: Summary, verbose: bool) -> Iterable[Section]:
    """Every table of a run, or a race's standings. `verbose` lifts the limits on their rows."""
    if summary.race:
        return [race_report.standings(summary.race, summary)]
    return run_tables(summary, verbose=verbose)


def change_sections(
    summary: Summary, most_of_a_kind: int | None, how_to_see_all: str = "-v shows all"
) -> list[Section]:
    """What changed since the baseline, if the run had one."""
    report = summary.record.against_baseline
    return baseline_sections(report, most_of_a_kind, how_to_see_all) if report else []


def spending_lines(summary: Summary) -> list[Line]:
    """The run's name, what it paid, and the commit that it was made from."""
    said = _spending(summary)
    if git := summary.record.git:
        said += f" It ran on commit {git}."
    return [Line(said, "quiet")]


def _spending(summary: Summary) -> str:
    spent, remedy = dollars(summary.known_spend), ""
    if unpriced := summary.unpriced_arms:
        unknown = f"an unknown amount on {', '.join(unpriced)}"
        spent = (
            f"{spent}, plus {unknown} (so the total is incomplete)"
            if summary.known_spend
            else unknown
        )
        if any(summary.arms[name].model for name in unpriced):
            remedy = " A model's `price` makes its cost known."
        elif not summary.known_spend:  # Only the user's own code ran.
            return f"Stored as run {summary.record.name}."
    if summary.record.paid_for_batches and summary.known_spend:
        spent += " with batches"
        remedy = f" The arms' costs are at the usual prices.{remedy}"
    cached = sum(arm.cached for arm in summary.arms.values())
    reused = (
        f"; {cached:,} of {counted(summary.attempts, 'answer')} needed no call" if cached else ""
    )
    return f"Run {summary.record.name} spent {spent}{reused}.{remedy}"


def gate_lines(summary: Summary, run: str) -> list[Line]:
    """The gate's result and what to do next.

    `run` is what the reader should type to name this run. On another machine that is `latest`.
    """
    gate, record = summary.gate, summary.record
    report = record.against_baseline
    notes = [Line(note, "warning", 1) for note in gate.notes]
    if gate.passed:
        is_gated = report or record.gate.has_rules
        return [Line("The gate holds.", "good"), *notes] if is_gated else notes
    lines = [Line("The run is incomplete:" if gate.exit_code == 3 else "The gate failed:", "bad")]
    lines += [Line(reason, indent=1) for reason in gate.reasons]
    lines += notes
    if gate.exit_code == 3 and not (record.selection.replay or record.rescored_from):
        lines.append(HOW_TO_RESUME)
    elif gate.exit_code == 1 and report and report.failures:
        how = "accept it"
        if record.left_out_cases or record.left_out_arms or record.trials < report.trials:
            how, run = (
                f"run the whole suite with --trials {report.trials} --no-baseline, accept it",
                "latest",
            )
        lines.append(Line(f"If the change is intended, {how} and commit the file:"))
        command = command_line(["bakeoff", "baseline", run, "-o", report.file])
        lines.append(Line(command, "code", 1))
    return lines
