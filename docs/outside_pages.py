"""A MkDocs hook that brings the README, and other files outside docs/, into the site.

Links in the manual are written for GitHub, so some lead out of docs/. Each file that they lead to
becomes a page, and the links are rewritten to match.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

PROJECT = Path(__file__).resolve().parents[1]
DOCS = PROJECT / "docs"
LINK_PATH = re.compile(r"(?<=\]\()(?!https?:)[^)#\s]+")

sources: dict[str, Path] = {}
"""The project's file behind each page that comes from outside docs/."""


def path_in_site(source: Path) -> str:
    if source.is_relative_to(DOCS):
        return source.relative_to(DOCS).as_posix()
    if source == PROJECT / "README.md":
        return "index.md"
    return source.relative_to(PROJECT).as_posix().removesuffix(".md") + ".md"


def as_markdown(source: Path) -> str:
    text = source.read_text(encoding="utf-8")
    if source.suffix == ".md":
        return text
    return f"# {source.relative_to(PROJECT).as_posix()}\n\n````{source.suffix[1:]}\n{text}````\n"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    sources.clear()
    pending = [PROJECT / "README.md", *DOCS.glob("*.md")]
    while pending:
        source = pending.pop()
        text, path = as_markdown(source), path_in_site(source)
        if path in sources:
            continue
        if not source.is_relative_to(DOCS):
            sources[path] = source
            files.append(
                File.generated(config, path, content=text, inclusion=InclusionLevel.NOT_IN_NAV)
            )
        # A link to a folder or a missing file is left for the strict build to refuse.
        targets = [(source.parent / link).resolve() for link in LINK_PATH.findall(text)]
        pending += [each for each in targets if each.is_file() and not each.is_relative_to(DOCS)]
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    here = page.file.src_uri
    folder = sources.get(here, DOCS / here).parent

    def rewritten(link: re.Match[str]) -> str:
        target = (folder / link[0]).resolve()
        if not target.exists():
            return link[0]
        return posixpath.relpath(path_in_site(target), posixpath.dirname(here) or ".")

    # GitHub needs a bar escaped in a table's code, where MkDocs would show the backslash.
    return LINK_PATH.sub(rewritten, markdown).replace(" \\| ", " | ")
