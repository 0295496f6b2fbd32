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
_MAY_HOLD_A_MARK = re.compile(r"<|\[/?THINK|◁")
_SPACE = re.compile(r"\s*")
_WORD_BEFORE = re.compile(r"[\w,:] \Z|\(\Z")
_SENTENCE_GOES_ON = re.compile(r"[.,;:!?)]| [a-z(]| ?$", re.MULTILINE)

# These two limits keep the work in proportion to the text, however many marks it has.
_MOST_QUOTED_MARKS = 50
_LONGEST_LINE = 20_000


def split_reasoning(text: str, *, has_ended: bool) -> tuple[str, str]:
    """Return the reasoning at the start of `text`, without its marks, and the answer after it.

    Some chat templates write the opening mark themselves, so a lone closing mark ends reasoning
    too. Some models open a mark and then simply answer, so the text after a mark that is never
    closed is both the reasoning and the answer, if the reply is known to have ended normally.
    """
    if not _MAY_HOLD_A_MARK.search(text):
        return "", text
    thoughts, start = [], 0
    pairs = [pair for pair in REASONING_MARKS if re.search("|".join(pair), text)]
    while block := _first_block(text, start, pairs, has_ended):
        thought, end = block
        thoughts.append(thought.strip())
        start = _after_space(text, end)
    return "\n\n".join(filter(None, thoughts)), text[start:]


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
            is_whole_answer = start == closed.start() and closed.end() == len(text)
            return None if is_whole_answer else (text[start : closed.start()], closed.end())
    return None


def _unquoted(text: str, start: int, mark: str) -> re.Match[str] | None:
    found = islice(re.compile(mark).finditer(text, start), _MOST_QUOTED_MARKS)
    return next((each for each in found if not _is_quoted(text, start, each)), None)


def _is_quoted(text: str, start: int, mark: re.Match[str]) -> bool:
    """Whether a mark is talked about: in a code block, in quotes, or as a word of a sentence."""
    if text.count("```", start, mark.start()) % 2 and text.find("```", mark.end()) >= 0:
        return True
    before = text[max(start, mark.start() - _LONGEST_LINE) : mark.start()].rpartition("\n")[2]
    after = text[mark.end() : mark.end() + _LONGEST_LINE].partition("\n")[0]
    if before[-1:] + after[:1] in ("''", "\u2018\u2019", "\u201c\u201d", "**"):
        return True
    for quote in ('"', "`"):
        if _has_open(quote, before) and _has_open(quote, after):
            return True
    return bool(_WORD_BEFORE.search(before[-2:]) and _SENTENCE_GOES_ON.match(after))


def _has_open(quote: str, text: str) -> bool:
    return (text.count(quote) - text.count(f"\\{quote}")) % 2 == 1


def _after_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position
