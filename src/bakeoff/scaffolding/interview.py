"""The questions of `init`. A flag answers one in advance."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

from bakeoff.providers.suggested import LOCAL_MODEL, models_with_keys
from bakeoff.scaffolding.draft import STARTER_FILE, SuiteDraft
from bakeoff.scaffolding.new_files import SUITE_FILE, refuse_taken
from bakeoff.scaffolding.sample import Sample
from bakeoff.suite.consumers import SINGLE_BRACES
from bakeoff.suite.environment import load_environment
from bakeoff.suite.textfile import UserFile
from bakeoff.support.errors import InvalidError, Problem, SuiteError, UsageError, suggest
from bakeoff.support.names import as_variable
from bakeoff.support.wording import counted

_NONE = "none"
_CHECKS = ("contains", "equals", "label", "labels", "number", "json_equals", "judge")
_TABLES = (".csv", ".tsv", ".jsonl", ".xlsx", ".parquet")


@dataclass(frozen=True)
class Flags:
    """The answers that were given on the command line."""

    cases: str | None
    sheet: str | None
    encoding: str | None
    prompts: Sequence[str]
    expected: str | None
    check: str | None
    rubric: str | None
    models: Sequence[str]


class Interview:
    """Asks the questions of `init` in order, and tries each answer on the cases at once.

    `ask` takes a question and its default. Without it, the defaults are the answers.
    """

    def __init__(
        self,
        folder: Path,
        flags: Flags,
        ask: Callable[[str, str], str] | None,
        say: Callable[[str], None],
    ) -> None:
        self._folder, self._flags, self._ask, self._say = folder, flags, ask, say
        self._draft = SuiteDraft()
        self._suggested_prompt: str | None = None
        self._reads_every_row = False
        self._answers: dict[str, str] = {}
        self._earlier: dict[str, str] = {}
        """In a second pass, the answers of the first, which are not asked for again."""

    def draft(self) -> tuple[SuiteDraft, list[Problem]]:
        """Return the suite and its warnings.

        Each answer is tried on the first rows, and the finished suite once on them all.
        """
        refuse_taken(self._folder, [SUITE_FILE])
        load_environment()
        self._choose_all()
        with suppress(SuiteError):
            return self._draft, self._draft.verify()
        # A later row does not fit. Go through the same answers, to ask again from the one at fault.
        self._reads_every_row, self._earlier = True, dict(self._answers)
        self._choose_all()
        return self._draft, self._draft.verify()

    def _choose_all(self) -> None:
        self._draft = SuiteDraft()
        self._choose_cases()
        self._choose_prompts()
        self._choose_expected()
        self._keep_answers_out_of_prompt()
        self._choose_check()
        if count := self._draft.unanswered_rows():
            rows = counted(count, "row")
            self._say(f"`{self._draft.expected}` is empty in {rows}, which `where` leaves out.")
        self._choose_models()

    def _choose(
        self,
        flag: str,
        given: str | None,
        question: str,
        default: str,
        use: Callable[[str], SuiteDraft],
    ) -> None:
        """Ask until an answer leaves the suite valid. One that a flag gave gets a single try."""
        ask = self._ask if given is None else None
        while True:
            if not ask:
                answer = default if given is None else given
            elif question in self._earlier:
                answer = self._earlier[question]
            else:
                answer = ask(question, default)
            try:
                self._verify(draft := use(answer))
            except (InvalidError, SuiteError, UsageError) as error:
                if not ask:
                    raise UsageError(f"{flag}: {error}") from None
                self._say(str(error))
                self._earlier.clear()  # The later questions may depend on this answer.
            else:
                self._draft, self._answers[question] = draft, answer
                return

    def _verify(self, draft: SuiteDraft) -> None:
        # Besides being quick, the sample keeps its header, which half a suite might not find.
        if draft.sample and not self._reads_every_row:
            with suppress(SuiteError):  # The file itself then gives the mistake its line.
                draft.verify(draft.sample.first_rows)
                return
        draft.verify()

    def _choose_cases(self) -> None:
        def use(answer: str) -> SuiteDraft:
            if answer.lower() == _NONE:
                refuse_taken(self._folder, [STARTER_FILE])
                return self._draft
            path = _as_path(answer)
            sample = Sample({"file": str(path), **reading})
            return replace(self._draft, cases=path, reading=reading, sample=sample)

        given = {"sheet": self._flags.sheet, "encoding": self._flags.encoding}
        reading = {key: value for key, value in given.items() if value is not None}
        near = [*{*Path().glob("*.*"), *self._folder.glob("*.*")}] if self._ask else []
        tables = [str(path) for path in near if path.suffix.lower() in _TABLES]
        question = f"Your case file, or `{_NONE}` to start one"
        self._choose(
            "--cases", self._flags.cases, question, tables[0] if len(tables) == 1 else _NONE, use
        )
        if self._draft.sample:
            self._say(f"Its columns: {', '.join(self._draft.sample.columns)}.")

    def _choose_prompts(self) -> None:
        chosen: tuple[str | Path, ...] = ()

        def use(answer: str) -> SuiteDraft:
            if chosen and answer.lower() == _NONE:
                return self._draft
            if not SuiteDraft(prompts=(prompt := _as_prompt(answer),)).variables():
                name = _variable_meant(prompt, self._draft.sample)
                raise InvalidError(
                    "the prompt has no variable, so every case would get the same one. "
                    f"Write one in double braces: {{{{ {name} }}}}."
                )
            return replace(self._draft, prompts=(*chosen, prompt))

        default = "{{ question }}"
        if sample := self._draft.sample:
            named = self._flags.expected
            answers = sample.answer_column(()) if named is None else _column(named, sample)
            default = sample.prompt_for(answers, sample.inputs_for(answers))
            self._suggested_prompt = default
        flagged: Sequence[str | None] = self._flags.prompts
        for given in flagged or [None]:
            self._choose("--prompt", given, "The prompt, or a file that holds it", default, use)
            chosen = self._draft.prompts
        if not self._flags.prompts:
            self._choose("--prompt", None, "A second prompt, to compare with it", _NONE, use)
        self._say(f"Variables: {', '.join(self._draft.variables())}.")

    def _choose_expected(self) -> None:
        sample, given = self._draft.sample, self._flags.expected

        def use(answer: str) -> SuiteDraft:
            column = _column(answer, sample)
            if column is None and answer.lower() != _NONE:
                remedy = suggest(answer, sample.columns if sample else ())
                raise InvalidError(f"there is no column `{answer}`. {remedy}")
            return replace(self._draft, expected=column)

        if sample is None and given is None:
            given = "expected"
        default = (sample and sample.answer_column(self._draft.variables())) or _NONE
        question = f"The column with the right answers, or `{_NONE}`"
        self._choose("--expected", given, question, default, use)

    def _keep_answers_out_of_prompt(self) -> None:
        """The prompt was suggested before the answers' column was known, and may now show it."""
        draft, sample = self._draft, self._draft.sample
        if sample is None or draft.prompts[0] != self._suggested_prompt:
            return
        shown = replace(draft, prompts=draft.prompts[:1]).variables()
        if draft.expected:
            safe = sample.inputs_for(draft.expected)
            shown = [name for name in safe if name in shown] or safe
            prompt = sample.prompt_for(draft.expected, shown)
            self._draft = replace(draft, prompts=(prompt, *draft.prompts[1:]))
        is_conversation = any(sample.columns[name].holds_messages for name in shown)
        if (left_out := sample.left_out_of(shown, draft.expected)) and not is_conversation:
            self._say(
                f"The prompt leaves out what could give the answer away: {', '.join(left_out)}. "
                "Add any of these that is an input."
            )

    def _choose_check(self) -> None:
        def use(answer: str) -> SuiteDraft:
            if (check := answer.lower()) not in _CHECKS:
                raise InvalidError(f"`{answer}` is not offered here. {suggest(answer, _CHECKS)}")
            if check != "judge" and self._flags.rubric is not None:
                raise InvalidError("--rubric is for `judge` alone.")
            if check != "judge" and not expected:
                raise InvalidError(f"`{check}` needs the right answers. Give --expected COLUMN.")
            return replace(self._draft, check=check)

        expected, given = self._draft.expected, self._flags.check
        if given is None and (not expected or self._flags.rubric is not None):
            given = "judge"
        default = (
            self._draft.sample.check_for(expected)
            if self._draft.sample and expected
            else "contains"
        )
        self._choose("--check", given, f"How to check a reply ({', '.join(_CHECKS)})", default, use)
        if self._draft.check == "judge":
            self._choose(
                "--rubric",
                self._flags.rubric,
                "What the judge should look for",
                "correctness" if expected else "relevance",
                lambda answer: replace(self._draft, rubric=answer),
            )

    def _choose_models(self) -> None:
        def use(answer: str) -> SuiteDraft:
            if not (models := tuple(dict.fromkeys(answer.replace(",", " ").split()))):
                raise InvalidError("name a model, such as `ollama/llama3.2`.")
            return replace(self._draft, models=models)

        given = " ".join(self._flags.models) if self._flags.models else None
        suggested = models_with_keys()
        if given is None and not suggested:
            self._say("No vendor's key is set, so the suggestion is a small model that runs here.")
        default = ", ".join(suggested or [LOCAL_MODEL])
        self._choose("--model", given, "The models to try", default, use)


def _as_path(answer: str) -> Path:
    """A file dragged into a terminal arrives in quotes."""
    return Path(os.path.expanduser(answer.strip("'\"")))  # noqa: PTH111  (see `find_file`)


def _as_prompt(answer: str) -> str | Path:
    path = _as_path(answer)
    is_file = os.path.isfile(path) or re.fullmatch(r"[^\s{]+\.\w{1,5}", answer)
    return path if is_file else answer


def _variable_meant(prompt: str | Path, sample: Sample | None) -> str:
    """Return the column that a prompt names in single braces, or else the likeliest input."""
    text = UserFile(prompt).prose() if isinstance(prompt, Path) else prompt
    for name in map(as_variable, SINGLE_BRACES.findall(text)):
        if nearest := (get_close_matches(name, sample.columns) if sample else [name]):
            return nearest[0]
    return sample.main_input() if sample else "question"


def _column(answer: str, sample: Sample | None) -> str | None:
    name = as_variable(answer)
    if sample:
        return name if name in sample.columns else None
    return name if name not in ("", _NONE) else None
