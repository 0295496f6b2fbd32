"""Runs several suites one after another, as one command with one set of options."""

import logging
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bakeoff.analysis.summary import Summary
from bakeoff.api.foreign import find_suite
from bakeoff.api.launch import run_suite, verify_run
from bakeoff.api.rerun import NothingToRerunError
from bakeoff.api.suite import Suite
from bakeoff.core.forecast import Forecast
from bakeoff.core.run import RunRecord, slug
from bakeoff.reports import formats
from bakeoff.store.database import Database
from bakeoff.support import files
from bakeoff.support.errors import Problem, SuiteError, UsageError
from bakeoff.support.wording import printable

log = logging.getLogger("bakeoff")

_FOR_ONE_SUITE = {
    "baseline": "--baseline is for one suite. Give each its own, under `gate: {baseline: ...}`.",
    "resume": "--resume completes one run. Name only the suite that was stopped.",
    "from_run": "--from names one suite's run. Without it, each suite's last run is used.",
}


class SeveralSuites:
    """Suite files that are run with the same `RunOptions`. `load` reads one of them."""

    def __init__(
        self, paths: Sequence[str], options: dict[str, Any], load: Callable[[str], Suite]
    ) -> None:
        for name, why in _FOR_ONE_SUITE.items():
            if options.get(name):
                raise UsageError(why)
        has_budget = options.get("max_cost_usd") is not None
        if has_budget and options.get("batch") and options.get("wait") is False:
            raise UsageError(
                "with --no-wait each suite is finished by a command of its own, so one --max-cost "
                "cannot hold them all. Leave out --no-wait, or run each with its own --max-cost."
            )
        found = {find_suite(Path(path)).resolve(): path for path in paths}
        self._labels = dict(zip(found.values(), _labels(list(found)), strict=True))
        self._options, self._load = options, load
        outputs = [Path(name) for name in options.get("save") or ()]
        joint_suffixes = formats.JOINT_FORMATS.writers
        self._joint = [path for path in outputs if path.suffix.lower() in joint_suffixes]
        self._separate = [path for path in outputs if path not in self._joint]

    def forecasts(self) -> dict[str, Forecast]:
        """What each suite would call and cost, by its path."""
        forecasts = {}
        for path in list(self._labels):
            with _own_imports(), self._dropping_if_nothing_to_rerun(path):
                forecasts[path] = self._load(path).dry_run(**self._options_for(path))
        return forecasts

    def is_over_budget(self, forecasts: Collection[Forecast]) -> bool:
        """Whether any suite would pass its own limit, or all together would pass --max-cost."""
        budget = self._options.get("max_cost_usd")
        total = sum(each.cost_usd or 0 for each in forecasts)
        is_total_over = budget is not None and total > budget
        return is_total_over or any(each.is_over_budget for each in forecasts)

    def run(self) -> dict[str, Summary]:
        """Run each suite, having first raised for every mistake in any of them."""
        inputs, finished = self._verify(), {}
        budget = left = self._options.get("max_cost_usd")
        for path in self._labels:
            log.info("Running %s.", path)
            with _own_imports():
                options: Any = self._options_for(path) | {"max_cost_usd": left}
                run = run_suite(self._load(path)._document, options, joint_max_cost_usd=budget)
            finished[path] = run._summary
            if left is not None:
                left = max(0, left - run._summary.known_spend - _promised_usd(run._summary.record))
        summaries: Sequence[Summary] = list(finished.values())
        for output in self._joint:
            formats.save(summaries, output, formats.JOINT_FORMATS, inputs)
            log.info("Wrote %s.", output)
        return finished

    def _verify(self) -> list[str]:
        """Raise for the mistakes of all the suites, or return the names of the files they read."""
        problems: list[Problem] = []
        inputs: list[str] = []
        first_with_name: dict[str, str] = {}
        for path in list(self._labels):
            try:
                with _own_imports(), self._dropping_if_nothing_to_rerun(path):
                    options: Any = self._options_for(path)
                    document = self._load(path)._document
                    if (name := document.data.get("name")) is not None:
                        _verify_own_name(str(name), path, first_with_name)
                    inputs += verify_run(document, options).input_files
            except SuiteError as error:
                problems += [_in_file(problem, path) for problem in error.problems]
        if problems:
            raise SuiteError(*dict.fromkeys(problems))
        for output in self._joint:
            files.verify_writable(output, "results", inputs)
        return inputs

    @contextmanager
    def _dropping_if_nothing_to_rerun(self, path: str) -> Iterator[None]:
        """Under --only, a suite that went well must not keep the others from running."""
        try:
            yield
        except NothingToRerunError as error:
            del self._labels[path]
            if not self._labels:
                raise
            log.warning("%s", printable(f"leaving out {path}: {error}"))

    def _options_for(self, path: str) -> dict[str, Any]:
        label, name = self._labels[path], self._options.get("name")
        return self._options | {
            "name": name and f"{name}-{label}",
            "save": [each.parent / f"{each.stem}-{label}{each.suffix}" for each in self._separate],
        }


def _verify_own_name(name: str, path: str, first_with_name: dict[str, str]) -> None:
    if (first := first_with_name.setdefault(name, path)) != path:
        raise UsageError(
            f"{first} and {path} are both named `{name}`, so their runs, recordings and baselines "
            "would be mixed up. Give each suite a `name` of its own."
        )


def _promised_usd(record: RunRecord) -> float:
    """What a run may yet be billed for batches that it could not collect."""
    if not record.selection.batch:
        return 0
    from bakeoff.batch.journal import runs_with_batches_out

    return runs_with_batches_out(Database()).get(record.id, 0)


def _in_file(problem: Problem, path: str) -> Problem:
    """A mistake in a flag is on no line, but must still say which suite it does not fit."""
    return problem if problem.file else Problem(problem.message, path, None, problem.severity)


def _labels(suites: Sequence[Path]) -> list[str]:
    """A short name for each suite file, different from the others, to put in names of outputs."""
    names = [slug(path.parent.name if path.stem == "bakeoff" else path.stem) for path in suites]
    if len(set(names)) < len(names):
        names = [slug(f"{path.parent.name}-{path.stem}") for path in suites]
    if len(set(names)) < len(names):
        names = [f"{name}-{number}" for number, name in enumerate(names, 1)]
    return names


@contextmanager
def _own_imports() -> Iterator[None]:
    """Forget what a suite imported from its own folders, as the next may have its own `app.py`."""
    search_path, modules = list(sys.path), set(sys.modules)
    try:
        yield
    finally:
        folders = [Path(each) for each in sys.path if each not in search_path]
        for name in sys.modules.keys() - modules:
            file = Path(getattr(sys.modules[name], "__file__", None) or "")
            top = name.partition(".")[0]
            if any(file == at / f"{top}.py" or file.is_relative_to(at / top) for at in folders):
                del sys.modules[name]
        sys.path[:] = search_path
