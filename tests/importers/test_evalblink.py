"""evalblink's benchmarks, run as they are and imported, and its results files."""

import json
import os
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bakeoff
from bakeoff import SuiteError, UsageError
from bakeoff.api.foreign import import_suite
from bakeoff.suite.textfile import UserFile
from bakeoff.suite.yaml_reader import read_data
from bakeoff.suite.yaml_writer import write_yaml

from support.helpers import cli, cli_json, flat, only, write
from support.stand_in import Reply, completion, failure

WEIGHTS = [
    {"name": "use_case", "weight": 0.5},
    {"name": "percent", "weight": 0.25, "tolerance": 0.2},
    {"name": "order", "weight": 0.25},
]
EVALUATION = {"judge_model": "other/large", "quality_threshold": 0.8, "variables": WEIGHTS}
PRICE = {"prompt": "0.001", "completion": "0.002"}
LISTED = {"data": [{"id": name, "pricing": PRICE} for name in ("acme/small", "other/large")]}

MIXED = """
    name: Ticket routing
    models: [acme/small]
    quality_threshold: 60
    concurrency: 2
    max_cost_usd: 20
    inference: {temperature: 0.3, max_tokens: 200}
    evaluation:
      judge_model: other/large
      quality_threshold: 0.80
      variables:
        - {name: use_case, weight: 0.50}
        - {name: percent, weight: 0.25, tolerance: 0.20}
        - {name: order, weight: 0.25}
    variables: {labels: "billing, bug"}
    prompts:
      - {id: v1, system: "Labels: {{ labels }}", template: "{{ text }}"}
    test_cases:
      - {id: t1, variables: {text: Billing}, evaluation: exact_match, expected_output: billing, tags: [money]}
      - {id: t2, variables: {text: It crashes 2, labels: own}, evaluation: llm_judge, criteria: Names the fault}
      - id: t3
        variables: {text: '[{"use_case": "A", "percent": 0.9, "order": 1}]'}
        evaluation: weighted_match
        expected_output: [{use_case: A, percent: 1.0, order: 1}]
"""


@pytest.fixture(autouse=True)
def openrouter(server):
    """A candidate repeats its prompt. The judge gives the last word of the answer as its score."""

    def answer(request):
        if not request.raw:
            return Reply(LISTED)
        text = request.prompt
        if request.body["model"] == "other/large":
            word = text.split("<answer")[-1].split("</answer")[0].split()[-1]
            text = f'```json\n{{"reasoning": "Seen.", "score": {word}}}\n```'
        elif text == "outage":
            return failure(400)
        return completion(text, usage={"prompt_tokens": 10, "completion_tokens": 5, "cost": 0.25})

    server.answer = answer
    os.environ |= {"OPENROUTER_BASE_URL": server.url, "OPENROUTER_API_KEY": "not-a-real-key"}


def benchmark(*cases, **keys):
    numbered = [{"id": f"t{n}", **case} for n, case in enumerate(cases, 1)]
    data = {
        "name": "b",
        "models": ["acme/small"],
        "prompts": [{"id": "v1", "template": "{{ text }}"}],
        "evaluation": EVALUATION,
        "test_cases": numbered,
    }
    return write("b.yaml", write_yaml(data | keys).encode())


def exact(reply, expected="yes", **keys):
    return {
        "variables": {"text": reply},
        "evaluation": "exact_match",
        "expected_output": expected,
        **keys,
    }


def judged(score, **keys):
    reply = {"text": f"worth {score}"}
    return {"variables": reply, "evaluation": "llm_judge", "criteria": "Is kind", **keys}


def items(*rows):
    return [dict(zip(("use_case", "percent", "order"), row, strict=True)) for row in rows]


RIGHT = items(("A", 0.7, 1), ("B", 0.3, 2))
WORKED = [
    (items(("B", 0.6, 1), ("A", 0.4, 2)), 0.5),
    (items(("A", 0.8, 1)), 0.583333),
    (items(("A", 0.6, 1), ("B", 0.2, 3), ("C", 0.2, 2)), 0.775),
    (items(("A", 0.9, 1), ("B", 0.1, 2)), 0.875),
]


def weighted(reply):
    text = reply if isinstance(reply, str) else json.dumps(reply)
    return {"variables": {"text": text}, "evaluation": "weighted_match", "expected_output": RIGHT}


