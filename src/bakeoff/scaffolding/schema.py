"""The JSON Schema of a suite file, made from the declarations that a suite is read with."""

import json
from typing import get_args

import bakeoff.checks  # noqa: F401  (declares the kinds)
from bakeoff.checks.kind import KINDS, Kind, SharedOptions
from bakeoff.checks.pairwise import PairwiseSpec
from bakeoff.core.model import Model
from bakeoff.scaffolding.json_shapes import (
    Schema,
    describe,
    either,
    list_of,
    map_of,
    mapping,
    refined,
    with_description,
)
from bakeoff.suite.arms import ARM_KINDS
from bakeoff.suite.prompts import MessageEntry, Role
from bakeoff.suite.providers import Endpoint, OwnProvider
from bakeoff.suite.sources import FileEntry
from bakeoff.suite.spec import Spec
from bakeoff.suite.sweep import Sweep
from bakeoff.support.validation import FromFile, Name, Share
from bakeoff.targets.prompt import Prompt

SCHEMA_FILE = "bakeoff.schema.json"
MODELINE = f"# yaml-language-server: $schema={SCHEMA_FILE}\n"

_TEXT = {"type": "string", "minLength": 1}
_EXPRESSION = {"type": "string", "pattern": r"^\{\{.*\}\}$"}
_NULL = {"type": "null"}
_CHECK = {"$ref": "#/definitions/check"}
_MODEL_ID = with_description(_TEXT, "An id, `vendor/model`.")
_MODEL = {"$ref": "#/definitions/model"}


def schema_text() -> str:
    """Return the schema as the text of a JSON file."""
    return json.dumps(suite_schema(), indent=2) + "\n"


def suite_schema() -> Schema:
    """Return the schema in draft 7, which every editor knows."""
    suite = refined(
        Spec,
        cases=_cases(),
        models=either(list_of(_swept_model()), map_of(_swept_model())),
        providers=map_of(either(describe(Endpoint), refined(OwnProvider, python=_TEXT))),
        prompts=map_of(
            either(_TEXT, _messages(), refined(Prompt, messages=either(_messages(), _EXPRESSION)))
        ),
        arms=map_of(either(*(_arm(name) for name in ARM_KINDS))),
        checks=list_of(_CHECK),
        measures=map_of(_TEXT),
        pairwise=refined(PairwiseSpec, model=_MODEL),
    )
    suite["properties"] = {key: _or_empty(each) for key, each in suite["properties"].items()}
    # An editor offers only the keys that it finds outside a choice.
    kinds = {name: with_description({}, kind.summary) for name, kind in KINDS.items()}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        **suite,
        "definitions": {
            "model": either(_MODEL_ID, describe(Model)),
            "check": {
                "properties": kinds | describe(SharedOptions)["properties"],
                **either(*map(_check, KINDS.values()), {"const": "valid_json"}),
            },
        },
    }


def _or_empty(schema: Schema) -> Schema:
    """A top-level key with nothing after it counts as absent."""
    description = schema.pop("description", None)
    allows_null = not schema or _NULL in schema.get("anyOf", ())
    return with_description(schema if allows_null else either(schema, _NULL), description)


def _swept_model() -> Schema:
    """Only under `models` may a model have `sweep`; a judge's may not."""
    model = describe(Model)
    description = "Settings with several values to try. Each combination becomes a model."
    model["properties"]["sweep"] = with_description(describe(Sweep), description)
    return either(_MODEL_ID, model)


def _cases() -> Schema:
    names = describe(list[str] | str | None)
    reserved = {
        "id": describe(str | None),
        "tags": names,
        "checks": either(list_of(_CHECK), _CHECK, {"type": ["string", "null"]}),
        "pass_score": either(describe(Share), {"type": ["string", "null"]}),
        "arms": names,
    }
    file = either(_TEXT, describe(FileEntry))
    return either(file, list_of(either(file, {"type": "object", "properties": reserved})))


def _messages() -> Schema:
    short = (mapping({role: describe(str | FromFile)}, [role]) for role in get_args(Role))
    return {**list_of(either(describe(MessageEntry), *short, _EXPRESSION)), "minItems": 1}


def _arm(name: str) -> Schema:
    kind = ARM_KINDS[name]
    options = describe(kind.options)
    properties = {name: describe(kind.value), **options["properties"]}
    if name == "agent":  # Its sweep varies its own keys, so it is no field of its options.
        properties["sweep"] = describe(Sweep)
    return mapping(properties, [name, *options.get("required", ())])


def _check(kind: Kind) -> Schema:
    own = {key: describe(each, templated=True) for key, each in kind.written_types.items()}
    if "model" in own:
        own["model"] = either(_MODEL, list_of(_MODEL))
    if "python" in own:
        own["python"] = describe(Name)
    required = [key for key in kind.written_types if key not in kind.defaults]
    return mapping(dict.fromkeys(SharedOptions.__struct_encode_fields__, True) | own, required)
