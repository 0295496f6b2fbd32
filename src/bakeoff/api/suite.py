"""A suite, from Python or from a file."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from bakeoff.api.foreign import find_suite, open_suite
from bakeoff.api.launch import arun_suite, forecast_suite, run_suite
from bakeoff.api.options import FilePath, RunOptions
from bakeoff.api.run import Run
from bakeoff.core.case import Case
from bakeoff.core.forecast import Forecast
from bakeoff.core.gate import Gate
from bakeoff.core.model import Model
from bakeoff.providers.custom import Provider
from bakeoff.suite.document import Document
from bakeoff.suite.planner import find_problems, suite_name
from bakeoff.suite.python_file import read_python_suite
from bakeoff.support.errors import Problem, SuiteError, UsageError
from bakeoff.support.values import freeze
from bakeoff.targets.prompt import Prompt

if TYPE_CHECKING:
    from bakeoff.improve.result import Improvement

Entry = Mapping[str, Any]
"""A mapping that is written as it would be in a suite file."""
Function = Callable[..., Any]


class Suite:
    """Cases, the arms to try on them, and the checks that score the answers.

    The arguments are the keys of a suite file, and any plain function can be an arm or a check:

        suite = Suite(
            cases="questions.csv",
            models=["openai/gpt-6-luna", "ollama/llama3.2"],
            prompts={"plain": "{{ question }}"},
            arms={"my_app": answer},
            checks=[checks.contains("{{ answer }}")],
        )
        run = suite.run(trials=3)
        print(run.verdict.best)

    Making one reads no file and verifies nothing. `validate` lists its mistakes, and `run` raises
    them all in one `SuiteError` before any call. `load` reads a suite from a file.
    """

    def __init__(
        self,
        *,
        cases: FilePath | Entry | Iterable[Case | Entry | FilePath] | None = None,
        name: str | None = None,
        models: Sequence[str | Model | Entry] | Mapping[str, str | Model | Entry] | None = None,
        prompts: Mapping[str, str | Prompt | Entry | Sequence[Entry]] | None = None,
        arms: Mapping[str, Function | Entry] | None = None,
        checks: Sequence[Function | Entry] | None = None,
        measures: Mapping[str, Function | str] | None = None,
        pairwise: Entry | None = None,
        trigger: Entry | None = None,
        vars: Entry | None = None,
        defaults: Entry | None = None,
        providers: Mapping[str, Provider | Entry] | None = None,
        metric: str | Entry | None = None,
        margin: float | None = None,
        pass_score: float | None = None,
        trials: int | None = None,
        concurrency: int | None = None,
        max_cost_usd: float | None = None,
        reference_arm: str | None = None,
        cluster_by: str | None = None,
        gate: Gate | Entry | None = None,
        save: Sequence[FilePath] | None = None,
    ) -> None:
        keys = {key: value for key, value in locals().items() if key != "self"}
        if hasattr(cases, "columns"):
            raise UsageError('give a data frame as its rows: `cases=frame.to_dict("records")`.')
        if isinstance(cases, Iterable) and not isinstance(cases, str | os.PathLike | Mapping):
            keys["cases"] = list(cases)
        self._document = Document(freeze(keys), Path.cwd())

    @classmethod
    def _of(cls, document: Document) -> Self:
        suite = cls.__new__(cls)
        suite._document = document
        return suite

    @property
    def name(self) -> str:
        """What `history` and `resume` know the suite by: its `name`, or else its file's."""
        return suite_name(self._document)

    def validate(self, *, live: bool = False) -> list[Problem]:
        """Every error and warning in the suite, each with its file and line. It raises for none.

        It makes no call unless `live` is true. A valid suite then sends one small real request to
        each model and judge, to find a refused key, an unknown name or a rejected setting.

            for problem in suite.validate():
                print(problem.severity, problem)
        """
        try:
            problems = find_problems(self._document)
        except SuiteError as error:
            return list(error.problems)
        if live and not any(problem.severity == "error" for problem in problems):
            from bakeoff.api.live_check import check_models

            problems += [each for model in check_models(self._document) for each in model.problems]
        return problems

    def dry_run(self, **options: Unpack[RunOptions]) -> Forecast:
        """What `run` would call and probably cost. It needs no key, and calls no model.

        forecast = suite.dry_run(trials=5)
        print(forecast.calls, forecast.cost_usd, forecast.ceiling_usd)
        """
        return forecast_suite(self._document, options)

    def run(self, **options: Unpack[RunOptions]) -> Run:
        """Try every arm on every case, and wait for the result. This works in a notebook too.

        Answers are cached and the run is stored, so running it again costs nothing, and
        `resume=True` completes one that was stopped. `RunOptions` lists the options.

            run = suite.run(tags=["billing"], max_cost_usd=2)
            assert run.gate.passed, run.gate.reasons

        A call that fails becomes that attempt's error, and a failed gate raises nothing. A mistake
        in the suite raises `SuiteError`, and one in the options `UsageError`, before any call.
        """
        return run_suite(self._document, options)

    async def arun(self, **options: Unpack[RunOptions]) -> Run:
        """The same as `run`, but on the caller's event loop, for functions that are tied to it.

        run = await suite.arun()
        """
        return await arun_suite(self._document, options)

    def race(self, **options: Unpack[RunOptions]) -> Run:
        """Find an arm within `margin` (0.02) of the best, with as few calls as it can.

        Arms meet the cases in an order that `seed` sets, and drop out as the evidence comes in.

            print(suite.race(margin=0.03).race.winner)
        """
        return run_suite(self._document, options, is_race=True)

    def rescore(self, run: Run | FilePath = "latest", **options: Unpack[RunOptions]) -> Run:
        """Make a new run from a stored run's answers and this suite's checks. No arm is called.

        `run` is a `Run`, a stored run's name or id, or a results file.
        """
        from bakeoff.api.rescoring import rescore_run

        return rescore_run(self._document, run, options)

    def improve(
        self,
        *,
        writer: str | Model | None = None,
        examples: int | None = None,
        arm: str | None = None,
        max_calls: int | None = None,
        holdout: float | FilePath | None = None,
        check: str | None = None,
        truth: str | None = None,
        labels: FilePath | Sequence[FilePath] = (),
        dry_run: bool = False,
        **options: Unpack[RunOptions],
    ) -> "Improvement":
        """Search for a better prompt, and test it on cases that the search never saw.

        `writer` is the model that proposes edits, and `examples` is how many few-shot examples to
        choose from the cases. Give either or both. `max_calls` limits the attempts, the final test
        included. `holdout` is the share of the cases that is kept for that test, or a file of them.

        With `check`, that judge's rubric is improved instead, by its agreement with the labels in
        column `truth` or in the files `labels`. With `dry_run`, only the result's `plan` is made.

            found = suite.improve(writer="openai/gpt-6-luna", max_calls=600, max_cost_usd=2)
            if found.test.verdict == "better":
                found.save("better.txt")
        """
        from bakeoff.api.improvement import improve_suite

        arguments = {
            "writer": writer,
            "examples": examples,
            "arm": arm,
            "max_calls": max_calls,
            "holdout": holdout,
            "check": check,
            "truth": truth,
            "labels": labels,
        }
        return improve_suite(self._document, arguments, options, dry_run=dry_run)

    def __repr__(self) -> str:
        return f"<Suite {self.name}>"


def load(path: FilePath = ".") -> Suite:
    """The suite in a YAML file, or in a folder's bakeoff.yaml. Its paths are relative to it.

    A .py file that defines a `Suite`, a promptfoo config or an evalblink benchmark will do as well.

        run = bakeoff.load("evals/support.yaml").run()

    Raises `UsageError` if there is no such file, and `SuiteError` if it cannot be parsed.
    """
    file = find_suite(Path(path))
    return Suite._of(
        read_python_suite(file, _document_of) if file.suffix == ".py" else open_suite(file)
    )


def _document_of(value: object) -> Document | None:
    return value._document if isinstance(value, Suite) else None
