"""What `validate` says of cases that would run, but mislead."""

import pytest

from bakeoff import Suite

from support.helpers import on_model, only, write


def warnings(table, prompt="{{ q }}", check=None):
    suite = Suite(
        cases=write("a.csv", table),
        models=["ollama/small"],
        prompts={"p": prompt},
        checks=[check or {"label": "{{ truth }}"}],
    )
    return [str(problem) for problem in suite.validate()]


def test_equal_inputs_with_different_answers():
    table = "q,truth,note\nRefund?,billing,a\nRefund? ,Billing,b\nRefund?,sales,c\n"
    assert warnings(table) == [
        "a.csv:4: this case has the same input as a.csv:2, but another right answer."
    ]
    assert not warnings(table, "{{ q }} {{ note }}")
    assert not warnings("q,truth\na,x;y\na,y; x\n", check={"labels": "{{ truth }}"})


def test_a_prompt_with_no_variable_is_pointed_out_by_a_run_too(server, caplog):
    suite = on_model(server, [{"q": "a"}, {"q": "b"}])
    suite.run()
    assert not caplog.messages
    suite.run(prompts=[write("system.txt", "Be brief.")])
    assert "every case gets the same prompt" in only(caplog.messages)


def test_an_empty_input():
    table = "q,note,truth\n ,a,x\nb,,y\n"
    assert warnings(table) == ["a.csv:2: the input is empty (`q`). Fill it in, or remove the case."]
    assert not warnings(table, "{{ q }} {{ note }}")


def test_a_column_written_as_text_but_not_a_template_without_spaces():
    table = "q,truth\na,x\n"
    assert "this is the text `$truth`" in warnings(table, check={"contains": "$truth"})[0]
    assert not warnings(table, check={"contains": "{{truth}}"})


def labelled(*labels):
    return "q,truth\n" + "".join(f"question {n},{label}\n" for n, label in enumerate(labels))


@pytest.mark.parametrize("typo", ["biling", "billign"])
def test_a_rare_label_one_letter_from_a_common_one(typo):
    assert warnings(labelled(*["billing"] * 5, "sales", typo)) == [
        f'a.csv:8: the label "{typo}" (1 case) is one letter from "billing" (5 cases). '
        "Is it misspelt?"
    ]


@pytest.mark.parametrize(
    "labels",
    [["A"] * 9 + ["B"], ["level 1"] * 9 + ["level 2"], ["card"] * 5 + ["cart"] * 4],
)
def test_labels_that_are_alike_on_purpose(labels):
    assert not warnings(labelled(*labels))


QUIZ = "q,answer,copy,truth\nPeru?,It is Lima.,Lima,Lima\nNorway?,It is Oslo.,oslo,Oslo\n"


@pytest.mark.parametrize("column", ["truth", "copy", "answer"])
def test_a_prompt_that_shows_the_answers_column_or_a_copy_of_it(column):
    [warning] = warnings(QUIZ, f"{{{{ q }}}} {{{{ {column} }}}}")
    assert f"prompts.p: `{column}` holds what the check `label` expects, in 2 of 2 cases" in warning


def test_a_prompt_that_lists_the_classes_misleads_only_contains():
    prompt = "Lima or Oslo? {{ q }}"
    assert not warnings(QUIZ, prompt)
    assert not warnings(QUIZ, prompt, {"contains": "{{ truth }}", "not": True})
    [warning] = warnings(QUIZ, prompt, {"contains": "{{ truth }}"})
    assert "a model that only echoes it passes" in warning


def test_a_heading_in_single_braces():
    [warning] = warnings("q,Order ID,truth\na,1,x\n", "{{ q }} {Order ID}")
    assert "{Order ID} stays as it is. To fill it in, write {{ order_id }}." in warning


@pytest.mark.parametrize(
    ("name", "text", "where"),
    [
        ("a.csv", "out,Answer\na,a\nb,\nc, \n", "answer != ''"),
        (
            "a.jsonl",
            '\n{"out":"a","answer":"a"}\n{"out":"b","answer":""}\n{"out":"c","answer":null}\n',
            "answer not in ['', none]",
        ),
    ],
    ids=["csv", "jsonl"],
)
def test_a_run_warns_once_of_empty_answers_and_keeps_its_verdict(name, text, where, caplog):
    def pass_rate(**options):
        suite = Suite(
            cases={"file": name, **options},
            arms={"a": {"recorded": "out"}},
            checks=[{"equals": "{{ answer }}"}, {"overlap": "{{ answer }}"}],
        )
        return suite.run().arms["a"].pass_rate

    write(name, text.encode())
    assert pass_rate() == 1 / 3
    [said] = caplog.messages
    assert f"{name}:3: `answer` is empty in 2 cases" in said and f'where: "{where}"' in said
    assert pass_rate(where=where) == 1
    assert caplog.messages == [said]


def test_an_empty_cell_that_has_a_meaning_is_no_empty_answer():
    table = "q,truth\na,x\nb,\n"
    assert not warnings(table, check={"labels": "{{ truth }}"})
    assert not warnings(table, check={"equals": "{{ truth or 'none' }}"})
