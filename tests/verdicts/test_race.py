import csv
import json
import random
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bakeoff
from bakeoff import Suite, UsageError
from bakeoff.analysis.stats.racing import RaceStandings, place_in_order

from support.helpers import cli, cli_json, flat, marks_suite, public_data, stats_reference, write
from support.stand_in import failure

SKILL = {"poor": 0.2, "good": 0.9, "fair": 0.6}


def columns(cases=200, skill=SKILL, seed=0):
    chance = random.Random(seed)
    return [
        {"id": f"c{n}", **{arm: str(int(chance.random() < rate)) for arm, rate in skill.items()}}
        for n in range(cases)
    ]


def recorded(cases, arms=SKILL, **keys):
    arms = {name: {"recorded": name} for name in arms}
    return Suite(cases=cases, arms=arms, **{"checks": [{"equals": "1"}], **keys})


@pytest.fixture
def models(server):
    """A suite file with three priced models, which answer as `columns` says."""
    table = {row["id"]: row for row in columns(100)}
    server.answer = lambda request: table[request.prompt][request.body["model"]]
    suite = {
        "name": "models",
        "cases": [{"id": case} for case in table],
        "providers": {"lab": {"base_url": server.url}},
        "defaults": {"price": {"input": 100, "output": 0}, "retries": 0},
        "models": {name: f"lab/{name}" for name in SKILL},
        "prompts": {"p": "{{ id }}"},
        "checks": [{"equals": "1"}],
    }
    return bakeoff.load(write("bakeoff.yaml", json.dumps(suite)))


def test_losers_drop_out_and_a_full_run_pays_only_for_the_rest(server, models):
    done = cli("race", "-o", "race.json", "-o", "race.md")
    race = json.loads(Path("race.json").read_text())["race"]
    asked = Counter(request.body["model"] for request in server.requests)
    assert race["winner"] == "good@p"
    assert asked["poor"] == race["dropped"]["poor@p"] < asked["good"] < 100
    assert (race["attempts"], race["full_attempts"]) == (asked.total(), 300)
    assert race["saved_usd"] == pytest.approx((300 - asked.total()) * 0.001)
    assert f"poor@p drops out after {asked['poor']} cases" in done.stderr
    assert "good@p is within 2 points of the best pass rate on these 100 cases" in flat(done.stdout)
    assert "95% range" not in done.stdout
    assert models.run().spent_usd == pytest.approx(race["saved_usd"])
    assert len(server.requests) == 300


def test_a_race_gives_no_intervals_and_is_no_baseline():
    run = recorded(columns()).race(name="quick")
    assert run.status == "complete" and run.comparisons == ()
    assert {(a.interval, a.checks["equals"].interval) for a in run.arms.values()} == {(None, None)}
    run.save("race.json")
    assert bakeoff.open_run("race.json").race == run.race
    for refused in (lambda: run.save_baseline("b.json"), lambda: bakeoff.compare(run, "race.json")):
        with pytest.raises(UsageError, match="quick is a race"):
            refused()
    with pytest.raises(UsageError, match="only `run` takes a baseline"):
        recorded(columns()).race(baseline="race.json")


@pytest.mark.slow
def test_the_order_of_the_file_does_not_matter_and_the_seed_does():
    def tried(cases, **options):
        return {(each.arm, each.case) for each in recorded(cases).race(**options).attempts}

    cases = columns(1500, {"poor": 0.2, "good": 0.7, "fair": 0.69})
    assert tried(cases, margin=0) == tried(cases[::-1], margin=0) != tried(cases, margin=0, seed=1)


def test_a_budget_leaves_it_undecided_and_resuming_ends_it_as_if_never_stopped(server, models):
    stopped = cli_json("race", "--max-cost", 0.06, "--seed", 5, "--no-cache", code=3)
    assert (stopped["race"]["winner"], stopped["race"]["leader"]) == (None, "good@p")
    assert "the race is undecided" in stopped["gate"]["reasons"]
    with pytest.raises(UsageError, match="no unfinished run"):
        models.run(resume=True)
    with pytest.raises(UsageError, match="keeps its seed"):
        models.race(resume=True, seed=6)
    resumed = models.race(resume=True, max_cost_usd=9)
    assert len(server.requests) == resumed.race.attempts
    assert resumed.race == models.race(seed=5).race


def test_an_outage_stops_the_race_rather_than_knock_an_arm_out(server, models):
    healthy = server.answer
    server.answer = lambda r: failure(500) if r.body["model"] == "good" else healthy(r)
    run = models.race()
    assert (run.race.winner, run.race.dropped, run.gate.exit_code) == (None, {}, 3)
    assert len(server.requests) == 48 and "Undecided between" in str(run)
    server.answer = healthy
    assert models.race(resume=True).race.winner == "good@p"


