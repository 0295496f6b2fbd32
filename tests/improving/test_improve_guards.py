"""Edits that are rejected before they are tried on any case."""

import pytest

from support.desks import Lab, current_text, fenced, tickets

TEMPLATE = "Name the desk for {{ text }}"
LOOP = "{% for word in [text] %}Desk for {{ word }}{% endfor %} {% raw %}{{ 7 * 7 }}{% endraw %}"
LONG = "{{ text }} " + " ".join(f"rule{n}" for n in range(70))


def first_step(reply, prompt=TEMPLATE, cases=None):
    lab = Lab(writer=reply if callable(reply) else lambda request: reply)
    suite = lab.suite(prompt, cases=cases or tickets(18))
    found = suite.improve(writer="lab/writer", max_calls=29, cache=False)
    return found.steps[0], lab


@pytest.mark.parametrize(
    ("prompt", "edit", "reason"),
    [
        (TEMPLATE, "Name the desk.", 'drops "{{ text }}"'),
        (TEMPLATE, "Name the desk for {{ ticket }}", 'adds template code: "{{ ticket }}"'),
        (TEMPLATE, TEMPLATE + " It is {{ desk }}.", "adds template code"),
        (TEMPLATE, "Name the desk for {{ text.__class__ }}", "adds template code"),
        (TEMPLATE, TEMPLATE + "{% if 1 %}!{% endif %}", "adds template code"),
        (TEMPLATE, TEMPLATE + "{# hidden #}", "adds template code"),
        (TEMPLATE, TEMPLATE + " {{", "adds template code"),
        (TEMPLATE, TEMPLATE + " {# open", "breaks the template's syntax"),
        (LOOP, LOOP.replace("{% raw %}{{ 7 * 7 }}", "{{ 7 * 7 }}{% raw %}"), "adds template code"),
        (LOOP, "{{ word }}" + LOOP.replace("{{ word }}", ""), "reorders"),
        (TEMPLATE, "Name  the\ndesk for {{ text }}", "already tried"),
        (TEMPLATE, "", "empty"),
        (TEMPLATE, TEMPLATE + " Think." * 300, "longer than"),
        (LONG, "{{ text }} Just name the desk.", "rewrites most"),
    ],
)
def test_an_edit_that_changes_more_than_words_is_rejected(prompt, edit, reason):
    step, lab = first_step(fenced(edit), prompt)
    assert step.result == "rejected" and reason in step.reason
    assert len({request.split("Order")[0] for request in lab.seen["task"]}) == 1


def shown_case(request):
    return request.split("text: ")[-1].splitlines()[0]


@pytest.mark.parametrize(
    "copy",
    [
        lambda text: f'For "{text.upper()}!", say tech.',
        lambda text: f"Number {text.split()[1]} is for tech.",
    ],
)
def test_an_edit_that_copies_a_case_is_rejected(copy):
    step, _ = first_step(lambda request: fenced(f"{copy(shown_case(request))} {TEMPLATE}"))
    assert step.result == "rejected" and "copies a case" in step.reason


def test_a_run_of_words_from_one_case_is_a_copy_and_one_from_many_is_not():
    names = [a + b for a in "abc" for b in "uvwxyz"]
    cases = [
        each | {"text": f"My friend {name} said so and it {each['text'][11:]}"}
        for name, each in zip(names, tickets(18), strict=True)
    ]

    def quoting(start):
        return lambda r: fenced(f"{' '.join(shown_case(r).split()[start : start + 5])}. {TEMPLATE}")

    assert "copies a case" in first_step(quoting(1), cases=cases)[0].reason
    assert first_step(quoting(3), cases=cases)[0].result == "dropped"


def test_a_reply_without_a_whole_fenced_block_is_rejected():
    assert "no fenced block" in first_step(f"```\n{TEMPLATE} and so")[0].reason


def test_braces_fences_and_respaced_variables_are_only_text():
    addition = '\n```json\n{"a": {"b": 1}}\n```\nrefund -> money login -> tech printer -> tech'

    def edit(request):
        return f"````\n{current_text(request).replace('{{ text }}', '{{text}}')}.{addition}\n````"

    step, lab = first_step(edit)
    assert step.result == "kept" and lab.seen["task"][-1].count("Order") == 1
    assert any(request.endswith(addition) for request in lab.seen["task"])
