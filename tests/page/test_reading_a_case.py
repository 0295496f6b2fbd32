"""One case in a real browser: its values, prompts, replies, checks and trace."""

import json

import pytest

import bakeoff
from bakeoff import Suite

from support.helpers import on_model
from support.pages import agent_run, go_to, kindness_contest, lab, replies, reply
from support.stand_in import completion, failure

pytestmark = pytest.mark.browser


def test_a_reply_reads_and_copies_as_it_was_given_until_a_diff_is_asked_for(show):
    page = show(replies(a="It was sent to Oslo", b="It left for Oslo today"), "case=one")
    assert page.texts("ins, del") == []
    assert page.copy(f"{reply(2)} .output") == "It left for Oslo today"
    page.press("d")
    assert page.texts("del") == ["was sent to"] and page.texts("ins") == ["left for", "today"]
    assert page.copy(f"{reply(2)} .output").split() == ["It", "left", "for", "Oslo", "today"]
    page.press("d")
    assert page.texts("ins, del") == []


def test_a_diff_can_be_against_any_arm(show):
    page = show(replies(a="去奥斯陆", b="To  Oslo", c="To Oslo", d="去利马"), "case=one")
    page.choose("#diff", "c")
    assert "The same, but for spacing." in page.text(reply(2))
    page.choose("#diff", "a")
    assert page.texts(f"{reply(4)} :is(del, ins)") == ["奥斯陆", "利马"]


def test_a_comparison_shows_what_changed_in_each_reply(show):
    page = show(bakeoff.compare(replies("v1", app="To Oslo"), replies("v2", app="To Lima")))
    page.click("a", "See the changes")
    page.click("#grid button", "broken")
    assert page.texts("#case .output") == ["To Oslo", "To Lima"]
    page.choose("#diff", "(the first run)")
    assert page.texts(f"{reply(2)} :is(del, ins)") == ["Oslo", "Lima"]


def test_an_edited_question_shows_beside_each_run_s_own_reply(show):
    old = replies("v1", "Capital of Norway?", app="Oslo")
    new = replies("v2", "Capital of Peru?", app="Lima")
    page = show(bakeoff.compare(old, new), "view=cases&case=one&q=norway")
    assert page.texts(".given dd") == []
    assert page.texts(f"{reply(1)} :is(dd, .output)") == ["Capital of Norway?", "Oslo"]
    assert page.texts(f"{reply(2)} :is(dd, .output)") == ["Capital of Peru?", "Lima"]


def test_each_arm_shows_its_own_prompt_when_one_ends_in_an_error(show, server):
    server.answer = lambda request: failure(400) if "Kindly" in request.prompt else "Oslo"
    run = Suite(
        cases=[{"id": "one", "q": "Where?"}],
        providers=lab(server),
        models={"m": {"model": "lab/small"}},
        prompts={"terse": "Briefly: {{ q }}", "kind": "Kindly: {{ q }}"},
        checks=[{"contains": "Oslo"}],
    ).run()
    page = show(run, "case=one")
    assert page.texts(".given dd") == ["Where?"]
    page.click(f"{reply(1)} summary", "Prompt")
    assert page.texts(f"{reply(1)} dd") == ["Briefly: Where?"]
    assert page.texts(f"{reply(2)} dd") == ["Kindly: Where?"]


def test_a_judged_case_shows_the_rubric_reference_pass_mark_and_judges(show, server):
    server.answer = lambda request: json.dumps({"reason": "So-so.", "score": 3})
    strict = {"judge": "It names {{ city }}.", "model": "lab/stern", "reference": "{{ city }}"}
    lenient = {"judge": "It is polite.", "model": ["lab/ann", "lab/bo"], "threshold": 0.5}
    run = Suite(
        cases=[{"id": "one", "city": "Oslo", "said": "Up north."}],
        providers=lab(server),
        arms={"app": {"recorded": "said"}},
        checks=[{"name": "right", **strict}, {"name": "polite", **lenient}],
    ).run()
    page = show(run, "case=one")
    assert page.text(".checks li:has(.fail)") == (
        "right 0.50, pass mark 0.70 So-so. Rubric It names Oslo. Reference Oslo Judge lab/stern"
    )
    assert page.text(".checks li:has(.pass)") == (
        "polite 0.50, pass mark 0.50 lab/ann (0.50): So-so. lab/bo (0.50): So-so. "
        "Rubric It is polite. Judges lab/ann, lab/bo"
    )


def test_a_pairwise_judge_s_choices_and_reasons(show, server):
    cases = [{"a": "Nope", "b": "Gladly" if n else "Nope"} for n in range(9)]
    page = show(kindness_contest(server, cases, reference="a").run())
    assert "100%" not in page.text("#overview .verdict")
    go_to(page, "Cases")
    page.click("#show button", "Disagreements 8")
    page.click("#grid button", "won")
    assert page.text(f"{reply(2)} .checks") == (
        "Won against a Shown first: It is kinder. Shown second: It is kinder. "
        "Rubric Which is kinder? Judge lab/judge"
    )


