"""Tries every prompt, target and check on every case, without making a call."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Self

from bakeoff.checks.check import Check
from bakeoff.core.case import Case
from bakeoff.suite.casefiles.row import Place
from bakeoff.suite.document import ProblemCollector
from bakeoff.suite.sources import RawCase
from bakeoff.support.cells import spells_collection
from bakeoff.support.errors import InvalidError, KeyPath, did_you_mean
from bakeoff.support.jsondata import show_path
from bakeoff.support.names import as_variable
from bakeoff.support.template import MissingVariablesError, Template
from bakeoff.support.wording import counted, quote
from bakeoff.targets.recorded import RecordedTarget
from bakeoff.targets.target import Target

SINGLE_BRACES = re.compile(r"(?<![{$\\])\{\s*([^\W\d][\w .()-]{0,80}?)\s*\}(?!\})")
"""A name or a heading that is written as `{name}`, as in Python's `format`."""


@dataclass
class _Lack:
    """A value that some cases lack: the first such case, the advice, and how many there are."""

    first: str
    remedy: str
    cases: int = 0


@dataclass
class CaseConsumer:
    """A part of the suite that takes values from cases."""

    path: KeyPath
    variables: frozenset[str]
    read: Callable[[Case], object]
    arms: Collection[str] | None = None
    """The arms that it belongs to, or `None` for a check, which applies to all."""
    templates: Sequence[Template] = ()
    reads_whole_case: bool = False
    reads_answers: bool = False
    """Whether it is a recorded arm, which reads its answers from the case."""
    _lacks: dict[str, _Lack] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._looped_variables = {name for each in self.templates for name in each.looped_variables}

    @classmethod
    def of_target(cls, path: KeyPath, target: Target, arms: Collection[str]) -> Self:
        is_recorded = isinstance(target, RecordedTarget)
        return cls(
            path,
            target.variables,
            target.request,
            arms,
            target.templates,
            target.reads_whole_case,
            is_recorded,
        )

    @classmethod
    def of_check(cls, path: KeyPath, check: Check) -> Self:
        return cls(path, check.variables, check.scorer, None, check.templates)

    @property
    def is_live_target(self) -> bool:
        """Whether it turns a case's values into an answer, as a prompt or a function does."""
        return self.arms is not None and not self.reads_answers

    def serves(self, case: Case) -> bool:
        """Say whether it applies to `case`, which may name the only arms that run it."""
        return not case.arms or self.arms is None or any(arm in self.arms for arm in case.arms)

    def try_on(self, case: Case, raw: RawCase, findings: ProblemCollector) -> None:
        """Read `case` as a run would, and note whatever goes wrong."""
        if not self.serves(case):
            return
        place = raw.place
        try:
            self.read(case)
        except MissingVariablesError as error:
            for name in error.names:
                if name not in self._lacks:
                    remedy = _remedy(name, case, raw.header_doubt)
                    self._lacks[name] = _Lack(f"{quote(case.id)} ({place})", remedy)
                self._lacks[name].cases += 1
        except InvalidError as error:
            message = f"case {quote(case.id)} does not fit {show_path(self.path)}: {error}"
            findings.add_problem(place.problem(message), kind=self.path)
        else:
            for name in self._looped_variables:
                self._warn_if_text(name, case, place, findings)

    def _warn_if_text(
        self, name: str, case: Case, place: Place, findings: ProblemCollector
    ) -> None:
        value = case.values.get(name)
        if isinstance(value, str) and value and not spells_collection(value):
            message = (
                f"{show_path(self.path)} loops over the characters of {quote(value, 40)}. "
                f'For a list, write `{name}` like ["a", "b"], or loop over {name}.split(";").'
            )
            findings.add_problem(place.problem(message, "warning"), kind=(self.path, name))

    def warn_if_constant(self, findings: ProblemCollector) -> None:
        """Warn of a prompt that shows nothing of a case, such as a system text on its own."""
        is_prompt = self.path[0] in ("prompts", "--prompt")
        if is_prompt and not (self.variables or self.reads_whole_case):
            findings.warn(
                "has no {{ variable }}, so every case gets the same prompt. Add one or, if this "
                "is a system message, name it under `system:`.",
                *self.path,
            )

    def report(self, columns: Collection[str], findings: ProblemCollector) -> None:
        """Call once every case has been tried. `columns` are the names that any case has."""
        for name, lack in self._lacks.items():
            others = f" and {counted(lack.cases - 1, 'other')} lack" if lack.cases > 1 else " lacks"
            findings.add(
                f"needs `{name}`, which case {lack.first}{others}. {lack.remedy}", *self.path
            )
        known = set(map(as_variable, columns))
        for template in self.templates:
            for typed in SINGLE_BRACES.findall(template.source):
                name = typed if typed.isidentifier() else as_variable(typed)
                if as_variable(typed) in known:
                    findings.warn(
                        f"{{{typed}}} stays as it is. To fill it in, write {{{{ {name} }}}}.",
                        *self.path,
                    )


def _remedy(name: str, case: Case, header_doubt: str) -> str:
    names = (key if key.isidentifier() else as_variable(key) for key in case.values)
    has = [name for name in names if name not in ("id", "tags")]
    if nearest := did_you_mean(name, has):
        return nearest
    listed = ", ".join(has[:20]) or "nothing"
    return f"It has: {listed}. Add the field, or a default under `vars:`.{header_doubt}"