def test_errors_that_the_whole_suite_could_bear_do_not_sink_an_arm_in_its_first_batch():
    first = sorted(range(800), key=lambda n: place_in_order(0, f"c{n}"))[:16]
    marks = {"fair": "10" * 400, "good": ["E" if n in first else "1" for n in range(800)]}
    race = marks_suite(marks, gate={"max_error_rate": 0.02}).race().race
    assert (race.winner, race.dropped) == (None, {})


def test_one_arm_wins_without_a_call(server, models):
    run = models.race(arms=["fair@p"])
    assert (run.race.winner, run.gate.exit_code, server.requests) == ("fair@p", 0, [])
    assert "only arm" in str(run)


def test_trials_are_averaged_within_a_case():
    run = recorded(columns(), trials=3).race()
    once = recorded(columns()).race().race
    assert (run.race.dropped, run.race.attempts) == (once.dropped, 3 * once.attempts)


def test_what_cannot_be_raced_is_refused():
    uneven = [*columns(3), {"id": "x", "good": "1", "poor": "1", "fair": "1", "arms": ["good"]}]
    with pytest.raises(bakeoff.SuiteError, match="every arm on every case"):
        recorded(uneven).race()
    with pytest.raises(bakeoff.SuiteError, match="needs checks"):
        recorded(columns(3), checks=[]).race()
    with pytest.raises(UsageError, match="margin: must be a number from 0 to"):
        recorded(columns(3)).race(margin=2)


def raced(rows, arms, seed, margin, batch):
    field, calls = RaceStandings(arms, len(rows), margin), 0
    for row in sorted(rows, key=lambda row: place_in_order(seed, row["id"])):
        calls += len(field.live)
        field.add({arm: float(row[arm]) for arm in field.live})
        if field.cases_used % batch == 0 or field.cases_used == len(rows):
            field.drop_beaten()
            if field.is_decided:
                break
    return field, calls


@given(st.lists(st.tuples(*[st.sampled_from([0, 0.5, 1])] * 3), min_size=1), st.floats(0, 0.5))
def test_every_race_is_decided_by_its_last_case(scores, margin):
    rows = [{"id": n, **dict(zip("abc", row, strict=True))} for n, row in enumerate(scores)]
    assert raced(rows, "abc", 0, margin, 16)[0].is_decided


@pytest.mark.parametrize(("arms", "cases"), [("ab", 8), ("abcdefgh", 11)])
def test_more_arms_need_a_longer_streak_to_drop_one(arms, cases):
    """Each win multiplies the wealths by 1.1, 1.2, 1.4 and 1.8, towards (arms - 1) / 0.05."""
    standings = RaceStandings(arms, 10**6, 0)
    while not standings.drop_beaten():
        standings.add({arm: float(arm == "a") for arm in arms})
    wealth = [sum(x**n for x in (1.1, 1.2, 1.4, 1.8)) / 4 for n in (cases - 1, cases)]
    assert wealth[0] < (len(arms) - 1) / 0.05 <= wealth[1] and standings.cases_used == cases


def test_rivals_just_outside_the_margin_seldom_win():
    chance, wrong = random.Random(1), 0
    for seed in range(100):
        marks = {
            arm: chance.sample([1, 0], 100, counts=[n, 100 - n])
            for arm, n in zip("abc", (47, 50, 47), strict=True)
        }
        rows = [{"id": n, **{arm: marks[arm][n] for arm in marks}} for n in range(100)]
        wrong += raced(rows, "abc", seed, 0.02, 1)[0].leader != "b"
    assert wrong <= 5


def test_the_reference_races_agree():
    cases = stats_reference()["cases"]
    races = [case for case in cases if case["method"] == "race"]
    assert len(races) == 4
    for race in races:
        given, expected = race["input"], race["expected"]
        rows = list(csv.DictReader(public_data(given["file"]).read_text().splitlines()))
        arms = given["arms"] if isinstance(given["arms"], list) else list(rows[0])[1:]
        field, calls = raced(rows, arms, given["seed"], given["epsilon"], given["batch"])
        found = (field.leader, field.cases_used, calls)
        assert found == (expected["winner"], expected["cases_used"], expected["calls"])
        if given["batch"] == 16:
            result = recorded(rows, arms).race(seed=given["seed"]).race
            assert (result.winner, result.attempts) == (expected["winner"], expected["calls"])
