"""`with` and `sweep` on arms."""

import pytest

from bakeoff import Suite

from support.helpers import only, refusal, run_file, write


def outputs(run):
    return {each.arm: each.output for each in run.attempts}


def test_several_keys_multiply_and_with_wins_over_a_column():
    write("app.py", "def answer(q, chunk, k, rerank): return [q, chunk, k, rerank]")
    run = run_file(
        """
        cases: [{q: a, chunk: 1}]
        arms:
          rag: {python: "app.py:answer", with: {chunk: 200}, sweep: {k: [1, 3], rerank: [true, null]}, cache: true}
        reference_arm: rag[k=3,rerank=true]
        checks: [{min_length: 1}]
        """
    )
    assert outputs(run) == {
        "rag[k=1,rerank=true]": '["a", 200, 1, true]',
        "rag[k=1,rerank=null]": '["a", 200, 1, null]',
        "rag[k=3,rerank=true]": '["a", 200, 3, true]',
        "rag[k=3,rerank=null]": '["a", 200, 3, null]',
    }


def test_for_a_command_or_an_endpoint_they_are_template_variables(server):
    body = {"messages": [{"content": "{{ q }} {{ k }}"}]}
    targets = {
        "program": {"command": ["echo", "{{ q }} {{ k }}"]},
        "service": {
            "http": {"url": server.url, "json": body, "field": "choices[0].message.content"}
        },
    }
    for k in (1, 2):  # Another value must not be answered from the cache.
        arms = {name: {**each, "with": {"k": k}, "cache": True} for name, each in targets.items()}
        run = Suite(cases=[{"q": "a", "k": 9}], arms=arms).run()
        assert outputs(run) == {"program": f"a {k}", "service": f"a {k}"}


def test_an_agents_sweep_varies_its_own_keys():
    arm = {"agent": "claude-code", "task": "Hello", "sweep": {"max_turns": [3, 0]}}
    problems = Suite(cases=[{"q": "a"}], arms={"a": arm}).validate()
    assert "max_turns: must be" in only(p.message for p in problems if p.severity == "error")


@pytest.mark.parametrize(
    ("arm", "message"),
    [
        ("python: 'app.py:answer', sweep: {k: 3}", "sweep.k: must be a list of one item or more"),
        ("python: 'app.py:answer', sweep: {k: []}", "sweep.k: must be a list of one item or more"),
        ("python: 'app.py:answer', sweep: {k: [1, 1]}", "sweep.k: lists a value twice"),
        ("python: 'app.py:answer', sweep: {n: [1, 2]}", "python: `answer` does not take all of `n`"),
        ("python: 'app.py:answer', with: 3, sweep: {k: [1, 2]}", "with: must be a mapping"),
        ("command: [echo, '{{ q }}'], sweep: {k: [1, 2]}", "command: no template uses {{ k }}"),
        (f"command: [echo], sweep: {{a: {[*range(40)]}, b: {[*range(40)]}}}", "sweep: makes 1,600 combinations"),
    ],
)  # fmt: skip
def test_a_mistake_is_reported_once_with_its_line(arm, message):
    write("app.py", "def answer(q, k=1): return q")
    text = refusal(f"cases: [{{q: a}}]\nchecks: [{{min_length: 1}}]\narms:\n  a: {{{arm}}}")
    assert only(text.splitlines()).startswith(f"bakeoff.yaml:4: arms.a.{message}")
