"""Converts a Llama-style checkpoint to CTranslate2's int8 format, without torch."""

import json
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
import numpy as np
from ctranslate2.specs import common_spec, transformer_spec
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer

from bakeoff.providers.local.checkpoint import USE_OLLAMA, WEIGHTS, Checkpoint
from bakeoff.support.errors import InvalidError, describe

_KEPT_FILES = ("tokenizer.json", "tokenizer_config.json")
_UNSUPPORTED = ("rope_scaling", "attention_bias", "mlp_bias", "quantization_config")


def convert(checkpoint: Checkpoint) -> None:
    try:
        config = json.loads(checkpoint.fetch("config.json").read_bytes())
        _verify_architecture(checkpoint.name, config)
        kept = [checkpoint.fetch(file) for file in _KEPT_FILES]
        if not isinstance(json.loads(kept[1].read_bytes()).get("chat_template"), str):
            raise InvalidError(f"{checkpoint.name} has no chat template. {USE_OLLAMA}")
        weights_file = checkpoint.fetch(WEIGHTS, announce=True)
        print(f"Converting {checkpoint.name} for this machine, once.", file=sys.stderr)
        with safe_open(weights_file, framework="numpy") as weights:
            spec = _decoder(config, lambda name: weights.get_tensor(f"{name}.weight").astype("f4"))
        _add_vocabulary(spec, config, Tokenizer.from_file(str(kept[0])).compile())
        spec.validate()
        spec.optimize()
        _save(spec, config, kept, checkpoint.converted)
    except (OSError, KeyError, json.JSONDecodeError, SafetensorError) as error:
        raise InvalidError(f"cannot convert {checkpoint.name}: {describe(error)}") from None


def _verify_architecture(name: str, config: dict[str, Any]) -> None:
    """Refuse before the large download, and refuse what would convert and then talk nonsense."""
    if (architecture := config.get("model_type")) != "llama":
        raise InvalidError(
            f"{name} is a `{architecture}` model; only `llama` runs here. {USE_OLLAMA}"
        )
    head_size = config["hidden_size"] // config["num_attention_heads"]
    usual = {"hidden_act": "silu", "head_dim": head_size}
    unusual = [key for key in _UNSUPPORTED if config.get(key)]
    unusual += [key for key, value in usual.items() if config.get(key, value) != value]
    if _rope(config).get("rope_type", "default") != "default":
        unusual.append("rope_type")
    if unusual:
        raise InvalidError(f"{name} uses `{unusual[0]}`, which cannot be converted. {USE_OLLAMA}")


def _rope(config: dict[str, Any]) -> Any:
    return config.get("rope_parameters") or config


def _decoder(config: dict[str, Any], read: Callable[[str], Any]) -> Any:
    spec = transformer_spec.TransformerDecoderModelSpec.from_config(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        num_heads_kv=config.get("num_key_value_heads"),
        activation=common_spec.Activation.SWISH,
        pre_norm=True,
        ffn_glu=True,
        rms_norm=True,
        rotary_dim=0,
        rotary_interleave=False,
        rotary_base=_rope(config).get("rope_theta", 10_000),
    )

    def load(into: Any, *names: str) -> None:
        # Quantised one matrix at a time: the whole model in float32 takes gigabytes.
        matrix = np.concatenate([read(name) for name in names])
        largest = np.abs(matrix).max(axis=1)
        into.weight_scale = 127 / np.where(largest == 0, np.float32(127), largest)
        into.weight = np.rint(matrix * into.weight_scale[:, None]).astype(np.int8)

    decoder = spec.decoder
    decoder.scale_embeddings = False
    load(decoder.embeddings, "model.embed_tokens")
    load(
        decoder.projection, "model.embed_tokens" if config.get("tie_word_embeddings") else "lm_head"
    )
    decoder.layer_norm.gamma = read("model.norm")
    for number, layer in enumerate(decoder.layer):
        prefix, attention = f"model.layers.{number}", layer.self_attention
        attention.layer_norm.gamma = read(f"{prefix}.input_layernorm")
        load(attention.linear[0], *(f"{prefix}.self_attn.{part}_proj" for part in "qkv"))
        load(attention.linear[1], f"{prefix}.self_attn.o_proj")
        layer.ffn.layer_norm.gamma = read(f"{prefix}.post_attention_layernorm")
        load(layer.ffn.linear_0, f"{prefix}.mlp.gate_proj")
        load(layer.ffn.linear_0_noact, f"{prefix}.mlp.up_proj")
        load(layer.ffn.linear_1, f"{prefix}.mlp.down_proj")
    spec.config.layer_norm_epsilon = config["rms_norm_eps"]
    return spec


def _add_vocabulary(spec: Any, config: dict[str, Any], tokenizer: Any) -> None:
    tokens = [tokenizer.id_to_token(i) or f"<unused{i}>" for i in range(config["vocab_size"])]
    spec.register_vocabulary(tokens)
    spec.config.unk_token = tokens[0]
    spec.config.bos_token = tokens[config.get("bos_token_id") or 0]
    spec.config.eos_token = tokens[int(np.ravel(config["eos_token_id"])[0])]


def _save(spec: Any, config: dict[str, Any], kept: list[Path], destination: Path) -> None:
    """Build the model in a scratch folder and rename it, so that no half model is ever left."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=destination.parent) as scratch:
        folder = Path(scratch, "model")
        folder.mkdir()
        spec.save(str(folder))
        (folder / "source_config.json").write_text(json.dumps(config))
        for file in kept:
            shutil.copyfile(file, folder / file.name)
        if not destination.exists():  # Another process may have been quicker.
            folder.rename(destination)
