"""A Llama-style checkpoint with random weights, small enough to make in a test."""

import json
import os
from pathlib import Path

from support.helpers import write

WORDS = ["<unk>", "<end>", "<user>", "<bot>", *(f"w{n}" for n in range(28))]
TEMPLATE = "{% for m in messages %}<user> {{ m.content }} {{ eos_token }} {% endfor %}<bot>"


def tiny_model(**config):
    import numpy as np
    from safetensors.numpy import save_file

    os.environ["XDG_CACHE_HOME"] = str(Path("cache").absolute())
    sizes = {"hidden_size": 32, "num_attention_heads": 2, "num_hidden_layers": 1, "vocab_size": 32}
    usual = {
        "model_type": "llama",
        "rms_norm_eps": 1e-5,
        "max_position_embeddings": 24,
        "eos_token_id": 1,
    }
    write("tiny/config.json", json.dumps(sizes | usual | config))
    write(
        "tiny/tokenizer_config.json", json.dumps({"chat_template": TEMPLATE, "eos_token": "<end>"})
    )
    vocabulary = {
        "type": "WordLevel",
        "unk_token": "<unk>",
        "vocab": {w: n for n, w in enumerate(WORDS)},
    }
    write(
        "tiny/tokenizer.json",
        json.dumps(
            {
                "version": "1.0",
                "added_tokens": [],
                "pre_tokenizer": {"type": "WhitespaceSplit"},
                "model": vocabulary,
            }
        ),
    )
    layer = "model.layers.0"
    matrices = ["model.embed_tokens", "lm_head", *(f"{layer}.self_attn.{x}_proj" for x in "qkvo")]
    matrices += [f"{layer}.mlp.{x}_proj" for x in ("gate", "up", "down")]
    random = np.random.default_rng(0)
    weights = {f"{name}.weight": random.normal(size=(32, 32)).astype("f4") for name in matrices}
    weights["lm_head.weight"][:4] = 0  # so that it never stops by itself
    for name in ("model.norm", f"{layer}.input_layernorm", f"{layer}.post_attention_layernorm"):
        weights[f"{name}.weight"] = np.ones(32, "f4")
    save_file(weights, "tiny/model.safetensors")