def attempts(path):
    return list(bakeoff.load(path).run().attempts)


def statuses(path):
    return [each.status for each in attempts(path)]


def problems(path):
    return "\n".join(f"{each.severity}: {each}" for each in bakeoff.load(path).validate())


def calls(server, model):
    return [each.body for each in server.requests if each.raw and each.body["model"] == model]


def test_the_default_file_runs_with_all_three_modes_and_leaves_its_reports(server):
    write("benchmarks/exact_match_classification.yaml", MIXED)
    [arm] = cli_json("run")["arms"]
    assert (arm["name"], arm["passed"], arm["failed"]) == ("acme/small@v1", 2, 1)
    assert (arm["cost_usd"], arm["judge_cost_usd"]) == (0.75, 0.25)
    assert list(arm["checks"]) == ["exact_match", "llm_judge", "weighted_match"]
    assert list(arm["tags"]) == ["money"]
    sent = {body["messages"][1]["content"]: body for body in calls(server, "acme/small")}
    assert sent["Billing"]["messages"][0] == {"role": "system", "content": "Labels: billing, bug"}
    assert sent["It crashes 2"]["messages"][0]["content"] == "Labels: own"
    assert (sent["Billing"]["temperature"], sent["Billing"]["max_tokens"]) == (0.3, 200)
    assert server.requests[-1].headers["authorization"] == "Bearer not-a-real-key"
    results, report = sorted(Path("results").iterdir())
    assert (results.suffix, report.suffix) == (".json", ".md")
    assert bakeoff.open_run(results).arms["acme/small@v1"].passed == 2
    assert "acme/small" in report.read_text()
    bakeoff.load().run()
    assert len(list(Path("results").iterdir())) == 4


def test_without_inference_it_asks_for_temperature_0(server):
    attempts(benchmark(exact("yes")))
    body = only(calls(server, "acme/small"))
    assert (body["temperature"], body["max_tokens"]) == (0, 4096)


@pytest.mark.parametrize(("keys", "most"), [({}, 5), ({"concurrency": 2}, 2)])
def test_concurrency_is_the_most_calls_at_once(server, keys, most):
    together, running, peak = threading.Barrier(most), [], []

    def answer(request):
        running.append(request)
        peak.append(len(running))
        together.wait(30)
        running.pop()
        return "yes"

    server.answer = answer
    assert statuses(benchmark(*(exact(f"q{n}") for n in range(10)), **keys)) == ["pass"] * 10
    assert max(peak) == most


def test_exact_match_ignores_only_case_and_surrounding_space():
    cases = exact(" YES\n"), exact("yes."), exact('"yes"'), exact("7", 7), exact("SS", "ß")
    assert statuses(benchmark(*cases)) == ["pass", "fail", "fail", "pass", "fail"]


def test_weighted_match_gives_the_worked_values():
    found = attempts(benchmark(*(weighted(reply) for reply, _ in WORKED)))
    assert [each.score for each in found] == pytest.approx([s for _, s in WORKED], abs=1e-6)
    assert [each.status for each in found] == ["fail", "fail", "fail", "pass"]


def test_weighted_match_reads_only_a_list_of_whole_objects():
    right = json.dumps(RIGHT)
    scores = {
        f"```json\n{right}\n```": 1,
        json.dumps([*items(("A", 0, 9)), *RIGHT]): 1,
        right.replace("0.7", '"0.7"'): 0.875,
        f"Here it is: {right}": 0,
        "[]": 0,
        right.lower(): 0,
        json.dumps([RIGHT[0], {"use_case": "B"}]): 0,
    }
    assert [each.score for each in attempts(benchmark(*map(weighted, scores)))] == [
        *scores.values()
    ]


def test_the_judges_score_is_cut_to_a_whole_number_from_1_to_5():
    found = attempts(benchmark(*map(judged, [4, 3.9, 9, 0, '"5"', "null"])))
    assert [each.score for each in found] == [0.75, 0.5, 1, 0, 1, None]
    assert [each.status for each in found] == ["pass", "fail", "pass", "fail", "pass", "error"]
    assert found[0].scores[0].reason == "Seen."
    lenient = EVALUATION | {"judge_threshold": 0.5}
    assert statuses(benchmark(judged(3), judged(2), evaluation=lenient)) == ["pass", "fail"]


