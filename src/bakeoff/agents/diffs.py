"""What an agent did to its workspace, as events that a person or a judge can read."""

import difflib
from collections.abc import Iterator

from bakeoff.core.message import Event
from bakeoff.core.tree import File, WorkspaceState
from bakeoff.support.wording import clip
from bakeoff.workspace import trees
from bakeoff.workspace.workspace import changed_files, is_file

_MOST_FILES = 200
# A diff takes quadratic time at worst, so longer files get none.
_MOST_LINES = 5000
_LONGEST_DIFF = 20_000


def change_events(state: WorkspaceState) -> Iterator[Event]:
    """An event with a diff for each changed file. Long ones are cut; checks see all files."""
    paths = changed_files(state)
    for path in paths[:_MOST_FILES]:
        before, after = state.start.get(path), state.changes[path]
        verb = "edited" if is_file(after) else "deleted"
        if not is_file(before):
            verb = "added"
        yield Event("change", path, verb, _diff(path, _lines(before), _lines(after)))
    if left := paths[_MOST_FILES:]:
        yield Event("change", f"{len(left):,} more files", "edited")


def _lines(file: File | None) -> list[str] | None:
    data = trees.content(file) if file else b""
    if b"\0" in data or data.count(b"\n") > _MOST_LINES:
        return None
    return data.decode(errors="replace").splitlines()


def _diff(path: str, before: list[str] | None, after: list[str] | None) -> str | None:
    if before is None or after is None:
        return None
    return clip(
        "\n".join(difflib.unified_diff(before, after, path, path, lineterm="")), _LONGEST_DIFF
    )
