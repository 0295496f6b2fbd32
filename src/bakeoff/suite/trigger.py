"""The `trigger` key: prompts that should and should not fire a skill, as cases and a check."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from bakeoff.core.run import SHOULD, SHOULD_NOT, TRIGGER_CHECK
from bakeoff.suite.document import ProblemCollector
from bakeoff.suite.textfile import find_file
from bakeoff.support.errors import InvalidError, Problem
from bakeoff.support.validation import Name, Positive, Share
from bakeoff.support.wording import counted, quote

_SIZE_RANKINGS = (("haiku", "sonnet", "opus"), ("nano", "mini", "gpt"))
"""The words that rank each maker's models, smallest first. The first that a name holds counts."""


class TriggerSpec(Struct, frozen=True):
    """The `trigger` key: a skill, the prompts that should and should not fire it, and limits."""

    skill: Name
    should: Name | list[Name]
    should_not: Name | list[Name] | None = None
    min_prompts: Positive = 10
    min_distance: Share = 0.15
    min_model: Name | None = None


class _TriggerPrompt(NamedTuple):
    """One of the trigger's prompts, with the place where it is written."""

    text: str
    file: str | None
    line: int | None


def trigger_cases(spec: TriggerSpec, findings: ProblemCollector) -> list[dict[str, Any]]:
    """A case for each prompt, which checks that the skill was used or that it was not."""
    cases: dict[str, dict[str, Any]] = {}
    for tag, given in ((SHOULD, spec.should), (SHOULD_NOT, spec.should_not)):
        if given is None:
            continue
        with findings.at("trigger", tag):
            prompts = list(_read(given, tag, findings))
            _refuse_near_duplicates(prompts, spec.min_distance, findings)
            check = {"name": TRIGGER_CHECK, "used_skill": spec.skill, "not": tag == SHOULD_NOT}
            for text, file, line in prompts:
                case_id = " ".join(text.split())
                case = {"id": case_id, "task": text, "tags": [tag], "checks": [check]}
                if cases.setdefault(case_id, case)["tags"] != [tag]:
                    findings.add_problem(Problem(f"{quote(text)} is in both lists.", file, line))
            if len(prompts) < spec.min_prompts:
                raise InvalidError(
                    f"has {counted(len(prompts), 'prompt')}, too few for a rate to mean much. "
                    f"Give {spec.min_prompts}, or lower `min_prompts`."
                )
    return list(cases.values())


def _read(given: str | list[str], tag: str, findings: ProblemCollector) -> Iterator[_TriggerPrompt]:
    """The prompts in a list, or in a file with one on each line."""
    if isinstance(given, list):
        for number, text in enumerate(given):
            yield _TriggerPrompt(text, *findings.document.origin_of(("trigger", tag, number))[:2])
        return
    file = find_file(findings.document.folder, given)
    findings.files_read.append(file.path)
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            yield _TriggerPrompt(line.strip(), file.name, number)


def _refuse_near_duplicates(
    prompts: Sequence[_TriggerPrompt], least: float, findings: ProblemCollector
) -> None:
    """Report prompts that nearly repeat an earlier one.

    Their sorted words are compared, so that case, punctuation and order do not count.
    """
    from rapidfuzz import process
    from rapidfuzz.distance import Levenshtein

    earlier: list[str] = []
    for text, file, line in prompts:
        words = " ".join(sorted(re.findall(r"\w+", text.casefold())))
        near = process.extractOne(
            words, earlier, scorer=Levenshtein.normalized_distance, score_cutoff=least
        )
        if near and near[1] < least:
            message = (
                f"{quote(text)} nearly repeats {quote(prompts[near[2]].text)}, and would "
                "count as fresh evidence. Reword it, or lower `min_distance`."
            )
            findings.add_problem(Problem(message, file, line), kind="near duplicate")
        earlier.append(words)


def verify_model(model: str | None, least: str) -> None:
    """Refuse a model below `least`. A small one fires skills less readily than a large one."""
    if model is None:
        raise InvalidError("needs a `model`, to hold against the trigger's `min_model`.")
    if model == least:
        return
    for ranking in _SIZE_RANKINGS:
        rank, floor = (_rank(name, ranking) for name in (model, least))
        if rank is not None and floor is not None:
            if rank < floor:
                raise InvalidError(f"is below the trigger's `min_model`, {least}.", "model")
            return
    known = "; ".join(" < ".join(ranking) for ranking in _SIZE_RANKINGS)
    raise InvalidError(f"cannot be ranked against `min_model`, {least}. Known: {known}.", "model")


def _rank(model: str, ranking: Sequence[str]) -> int | None:
    words = re.findall("[a-z]+", model.lower())
    return next((rank for rank, word in enumerate(ranking) if word in words), None)
