"""What `improve` prints: its plan, each step, and the result."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

from bakeoff.analysis.pairing import Difference
from bakeoff.core.metric import PASS_RATE, Metric
from bakeoff.improve.result import Ending, Improvement, ImprovementPlan, SearchStep
from bakeoff.reports import phrases
from bakeoff.reports.blocks import Line, Section, Table, Tone
from bakeoff.support.wording import UNDEFINED, counted, dollars

_FEW_HELD_OUT = 30
_DIFF_TONES: dict[str, Tone] = {"+": "good", "-": "bad", "@": "quiet"}
_ENDINGS: dict[Ending, str] = {
    "finished": "The search tried all that it had planned to.",
    "max_calls": "The search used up its share of --max-calls.",
    "max_cost": "The search stopped so as to leave enough of --max-cost for the final test.",
    "no_failures": "No failures are left among the cases that the search may see.",
    "no_examples": "Too few cases have a right answer to use as an example: their checks name "
    "none, and too few attempts pass. Ask for fewer --examples, or use --writer.",
    "errors": "No test was made. Run the same command again to go on from the cache.",
}


def plan_sections(plan: ImprovementPlan) -> list[Section]:
    """Return what is printed before the first call."""
    said = [
        f"Improving {plan.subject} in {plan.arm}, by {plan.metric.replace('_', ' ')}.",
        f"Cases: {plan.search_cases:,} to search on, and {plan.held_out_cases:,} held out.",
        f"Attempts: at most {plan.max_calls:,}, of which {plan.test_calls:,} are the final test.",
    ]
    if plan.examples:
        sets = counted(plan.example_sets, "set")
        said.append(f"Examples: up to {sets} of {plan.examples}, drawn from the cases.")
    if plan.writer:
        said.append(f"Edits: at most {plan.max_edits:,}, each one call to {plan.writer}.")
    lines = [Line(text) for text in [*said, _cost_sentence(plan)]]
    if plan.held_out_cases < _FEW_HELD_OUT:
        lines.append(Line("So few held-out cases can show only a very large gain.", "warning"))
    if plan.earlier_tests:
        lines.append(Line(_used_before(plan), "warning"))
    return [Section("Plan", lines)]


def _cost_sentence(plan: ImprovementPlan) -> str:
    said = f"Cost: about {dollars(plan.likely_cost_usd)} if every call is made."
    if plan.likely_cost_usd is None:
        said = "Cost: unknown, as a model has no known price."
    if plan.max_cost_usd is not None:
        said += f" It will stay within {dollars(plan.max_cost_usd)}."
    return said


def _used_before(plan: ImprovementPlan) -> str:
    return (
        f"Held-out cases have been used before, in {counted(plan.earlier_tests, 'earlier test')}."
    )


def step_line(step: SearchStep) -> Line:
    """Return the line that reports one step while the search goes on."""
    said = f"{step.number}. {step.result.capitalize()}"
    if step.reason:
        said += f", as {step.reason}"
    if step.change:
        said += f": {step.change}"
    return Line(said, "plain" if step.result == "kept" else "quiet")


def sections(found: Improvement) -> list[Section]:
    """Return the report of a finished improvement, or the plan of a dry run."""
    if found.ending == "dry_run":
        return [*plan_sections(found.plan), Section("", [Line("Dry run: nothing was called.")])]
    report = [Section("Search", list(_search_lines(found)))]
    if found.is_changed:
        diff = found.diff.splitlines()[2:]
        lines = [Line(line, _DIFF_TONES.get(line[0], "plain")) for line in diff]
        report.append(Section(f"Change to {found.plan.subject}", lines))
        title = f"On {counted(found.plan.held_out_cases, 'held-out case')}"
        report.append(Section(title, [_table(found)]))
    report.append(Section("Verdict", list(_verdict_lines(found))))
    return [*report, Section("", [Line(_spending(found), "quiet")])]


def _search_lines(found: Improvement) -> Iterator[Line]:
    if found.steps:
        counts = Counter(step.result for step in found.steps)
        yield Line(
            f"Of {counted(len(found.steps), 'draft')}, {counts['kept']} kept, {counts['dropped']} "
            f"dropped after a trial, and {counts['rejected']} rejected without one."
        )
        if counts["rejected"] == len(found.steps):
            [(reason, _)] = Counter(step.reason for step in found.steps).most_common(1)
            yield Line(f"The commonest reason: {reason}. Try another --writer.", "warning")
    yield Line(_ENDINGS[found.ending])


def _table(found: Improvement) -> Table:
    title = "agreement" if found.plan.metric == "agreement" else found._metric.title
    rows = [_tested_row(title, found.test, found._metric)]
    if found.pass_rate:
        rows.append(_tested_row(PASS_RATE.title, found.pass_rate, PASS_RATE))
    costs, lengths = found.cost_per_attempt_usd, found.characters
    rows.append(["cost for 1,000", *map(phrases.for_a_thousand, costs), _change(*costs), ""])
    rows.append(["characters", *(f"{length:,}" for length in lengths), _change(*lengths), ""])
    return Table(["", "Original", "New", "Change", "95% range"], rows)


def _tested_row(title: str, test: Difference, metric: Metric) -> list[str]:
    means = (phrases.amount(metric, mean) for mean in (test.b_mean, test.a_mean))
    change = phrases.gap(metric, test.difference)
    return [title, *means, change, phrases.gap_range(test.interval, metric)]


def _change(before: float | None, after: float | None) -> str:
    return f"{after / before - 1:+z,.0%}" if before and after is not None else UNDEFINED


def _verdict_lines(found: Improvement) -> Iterator[Line]:
    for problem in found.problems:
        yield Line(f"Incomplete: {problem.rstrip('.')}.", "bad")
    if not found.is_changed:
        if found.ending == "no_failures" and not found.steps:
            yield Line("There is nothing to improve: no case fails. Add harder cases or checks.")
        elif not found.problems:
            yield Line("Nothing better was found, so the held-out cases were not used.")
        return
    test = found.test
    sentence = phrases.verdict_sentence(test, "the new text", "the original", found._metric)
    tone = phrases.finding_word(test.verdict).tone
    yield Line(sentence[0].upper() + sentence[1:], "plain" if found.problems else tone)
    if found.pass_rate and found.pass_rate.verdict == "worse":
        yield Line("Its pass rate is worse, though.", "bad")
    elif test.verdict != "better":
        yield Line("No gain is shown, so keep the original.")
    if found.plan.earlier_tests:
        advice = "The more texts they test, the likelier a false gain: confirm it on new cases."
        if found.is_repeat:
            advice = "That includes this same comparison, so it is no new evidence."
        yield Line(f"{_used_before(found.plan)} {advice}", "warning")


def _spending(found: Improvement) -> str:
    calls = counted(found.calls, "attempt")
    if found.plan.writer:
        calls += f" and {counted(found.writer_calls, 'call')} to the writer"
    spent = "an unknown amount" if found.spent_usd is None else dollars(found.spent_usd)
    said = f"It took {calls}, and spent {spent}."
    return f"{said} The test is run {found.run}." if found.run else said


def document(found: Improvement, file: Path | None) -> dict[str, Any]:
    """Return what `--json` prints. `file` is the one that was written, if any."""
    values = {each.name: getattr(found, each.name) for each in fields(found) if each.repr}
    for name in ("cost_per_attempt_usd", "characters"):
        values[name] = values[name]._asdict()
    return {"improvement": {**values, "diff": found.diff, "file": file and file.as_posix()}}
