"""Two or more runs, side by side."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bakeoff.analysis.comparison import ArmChange, compare_runs
from bakeoff.api.run import FilePath, Run, open_snapshot
from bakeoff.core.change import Change
from bakeoff.reports import comparison_report, formats, spreadsheet
from bakeoff.reports.comparison_report import SideBySide
from bakeoff.support.errors import UsageError


class Comparison:
    """Later runs against the first. `print(comparison)` gives the terminal's report."""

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
        """Whether any case is worse, or missing, in the last run."""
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


def compare(*runs: Run | FilePath) -> Comparison:
    """Each is a `Run`, a stored run's name or id, or a results or baseline file."""
    if len(runs) < 2:
        raise UsageError("give two runs or more, the earliest first.")
    seen: Counter[str] = Counter()
    snapshots = []
    for snapshot in map(open_snapshot, runs):
        seen[name := snapshot.name] += 1
        snapshots.append(
            snapshot._replace(name=f"{name}#{seen[name]}") if seen[name] > 1 else snapshot
        )
    return Comparison(
        SideBySide(snapshots, [compare_runs(snapshots[0], each) for each in snapshots[1:]])
    )
