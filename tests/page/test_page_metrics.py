"""The page follows the run's metric, and shows no figure that the run has not earned."""

import re
import subprocess
from pathlib import Path

import pytest

import bakeoff
from bakeoff import Outcome, Score, Suite
from bakeoff.api.history import recent_runs, save_history

from support.helpers import cli, flat, marks_suite, only, write
from support.pages import kindness_contest, page_of, priced, priced_suite, records_of, words_of


def ranking_of(page):
    return words_of(re.search(r'(?s)<table class="ranking".*?</table>', page)[0])


def dots_of(page):
    return re.findall(r'(?s)<span class="dot .*?aria-label="([^"]*)"', page)


def wordy(words, cost):
    return lambda n: Outcome("1 " * (words + n % 3), cost_usd=cost, latency_ms=1)


def words_suite(**arms):
    return priced_suite(
        arms,
        checks=[],
        measures={"words": lambda output: len(output.split())},
        metric={"name": "words", "better": "lower"},
    )


def history_page(**options):
    return only(save_history(recent_runs(None, 20, with_arms=True, **options), "history.html"))


def test_a_graded_score_ranks_the_arms_and_shows_in_each_cell():
    def graded(output: str):
        return Score(True, float(output))

    arms = {"a": lambda n: str(0.6 + n % 2 / 10), "b": lambda n: str(0.8 + n % 2 / 10)}
    page = page_of(priced_suite(arms, checks=[graded], metric="score").run())
    assert re.search(
        r"Mean score .* 1 b 0.85 \S+ 100% .*reference 2 a 0.65 \S+ 100% .*worse", ranking_of(page)
    )
    assert "Arm Difference 95% range p Verdict a -0.20 " in words_of(page)
    assert [each["figure"] for each in records_of(page, "column")] == [
        "mean score 0.65",
        "mean score 0.85",
    ]
    assert [cell["figure"] for cell in records_of(page, "row")[1]["cells"]] == ["0.70", "0.90"]


def test_where_lower_is_better_the_lowest_leads_and_is_on_the_front():
    run = words_suite(long=wordy(30, 0.002), short=wordy(5, 0.002), mid=wordy(10, 0.001)).run()
    page = page_of(run)
    assert re.search(
        r"words \(lower is better\) .* 1 short 5.95 .* 2 mid 10.95 .* 3 long 30.95 ",
        ranking_of(page),
    )
    assert {dot.split(":")[0] for dot in dots_of(page) if "front" in dot} == {"short", "mid"}
    assert "pass" not in words_of(page).lower()


def test_cost_as_the_metric_is_not_plotted_against_itself():
    arms = {"dear": priced(19, 0.02), "cheap": priced(8, 0.001, latency=300)}
    page = page_of(priced_suite(arms, metric="cost").run())
    assert re.search(r"1 cheap \$0.0010 .* 40% .* 2 dear \$0.020 .* 95% ", ranking_of(page))
    assert re.findall(r'<figure data-plot="(\w+)"', page) == ["latency"]


def test_an_arm_that_mostly_errored_stands_apart_and_is_not_plotted():
    def flaky(n: int):
        if n > 1:
            raise ConnectionError("overloaded")
        return Outcome("1", cost_usd=0.0001)

    page = page_of(priced_suite({"x": flaky, "a": priced(15, 0.01), "b": priced(8, 0.001)}).run())
    assert re.search(r"1 a 75% .* 2 b 40% .* \W x only 2 cases 100% ", ranking_of(page))
    assert {dot[0] for dot in dots_of(page)} == {"a", "b"}
    assert records_of(page, "column")[0]["figure"] == "100% of 2 cases"


def test_a_pairwise_judge_alone_ranks_by_its_preference_and_shows_no_pass_rate(server):
    def run(name, wins):
        cases = [{"a": "Nope", "b": "Gladly"}] * wins + [{"a": "Gladly", "b": "Nope"}] * (10 - wins)
        return kindness_contest(server, cases, reference="a").run(name=name)

    old, new = run("v1", 10), run("v2", 1)
    assert re.search(r"preference .* 1 b \+100% .* better 2 a 0% - ", ranking_of(page_of(old)))
    page = page_of(bakeoff.compare(old, new))
    assert re.search(r"1 b in v1 \+100% .* 2 b in v2 -80% .* worse$", ranking_of(page))
    assert "Pass rate" not in words_of(page) + words_of(page_of(old))