def test_a_conversation_with_a_tool_and_a_measure(show, server):
    call = {
        "id": "1",
        "type": "function",
        "function": {"name": "sky", "arguments": '{"at": "Oslo"}'},
    }
    server.script(completion(None, "tool_calls", tool_calls=[call]), "It rains.", "Take a coat.")
    run = on_model(
        server,
        cases=[{"id": "one", "city": "Oslo"}],
        prompt={"system": "Be brief.", "turns": ["Weather in {{ city }}?", "And so?"]},
        settings={"tools": [{"name": "sky", "description": "-", "result": "Heavy rain."}]},
        measures={"letters": lambda output: len(output)},
    ).run()
    page = show(run, "case=one")
    assert page.texts(".given dd") == ["Oslo", "Be brief.", "Weather in Oslo?"]
    assert "letters 12" in page.text(".facts")
    page.click(".trace summary")
    assert page.texts(".trace li") == [
        "user Weather in Oslo?",
        "tool call sky Oslo at Oslo output Heavy rain.",
        "model It rains.",
        "user And so?",
        "model Take a coat.",
    ]


def test_a_coding_agent_s_steps_nest_and_its_changes_show_as_a_diff(show):
    page = show(agent_run(), "case=one")
    assert page.texts(".trace li") == [
        "agent claude-code 2.1",
        "model I will look.",
        "tool call Task Find the bug",
        "tool call Bash blocked rm -r .",
        "hook PreToolUse:Bash failed Not allowed.",
        "edited sum.py",
    ]
    task, bash, hook, change = (page.box(f".trace li:nth-child({n})")["left"] for n in (3, 4, 5, 6))
    assert change == task < bash < hook
    page.click("summary", "sum.py")
    assert page.texts(".patch :is(.good, .bad)") == ["-a - b", "+a + b"]


def test_code_is_in_a_code_font_and_prose_is_not(show):
    fenced = "Try this:\n```python\nprint(1)\n```\nThen run it."
    run = replies(
        fenced=fenced,
        bare="def add(a, b):\n    return a + b",
        data='{"city": "Oslo"}',
        prose="Two things:\n  - a coat;\n  - a hat.\nThat is all.",
    )
    page = show(run, "case=one")
    assert [page.texts(f"{reply(n)} .output code") for n in (1, 2, 3, 4)] == [
        ["```python print(1) ```"],
        ["def add(a, b): return a + b"],
        ['{"city": "Oslo"}'],
        [],
    ]
    assert "mono" in page.style(".output code", "font-family")
    assert "mono" not in page.style(".output", "font-family")
    assert page.copy(f"{reply(1)} .output") == fenced


def test_a_long_reply_is_shown_whole_under_its_checks(show):
    page = show(replies(a="A line about Lima.\n" * 200), "case=one")
    output = page.find("#case .output")
    assert output.get_property("scrollHeight") == output.get_property("clientHeight") > 4000
    assert page.is_on_screen("#case .checks")


def test_a_huge_word_wraps_copies_and_diffs(show):
    page = show(replies(a="A" * 40_000, b="A" * 39_999 + "B"), "view=cases&case=one")
    # Only its start is laid out at first, which is what keeps it quick. benchmarks/ times that.
    assert page.texts("#case .output .text") == ["A" * 8000] * 2
    page.click(f"{reply(1)} button", "Show all 40,000 characters")
    assert page.copy(f"{reply(1)} .output") == "A" * 40_000
    assert page.box(f"{reply(2)} .output")["right"] <= 1440
    page.press("d")
    assert page.texts("del, ins") == ["A" * 8000]
    page.click(f"{reply(2)} button", "Show all 80,000 characters")
    assert [len(text) for text in page.texts("del, ins")] == [40_000, 40_000]


def test_a_long_reply_stays_folded_when_a_diff_finds_no_change(show):
    page = show(replies(a="Oslo " * 2000, b="Oslo " * 2000), "case=one&diff=a")
    assert page.text(f"{reply(2)} .output .text") == "Oslo " * 1600 + "The same, word for word."


def test_right_to_left_text_reads_from_the_right_and_its_marks_do_their_work(show):
    first_is_rightmost = """(() => {
      const node = document.createTreeWalker(arguments[0], NodeFilter.SHOW_TEXT).nextNode();
      const range = new Range();
      const leftOf = (n) => (range.setStart(node, n), range.setEnd(node, n + 1), range.getBoundingClientRect().left);
      return leftOf(0) > leftOf(node.length - 1);
    })()"""
    said = "אוסלו \u2068Oslo\u2069 היא הבירה"
    run = Suite(cases=[{"id": "one", "q": said}], arms={"a": lambda q: q}, checks=[{"equals": 1}])
    page = show(run.run(), "view=cases&case=one")
    for selector in ("th .preview", ".said", ".given dd", ".output"):
        assert page.evaluate(first_is_rightmost, page.find(selector)), selector
    assert page.find(".output").get_property("textContent") == said
    assert "u2068" not in page.evaluate("document.querySelector('main').textContent")
