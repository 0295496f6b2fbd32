"""The HTML report in real Chromium: `.ci/with-chromium pytest -n 0 -m browser`."""

import json
import shutil
from pathlib import Path

import pytest

import bakeoff
from bakeoff import Event, Outcome, Score, Suite

from support.helpers import cli, marks_suite, on_model, only, public_data
from support.stand_in import completion

pytestmark = pytest.mark.browser

VIEWS = ("Overview", "Cases", "Breakdowns")
MARKUP = '</script><img src=x onerror="alert(1)"><b>&amp; #%20'

FAINT_TEXT = """() => {
  const context = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (layers) => {
    for (context.fillStyle of layers) context.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...context.getImageData(0, 0, 1, 1).data]
      .map((c) => c / 255).map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (e) => (e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : []);
  const hasText = (e) => [...e.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
  return [...document.body.querySelectorAll(":not(:disabled)")]
    .filter((e) => hasText(e) && e.checkVisibility())
    .filter((e) => {
      const ratio = luminance(behind(e)) / luminance([...behind(e), getComputedStyle(e).color]);
      return Math.max(ratio, 1 / ratio) < 4.5;
    })
    .map((e) => e.outerHTML);
}"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium")
    assert program, "run these through .ci/with-chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser):
    """Opens a report. The test fails on any console message, dialog or request."""
    context, noise = browser.new_context(), []
    context.set_default_timeout(15_000)

    def open_page(subject, address="", width=1440, scheme="light"):
        path = subject if isinstance(subject, Path) else only(subject.save("report.html"))
        url, page = path.resolve().as_uri(), context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        page.emulate_media(color_scheme=scheme)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, noise.append)
        page.on("request", lambda each: each.url.split("#")[0] == url or noise.append(each))
        page.goto(f"{url}#{address}")
        page.locator("#grid thead th, .trend").first.wait_for(state="attached")
        page.noise = noise
        return page

    yield open_page
    context.close()
    assert noise == []


def listed(page):
    return page.locator("#grid .id").all_text_contents()


def press(page, name):
    page.get_by_role("button", name=name).click()


def go_to(page, view):
    page.get_by_role("navigation").get_by_role("link", name=view).click()


def reply_of(page, arm):
    return page.get_by_role("article").filter(has=page.get_by_role("heading", name=arm, exact=True))


def three_arms():
    cases = [
        {"id": f"c{n}", "n": n, "city": city, "tags": ["odd"] * (n % 2)}
        for n, city in enumerate(["Oslo", "Lima (Peru)", "Rome", "Bern", "Kyiv"])
    ]
    marks = {
        "a": ["11", "00", "10", "11", "11"],
        "b": ["11", "11", "10", "EE", "11"],
        "c": ["11", "11", "10", "11", "00"],
    }
    return marks_suite(marks, cases=cases).run()


def replies(name=None, **arms):
    return Suite(
        cases=[{"id": "one", **arms}],
        arms={arm: {"recorded": arm} for arm in arms},
        checks=[{"contains": "Oslo"}],
    ).run(name=name)


def many_arms():
    def priced(rank):
        def target(n: int):
            if n == rank == 3:
                raise ConnectionError("overloaded")
            label = "yes" if n % 13 > rank else "no"
            return Outcome(label, cost_usd=0.001 * 1.6**-rank, latency_ms=200 + 40 * n)

        return target

    return Suite(
        cases=[{"id": f"c{n}", "n": n, "tags": [f"t{n % 2}"]} for n in range(20)],
        arms={f"vendor/some-model-{rank}@careful": priced(rank) for rank in range(12)},
        checks=[{"label": "yes"}, {"max_length": 5}],
    ).run()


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
        press(page, button)
        assert listed(page) == cases
    page.get_by_label("Arm", exact=True).select_option("b")
    page.get_by_label("The arm that it disagrees with").select_option("c")
    assert listed(page) == ["c4"]
    assert page.locator("#grid thead th").all_text_contents() == ["Case", "b87.5%", "c70%"]
    press(page, "All")
    page.get_by_label("Tag").select_option("odd")
    assert listed(page) == ["c1", "c3"]


def test_search_reads_values_errors_and_reasons_as_plain_words(show):
    page = show(three_arms(), "view=cases")
    for query, cases in {
        "lima  (p": ["c1"],
        "OVERLOADED": ["c3"],
        'found "0"': ["c1", "c2", "c4"],
        ".*": [],
    }.items():
        page.get_by_label("Search").fill(query)
        assert listed(page) == cases
    assert page.get_by_text("No case matches.").is_visible()


def test_the_address_keeps_the_view(show):
    page = show(run := three_arms(), "view=cases")
    press(page, "Failures")
    page.get_by_label("Search").fill("rome")
    page.locator("#grid td button").nth(1).click()
    reply_of(page, "b").get_by_role("button", name="Trial 1").click()

    shared = show(run, page.url.partition("#")[2])
    assert listed(shared) == ["c2"]
    assert shared.get_by_role("dialog", name="c2").is_visible()
    assert reply_of(shared, "b").locator(".output").inner_text() == "1"
    assert reply_of(shared, "a").locator(".output").inner_text() == "0"

    page.go_back()
    page.get_by_role("dialog").wait_for(state="hidden")
    assert listed(page) == ["c2"]


def test_an_address_that_does_not_fit_the_page_is_harmless(show):
    page = show(three_arms(), "view=x&show=constructor&arm=gone&plot=%22%5D&case=gone")
    assert page.get_by_role("alert").inner_text() == "That case is not in this page."
    assert page.locator(".headline").is_visible()


def test_a_failure_on_the_first_screen_opens_that_reply(show):
    page = show(three_arms())
    page.get_by_role("link", name="c, case c4, trial 1").click()
    assert 'expected "1", found "0"' in page.locator("article.chosen").inner_text()
    assert page.locator("article.chosen h4").first.text_content() == "c"


def test_the_keyboard_is_enough(show):
    page = show(three_arms())
    for key in ("/", "Tab", "ArrowDown", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert page.url.endswith("case=c1&reply=b")
    page.keyboard.press("ArrowRight")
    assert page.get_by_role("dialog", name="c2").is_visible()
    page.keyboard.press("Escape")
    page.wait_for_url("**#view=cases")
    assert page.locator("#grid button:focus").count() == 1


def test_the_word_diff(show):
    run = replies(
        nothing="It was sent to Oslo", b="It left for Oslo today", c="It was sent  to Oslo"
    )
    page = show(run, "case=one")
    assert page.locator("ins, del").count() == 0
    page.get_by_label("Word diff against").select_option("nothing")
    assert reply_of(page, "b").locator("del").all_text_contents() == ["was sent to"]
    assert reply_of(page, "b").locator("ins").all_text_contents() == ["left for", "today"]
    assert "The same, but for spacing." in reply_of(page, "c").inner_text()


def test_a_comparison_shows_what_changed_in_each_reply(show):
    page = show(bakeoff.compare(replies("v1", app="To Oslo"), replies("v2", app="To Lima")))
    page.get_by_role("link", name="See the changes").click()
    page.locator("#grid").get_by_role("button", name="broken").click()
    assert reply_of(page, "v2").locator("del, ins").all_text_contents() == ["Oslo", "Lima"]


def test_a_conversation_with_a_tool_and_a_judge(show, server):
    call = {
        "id": "1",
        "type": "function",
        "function": {"name": "sky", "arguments": '{"at": "Oslo"}'},
    }
    server.script(
        completion(None, "tool_calls", tool_calls=[call]),
        "It rains.",
        "Take a coat.",
        '{"reason": "Sound advice.", "score": 4}',
    )
    run = on_model(
        server,
        cases=[{"id": "one", "city": "Oslo"}],
        prompt={"system": "Be brief.", "turns": ["Weather in {{ city }}?", "And so?"]},
        settings={"tools": [{"name": "sky", "description": "-", "result": "Heavy rain."}]},
        checks=[{"judge": "It helps.", "model": "lab/judge"}],
        measures={"letters": lambda output: len(output)},
    ).run()
    page = show(run, "case=one")
    assert page.locator(".given dd").all_text_contents() == [
        "Oslo",
        "Be brief.",
        "Weather in Oslo?",
    ]
    assert page.locator(".checks li").text_content() == "judge0.75Sound advice."
    assert "letters 12" in page.locator(".facts").inner_text()
    page.locator(".trace summary").click()
    assert [" ".join(step.split()) for step in page.locator(".trace li").all_inner_texts()] == [
        "user Weather in Oslo?",
        "tool call sky Oslo at Oslo output Heavy rain.",
        "model It rains.",
        "user And so?",
        "model Take a coat.",
    ]


def agent_run():
    said = {"exit_code": 2, "text": "Not allowed."}
    events = [
        Event("agent", "claude-code", output={"version": "2.1", "exit_code": 0}),
        Event("turn", output="I will look."),
        Event("tool_call", "Task", {"prompt": "Find the bug"}, "In add.", id="t", status="ok"),
        Event("tool_call", "Bash", {"command": "rm -r ."}, id="b", status="blocked", parent="t"),
        Event("hook", "PreToolUse:Bash", output=said, status="failed", parent="b"),
        Event("change", "sum.py", "edited", "--- a\n+++ b\n@@ -1 +1 @@\n-a - b\n+a + b\n"),
    ]
    arms = {"agent": lambda: Outcome("Done.", events=events)}
    return Suite(cases=[{"id": "one"}], arms=arms, checks=[{"contains": "Done"}]).run()


def test_a_coding_agent_s_steps_nest_and_its_changes_show_as_a_diff(show):
    page = show(agent_run(), "case=one")
    steps = page.locator(".trace li").all()
    assert [" ".join(step.inner_text().split()) for step in steps] == [
        "agent claude-code 2.1",
        "model I will look.",
        "tool call Task Find the bug",
        "tool call Bash blocked rm -r .",
        "hook PreToolUse:Bash failed Not allowed.",
        "edited sum.py",
    ]
    _, _, task, bash, hook, change = (step.bounding_box()["x"] for step in steps)
    assert change == task < bash < hook
    page.get_by_text("sum.py").click()
    assert page.locator(".patch :is(.good, .bad)").all_inner_texts() == ["-a - b", "+a + b"]


def test_a_pairwise_judge_s_choices_and_reasons(show, server):
    def prefer_kindness(request):
        winner = "A" if request.prompt.index("Gladly") < request.prompt.index("Nope") else "B"
        return json.dumps({"reason": "It is kinder.", "winner": winner})

    server.answer = prefer_kindness
    cases = [{"id": f"c{n}", "q": n, "a": "Nope", "b": "Gladly" if n else "Nope"} for n in range(9)]
    page = show(
        Suite(
            cases=cases,
            providers={"lab": {"base_url": server.url, "protocol": "openai-chat"}},
            arms={"a": {"recorded": "a"}, "b": {"recorded": "b"}},
            reference_arm="a",
            pairwise={"judge": "Which is kinder?", "model": "lab/judge"},
        ).run()
    )
    assert page.locator(".headline").inner_text() == "The pairwise judge prefers b to a."
    assert "100%" not in page.locator("#overview .verdict").inner_text()
    go_to(page, "Cases")
    press(page, "Disagreements 8")
    page.locator("#grid").get_by_role("button", name="won").first.click()
    assert "Won against a\n\nShown first: It is kinder." in reply_of(page, "b").inner_text()


def test_markup_stays_text_everywhere(show):
    def target(q):
        events = [Event(MARKUP, MARKUP, {MARKUP: q}, q), Event("change", q, "added", q)]
        return Outcome(q, events=events, reasoning=q, latency_ms=5, cost_usd=1)

    def broken(q):
        raise ValueError(q)

    def run(name):
        return Suite(
            name=MARKUP,
            cases=[{"id": MARKUP, "tags": [MARKUP], "q": MARKUP}],
            arms={MARKUP: target, "other": lambda: "plain", "broken": broken},
            checks=[lambda output: Score(False, reason=MARKUP), {"name": MARKUP, "label": MARKUP}],
        ).run(name=name)

    first, second = run("v1"), run("v2")
    for subject in (first, bakeoff.compare(first, second)):
        page = show(subject, "view=cases&q=img")
        assert listed(page) == [MARKUP]
        page.locator("#grid td button").first.click()
        assert page.locator("#case-title").text_content() == MARKUP
        assert page.locator(".output").first.text_content() == MARKUP
        assert page.locator(".reason").first.text_content() == MARKUP
        assert page.locator("img").count() == 0 and page.locator("script").count() == 3
    page = show(first)
    page.locator("#overview").get_by_role("link", name="other, case").click()
    page.get_by_role("dialog", name=MARKUP).wait_for()
    cli("history", "-o", "history.html")
    assert show(Path("history.html")).locator(".headline").text_content() == MARKUP


def test_the_policy_stops_a_script_that_was_slipped_in(show):
    path = only(three_arms().save("report.html"))
    slipped = "<script>document.title = 'taken'</script></main>"
    path.write_text(path.read_text(encoding="utf-8").replace("</main>", slipped), encoding="utf-8")
    page = show(path)
    assert page.title() != "taken"
    assert "Content Security Policy" in page.noise.pop().text


def test_twelve_arms_fit_a_laptop_and_nothing_overflows_a_phone(show):
    page = show(run := many_arms(), "view=cases")
    last = page.locator("#grid thead th").nth(12).bounding_box()
    assert last["x"] + last["width"] <= 1440 - 24
    for width in (1440, 1200, 800, 400):
        page = show(run, width=width)
        for view in VIEWS:
            go_to(page, view)
            assert page.evaluate("document.documentElement.scrollWidth") <= width, (view, width)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_sound_contrast(show, scheme):
    page = show(many_arms(), "q=o", scheme=scheme)
    for view in VIEWS:
        go_to(page, view)
        assert page.evaluate(FAINT_TEXT) == []
    for run, address in ((three_arms(), "view=cases&case=c3&diff=a"), (agent_run(), "case=one")):
        assert show(run, address, scheme=scheme).evaluate(FAINT_TEXT) == []


def test_the_theme_and_the_plot_can_be_switched(show):
    page = show(many_arms(), scheme="dark")
    colour = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(colour) == "rgb(17, 18, 21)"
    press(page, "Switch between light and dark")
    assert page.evaluate(colour) == "rgb(246, 246, 244)"
    press(page, "Latency")
    assert "the median latency" in page.locator("figure:visible").inner_text()


def test_a_run_of_only_errors(show):
    page = show(marks_suite({"a": ["E", "E"], "b": ["E", "E"]}).run())
    assert page.locator(".headline").inner_text() == "None: no attempt was scored."
    page.get_by_role("link", name="See the errors").click()
    page.locator("#grid td button").first.click()
    assert "overloaded" in reply_of(page, "a").inner_text()
    assert page.locator(".masthead").get_by_text("incomplete").is_visible()


def test_rows_come_as_the_reader_scrolls(show):
    page = show(marks_suite({"app": ["1"] * 70}).run(), "view=cases")
    assert len(listed(page)) == 30
    for last in ("c29", "c59", "c69"):
        page.locator("#grid .id", has_text=last).scroll_into_view_if_needed()
    assert len(listed(page)) == 70


def test_gsm8k(show):
    run = Suite(
        cases=public_data("gsm8k/solutions.jsonl"),
        arms={size: {"recorded": f"{size}_verification.solution"} for size in ("6b", "175b")},
        checks=[{"number": "{{ ground_truth }}", "extract": r"(?s).*A:(.*)"}],
    ).run()
    page = show(run, "view=cases&show=failures&arm=175b")
    assert page.locator("#tally").inner_text() == f"Showing {1319 - 742} of 1,319"


def test_right_to_left_text_reads_from_the_right(show):
    first_is_rightmost = """(element) => {
      const node = document.createTreeWalker(element, NodeFilter.SHOW_TEXT).nextNode();
      const range = new Range();
      const leftOf = (n) => (range.setStart(node, n), range.collapse(true), range.getClientRects()[0].left);
      return leftOf(1) > leftOf(node.length - 1);
    }"""
    said = "אוסלו Oslo היא הבירה"
    run = Suite(cases=[{"id": "one", "q": said}], arms={"a": lambda q: q}, checks=[{"equals": 1}])
    page = show(run.run(), "view=cases&case=one")
    for selector in ("th .preview", ".said", ".given dd", ".output"):
        assert page.locator(selector).first.evaluate(first_is_rightmost), selector


def test_the_arrow_keys_reach_every_row_and_never_go_under_the_headings(show):
    arms = {f"{'vendor/long-name/' * 4}{n}": ["1"] * 40 for n in range(12)}
    page = show(marks_suite(arms).run(), "view=cases")
    page.locator("#grid td button").first.focus()
    for key in ["ArrowDown"] * 39:
        page.keyboard.press(key)
    assert page.locator("tr:focus-within .id").inner_text() == "c39"
    headings = page.locator("#grid thead").bounding_box()
    for key in ["ArrowUp"] * 25:
        page.keyboard.press(key)
        assert page.locator(":focus").bounding_box()["y"] >= headings["y"] + headings["height"] - 1
