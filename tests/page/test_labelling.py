"""The Label view in a real browser, and the files that it saves."""

import json

import pytest

import bakeoff
from bakeoff import Suite

from support.helpers import cli_json, write
from support.pages import agent_run, go_to, kindness_contest, lab, three_arms

pytestmark = pytest.mark.browser


def saved_labels(page, name="labels.jsonl"):
    page.press("s")
    return [json.loads(line) for line in page.take_download(name).read_bytes().splitlines()]


def sums(server, **options):
    """Two arms answer 15 sums. Their judge passes whatever is polite, whether right or not."""
    server.answer = lambda request: json.dumps(
        {"reason": "By its manner.", "score": 5 if "Please note" in request.prompt else 1}
    )
    cases = [
        {
            "id": f"c{n}",
            "question": f"{n} + 1?",
            "north": f"Please note that it is {n + 1 if n % 3 else 99}.",
            "south": f"It is {n + 1 if n % 2 else 99}.",
        }
        for n in range(15)
    ]
    judge = {"judge": "The sum is right.", "model": "lab/stern", "input": "{{ question }}"}
    return {
        "cases": cases,
        "providers": lab(server),
        "arms": {arm: {"recorded": arm} for arm in ("north", "south")},
        "checks": [{"name": "right", **judge, **options}],
    }


def test_twenty_answers_are_labelled_blind_and_calibrate_a_judge(show, server):
    write("bakeoff.yaml", json.dumps(sums(server)))
    page = show(Suite(**sums(server)).run(), "view=label")
    agreed = 0
    for number in range(1, 21):
        assert page.text("#label-place") == f"{number} of 30"
        task, answer = page.text("#label-task"), page.text("#label .output")
        assert "The sum is right." in task
        for secret in ("north", "south", "stern", "manner", "pass", "fail"):
            assert secret not in task
        assert page.texts("#label-task .mark") == []
        is_right = "99" not in answer
        agreed += is_right == ("Please" in answer)
        if number == 7:
            page.press("n", "Perfect, no fuss.", "ENTER")
        if number == 11:
            page.reload()
            assert page.text("#label-task") == task
        page.press("p" if is_right else "f")

    labels = saved_labels(page)
    assert len(labels) == 20 and {each["arm"] for each in labels} == {"north", "south"}
    assert all((each["label"] == "fail") == ("99" in each["output"]) for each in labels)
    assert [each["note"] for each in labels if "note" in each] == ["Perfect, no fuss."]
    assert {each["drawn"] for each in labels} == {"random"}

    command = page.text("#label-command").split()
    assert command == ["bakeoff", "calibrate", "--check", "right", "--labels", "labels.jsonl"]
    figures = cli_json(*command[1:])
    assert (figures["labelled"], figures["accuracy"]["value"]) == (20, pytest.approx(agreed / 20))

    server.requests.clear()
    Suite(**sums(server, examples="labels.jsonl")).run(limit=1)
    assert any("Perfect, no fuss." in each.raw.decode() for each in server.requests)


def test_which_of_two_hides_the_sides_and_calibrates_the_pairwise_judge(show, server):
    cases = [
        {"a": "Nope", "b": "Gladly"} if n % 3 else {"a": "Gladly", "b": "Nope"} for n in range(24)
    ]
    suite = kindness_contest(server, [*cases, {"a": "Nope", "b": "Nope"}], reference="a")
    page = show(suite.run(), "view=label")
    assert page.text("#label-place") == "1 of 24"  # Two equal answers need no label.
    assert "Which is kinder?" in page.text("#label-task")
    for _ in cases:
        page.press(str(page.texts("#label .output").index("Gladly") + 1))
    assert "That was the last one." in page.text("#label-task")
    labels = saved_labels(page, "labels-pairwise.jsonl")
    assert {each["arm_1"] for each in labels} == {"a", "b"}
    assert {each[f"output_{each['label']}"] for each in labels} == {"Gladly"}
    agreement = bakeoff.calibrate(suite, check="pairwise", labels="labels-pairwise.jsonl").agreement
    assert agreement.accuracy.value == 1


def test_a_label_can_be_skipped_changed_and_taken_back(show):
    page = show(three_arms(), "view=label&of=b")
    assert page.text("#label-place") == "1 of 8"  # Its two errors gave no answer.
    page.press("p", "RIGHT", "p", "p", "LEFT")
    assert page.texts("#label-choices [aria-pressed=true]") == ["Pass P"]
    page.press("u", "LEFT", "f")
    assert page.text("#save-labels") == "Save 2 labels S"
    assert [(each["arm"], each["label"]) for each in saved_labels(page)] == [
        ("b", "pass"),
        ("b", "fail"),
    ]
    page.press(*["RIGHT"] * 5)
    page.click("button", "Go back to the first of 6 skipped")
    assert page.text("#label-place") == "2 of 8"


def test_labels_of_a_filtered_list_say_that_they_were_chosen(show):
    page = show(three_arms(), "view=cases&show=errors")
    go_to(page, "Label")
    assert page.text("#label-place") == "1 of 28"
    page.choose("#label-among", "Only the 1 case listed in Cases")
    assert page.text("#label-place") == "1 of 4"
    page.click("#label-choices button", "Fail")
    [label] = saved_labels(page)
    assert (label["id"], label["drawn"], label["input"]) == ("c3", "chosen", "n: 3\n\ncity: Bern")


def test_another_run_s_labels_are_its_own_and_keys_elsewhere_label_nothing(show):
    show(three_arms(), "view=label").press("p")
    page = show(three_arms(), "view=label")
    go_to(page, "Cases")
    page.press("p")
    go_to(page, "Label")
    assert page.text("#label-place") == "1 of 28" and page.text("#save-labels") == "Save labels S"


def test_a_browser_that_cannot_store_labels_says_so_and_still_saves_them(show):
    page = show(three_arms(), "view=label")
    page.evaluate("Storage.prototype.setItem = () => { throw new DOMException('full') }")
    page.press("p", "f")
    assert "cannot keep your labels" in page.text("[role=alert]")
    assert [each["label"] for each in saved_labels(page)] == ["pass", "fail"]


def test_the_trace_does_not_name_the_agent(show):
    task = show(agent_run(), "view=label").text("#label-task")
    assert "Find the bug" in task and "claude-code" not in task