def test_what_nothing_scored_has_no_rate_in_a_comparison_or_the_history():
    old, new = (priced_suite({"app": priced(9, 0.01)}, checks=[]).run(name=name) for name in "ab")
    for page in (page_of(bakeoff.compare(old, new)), history_page().read_text(encoding="utf-8")):
        assert "100%" not in words_of(page) and 'class="ranking"' not in page and not dots_of(page)


def test_a_comparison_with_an_incomplete_run_is_not_green():
    marks = {"v1": ["1", "1", "E"], "v2": ["1", "1", "E"]}
    runs = [marks_suite({"app": each}).run(name=name) for name, each in marks.items()]
    page = page_of(bakeoff.compare(*runs))
    assert "v2 is incomplete" in words_of(page) and '">incomplete</a>' in page
    assert not re.search(r'class="(notice|line) good', page)


def test_a_measure_may_be_a_word_or_true_or_false():
    measures = {"all": lambda output: {"tone": "warm", "is_short": True, "words": 3}}
    run = Suite(cases=[{"id": "one"}], arms={"app": lambda: "Hi"}, measures=measures).run()
    facts = " ".join(only(records_of(page_of(run), "reply"))["facts"])
    assert "tone warm" in facts and "is_short true" in facts and "words 3" in facts


def test_history_measures_every_run_by_the_newest_one_s_metric_or_by_the_one_asked_for():
    measures = {"words": lambda output: len(output.split())}
    priced_suite({"app": wordy(9, 0.001)}, measures=measures).run(name="v1")
    priced_suite({"app": wordy(4, 0.002)}, measures=measures, metric="words").run(name="v2")
    assert "From 9.95 in v1 to 4.95 in v2." in words_of(history_page().read_text(encoding="utf-8"))
    history_page(metric="cost")
    assert "From $0.0010 in v1 to $0.0020 in v2." in words_of(
        Path("history.html").read_text("utf-8")
    )
    with pytest.raises(bakeoff.UsageError, match="Did you mean `words`"):
        history_page(metric="wrods")


def test_the_list_of_runs_marks_partial_runs_and_failed_gates_and_says_where_it_stops():
    suite = priced_suite({"a": priced(10, 0), "b": priced(5, 0)}, gate={"min_pass_rate": 0.9})
    suite.run(name="old")
    suite.run(name="whole")
    suite.run(name="part", tags=["easy"], arms=["b"])
    printed = flat(cli("history", "--limit", 2).stdout)
    assert "part: run with --tag easy; without 1 arm." in printed
    assert "whole gate failed 50%" in printed and "only the newest 2 runs" in printed


def test_pages_and_the_history_name_the_commit_of_each_run_that_has_one():
    def git(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(["git", *identity, *arguments], text=True).strip()

    suite = priced_suite({"app": priced(10, 0)})
    before = suite.run(name="v1")
    write("prompt.txt", "Be brief.")
    git("init", "--quiet", "--initial-branch", "main")
    git("add", "prompt.txt")
    git("commit", "--quiet", "--no-gpg-sign", "--message", "Start")
    write("prompt.txt", "Be kind.")
    after, commit = suite.run(name="v2"), git("rev-parse", "HEAD")

    said = f"{commit[:7]} on main, with uncommitted changes"
    assert said in words_of(page_of(after)) and " on main" not in words_of(page_of(before))
    assert f"v2 ran at {said}." in words_of(page_of(bakeoff.compare(before, after)))
    assert f"{commit[:7]}-dirty main" in words_of(history_page().read_text(encoding="utf-8"))
    rows = [(row["commit"], row["branch"], row["is_dirty"]) for row in bakeoff.history()]
    assert rows == [(commit, "main", True), (None, None, None)]
