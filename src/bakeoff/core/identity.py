"""What makes two arms, two checks or two calls the same.

An identity has up to four parts:

- the **definition**: what the suite says, such as a model, its settings, a prompt or a function's
  bound arguments. It holds on any machine.
- the **code**: a checksum of the user's files that are known to be run.
- the **address**: what is particular to this machine, such as a base URL or a header's value.
- the **input**: the messages, or the case values that are read, and the trial's number.

Each use takes the parts that it can rely on:

| Use                  | Definition | Code | Address | Input     |
|----------------------|------------|------|---------|-----------|
| Cache                | yes        | yes  | yes     | yes       |
| Resuming             | yes        | yes  | yes     | all cases |
| Recording            | yes        | yes  | no      | yes       |
| Baseline, `compare`  | yes        | no   | no      | no        |

Credentials are part of none, so a new key costs no call. Users' caches and files hold what these
functions return, so for an unchanged suite they must go on returning the same.
"""

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from bakeoff.core.message import Message, without_image_data
from bakeoff.core.run import Scoring
from bakeoff.support.jsondata import digest
from bakeoff.support.values import as_written


def code_fingerprint(files: Iterable[Path]) -> str | None:
    """A checksum of source files that is the same with either kind of line ending."""
    sources = [file.read_bytes().replace(b"\r\n", b"\n") for file in files if os.path.isfile(file)]
    return hashlib.sha256(b"\0".join(sources)).hexdigest()[:12] if sources else None


# Arms and checks


class ArmIdentity(NamedTuple):
    """Everything about an arm that can change its answers."""

    definition: Mapping[str, Any]
    code: str | None
    address: Any


def arm_fingerprint(definition: Mapping[str, Any]) -> str:
    """What a baseline and `compare` know an arm by, whatever it is called."""
    return digest(definition)[:12]


def scoring_fingerprints(
    checks: Mapping[str, Mapping[str, Any]], variables: Mapping[str, Any], pass_score: float | None
) -> Scoring:
    """What a baseline and `compare` know the checks by. `checks` holds each one's definition."""
    return Scoring(
        {name: digest(as_written(dict(definition)))[:12] for name, definition in checks.items()},
        digest(as_written(variables))[:12],
        pass_score,
    )


# Runs


def resume_fingerprints(
    *,
    arms: Mapping[str, ArmIdentity],
    model_addresses: Sequence[Any],
    cases: str,
    case_files: Iterable[str],
    case_check_code: Iterable[Path],
    scoring: Scoring,
    measures: Sequence[str],
    scoring_code: Sequence[Iterable[Path]],
    modules: Mapping[str, Path],
    trials: int,
) -> dict[str, str]:
    """The parts of a run that must not change before it is resumed, named as a message names them.

    `cases` is a checksum of the cases' values, and `case_files` are checksums of the images and
    other files that they name. `scoring_code` has the files of each check's or measure's function.
    `modules` are the user's own modules that any of the code imports. Each is a part by itself,
    since one that is imported late may be known to only one of the two processes.
    """
    parts = {
        "arms": [(name, arm.definition, arm.code) for name, arm in arms.items()],
        "cases": cases,
        "checks": [scoring, measures, [code_fingerprint(files) for files in scoring_code]],
        "trials": trials,
        "endpoints": [[arm.address for arm in arms.values()], model_addresses],
        "files that cases name": list(case_files),
        "functions that cases name": code_fingerprint(sorted(case_check_code)),
        **{f"contents of `{name}`": code_fingerprint([modules[name]]) for name in sorted(modules)},
    }
    return {name: digest(part)[:16] for name, part in parts.items()}


def changed_parts(stored: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """The `resume_fingerprints` that differ. A run that an older release stored has fewer."""
    return [
        name for name, fingerprint in now.items() if stored.get(name, fingerprint) != fingerprint
    ]


# Calls


class RecordingKey(Struct, frozen=True):
    """A call as a recording describes it, in terms that hold on any machine."""

    to: dict[str, Any]
    """The definition and code of what is called: a vendor and a model, but no address."""
    asked: Any
    """The messages, or the case values that the target reads."""
    template: str = ""
    """A fingerprint of the prompt before it was rendered. It only serves to explain a miss.

    For a closure, it is a fingerprint of what that captured, so that a replay can warn of a change.
    """


def recording_digest(key: RecordingKey, trial: int) -> str:
    """What a replay looks a call up by."""
    return digest([key.to, key.asked, trial])


def cache_key(cache_identity: object, trial: int) -> str:
    """What the cache looks a call up by, from one of the `..._cache_identity` functions."""
    # Without the trial, every repeat would replay one answer and a flaky case would look stable.
    return digest([cache_identity, trial])


def model_fingerprint(address: object, name_at_vendor: str, settings: Mapping[str, Any]) -> str:
    """Everything but the messages that can change a model's answer.

    `settings` come from `core.model.answer_shaping`. The address already says which vendor and
    protocol are used, so two suites that spell those differently still share their answers.
    """
    return digest([address, {**settings, "model": name_at_vendor, "protocol": None}])


def model_cache_identity(fingerprint: str, messages: Sequence[Message], repeat: int) -> object:
    return [fingerprint, without_image_data(messages), repeat]


def model_recording_key(
    settings: Mapping[str, Any], messages: Sequence[Message], repeat: int, template: str
) -> RecordingKey:
    to = {**settings, "repeat": repeat} if repeat else dict(settings)
    return RecordingKey(to, without_image_data(messages), template)


def program_recording_key(arm: str, identity: ArmIdentity, values: Any) -> RecordingKey:
    """The key of a call to the user's function, command or service, which reads `values`."""
    code = {"code": identity.code} if identity.code else {}
    # The arm's name tells apart two objects of one class, whose state cannot be seen.
    to = {**identity.definition, **code, "arm": arm}
    # A function's address is a checksum of what it captured.
    captured = identity.address[:12] if "python" in to and identity.address else ""
    return RecordingKey(to, as_written(values), captured)


def program_cache_identity(key: RecordingKey, identity: ArmIdentity) -> object:
    return [key, identity.address]


def agent_cache_identity(key: RecordingKey, program: object, environment: object) -> object:
    """An agent's address is its `program`, with the version, and its endpoint and variables."""
    return [key.to, key.asked, program, environment]


def score_recording_key(
    definition: Mapping[str, Any], code: Iterable[Path], values: Any, answer: str
) -> RecordingKey:
    """The key of one check's score of an `answer`, for a case with these `values`."""
    check = digest([as_written(dict(definition)), code_fingerprint(code)])
    return RecordingKey({"check": check[:12]}, digest([as_written(values), answer])[:12])
