"""Showing a report in the browser."""

import webbrowser
from collections.abc import Sequence
from pathlib import Path

from bakeoff.api.comparison import compare
from bakeoff.api.run import open_run
from bakeoff.store.database import Database
from bakeoff.support.jsondata import digest


def write_view(runs: Sequence[str]) -> Path:
    """Write the report of one run, or the comparison of several, into the store's folder."""
    subject = compare(*runs) if len(runs) > 1 else open_run(*runs)
    database = Database()
    database.create()
    # The file is named for what was asked, so that viewing `latest` again replaces it.
    [path] = subject.save(database.home / "views" / f"{digest(runs)[:12]}.html")
    return path


def open_in_browser(path: Path) -> bool:
    """Show a file in the user's browser, and say whether one was found."""
    return webbrowser.open(path.as_uri())