def test_the_judge_sees_the_reference_but_neither_the_system_text_nor_the_expected_output(server):
    prompts = [{"id": "v1", "system": "SYSTEM", "template": "ASKED {{ text }}"}]
    case = judged(5, reference="REFERENCE", expected_output="EXPECTED")
    attempts(benchmark(case, prompts=prompts, evaluation=EVALUATION | {"judge_max_tokens": 77}))
    body = only(calls(server, "other/large"))
    shown = json.dumps(body["messages"])
    assert all(word in shown for word in ("ASKED", "Is kind", "REFERENCE"))
    assert "SYSTEM" not in shown and "EXPECTED" not in shown
    assert (body["temperature"], body["max_tokens"]) == (0, 77)


@pytest.mark.parametrize(
    ("replies", "threshold", "code"),
    [
        (["yes", "no"], 50, 0),
        (["yes", "no"], 51, 1),
        (["yes", "outage"], 50, 0),
        (["yes", "outage"], 51, 1),
        (["no", "outage"], None, 0),
        (["outage", "outage"], None, 3),
    ],
)
def test_the_gate_is_on_the_best_combination_with_errors_as_not_passed(replies, threshold, code):
    prompts = [{"id": "bad", "template": "no {{ text }}"}, {"id": "good", "template": "{{ text }}"}]
    path = benchmark(*map(exact, replies), prompts=prompts, quality_threshold=threshold)
    import_suite(path, Path("native.yaml"))
    assert [bakeoff.load(each).run().gate.exit_code for each in (path, "native.yaml")] == [code] * 2


def test_a_dry_run_needs_no_key_and_fails_above_max_cost_usd(server):
    del os.environ["OPENROUTER_API_KEY"]
    assert not bakeoff.load(write("b.yaml", MIXED)).dry_run().is_over_budget
    write("b.yaml", MIXED.replace("max_cost_usd: 20", "max_cost_usd: 0.01"))
    assert "4 calls" in cli("run", "b.yaml", "--dry-run", code=1).stdout
    with pytest.raises(SuiteError, match=r"b.yaml:2: models\[0\]: OPENROUTER_API_KEY is not set"):
        bakeoff.load("b.yaml").run()
    assert not any(request.raw for request in server.requests)


def test_max_cost_usd_stops_a_run():
    run = bakeoff.load(
        benchmark(
            *(exact(f"q{n}") for n in range(9)),
            max_cost_usd=0.6,
            concurrency=1,
            inference={"max_tokens": 100},
        )
    ).run()
    assert run.gate.exit_code == 3 and 0 < run.spent_usd <= 0.75


def test_its_warnings_are_given_with_their_lines_and_leave_it_valid():
    text = (
        MIXED.replace("other/large", "acme/large")
        .replace("max_tokens: 200", "max_tokens: 20")
        .replace('"{{ text }}"', '"{{ text }} {labels}"')
        .replace("expected_output: billing", f"expected_output: {'long ' * 30}")
        .replace("concurrency", "concurency")
        .replace("weight: 0.50", "weight: 0.25")
    )
    found = problems(write("b.yaml", text))
    assert "error" not in found
    for expected in (
        "b.yaml:4: concurency: unknown key, which is ignored. Did you mean `concurrency`?",
        "b.yaml:6: inference.max_tokens: the judge may be shown answers that are cut short",
        "b.yaml:8: evaluation.judge_model: the judge openrouter/acme/large shares a vendor",
        "b.yaml:10: evaluation.variables: the weights add up to 0.75, so no reply can pass",
        "b.yaml:16: prompts[0]: {labels} stays as it is",
        "b.yaml:18: test_cases[0].expected_output: so long an answer",
    ):
        assert expected in found


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("name: Ticket routing", "", "needs `name`"),
        ("quality_threshold: 60", "quality_threshold: 160", "3: quality_threshold: must be"),
        ("models: [acme/small]", "models: acme/small", "2: models: must be a list"),
        ("judge_model: other/large", "", "7: evaluation: needs `judge_model`"),
        ("quality_threshold: 0.80", "", "7: evaluation: needs `quality_threshold`"),
        ("quality_threshold: 0.80", "quality_threshold: 80", "9: evaluation.quality_threshold"),
        ("name: order", "name: percent", "10: evaluation.variables: must give one weight each"),
        ("id: t2", "id: t1", "19: test_cases[1].id: `t1` is also the id on line 18"),
        ("evaluation: exact_match", "evaluation: exact", "18: test_cases[0].evaluation: must be"),
        (", criteria: Names the fault", "", "19: test_cases[1]: needs `criteria`"),
        ("expected_output: billing, ", "", "18: test_cases[0]: needs `expected_output`"),
        ("percent: 1.0, ", "", "23: test_cases[2].expected_output[0]: needs `percent`"),
        ("{text: Billing}", "{txt: Billing}", '16: prompts[0]: needs `text`, which case "t1"'),
        ('"{{ text }}"', '"{{ text }"', "16: prompts[0]: template syntax"),
    ],
)
def test_a_mistake_is_named_with_its_line_before_any_call(server, old, new, message):
    path = write("b.yaml", MIXED.replace(old, new))
    for action in (bakeoff.load(path).run, lambda: import_suite(path, Path("native.yaml"))):
        with pytest.raises(SuiteError) as caught:
            action()
        assert message in str(caught.value)
    assert not server.requests and not Path("native.yaml").exists()


