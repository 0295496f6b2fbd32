"""The Cases view in a real browser: filters, search, previews, the keyboard, and saving a list."""

import json

import pytest

import bakeoff
from bakeoff import Outcome, Suite

from support.helpers import marks_suite, on_model, public_data
from support.pages import go_to, kindness_contest, listed, reply, three_arms
from support.stand_in import completion

pytestmark = pytest.mark.browser


def test_the_filters(show):
    page = show(three_arms())
    go_to(page, "Cases")
    assert listed(page) == ["c0", "c1", "c2", "c3", "c4"]
    for button, cases in {
        "Failures 3": ["c1", "c2", "c4"],
        "Errors 1": ["c3"],
        "Flaky 1": ["c2"],
        "Disagreements 2": ["c1", "c4"],
    }.items():
        page.click("#show button", button)
        assert listed(page) == cases
    page.choose("#arm", "b")
    page.choose("#other", "against c")
    assert listed(page) == ["c4"]
    assert page.texts("#grid thead th")[:1] + page.texts("#grid thead .joint") == ["Case", "b", "c"]
    page.click("#show button", "All")
    page.choose("#tag", "odd")
    assert listed(page) == ["c1", "c3"]


def test_each_direction_of_a_disagreement_has_its_count(show):
    page = show(marks_suite({"a": list("111001"), "b": list("000111")}).run(), "view=cases")
    page.click("#show button", "Disagreements 5")
    assert page.texts("#directions button") == ["Either way 5", "a did better 3", "b did better 2"]
    page.click("#directions button", "b did better")
    assert listed(page) == ["c3", "c4"]
    page.click("#directions button", "a did better")
    assert listed(page) == ["c0", "c1", "c2"]


def test_two_arms_disagree_only_where_they_differ_and_not_where_a_third_does(show, server):
    cases = [
        {"a": "Gladly", "b": "Gladly", "old": "Nope"},
        {"a": "Gladly", "b": "Nope", "old": "Nope"},
        {"a": "Nope", "b": "Gladly", "old": "Gladly"},
        {"a": "Gladly!", "b": "Gladly.", "old": "Nope"},
    ]
    run = kindness_contest(server, cases, reference="old").run()
    page = show(run, "view=cases&show=disagreements&arm=a&other=b")
    assert listed(page) == ["c1", "c2"]
    assert page.texts("#directions button") == ["Either way 2", "a did better 1", "b did better 1"]
    page.choose("#other", "against old")
    assert page.texts("#directions button")[1:] == ["a did better 3", "old did better 1"]


def test_search_reads_values_errors_and_reasons_as_plain_words(show):
    page = show(three_arms(), "view=cases")
    for query, cases in {
        "lima  (p": ["c1"],
        "OVERLOADED": ["c3"],
        'found "0"': ["c1", "c2", "c4"],
        ".*": [],
    }.items():
        page.fill("#search", query)
        assert listed(page) == cases
    assert page.text("#tally") == "No case matches."


def test_search_finds_a_refusal_the_prompt_and_reasoning_and_opens_at_the_hit(show, server):
    def answer(request):
        if "Lima" in request.prompt:
            return completion(None, refusal="That is against my policy.")
        pondering = "Let me think.\n" * 150 + "Fjords come to mind."
        return completion("Fine.", reasoning_content=pondering if "Oslo" in request.prompt else "")

    server.answer = answer
    cases = [{"id": city, "city": city} for city in ("Oslo", "Lima", "Rome")]
    page = show(on_model(server, cases, "Describe {{ city }} tersely.").run(), "view=cases")
    for query, case in {"my policy": "Lima", "Rome tersely": "Rome", "Fjords": "Oslo"}.items():
        page.fill("#search", query)
        assert listed(page) == [case] and page.texts("#grid td mark") == [query]
        page.click("#grid td button")
        assert page.text("#case mark") == query and page.is_on_screen("#case mark")
        page.click("#close")


def test_search_reads_the_second_arm_of_a_pair_and_opens_the_trial_with_the_hit(show):
    said = iter(["Oslo", "Oslo, by the fjord", "No idea"])
    arms = {"a": lambda: "Lima", "b": lambda: next(said), "c": lambda: "Oslo"}
    suite = Suite(cases=[{"id": "one"}], arms=arms, checks=[{"contains": "Oslo"}], trials=3)
    page = show(suite.run(), "view=cases&show=disagreements&arm=a&other=b&q=fjord")
    page.click("#grid th button")
    assert page.text(f"{reply(2)} .output") == "Oslo, by the fjord"
    assert page.texts("#case mark") == ["fjord"]


def test_search_unfolds_a_long_value_at_the_hit(show):
    case = {"id": "one", "context": "Some filler.\n" * 200 + "The needle.\n" + "More.\n" * 200}
    run = Suite(cases=[case], arms={"a": lambda context: "Yes"}, checks=[{"equals": "Yes"}]).run()
    page = show(run, "view=cases&case=one")
    assert page.box(".given dd")["bottom"] < 400 and page.is_on_screen("#case .output")
    page.click("button", "Show all 3,812 characters")
    assert page.box(".given dd")["bottom"] > 4000
    assert show(run, "view=cases&case=one&q=needle").is_on_screen("#case mark")


