"""What counts as the answer: never the reasoning, and a number stays a number."""

import json
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff import Event, Outcome, Suite, Usage
from bakeoff.core.outcome import separate_reasoning

from support.helpers import on_model, only
from support.stand_in import completion

MARKED = [
    "<think>Maybe Lima.</think>\n\nQuito",
    "\n<thinking>Maybe Lima.</thinking>Quito",
    "<Thought>Maybe Lima.</Thought> Quito",
    "<reasoning>Maybe Lima.</reasoning>Quito",
    "<seed:think>Maybe Lima.</seed:think>Quito",
    "[THINK]Maybe Lima.[/THINK]Quito",
    "◁think▷Maybe Lima.◁/think▷Quito",
    "<|begin_of_thought|>Maybe Lima.<|end_of_thought|>Quito",
    "<|START_THINKING|>Maybe Lima.<|END_THINKING|>Quito",
    "<|channel>thought\nMaybe Lima.<channel|>Quito",
    "<|channel|>analysis<|message|>Maybe Lima.<|end|><|start|>assistant<|channel|>final<|message|>Quito",
    "Maybe Lima. No.</think>Quito",
    "Maybe Lima\n</think>\n\nQuito",
    "Maybe Lima. </think> Quito",
    "Maybe Lima[/THINK]Quito",
    'Maybe "Lima", 5" away.</think>Quito',
    "<think>Hm.</think><think>Maybe Lima.</think>Quito",
    "<think>I end with `</think>`. Maybe Lima.</think>Quito",
    "Is it Lima? No </think>\n\nQuito",
    "\ufeff<think>Lima</think>Quito",
    "<think>Hm.</think>Quito<think>Lima</think>",
    "Quito <think>Lima</think>\n",
    "Quito\n[THINK]\nLima\n[/THINK]",
]
QUOTING = [
    "Close it with `</think>`, then answer.",
    'Close it with "</think>".',
    "Close it with '</think>' and answer.",
    "The tag </think> ends the reasoning.",
    "It ends with </think>",
    "R1 writes <think>its notes</think> first.",
    "Like this:\n```\nnotes\n</think>\nanswer\n```",
    '{"reason": "it leaks \\"No.</think>Quito\\" as No.</think>Quito", "score": 1}',
    "<result><reasoning>It is so.</reasoning></result>",
    "</think>",
    "It ends with </think>\n\nThen comes the answer.",
    "Its last word is always </think>",
    "R1 writes <think>its notes</think>\nand then answers.",
    "Open with <think> and close with </think>.",
    "Write `<think>notes</think>` first.",
    '{"reply": "Sure.<think>notes</think>Quito"}',
    "Like this:\n```\n<think>notes</think>\nanswer\n```",
    "Like this:\n\n    <think>notes</think>\n    answer",
    "text = re.sub(r'<think>.*?</think>\\s*', '', text)",
    "<answer>Quito</answer>\n<reasoning>It is so.</reasoning>",
]


def answers(server, replies):
    server.answer = lambda request: replies[int(request.prompt)]
    return list(on_model(server, [{"q": n} for n in range(len(replies))]).run().attempts)


def test_reasoning_is_not_the_answer_whichever_marks_are_around_it(server):
    for text, attempt in zip(MARKED, answers(server, MARKED), strict=True):
        assert attempt.output == "Quito" and "Lima" in attempt.reasoning, text


def test_reasoning_inside_an_answer_is_taken_out_for_every_kind_of_arm(server):
    replies = dict.fromkeys(MARKED[-5:], "Quito") | {
        "Sure.\n<think>Lima?</think>\nQuito": "Sure.\nQuito",
        "Sure. <think>Lima?</think> Quito<think>Lima!</think>, then.": "Sure. Quito, then.",
    }
    server.answer = lambda request: request.prompt
    body = {"messages": [{"role": "user", "content": "{{ q }}"}], "model": "m"}
    http = {"url": f"{server.url}/chat/completions", "json": body}
    arms = {
        "python": lambda q: q,
        "recorded": {"recorded": "q"},
        "http": {"http": http | {"field": "choices[0].message.content"}},
    }
    run = on_model(server, [{"q": reply} for reply in replies], arms=arms).run()
    for arm in ("m@p", *arms):
        attempts = [each for each in run.attempts if each.arm == arm]
        assert [each.output for each in attempts] == list(replies.values()), arm
        assert all("Lima" in each.reasoning for each in attempts)


def test_a_tag_that_an_answer_quotes_stays(server):
    assert [each.output for each in answers(server, QUOTING)] == QUOTING
    after_reasoning = answers(server, [f"<think>Hm.</think>{text}" for text in QUOTING] * 2)
    assert [each.output for each in after_reasoning[len(QUOTING) :]] == QUOTING


def test_an_unclosed_tag_hides_the_text_only_if_the_reply_was_cut_short(server):
    ended, cut = answers(server, ["<think> Oslo", completion("<think> Oslo", "length")])
    assert (ended.output, ended.reasoning) == ("Oslo", "Oslo")
    assert (cut.output, cut.reasoning, cut.status) == ("", "Oslo", "error")


def test_a_judges_draft_is_not_its_verdict(server):
    draft, final = (json.dumps({"reason": "so", "score": score}) for score in (5, 1))
    server.script("Quito", f"{draft}\nNo, wait.</think>{final}")
    run = on_model(server, checks=[{"judge": "Is right.", "model": "lab/judge"}]).run()
    assert (only(run.attempts).status, only(run.attempts).score) == ("fail", 0)


PIECES = ["<think>", "</think>", "[/THINK]", "[THINK]", "a", " ", "\n", '"', "`", "```", "."]


@settings(max_examples=100)
@given(st.lists(st.sampled_from(PIECES), max_size=10), st.sampled_from(["stop", "length", None]))
def test_a_stored_answer_is_not_changed_by_being_separated_again(pieces, finish):
    once = separate_reasoning(Outcome("".join(pieces), finish=finish))
    assert separate_reasoning(once) == once
    remaining = iter("".join(pieces))
    assert all(character in remaining for character in once.text)


def returned(value):
    return only(Suite(cases=[{}], arms={"f": lambda: value}).run().attempts)


@dataclass
class Ranked:
    score: object


def test_a_number_of_any_type_stays_a_number():
    result = {"price": Decimal("0.5"), "share": Fraction(1, 4), "best": Ranked(Decimal(2))}
    assert json.loads(returned(result).output) == {
        "price": 0.5,
        "share": 0.25,
        "best": {"score": 2},
    }
    assert returned(Decimal("0.50")).output == "0.50"
    assert "neither text nor data" in returned(each for each in "ab").error


def test_numpys_numbers_and_arrays_stay_numbers():
    np = pytest.importorskip("numpy")
    result = [np.float32(0.1), np.int64(3), np.bool_(True), np.array([[0.1]], "f4"), np.str_("a")]
    assert returned(result).output == '[0.1, 3, true, [[0.1]], "a"]'
    assert returned(np.float32(0.5)).output == "0.5"
    assert returned(Ranked(np.float64(0.5))).output == '{"score": 0.5}'
    step = Event("retrieval", output={"score": np.float32(0.5)})
    attempt = returned(Outcome("x", Usage(np.int64(3), 1), np.float32(0.25), events=[step]))
    assert (attempt.usage.input_tokens, attempt.cost_usd) == (3, 0.25)
    assert only(attempt.events).output == {"score": 0.5}