def test_validate_takes_a_benchmark():
    assert "is valid: 0 errors, 0 warnings" in cli("validate", write("b.yaml", MIXED)).stdout


def test_variables_are_written_as_jinja_writes_them_whatever_their_names(server):
    template = "{{ id }} {{ tags }} {{ on }} {% raw %}{{ id }}{% endraw %} {{ text }}\n"
    values = {"id": "own", "tags": ["a"], "on": True, "text": "{{ id }}"}
    attempts(benchmark(exact("", variables=values), prompts=[{"id": 1, "template": template}]))
    assert server.requests[-1].prompt == "own ['a'] True {{ id }} {{ id }}"


@pytest.mark.parametrize("scale", [1, 2])
def test_an_imported_suite_sends_the_same_prompts_and_gives_the_same_verdicts(server, scale):
    weights = [each | {"weight": each["weight"] * scale} for each in WEIGHTS]
    path = benchmark(
        *(exact(" YES"), exact("no"), exact("{{ x }}", "{{ x }}"), exact("007", "007")),
        exact("", variables={"text": "yes", "expected_output": "no"}, tags=["a"]),
        *(judged(score, criteria="Has no {{ braces }}") for score in (5, 4, 3.9, 1, "null")),
        *(weighted(reply) for reply, _ in WORKED),
        *map(weighted, [RIGHT, "[]", "prose", json.dumps(RIGHT).lower()]),
        evaluation=EVALUATION | {"variables": weights, "quality_threshold": 0.55 * scale**0.5},
        variables={"id": "global"},
        prompts=[{"id": "v1", "system": "{{ id }}\nrules\n", "template": "{{ text }}\n"}],
    )
    original = attempts(path)
    sent = len(calls(server, "acme/small"))
    import_suite(path, Path("kept/native.yaml"))
    imported = attempts("kept/native.yaml")
    verdicts = [[(a.arm, a.case, a.tags, a.status) for a in run] for run in (original, imported)]
    assert verdicts[0] == verdicts[1]
    assert {status for *_, status in verdicts[0]} == {"pass", "fail", "error"}
    assert len(calls(server, "acme/small")) == sent  # each request was in the cache


def test_an_imported_value_keeps_its_meaning_and_its_spelling(server):
    text = MIXED.replace('{labels: "billing, bug"}', "{labels: 1.10, loud: False}")
    text = text.replace("Labels: ", "{% if loud %}LOUD{% endif %}")
    import_suite(write("b.yaml", text), Path("native.yaml"))
    attempts("native.yaml")
    assert {body["messages"][0]["content"] for body in calls(server, "acme/small")} == {
        "1.10",
        "own",
    }


def test_import_keeps_a_budget_of_0():
    import_suite(benchmark(exact("yes"), max_cost_usd=0), Path("native.yaml"))
    assert read_data(UserFile(Path("native.yaml")))["max_cost_usd"] == 0


