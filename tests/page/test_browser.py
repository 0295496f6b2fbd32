"""The whole page in a real browser: safety, layout, colours and tables.

Run these as `.ci/with-chromium pytest -m browser tests/page`, or through `.ci/with-firefox`.
"""

import csv
from pathlib import Path

import pytest

import bakeoff
from bakeoff import Event, Outcome, Score, Suite

from support.helpers import cli, marks_suite, only, public_data
from support.pages import VIEWS, agent_run, go_to, listed, many_arms, three_arms

pytestmark = pytest.mark.browser

MARKUP = '</script><img src=x onerror="alert(1)"><b>&amp; #%20'

FAINT_TEXT = """(() => {
  const context = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (layers) => {
    for (context.fillStyle of layers) context.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...context.getImageData(0, 0, 1, 1).data]
      .map((c) => c / 255).map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (e) => (e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : []);
  const hasText = (e) => [...e.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
  return [...document.body.querySelectorAll(":not(:disabled, :disabled *)")]
    .filter((e) => hasText(e) && e.checkVisibility())
    .filter((e) => {
      const ratio = luminance(behind(e)) / luminance([...behind(e), getComputedStyle(e).color]);
      return Math.max(ratio, 1 / ratio) < 4.5;
    })
    .map((e) => e.outerHTML);
})()"""


def card(page, title):
    """A selector for the card of the Breakdowns view that has this title."""
    heading = page.find("#breakdowns h2", title)
    return "#" + page.evaluate("arguments[0].parentElement.id ||= `card-${Date.now()}`", heading)


def test_an_address_that_does_not_fit_the_page_is_harmless(show):
    address = "view=x&show=constructor&arm=gone&plot=%22%5D&case=gone&ahead=x&by=x&of=x"
    page = show(three_arms(), address)
    assert page.texts("[role=alert]") == ["That case is not in this page."]
    assert page.is_on_screen(".headline")
    go_to(page, "Label")
    assert page.text("#label-place") == "1 of 28"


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
        page.click("#grid td button")
        for selector in ("#case-title", "#case .output", "#case .reason"):
            assert page.text(selector) == MARKUP
        assert page.evaluate("[document.images.length, document.scripts.length]") == [0, 3]
    page = show(first, "view=label")
    assert page.text("#label dd") == MARKUP
    go_to(page, "Overview")
    page.click("#overview a[href*='case=']")
    assert page.text("#case-title") == MARKUP
    cli("history", "-o", "history.html")
    assert show(Path("history.html")).text(".headline") == MARKUP


def test_the_policy_stops_a_script_that_was_slipped_in(show):
    path = only(three_arms().save("report.html"))
    slipped = "<script>document.title = 'taken'</script></main>"
    path.write_text(path.read_text(encoding="utf-8").replace("</main>", slipped), encoding="utf-8")
    page = show(path)
    assert page.evaluate("document.title") != "taken"
    assert page.noise == ["blocked: script-src-elem"]


def test_twelve_arms_fit_a_laptop_and_nothing_overflows_a_phone(show):
    page = show(many_arms(), "view=cases")
    assert page.is_on_screen("#grid thead th:last-child") and page.texts("#more-arms") == []
    for width in (1440, 1200, 800, 390):
        page.resize(width)
        for view in VIEWS:
            go_to(page, view)
            assert page.evaluate("document.documentElement.scrollWidth") <= width, (view, width)


def test_a_phone_shows_the_arm_that_was_asked_for_and_says_that_there_are_more(show):
    page = show(many_arms(), width=390)
    page.click(".ranking a", "some-model-9")
    assert "some-model-9" in page.text("#grid thead .chosen")
    assert page.is_on_screen("#grid thead .chosen")
    assert page.text("#more-arms") == "10 more arms →"
    page.click("#grid td button")
    assert "some-model-9" in page.text("#case .chosen h4")
    assert page.is_on_screen("#case .chosen .output")


def test_a_phone_shows_each_verdict_without_scrolling_sideways(show):
    old, new = (marks_suite({"app": [mark] * 12}).run(name=f"v{mark}") for mark in "10")
    page = show(bakeoff.compare(old, new), width=390)
    selector = "#overview .figures .when-narrow"
    assert page.evaluate(
        f"getComputedStyle(document.querySelector('{selector}'), '::before').content"
    )
    assert page.find(selector).get_attribute("data-text") == "worse"
    assert page.box(selector)["right"] <= 390 and page.texts("#overview .figures td", "worse") == []
    page.resize(1440)
    assert page.texts(selector) == [] and page.texts("#overview .figures td", "worse")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_sound_contrast(show, scheme):
    def show_in_scheme(run, address):
        page = show(run, address)
        page.evaluate("document.documentElement.style.colorScheme = arguments[0]", scheme)
        return page

    page = show_in_scheme(many_arms(), "q=o")
    for view in VIEWS:
        go_to(page, view)
        assert page.evaluate(FAINT_TEXT) == []
    for run, address in ((three_arms(), "view=cases&case=c3&diff=a"), (agent_run(), "case=one")):
        assert show_in_scheme(run, address).evaluate(FAINT_TEXT) == []


def test_the_theme_follows_the_system_and_it_and_the_plot_can_be_switched(show):
    page = show(many_arms())
    colour = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(colour) == "rgb(17, 18, 21)"
    page.click("#theme")
    assert page.evaluate(colour) == "rgb(246, 246, 244)"
    page.click("button[data-plot]", "Latency")
    assert "the median latency" in only(page.texts("figure"))


