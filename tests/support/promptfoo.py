"""Short ways to run a promptfoo config."""

import json
import os
import shutil

import pytest

import bakeoff

from support.helpers import PROJECT, write
from support.stand_in import Reply

CONFIGS = PROJECT / "tests" / "data" / "promptfoo_configs"

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not on the PATH")


def config_file(config):
    """`config` is the text of the file, or its data."""
    return write(
        "promptfooconfig.yaml",
        config if isinstance(config, str) else json.dumps(config, ensure_ascii=False),
    )


def run_config(config, **options):
    return bakeoff.load(config_file(config)).run(**options)


def statuses(run):
    return {attempt.case: attempt.status for attempt in run.attempts}


def outputs(run):
    return [attempt.output for attempt in run.attempts]


def on_outputs(pairs):
    """A config in which each assertion meets exactly its output, as test `0`, `1` and so on."""
    return {
        "prompts": ["{{ answer | load }}"],
        "providers": ["echo"],
        "tests": [
            {
                "description": str(number),
                "vars": {
                    **pair.get("vars", {}),
                    "answer": json.dumps(pair["output"]).replace("{", "\\u007b"),
                },
                "assert": [pair["assert"]],
            }
            for number, pair in enumerate(pairs)
        ],
    }


_JUDGEMENTS = {"SPLENDID": (1, "C"), "MIDDLING": (0.6, "A"), "DREADFUL": (0, "D")}


def mock_answer(request):
    """A model says what follows `Say: `, and a judge goes by a word in the answer."""
    body = request.body
    if request.path == "/ask":
        return Reply({"answer": {"text": body["question"][5:], "sources": [1, 2]}})
    if request.path.endswith("/embeddings"):
        texts = body["input"] if isinstance(body["input"], list) else [body["input"]]
        vectors = [[text.count("a"), text.count("b")] for text in texts]
        data = [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)]
        return Reply({"data": data, "usage": {"prompt_tokens": 1, "total_tokens": 1}})
    if body["model"].endswith("judge"):
        score, category = next(v for k, v in _JUDGEMENTS.items() if k.encode() in request.raw)
        if b'\\"pass\\"' not in request.raw and b"from 1 (" in request.raw:  # bakeoff's own judge
            score = 1 + 4 * score
        return json.dumps(
            {"reason": "So.", "pass": score > 0, "score": score, "category": category}
        )
    text = spoken(body["messages"][-1]["content"]).removeprefix("Say: ")
    text = text[::-1] if body["model"] == "reversing" else text
    if request.path.endswith("/messages"):
        message = {"type": "message", "role": "assistant", "stop_reason": "end_turn"}
        usage = {"input_tokens": 10, "output_tokens": 5}
        content = [{"type": "text", "text": text}]
        return Reply({**message, "content": content, "usage": usage}, headers=_JSON)
    return text


_JSON = {"content-type": "application/json"}


def spoken(content):
    """The text of a message, which Anthropic's protocol may hold in blocks."""
    return content if isinstance(content, str) else "".join(each["text"] for each in content)


def set_up(name, server):
    """Copy one of the configs here, and point every provider at the stand-in."""
    shutil.copytree(CONFIGS / name, ".", dirs_exist_ok=True)
    server.answer = mock_answer
    os.environ |= dict.fromkeys(["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "MOCK_KEY"], "not-a-key")
    os.environ |= {"OPENAI_BASE_URL": server.url, "MOCK_ORIGIN": server.origin}
    os.environ["ANTHROPIC_BASE_URL"] = server.origin


def marks(statuses):
    return "".join({"pass": "1", "fail": "0", "error": "E"}[status] for status in statuses)
