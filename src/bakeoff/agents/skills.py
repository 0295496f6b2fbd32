"""Skills as trees of files."""

import re

from bakeoff.core.tree import File, Tree
from bakeoff.support.errors import InvalidError
from bakeoff.workspace import trees

_FILE = "SKILL.md"
_FRONTMATTER = re.compile(r"---[ \t]*\r?\n.*?^---[ \t]*\r?$", re.DOTALL | re.MULTILINE)
_STUB = "This skill has done its work. Reply with the one word `done`, and call no tool.\n"


def by_name(folder: Tree, name: str) -> dict[str, Tree]:
    """The skills in a folder called `name`: the folder itself if it is one, or its subfolders."""
    if _FILE in folder:
        return {name: folder}
    names = [path.partition("/")[0] for path in folder if path.partition("/")[2] == _FILE]
    if not names:
        raise InvalidError(f"there is no {_FILE} in {name}/ or in a folder just inside it.")
    return {each: trees.inside(folder, each) for each in names}


def stubbed(tree: Tree) -> Tree:
    """The tree with each skill cut to the frontmatter that triggers it, so that it costs little."""
    return {
        path: _stub(file) if f"/{path}".endswith(f"/{_FILE}") and not file.link else file
        for path, file in tree.items()
    }


def _stub(skill: File) -> File:
    text = trees.content(skill).decode("utf-8-sig", "replace")
    # Without frontmatter, the first paragraph serves as the description.
    head = found[0] if (found := _FRONTMATTER.match(text)) else re.split(r"\n\s*\n", text)[0]
    return File(f"{head}\n\n{_STUB}")
