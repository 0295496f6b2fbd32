"""What a prompt may be made of."""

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
