"""Shows on standard error how a run is getting on."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from bakeoff.core.progress import Progress
from bakeoff.support.wording import counted

_LOG_SECONDS = 10


def _status(progress: Progress) -> str:
    said = f"{progress.done:,}/{progress.total:,} done"
    said += f", {counted(progress.errors, 'error')}, {progress.cached:,} cached"
    if progress.note:
        return f"{said}, {progress.note}"
    if (left := progress.seconds_left) is None:
        return said
    return f"{said}, {int(left // 60)}:{int(left % 60):02} left"


@contextmanager
def showing(progress: Progress) -> Iterator[None]:
    """Show progress during the block: a live bar in a terminal or notebook, or lines in a log."""
    is_live = sys.stderr.isatty() or "ipykernel" in sys.modules
    with _bar(progress) if is_live else _log(progress):
        yield


@contextmanager
def _bar(progress: Progress) -> Iterator[None]:
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table

    def draw() -> Table:
        grid = Table.grid(padding=(0, 1))
        grid.add_row(ProgressBar(progress.total, progress.done, width=24), _status(progress))
        return grid

    with Live(
        console=Console(stderr=True), get_renderable=draw, transient=True, refresh_per_second=5
    ):
        yield


@contextmanager
def _log(progress: Progress) -> Iterator[None]:
    ended = threading.Event()

    def report() -> None:
        while not ended.wait(_LOG_SECONDS):
            print(_status(progress), file=sys.stderr)

    threading.Thread(target=report, name="bakeoff-progress", daemon=True).start()
    try:
        yield
    finally:
        ended.set()
