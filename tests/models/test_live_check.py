"""`validate --live` makes one call to each model and judge, and says what to change."""

import json
import os

from bakeoff import Suite

from support.helpers import cli, flat, write
from support.stand_in import completion, failure

PRICE = {"input": 1, "output": 1}


def test_each_fault_is_named_with_its_remedy(server):
    replies = {
        "fine": "OK",
        "unpriced": "OK",
        "uncounted": completion("OK", usage=None),
        "thinker": completion("", "length"),
        "absent": failure(404, "no such model"),
        "fussy": failure(400, "`temperature` is not supported"),
        "locked": failure(401, "bad key"),
    }
    server.answer = lambda request: replies[request.body["model"]]
    models = [
        {"model": f"lab/{name}", "price": None if name == "unpriced" else PRICE} for name in replies
    ]
    suite = Suite(
        cases=[{"q": n} for n in range(9)],
        providers={"lab": {"base_url": server.url}},
        models=[*models, "groq/keyless"],
        prompts={"p": "{{ q }}", "again": "{{ q }}?"},
        checks=[{"min_length": 1}],
    )
    assert len(suite.validate()) == 1 and not server.requests
    found = {each.message.partition(":")[0]: each for each in suite.validate(live=True)[1:]}
    assert len(server.requests) == len(replies) and "lab/fine" not in found
    for model, severity, words in [
        ("lab/unpriced", "warning", "Give it `price"),
        ("lab/uncounted", "warning", "no token counts"),
        ("lab/thinker", "warning", "Raise `max_tokens`"),
        ("lab/absent", "error", "`bakeoff models`"),
        ("lab/fussy", "error", "`temperature` is not supported"),
        ("lab/locked", "error", "key was refused"),
        ("groq/keyless", "error", "GROQ_API_KEY is not set"),
    ]:
        assert found[model].severity == severity and words in found[model].message


def test_the_command_says_so_when_there_is_no_model_to_try():
    write("bakeoff.yaml", "cases: [{q: a}]\narms: {old: {recorded: q}}")
    assert "--live made no call" in cli("validate", "--live").stderr


def test_the_command_uses_the_suites_settings_and_reports_what_works(server):
    os.environ |= {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "K"}
    suite = {
        "cases": [{"q": "?"}],
        "models": [{"model": "openai/gpt-6-luna", "effort": "low"}],
        "prompts": {"p": "{{ q }}"},
        "checks": [{"judge": "Is right.", "model": "openai/gpt-6.1-terra"}],
    }
    write("bakeoff.yaml", json.dumps(suite))
    said = flat(cli("validate", "--live").stderr)
    assert said.count("10 tokens in and 5 out; cost $0.0000") == 2
    sent = {each.body["model"]: each.body for each in server.requests}
    assert sent["gpt-6-luna"]["reasoning_effort"] == "low"
    assert sent["gpt-6.1-terra"]["response_format"]["type"] == "json_schema"