@pytest.mark.slow
def test_import_lists_what_differs_and_overwrites_nothing():
    done = cli("import", write("b.yaml", MIXED))
    kept = Path("bakeoff.yaml").read_text()
    assert "Wrote bakeoff.yaml" in done.stdout
    for text in (done.stdout, kept):
        assert "takes a tolerance exactly" in flat(text)
    assert "is there already" in cli("import", "b.yaml", code=2).stderr
    assert Path("bakeoff.yaml").read_text() == kept
    listed = cli_json("import", "b.yaml", "-o", "other.yaml")
    assert (listed["file"], listed["left_out"], len(listed["differences"])) == ("other.yaml", [], 3)
    with pytest.raises(UsageError, match="neither a promptfoo config nor an evalblink benchmark"):
        import_suite(Path("bakeoff.yaml"), Path("again.yaml"))


TEXTS = st.text(st.characters(codec="utf-8")) | st.sampled_from(
    ["no", "007", "1e3", "~", "a\n\n", " a\nb", "a: b", "<<", "...", "a\n...\n", "\n"]
)
VALUES = st.recursive(
    TEXTS | st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab1 "), inner, max_size=3),
    max_leaves=6,
)


@given(st.lists(VALUES, min_size=1, max_size=4))
def test_what_is_written_as_yaml_reads_back_the_same(values):
    data = {f"key{n}": value for n, value in enumerate(values)}
    assert read_data(UserFile(Path("a.yaml")), write_yaml(data)) == data


def results_file(name, *scores, **keys):
    cases = [
        {
            "id": f"t{n}",
            "tags": ["money"],
            "evaluation": "llm_judge",
            "status": "judge_error" if score is None else "success" if score > 0.7 else "fail",
            "match_result": bool(score and score > 0.7),
            "match_score": score,
            "response": "billing",
            "reasoning": "Seen.",
            "expected": None,
            "prompt_tokens": 10,
            "completion_tokens": 5,
            "cost": 0.25,
            "judge_cost": 0.5,
            "total_cost": 0.75,
        }
        for n, score in enumerate(scores, 1)
    ]
    data = {
        "schema_version": 1,
        "run_id": f"2026-01-05_101500_{name}",
        "benchmark": "Ticket routing",
        "quality_threshold": 0.8,
        "timestamp": "2026-01-05T10:15:00",
        "results": [{"model": "acme/small", "prompt_id": "v1", "test_cases": cases}],
        "insights": {"passed": False, "quality_threshold": 60},
    }
    return write(f"{name}.json", json.dumps(data | keys, indent=2))


def test_report_opens_its_results():
    path = results_file("old", 1, 0.25, None)
    found = cli_json("report", path, "-o", "old.md", "-o", "old.html", "-o", "old.csv")
    [arm] = found["arms"]
    assert (arm["passed"], arm["failed"], arm["errors"], arm["pass_rate"]) == (1, 1, 1, 0.5)
    assert (arm["cost_usd"], arm["judge_cost_usd"], arm["latency_ms"]["p50"]) == (0.75, 1.5, None)
    assert "under the min_pass_rate of 60%" in only(found["gate"]["reasons"])
    assert "Seen." in Path("old.md").read_text()
    with pytest.raises(UsageError):
        bakeoff.open_run(path).save(path)


def test_compare_holds_its_results_against_each_other_and_against_a_run():
    old, new = results_file("old", 1, 0, 1, None), results_file("new", 0, 1, None, 1)
    changes = cli_json("compare", old, new, code=1)["changes"]
    kinds = {change["case"]: change["kind"] for change in changes}
    assert kinds == {"t1": "broken", "t2": "fixed", "t3": "new_error", "t4": "recovered"}
    run = bakeoff.load(benchmark(judged(5), judged(4), judged(1), judged("5.0"))).run()
    kinds = {change.case: change.kind for change in bakeoff.compare(old, run).changes}
    assert kinds == {"t2": "fixed", "t3": "broken", "t4": "recovered"}


def test_a_results_file_that_is_newer_or_cut_short_is_refused():
    with pytest.raises(UsageError, match=r"schema_version 2.*Upgrade"):
        bakeoff.open_run(results_file("new", 1, schema_version=2))
    write("cut.json", results_file("old", 1).read_text()[:-40])
    with pytest.raises(UsageError, match=r"cut\.json: damaged"):
        bakeoff.open_run("cut.json")
