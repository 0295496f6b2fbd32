"""A skill's trigger rate."""

from collections.abc import Iterator, Sequence

from bakeoff.analysis.trigger import PromptFiring, Share, TriggerRate
from bakeoff.reports.blocks import Line, Section, Table, and_more
from bakeoff.reports.phrases import rate_range
from bakeoff.support.wording import UNKNOWN, clip_apart, percent

_MOST_PROMPTS = 15


def trigger_sections(rates: Sequence[TriggerRate], *, verbose: bool) -> Iterator[Section]:
    """Each arm's rates, and then the prompts that went wrong or, if `verbose`, all of them."""
    if not rates:
        return
    header = ["Arm", "Recall", "False positives", "Precision", "Errors", "Other skills"]
    rows = [
        [
            each.arm,
            *map(_with_range, (each.recall, each.false_positive_rate, each.precision)),
            f"{each.errors:,}",
            UNKNOWN if each.competitors is None else f"{each.competitors:,}",
        ]
        for each in rates
    ]
    skill = next((each.skill for each in rates if each.skill), "the skill")
    note = "Ranges are 95%. More skills beside it can lower its recall."
    yield Section(f"Trigger rate of {skill}", [Table(header, rows), Line(note, "quiet")])
    prompts = [(each.arm, prompt) for each in rates for prompt in each.prompts]
    listed = prompts if verbose else [each for each in prompts if _went_wrong(each[1])]
    shown = listed if verbose else listed[:_MOST_PROMPTS]
    if shown:
        header = ["Prompt", "Arm", "Should fire", "Fired", "Errors", "Fired instead"]
        short = clip_apart([prompt.prompt for _, prompt in shown], 60)
        prompt_rows = [_row(arm, prompt, short[prompt.prompt]) for arm, prompt in shown]
        table = Table(header, prompt_rows, wordy=[1, 2, 5], optional=[4])
        yield Section(
            "Each prompt" if verbose else "Prompts that it got wrong",
            [table, *and_more(len(listed) - len(shown), "prompts", "-v shows all")],
        )


def _with_range(share: Share) -> str:
    return percent(share.value) + (f" ({rate_range(share.interval)})" if share.interval else "")


def _went_wrong(prompt: PromptFiring) -> bool:
    return prompt.fired != (prompt.trials if prompt.should_fire else 0)


def _row(arm: str, prompt: PromptFiring, name: str) -> list[str | Line]:
    return [
        Line(name, case=prompt.prompt),
        arm,
        "yes" if prompt.should_fire else "no",
        Line(f"{prompt.fired}/{prompt.trials}", "bad" if _went_wrong(prompt) else "plain"),
        f"{prompt.errors:,}",
        ", ".join(f"{skill} ({times})" for skill, times in prompt.instead.items()),
    ]
