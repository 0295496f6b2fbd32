"""Tells a model's reasoning from its answer, where both arrive in one text."""

import re
from itertools import islice

# Each pair of patterns is the mark that opens the reasoning and the mark that closes it.
REASONING_MARKS = [
    *(
        (rf"<(?i:{tag})(?: [^<>\n]{{0,100}})?>", rf"</(?i:{tag})>")
        for tag in ("think", "thinking", "thought", "reasoning", "seed:think", "mm:think")
    ),
    (r"\[THINK\]", r"\[/THINK\]"),  # Mistral
    ("◁think▷", "◁/think▷"),  # Kimi
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),  # OpenThinker
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),  # Cohere
    (r"<\|channel>thought", r"<channel\|>"),  # Gemma
    (  # gpt-oss
        r"<\|channel\|>analysis<\|message\|>",
        r"<\|end\|>\s?<\|start\|>assistant<\|channel\|>final<\|message\|>",
    ),
]
# Past the start of a reply, these two are more often a part of the format that was asked for.
_ALSO_PLAIN_XML = ("<(?i:thought)", "<(?i:reasoning)")
_MAY_HOLD_A_MARK = re.compile(r"<|\[/?THINK|◁")
_SPACE = re.compile(r"[\s\ufeff\u200b-\u200d\u2060]*")
_WORD_BEFORE = re.compile(r"[\w,:] \Z|\(\Z")
_SENTENCE_GOES_ON = re.compile(r"[.,;:!?)]| [a-z(]")
_INTRODUCES_A_MARK = re.compile(
    r"(?:[:(]|\b(?:and|are|as|at|by|in|is|like|of|or|the|then|to|until|with"
    r"|(?:add|emit|mark|marker|output|print|tag|token|use|write)s?)) ?\Z"
)
_SHOWS_AN_EXAMPLE = re.compile(r"(?: {4}|\t)\s*|\s*(?:[-*>|]|\d+\.) +|.*['\u2018\u201c]")

# These limits keep the work in proportion to the text, however many marks it has.
_MOST_QUOTED_MARKS = 50
_LONGEST_LINE = 20_000
_MOST_PASSES = 10


def split_reasoning(text: str, *, has_ended: bool) -> tuple[str, str]:
    """Return the reasoning in `text`, without its marks, and the answer around it.

    Some chat templates write the opening mark themselves, so a lone closing mark ends reasoning
    too. Some models open a mark and then simply answer, so the text after a mark that is never
    closed is both the reasoning and the answer, if the reply is known to have ended normally.
    """
    if not _MAY_HOLD_A_MARK.search(text):
        return "", text
    thoughts: list[str] = []
    pairs = [pair for pair in REASONING_MARKS if re.search("|".join(pair), text)]
    # Taking out one block can uncover another, and a stored answer must not change when it is read.
    for _ in range(_MOST_PASSES):
        start, length = 0, len(text)
        while block := _first_block(text, start, pairs, has_ended):
            thought, end = block
            thoughts.append(thought)
            start = _after_space(text, end)
        text = text[start:]
        for opening, closing in pairs:
            if not opening.startswith(_ALSO_PLAIN_XML):
                later, text = _split_later_blocks(text, opening, closing, has_ended)
                thoughts += later
        if len(text) == length:
            break
    return "\n\n".join(filter(None, map(str.strip, thoughts))), text


def _split_later_blocks(
    text: str, opening: str, closing: str, has_ended: bool
) -> tuple[list[str], str]:
    """Return the thoughts that come after the answer has begun, and the text without them."""
    thoughts, kept, start = [], [], 0
    while block := _later_block(text, start, opening, closing, has_ended):
        thought, begin, end = block
        thoughts.append(thought)
        kept.append(text[start:begin])
        start = _after_space(text, end) if text[begin - 1 : begin].isspace() else end
    answer = "".join(kept) + text[start:]
    return thoughts, answer.rstrip() if thoughts else answer


def _later_block(
    text: str, start: int, opening: str, closing: str, has_ended: bool
) -> tuple[str, int, int] | None:
    """Find the next block that is not quoted, and return its thought, its start and its end."""
    for opened in islice(re.compile(opening).finditer(text, start), _MOST_QUOTED_MARKS):
        begin = opened.start()
        before = _line_before(text, start, begin)
        if _SHOWS_AN_EXAMPLE.fullmatch(before) or _is_quoted(text, start, *opened.span()):
            continue
        if closed := _unquoted(text, opened.end(), closing):
            if not _is_quoted(text, start, begin, closed.end()):
                return text[opened.end() : closed.start()], begin, closed.end()
        elif not (has_ended or before or re.compile(closing).search(text, begin)):
            return text[opened.end() :], begin, len(text)
    return None


def _first_block(
    text: str, start: int, pairs: list[tuple[str, str]], has_ended: bool
) -> tuple[str, int] | None:
    """Find reasoning that begins at `start`, and return it with the position where it ends."""
    for opening, closing in pairs:
        if opened := re.compile(opening).match(text, _after_space(text, start)):
            # An opened block has to end somewhere, even if every closing mark looks quoted.
            closed = _unquoted(text, opened.end(), closing)
            if closed := closed or re.compile(closing).search(text, opened.end()):
                return text[opened.end() : closed.start()], closed.end()
            repeated = re.compile(rf"(?:\s*{opening})*").match(text, opened.end()) or opened
            return text[repeated.end() :], repeated.end() if has_ended else len(text)
    for opening, closing in pairs:
        closed = _unquoted(text, start, closing)
        if closed and not re.compile(opening).search(text, start, closed.start()):
            # With no answer after it, the mark may be the answer, or its last word.
            before = text[max(start, closed.start() - 2) : closed.start()]
            if closed.end() == len(text) and (not before or _WORD_BEFORE.search(before)):
                return None
            return text[start : closed.start()], closed.end()
    return None


def _unquoted(text: str, start: int, mark: str) -> re.Match[str] | None:
    found = islice(re.compile(mark).finditer(text, start), _MOST_QUOTED_MARKS)
    return next((each for each in found if not _is_quoted(text, start, *each.span())), None)


def _is_quoted(text: str, start: int, begin: int, end: int) -> bool:
    """Whether `text[begin:end]` is talked about: in code, in quotes, or as a word of a sentence."""
    if text.count("```", start, begin) % 2 and text.find("```", end) >= 0:
        return True
    before = _line_before(text, start, begin)
    after = text[end : end + _LONGEST_LINE].partition("\n")[0]
    if before[-1:] + after[:1] in ("''", "\u2018\u2019", "\u201c\u201d", "**"):
        return True
    for quote in ('"', "`"):
        if _has_open(quote, before) and _has_open(quote, after):
            return True
    if not _WORD_BEFORE.search(before[-2:]):
        return False
    if after.strip():
        return bool(_SENTENCE_GOES_ON.match(after))
    # At the end of a line, only the word before tells "ends with </think>" from "No </think>".
    return bool(_INTRODUCES_A_MARK.search(before[-20:].lower()))


def _line_before(text: str, start: int, position: int) -> str:
    return text[max(start, position - _LONGEST_LINE) : position].rpartition("\n")[2]


def _has_open(quote: str, text: str) -> bool:
    return (text.count(quote) - text.count(f"\\{quote}")) % 2 == 1


def _after_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position