def test_a_run_of_only_errors(show):
    page = show(marks_suite({"a": ["E", "E"], "b": ["E", "E"]}).run())
    assert page.text(".headline") == "None: no attempt was scored."
    assert page.text(".masthead .pill") == "incomplete"
    go_to(page, "Label")
    assert page.text("#label-task") == "There is no answer to label here."
    go_to(page, "Overview")
    page.click("a", "See the errors")
    page.click("#grid td button")
    assert "overloaded" in page.text("#case .chosen")


def test_tables_sort_by_what_their_figures_mean(show):
    page = show(many_arms())

    def order():
        return [int(name.split("-")[-1].split("@")[0]) for name in page.texts(".ranking a")]

    ranked = order()
    page.click(".ranking .sort", "Cost")
    assert order() == list(range(12))[::-1]
    page.click(".ranking .sort", "Latency")  # From 580 ms to 3.9 s.
    assert order() == list(range(12))
    page.click(".ranking .sort", "Latency")
    assert order() == list(range(12))[::-1]
    page.click(".ranking .sort", "Latency")
    assert order() == ranked


def test_sorting_keeps_each_arm_under_its_check(show):
    checks = [{"name": "one", "equals": "1"}, {"name": "zero", "equals": "0"}]
    run = marks_suite({"a": list("110"), "b": list("100")}, checks=checks).run()
    page = show(run, "view=breakdowns")
    table = card(page, "Checks")
    page.click(f"{table} .sort", "Pass rate")
    assert page.texts(f"{table} tbody th") == ["one", "b", "a", "zero", "a", "b"]


def banking77():
    with public_data("banking77/test.csv").open(encoding="utf-8", newline="") as file:
        return [(row["text"], row["category"]) for row in csv.DictReader(file)]


def made_up_classes():
    """More than a matrix is even computed for."""
    return [(f"Text {n}", f"class_{n // 4:03}") for n in range(4 * 210)]


@pytest.mark.parametrize("source", [banking77, made_up_classes])
def test_of_many_classes_the_weakest_come_first_and_confusions_lead_to_their_cases(show, source):
    cases = [{"id": f"c{n}", "text": text, "gold": gold} for n, (text, gold) in enumerate(source())]
    classes = sorted({case["gold"] for case in cases}, key=str.casefold)
    weak, magnet = classes[50], classes[3]
    *confused, baffling = [case["id"] for case in cases if case["gold"] == weak]
    for case in cases:
        case["said"] = magnet.upper() if case["id"] in confused else case["gold"]
        if case["id"] == baffling:
            case["said"] = "I cannot say."
    run = Suite(
        cases=cases, arms={"app": {"recorded": "said"}}, checks=[{"label": "{{ gold }}"}]
    ).run()

    page = show(run, "view=breakdowns")
    assert page.texts(f"{card(page, 'Each class')} tbody th")[:2] == [weak, magnet]
    confusions = card(page, "Commonest confusions")
    rows = page.texts(f"{confusions} tbody tr")
    assert rows[0].startswith(f"{weak} {magnet} {len(confused)} ")
    assert rows[1].startswith(f"{weak} (no class) 1 ") and len(rows) == 2
    assert f"{len(classes)} classes are too many for a matrix." in page.text(confusions)

    page.click(f"{confusions} tbody a")
    assert page.text("#tally").startswith(f"Showing {len(confused)} of")
    assert listed(page) == confused[:30]
    assert page.text("#confusion") == f"label: expected {weak}, found {magnet} \u00d7"
    go_to(page, "Breakdowns")
    page.click(f"{confusions} tbody tr:last-child a")
    assert listed(page) == [baffling]
    page.click("#confusion")
    assert page.text("#tally") == f"Showing {len(cases):,} of {len(cases):,}"


def classifier(name=None):
    said = {"a": iter(["bug", "other"]), "b": iter(["other", "other"]), "c": iter(["eh?", "eh?"])}
    cases = [{"id": key, "key": key, "gold": "other" if key == "b" else "bug"} for key in said]
    arms = {"app": lambda key: next(said[key])}
    return Suite(cases=cases, arms=arms, checks=[{"label": "{{ gold }}"}], trials=2).run(name=name)


def test_a_matrix_explains_its_fractions_and_keeps_a_class_named_other_apart(show):
    page = show(classifier(), "view=breakdowns")
    matrix = card(page, "Confusion matrix of label, for app")
    assert page.texts(f"{matrix} tr") == [
        "Expected \\ found bug other (no class)",
        "bug 0.5 0.5 1",
        "other 0 1 0",
    ]
    assert "A case counts once, shared among its 2 trials." in page.text(matrix)
    assert "(no class) is any answer that is none of the classes." in page.text(matrix)
    page.click(f"{matrix} a", "0.5")
    assert listed(page) == ["a"]


def test_a_matrix_in_a_comparison_leads_to_its_own_run(show):
    page = show(bakeoff.compare(classifier("v1"), classifier("v2")), "view=breakdowns")
    page.click(f"{card(page, 'v2: Confusion matrix')} a", "1")
    assert listed(page) == ["c"] and page.text("#grid .chosen").startswith("v2")