@pytest.mark.parametrize("is_one_value", [False, True])
def test_cases_that_share_a_long_context_are_previewed_by_what_differs(show, is_one_value):
    questions = ["Who signed it?", "When does it end?", "What is the fee?", "Who pays?"]
    cases = []
    for n, question in enumerate(questions):
        context = f"Contract {n // 2} between the parties, which runs to many pages. " * 30
        values = {"text": context + question} if is_one_value else {"c": context, "q": question}
        cases.append({"id": f"c{n}", "n": n, **values})
    run = Suite(cases=cases, arms={"a": lambda: "Yes"}, checks=[{"equals": "Yes"}]).run()
    previews = show(run, "view=cases").texts("#grid th .preview")
    assert [preview.lstrip("…") for preview in previews] == questions


def test_the_address_keeps_the_view(show):
    page = show(run := three_arms(), "view=cases")
    page.click("#show button", "Failures")
    page.fill("#search", "rome")
    page.click("#grid td:nth-child(3) button")
    page.click(f"{reply(2)} button", "Trial 1")
    address = page.address
    page.driver.back()
    page.wait_for("!document.querySelector('#case').open")
    assert listed(page) == ["c2"]

    page = show(run, address)
    assert listed(page) == ["c2"] and page.text("#case-title") == "c2"
    assert page.texts("#case .output")[:2] == ["0", "1"]


def test_a_failure_on_the_first_screen_opens_its_case(show):
    page = show(three_arms())
    page.click("#overview a[href*='case=c4']")
    assert page.text("#case-title") == "c4"
    assert 'expected "1", found "0"' in page.text(reply(3))


def test_the_keyboard_is_enough(show):
    page = show(three_arms())
    page.press("/", "TAB", "TAB", "DOWN", "RIGHT", "RIGHT", "ENTER")
    assert page.address.endswith("case=c1&reply=b")
    page.press("RIGHT")
    assert page.text("#case-title") == "c2"
    page.press("ESCAPE")
    page.wait_for("location.hash === '#view=cases'")


def test_escape_returns_to_the_last_case_read(show):
    page = show(marks_suite({"a": ["1"] * 70, "b": ["0"] * 70}).run(), "view=cases")
    page.click("#grid td:last-child button")
    page.press("j" * 42, "k", "ESCAPE")
    page.wait_for("location.hash === '#view=cases'")
    assert page.text("#grid tr:focus-within .id") == "c41"
    assert page.is_on_screen("#grid td:last-child :focus")


def test_rows_come_as_the_reader_scrolls(show):
    page = show(marks_suite({"app": ["1"] * 70}).run(), "view=cases")
    assert len(listed(page)) == 30
    for last in ("c29", "c59", "c69"):
        page.evaluate("arguments[0].scrollIntoView()", page.find("#grid .id", last))
    assert len(listed(page)) == 70


def test_the_arrow_keys_reach_every_row_and_never_go_under_the_headings(show):
    arms = {f"{'vendor/long-name/' * 4}{n}": ["1"] * 40 for n in range(12)}
    page = show(marks_suite(arms).run(), "view=cases")
    page.evaluate("arguments[0].focus()", page.find("#grid td button"))
    page.press(*["DOWN"] * 39)
    assert page.text("tr:focus-within .id") == "c39"
    headings = page.box("#grid thead")
    for _ in range(5):
        page.press(*["UP"] * 5)
        assert page.box(":focus")["top"] >= headings["bottom"] - 1


def test_gsm8k(show):
    run = Suite(
        cases=public_data("gsm8k/solutions.jsonl"),
        arms={size: {"recorded": f"{size}_verification.solution"} for size in ("6b", "175b")},
        checks=[{"number": "{{ ground_truth }}", "extract": r"(?s).*A:(.*)"}],
    ).run()
    page = show(run, "view=cases&show=failures&arm=175b")
    assert page.text("#tally") == f"Showing {1319 - 742} of 1,319"


def test_a_filtered_list_is_saved_as_a_case_file_that_runs_as_it_did(show):
    awkward = {
        "text": 'Line\r\nbreaks, "quotes", \x1b[31m and \u2068שבת\u2069 ' + "long " * 12_000,
        "number": 12345678901234567890,
        "whole": 1.0,
        "digits": "007",
        "nothing": None,
        "nested": {"items": [{"name": "two\n  lines", "price": 1.5}] * 4},
    }
    cases = [
        {"id": "fine", "said": "yes"},
        {"id": "odd", "tags": ["a", "b"], "said": "no", **awkward},
        {"id": "own", "said": "yes", "checks": [{"max_length": 1}], "pass_score": 0.9},
    ]
    keys = {"arms": {"app": {"recorded": "said"}}, "checks": [{"equals": "yes"}]}
    first = Suite(cases=cases, **keys).run()
    page = show(first, "view=cases&show=failures")
    page.click("#save-cases", "Save 2 cases")
    saved = page.take_download("saved-cases.jsonl")
    assert [json.loads(line) for line in saved.read_bytes().splitlines()] == cases[1:]
    second = Suite(cases=saved, **keys).run()
    assert [(each.case, each.score) for each in second.attempts] == [("odd", 0), ("own", 0.5)]
    assert {each.kind for each in bakeoff.compare(first, second).changes} == {"missing"}


def test_control_characters_are_spelled_out(show):
    arms = {"a": lambda: Outcome("\x1b[31mred\r\n\u202egnp.exe")}
    page = show(Suite(cases=[{"id": "one"}], arms=arms, checks=[{"equals": 1}]).run(), "case=one")
    assert page.text("#case .output") == r"\x1b[31mred \u202egnp.exe"
