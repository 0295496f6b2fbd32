"""The `local/...` path, on a tiny model with random weights. test_real_models.py uses real ones."""

from importlib.util import find_spec

import pytest

from bakeoff import Suite

from support.helpers import only, refusal
from support.tiny_model import tiny_model

HAS_EXTRA = find_spec("ctranslate2") is not None
needs_extra = pytest.mark.skipif(not HAS_EXTRA, reason="the `local` extra is not installed")


def suite(prompt="w1 w2", model="local/./tiny", **settings):
    return Suite(
        cases=[{}],
        models=[{"model": model, **settings}],
        prompts={"p": prompt},
        checks=[{"min_length": 0}],
    )


@pytest.mark.slow
@needs_extra
def test_a_model_is_converted_once_and_prompted_through_its_own_chat_template(capsys):
    tiny_model()
    first = only(suite(max_tokens=6).run().attempts)
    assert (first.usage.input_tokens, first.usage.output_tokens) == (5, 6)
    assert (first.finish, first.cost_usd) == ("length", 0)
    stop = first.output.split()[2]
    stopped = only(suite(max_tokens=6, stop=stop).run().attempts)
    assert (stopped.output, stopped.finish) == (first.output.partition(stop)[0], "stop")
    assert capsys.readouterr().err.count("Converting") == 1


@needs_extra
def test_a_prompt_longer_than_the_context_is_an_error():
    tiny_model()
    assert "the model holds 24" in only(suite("w1 " * 30).run().attempts).error


@needs_extra
@pytest.mark.parametrize("config", [{"model_type": "qwen2"}, {"rope_scaling": {"factor": 8}}])
def test_what_cannot_be_converted_is_refused_by_pointing_to_ollama(config):
    tiny_model(**config)
    assert "Ollama" in refusal(suite())


def test_a_setting_that_would_be_ignored_and_an_unknown_name_are_refused():
    assert "cannot honour `json`" in refusal(suite(model="local/smollm2-135m", json=True))
    assert "smollm2-135m or smollm2-360m" in refusal(suite(model="local/smol"))


@pytest.mark.skipif(HAS_EXTRA, reason="the `local` extra is installed")
def test_without_the_extra_the_message_gives_the_install_command():
    assert 'the `local` extra: pip install "ctranslate2' in refusal(
        suite(model="local/smollm2-135m")
    )
