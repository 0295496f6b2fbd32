"""Reads an answer leniently: it forgives the form that models put around a value, and nothing else.

Each function gives up, rather than guess, on a reply that could be read in two ways.
"""

import re
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from bakeoff.support.jsondata import parse_json

_LONGEST_VALUE = 1000
_MOST_LAYERS = 12

_MARKUP = (
    *(("**", "**"), ("__", "__"), ("*", "*"), ("_", "_"), ("`", "`")),
    *(('"', '"'), ("'", "'"), ("\u201c", "\u201d"), ("\u2018", "\u2019"), ("\u00ab", "\u00bb")),
    *(("$", "$"), ("\\(", "\\)"), ("\\[", "\\]"), ("<answer>", "</answer>")),
    *((f"\\{command}{{", "}") for command in ("boxed", "text", "textbf", "mathbf", "mathrm")),
)
_BRACKETS = (("(", ")"), ("[", "]"), ("\uff08", "\uff09"), ("\u300c", "\u300d"))
_LEAD_IN = re.compile(
    r"""(?: (?:so|thus|therefore|hence) ,? \s )? [*_\#\s]{0,6} (?: (?:the|my) \s )?
        (?: (?:final|correct|right|best) \s )?
        (?: answers? | option | choice | result | labels? | categor(?:y|ies) | intent | sentiment
          | class(?:es|ification)? )
        (?: \*\* )? (?: \s (?:is|are) \b \s? :? | \s? [:\uff1a] ) (?: \*\* (?=\s) )?""",
    re.IGNORECASE | re.VERBOSE,
)
_SHORT_LEAD_IN = re.compile(r"(?:\#{4}|A:)(?=\s)")
"""How worked solutions end in GSM8K and its kin. Among classes, `A:` could be an option."""
_MENTION = re.compile(r"\banswer(?:\*\*)?(?:\sis\b|\s?:)|\\boxed\{|^\#{4}\s(?=-?\d)", re.I | re.M)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^\W\d]|\*\*)|\n")
_ONLY_FENCE = re.compile(r"```[a-z]*\n(.*)\n```", re.DOTALL)


class _Form(NamedTuple):
    """What may stand around a value without changing it."""

    wrappers: tuple[tuple[str, str], ...]
    stops: tuple[str, ...]
    lead_ins: tuple[re.Pattern[str], ...]

    def peel(self, text: str) -> str:
        """Remove one layer after another, as long as something is left."""
        text = text.strip()
        if len(text) <= _LONGEST_VALUE:
            for _ in range(_MOST_LAYERS):
                if not (inner := self._inside_one_layer(text).strip()):
                    break
                text = inner
        return text

    def _inside_one_layer(self, text: str) -> str:
        if text.endswith(self.stops) and not text.endswith(".."):  # `3...` goes on.
            return text[:-1]
        if fenced := _ONLY_FENCE.fullmatch(text):
            return fenced[1]
        for opening, closing in self.wrappers:
            if text.startswith(opening) and text.endswith(closing):
                inner = text[len(opening) : -len(closing)]
                # `**Answer:** **C**` is not wrapped as a whole, and `[ ]` is a value in itself.
                if not (opening == "**" and "**" in inner) and any(map(str.isalnum, inner)):
                    return inner
                break
        for lead_in in self.lead_ins:
            if found := lead_in.match(text):
                return text[found.end() :]
        return ""


_AROUND_A_CLASS = _Form(_MARKUP + _BRACKETS, tuple(".,;!\u3002"), (_LEAD_IN,))
_AROUND_A_NUMBER = _Form(_MARKUP, tuple(".,;\u3002"), (_LEAD_IN, _SHORT_LEAD_IN))


def bare_class(text: str) -> str:
    """Take the markup, brackets, final stop and a lead-in such as `Answer:` off a class's name."""
    bare = _AROUND_A_CLASS.peel(text.replace("\\_", "_"))
    if letter := re.fullmatch(r"(?i)(?:(?:option|choice)\s\(?([a-z])\)?|([a-z])\))", bare):
        return letter[1] or letter[2]
    return bare


def bare_number(text: str) -> str:
    """Take the same off a number. Parentheses stay, since `(72)` is -72 to an accountant."""
    bare = _AROUND_A_NUMBER.peel(text)
    # LaTeX writes `\$5`, `5\%`, `1\,200` and `1{,}200`.
    return re.sub(r"\\(?=[$%])|\\[,!]|\{(?=,\})|(?<=\{,)\}", "", bare)


def final_statement(text: str, read: Callable[[str], Hashable]) -> str | None:
    """Find the sentence in which a longer reply ends by stating its answer: `So the answer is C.`

    There is none if the reply has stated a different answer before. `read` turns a statement into
    the value that it gives.
    """
    *earlier, last = list(filter(None, map(str.strip, _SENTENCE_END.split(text)))) or [""]
    if earlier and _LEAD_IN.fullmatch(earlier[-1].removesuffix("**")):
        last = f"{earlier.pop()} {last}"  # The value stands on a line of its own.
    opening = last.lstrip("*$ ").removeprefix("\\[").lstrip()
    if not (_LEAD_IN.match(last) or _SHORT_LEAD_IN.match(last) or opening.startswith("\\boxed{")):
        return None
    lead_in = _SHORT_LEAD_IN if _SHORT_LEAD_IN.match(last) else _LEAD_IN
    for sentence in earlier:
        mention = _MENTION.search(sentence) or lead_in.match(sentence)
        if mention and read(sentence[mention.start() :]) != read(last):
            return None
    return last


class CodeBlock(NamedTuple):
    """A fenced block of Markdown."""

    language: str
    text: str


def split_code_blocks(text: str) -> tuple[list[CodeBlock], str]:
    """Return the closed code blocks in a reply, and all the text outside them."""
    blocks: list[CodeBlock] = []
    outside: list[str] = []
    opening: re.Match[str] | None = None
    lines: list[str] = []
    for line in text.replace("\r\n", "\n").split("\n"):
        if opening is None:
            # Models often open a block at the end of the sentence that announces it.
            if opening := re.fullmatch(r"( *+)([^`]*+)(`{3,}+) *+([\w+#.-]*+)[^`]*+", line):
                outside.append(opening[2])
                lines = []
            else:
                outside.append(line)
        elif line.strip().startswith(opening[3]) and not line.strip().strip("`"):
            blocks.append(CodeBlock(opening[4].lower(), "\n".join(lines)))
            opening = None
        else:
            lines.append(line.removeprefix(opening[1]))
    return blocks, "\n".join(outside + lines if opening else outside)


def embedded_json(text: str) -> Any:
    """Return the one JSON value that a reply has amid prose, or raise `ValueError`."""
    blocks, prose = split_code_blocks(text)
    candidates = [each.text for each in blocks if each.language in ("", "json", "jsonc", "json5")]
    if candidates:
        if len(candidates) > 1 or re.search(r'\{\s*"', prose):
            raise ValueError("the reply holds more than one")
        return parse_json(candidates[0])
    first, end = re.search(r"[{\[]", prose), max(prose.rfind("}"), prose.rfind("]")) + 1
    if not first or re.search(r"[{\[]", prose[end:]):
        raise ValueError("the reply holds no whole object or list")
    # In the middle of a sentence, `[1]` is a citation.
    before = prose[: first.start()].rstrip(" `")
    if first[0] == "[" and before and not before.endswith((":", "\n", "json")):
        raise ValueError("the reply holds no whole object or list")
    return parse_json(prose[first.start() : end])
