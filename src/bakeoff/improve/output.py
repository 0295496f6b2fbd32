"""Writes a draft to a file that a suite can name."""

import json
from collections.abc import Collection
from itertools import count
from pathlib import Path
from typing import NamedTuple

from bakeoff.core.run import slug
from bakeoff.improve.subject import Draft, Subject
from bakeoff.suite.yaml_writer import write_yaml
from bakeoff.support import files
from bakeoff.support.errors import UsageError

MESSAGE_SUFFIXES = (".yaml", ".yml", ".json")


class OutputFile(NamedTuple):
    """A draft, and all that is needed to write it without replacing one of the user's files."""

    subject: Subject
    draft: Draft
    has_examples: bool
    """Whether examples were asked for, so that only a file of messages will do."""
    folder: Path
    input_files: Collection[str]

    @property
    def text(self) -> str:
        """The edited text or, with examples, all the messages."""
        return self._as_yaml() if self.has_examples else self.draft.text

    def verify(self, path: Path) -> None:
        """Raise `UsageError` if `path` is no place for this draft."""
        files.verify_writable(path, "prompt", self.input_files)
        holds_messages = path.suffix.lower() in MESSAGE_SUFFIXES
        if self.has_examples and not holds_messages:
            raise UsageError(f"{path}: examples are messages, so name a .yaml or .json file.")
        if holds_messages and not self.subject.messages(self.draft):
            raise UsageError(f"{path}: a rubric is plain text, so name a .txt or .md file.")

    def write(self, path: Path | None) -> Path:
        """Write to `path`, or else to a new file in the suite's folder."""
        path = path or self._new_path()
        self.verify(path)
        with files.writing(path) as file:
            file.write(self._content(path))
        return path

    def _new_path(self) -> Path:
        """Return the first name that is free, or that holds this very draft already."""
        suffix = ".yaml" if self.has_examples else ".txt"
        for number in count(1):
            ending = "improved" if number == 1 else f"improved-{number}"
            path = self.folder / f"{slug(self.subject.name)}.{ending}{suffix}"
            if not path.exists() or (path.is_file() and path.read_bytes() == self._content(path)):
                break
        return path

    def _content(self, path: Path) -> bytes:
        suffix = path.suffix.lower()
        if suffix == ".json":
            pairs = self.subject.messages(self.draft)
            messages = [{"role": role, "content": content} for role, content in pairs]
            text = json.dumps(messages, ensure_ascii=False, indent=2)
        else:
            text = self._as_yaml() if suffix in MESSAGE_SUFFIXES else self.draft.text
        return (text.removesuffix("\n") + "\n").encode(errors="replace")

    def _as_yaml(self) -> str:
        messages = self.subject.messages(self.draft)
        return "".join(f"- {_indented(write_yaml({role: text}))}" for role, text in messages)


def _indented(entry: str) -> str:
    first, *rest = entry.split("\n")
    return "\n".join([first, *(f"  {line}" if line else "" for line in rest)])
