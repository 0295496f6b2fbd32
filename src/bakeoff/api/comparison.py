"""Two or more runs, side by side."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bakeoff.analysis.case_matching import aligned
from bakeoff.analysis.comparison import ArmChange, compare_runs
from bakeoff.api.options import FilePath
from bakeoff.api.run import Run, open_snapshot
from bakeoff.core.change import Change
from bakeoff.reports import comparison_report, formats
from bakeoff.reports.comparison_report import SideBySide
from bakeoff.reports.files import spreadsheet
from bakeoff.support.errors import UsageError


class Comparison:
    """Later runs against the first, as `compare` returns them.

    `print(comparison)` gives the terminal's report.
    """

    def __init__(self, side_by_side: SideBySide) -> None:
        self._side_by_side = side_by_side

    @property
    def comparisons(self) -> Sequence[ArmChange]:
        """Each arm of each later run against its partner in the first."""
        return tuple(arm for run in self._side_by_side.later for arm in run.arms)

    @property
    def changes(self) -> Sequence[Change]:
        """The cases that changed from the first run to the last."""
        return tuple(self._side_by_side.later[-1].changes)

    @property
    def regressed(self) -> bool:
        """Whether the last run is worse: on the metric or, by default, on any one case."""
        return bool(self._side_by_side.later[-1].regressions)

    def save(self, path: FilePath) -> list[Path]:
        """Write `.html`, `.csv`, `.json` or `.md`; with no suffix, JSON and CSV."""
        inputs = [
            name
            for run in self._side_by_side.runs
            if run.data
            for name in run.data.record.input_files
        ]
        return formats.save(self._side_by_side, Path(path), formats.COMPARISON_FORMATS, inputs)

    def rows(self) -> list[dict[str, Any]]:
        """A flat dict for each case, with the columns of the CSV file, for a data frame."""
        return spreadsheet.as_dicts(comparison_report.case_sheet(self._side_by_side))

    def _repr_html_(self) -> str:
        from bakeoff.reports.html.pages import for_notebook

        sections = comparison_report.for_reading(self._side_by_side, detailed=False)
        return for_notebook(comparison_report.title(self._side_by_side), sections)

    def __repr__(self) -> str:
        names = ", ".join(run.name for run in self._side_by_side.runs)
        return f"<Comparison of {names}: {'regressed' if self.regressed else 'no regression'}>"

    def __str__(self) -> str:
        from bakeoff.reports.terminal import as_plain_text

        return as_plain_text(comparison_report.sections(self._side_by_side, detailed=False))


def compare(
    *runs: Run | FilePath, metric: str | None = None, margin: float | None = None
) -> Comparison:
    """Compare later runs with the first, on the cases that they share. It calls nothing.

    Each run is a `Run`, a stored run's name or id, or a results or baseline file. `metric` and
    `margin` replace those of each later run.

    ```python
    comparison = compare("v1", "v2", metric="score")
    print(comparison.regressed, comparison.comparisons[0].metrics["cost"].ratio)
    ```
    """
    if len(runs) < 2:
        raise UsageError("give two runs or more, the earliest first.")
    seen: Counter[str] = Counter()
    snapshots = []
    for snapshot in map(open_snapshot, runs):
        seen[name := snapshot.name] += 1
        snapshots.append(
            snapshot._replace(name=f"{name}#{seen[name]}") if seen[name] > 1 else snapshot
        )
    last = snapshots[-1]
    snapshots = [aligned(each, last) for each in snapshots]
    first, later = snapshots[0], [each.judged_by(metric, margin) for each in snapshots[1:]]
    return Comparison(SideBySide([first, *later], [compare_runs(first, each) for each in later]))
