"""What a prompt may be made of."""

import json

import pytest

from bakeoff import Prompt

from support.helpers import on_model, only, refusal, write


def sent(server):
    return [(each["role"], each["content"]) for each in only(server.requests).body["messages"]]


@pytest.mark.parametrize(
    "prompt",
    [
        {"system": {"file": "system.txt"}, "template": "{{ q }}"},
        Prompt("{{ q }}", system={"file": "system.txt"}),
        [{"system": {"file": "system.txt"}}, {"user": "{{ q }}"}],
    ],
)
def test_a_system_text_may_be_in_a_file(server, prompt):
    write("system.txt", b"Be brief.\r\nThey said {{ q }}.\r\n")
    on_model(server, prompt=prompt).run()
    assert sent(server) == [("system", "Be brief.\nThey said hi."), ("user", "hi")]


def test_a_missing_system_file_is_refused(server):
    suite = on_model(server, prompt={"system": {"file": "system.txt"}, "template": "{{ q }}"})
    assert "prompts.p.system: there is no file `system.txt`" in refusal(suite)


@pytest.mark.parametrize(
    ("prompt", "place"),
    [
        ("my notes", "prompts.p"),
        ({"template": "my notes"}, "prompts.p.template"),
        ({"system": "my notes", "template": "{{ q }}"}, "prompts.p.system"),
        ([{"system": "my notes"}, {"user": "{{ q }}"}], "prompts.p[0].system"),
    ],
)
def test_a_text_that_names_a_file_is_pointed_out(server, prompt, place):
    suite = on_model(server, prompt=prompt)
    assert not suite.validate()
    write("my notes", "Be brief.")
    warning = f"{place}: this is sent as it stands. To read the file, write {{file: my notes}}."
    assert [each.message for each in suite.validate()] == [warning]


def test_a_prompt_file_with_a_system_message_replaces_the_suites(server):
    write("new.yaml", "- system: Be kind.\n- user: '{{ q }}?'")
    on_model(server, prompt={"system": "Be brief.", "template": "{{ q }}"}).run(
        prompts=["new.yaml"]
    )
    assert sent(server) == [("system", "Be kind."), ("user", "hi?")]


HISTORY = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "{{ 6 * 7 }}"}]},
]


@pytest.mark.parametrize("history", [HISTORY, json.dumps(HISTORY), repr(HISTORY)])
def test_a_prompt_takes_a_cases_messages_whole_and_renders_none_of_them(server, history):
    on_model(server, [{"history": history}], {"messages": "{{ history }}"}).run()
    assert sent(server) == [("system", "Be brief."), ("user", "{{ 6 * 7 }}")]


def test_a_cases_messages_may_stand_among_the_prompts_own(server):
    prompt = [{"system": "Be kind."}, "{{ history }}", {"user": "{{ q }}"}]
    on_model(server, [{"history": [*HISTORY, {"assistant": "42"}], "q": "Why?"}], prompt).run()
    assert sent(server) == [
        ("system", "Be kind."),
        ("user", "{{ 6 * 7 }}"),
        ("assistant", "42"),
        ("user", "Why?"),
    ]


@pytest.mark.parametrize(
    ("history", "cause"),
    [
        ("Hello", "`messages` must be a list"),
        ([], "it has no messages"),
        (["Hello"], "message 1 must be like"),
        ([*HISTORY, {"assistant": "42"}], "end with the assistant's"),
        ([*HISTORY, {"role": "tool", "content": "x"}], "message 3 is a tool's result"),
        ([{"user": [{"type": "image_url"}]}], "has a part that is not text"),
    ],
)
def test_messages_that_cannot_be_sent_are_refused(server, history, cause):
    assert cause in refusal(on_model(server, [{"history": history}], {"messages": "{{ history }}"}))


def test_a_pdf_is_refused_before_any_call_to_a_model_that_cannot_read_it(server):
    write("a.pdf", "%PDF-1.7")
    prompt = {"template": "Read it.", "images": ["{{ scan }}"]}
    suite = on_model(server, [{"scan": "a.pdf"}], prompt, protocol="cohere")
    assert 'this model cannot read PDF files, such as "a.pdf"' in refusal(suite)
    assert not server.requests
