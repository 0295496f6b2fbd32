"""How answers are drawn for labelling, and how much of the whole each label then stands for.

A judge often passes nine answers in ten, so a plain random sample holds few of its failures.
`calibrate --sample` draws as many of each verdict instead, and the labels are weighted back. The
weights belong to the verdicts that drew the sample, which a later edit of the judge does not
change. So each label carries its `Draw`.
"""

import base64
import hashlib
import random
import struct
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from bakeoff.support.errors import InvalidError
from bakeoff.support.jsondata import digest


class Draw(NamedTuple):
    """How one answer came to be in a sample that was drawn verdict by verdict."""

    sample: int
    """The same number for all samples that were drawn from the same answers and verdicts."""
    stratum: int
    """Which verdict the answer had."""
    stratum_size: int
    """How many answers with that verdict there were to draw from."""
    pool: int
    """How many answers there were to draw from in all."""
    already_labelled: int
    """How many more could not be drawn, since they had a label."""


HowDrawn = Draw | Literal["random", "chosen"]
"""A `random` answer had the same chance as any other. A `chosen` one was picked by a person."""


def checksum(value: object) -> int:
    return int(digest(value)[:8], 16)


def draw_by_verdict(
    verdicts: Mapping[int, str], size: int, *, sample: int, already_labelled: int
) -> list[tuple[int, Draw]]:
    """Draw `size` keys of `verdicts`, as many of each verdict as there can be, in random order."""
    chance, strata = random.Random(0), defaultdict(list)
    for key, verdict in verdicts.items():
        strata[verdict].append(key)
    drawn: list[tuple[int, Draw]] = []
    # The smallest stratum goes first, so that the others can make up for what it lacks.
    for number, keys in enumerate(sorted(strata.values(), key=len)):
        fair_share = (size - len(drawn)) // (len(strata) - number)
        draw = Draw(sample, number, len(keys), len(verdicts), already_labelled)
        drawn += [(key, draw) for key in chance.sample(keys, min(len(keys), fair_share))]
    chance.shuffle(drawn)
    return drawn


CODE_PREFIX = "by-verdict-"
_LAYOUT = struct.Struct(">IBIIII")
_KEY_BYTES = 4


def write_code(draw: Draw, answer_checksum: int, row: int) -> str:
    """Spell a draw for a label file. It is scrambled, or it would show the labeller the verdict."""
    plain = _LAYOUT.pack(*draw, answer_checksum)
    key = _code_key(plain, row % 256)
    return CODE_PREFIX + base64.b32encode(key + _masked(plain, key)).decode().lower()


def read_code(code: str) -> tuple[Draw, int]:
    """Return the draw and the answer's checksum that `write_code` spelled."""
    try:
        data = base64.b32decode(code.removeprefix(CODE_PREFIX), casefold=True)
        key, plain = data[:_KEY_BYTES], _masked(data[_KEY_BYTES:], data[:_KEY_BYTES])
        *fields, answer_checksum = _LAYOUT.unpack(plain)
        if key == _code_key(plain, key[0]):
            return Draw(*fields), answer_checksum
    except (ValueError, struct.error):
        pass
    raise InvalidError("its `drawn` has been edited. Restore it: it says how the row was drawn.")


def _code_key(plain: bytes, salt: int) -> bytes:
    """Make the key that scrambles a code. It also shows whether the code was damaged."""
    return bytes([salt]) + hashlib.sha256(plain + bytes([salt])).digest()[: _KEY_BYTES - 1]


def _masked(data: bytes, key: bytes) -> bytes:
    return bytes(a ^ b for a, b in zip(data, hashlib.sha256(key).digest(), strict=False))


class Group(NamedTuple):
    """Some labels, by their positions, and how many of all the answers they stand for."""

    stands_for: float
    labels: Sequence[int]


def label_groups(draws: Sequence[Sequence[HowDrawn]], answers: int) -> tuple[list[Group], bool]:
    """Work out what each label stands for, given the ways in which each one was drawn.

    Each sample gives an estimate for all the `answers`, in which the labels that existed before it
    stand for themselves. The estimates are averaged by the samples' sizes (Des Raj's estimator).
    The second result is false if no sample has labels for every part of the answers.
    """
    samples: defaultdict[int, defaultdict[Draw, list[int]]] = defaultdict(lambda: defaultdict(list))
    for position, ways in enumerate(draws):
        for way in ways:
            if way != "chosen":
                draw = way if isinstance(way, Draw) else Draw(-1, 0, answers, answers, 0)
                samples[draw.sample][draw].append(position)
    estimates = [_estimate(strata, draws) for strata in samples.values()]
    whole = [each for each in estimates if each.is_whole]
    labels = sum(each.labels for each in whole or estimates)
    groups = []
    for estimate in whole or estimates:
        covered = sum(each.stands_for for each in estimate.groups)
        scale = answers / covered * estimate.labels / labels
        groups += [Group(each.stands_for * scale, each.labels) for each in estimate.groups]
    return groups, bool(whole)


class _Estimate(NamedTuple):
    """What one sample says about all the answers."""

    groups: list[Group]
    labels: int
    is_whole: bool


def _estimate(strata: Mapping[Draw, list[int]], draws: Sequence[Sequence[HowDrawn]]) -> _Estimate:
    groups = [Group(draw.stratum_size, labels) for draw, labels in strata.items()]
    own = {label for each in groups for label in each.labels}
    _, _, _, pool, already_labelled = next(iter(strata))
    earlier = [
        position
        for position, ways in enumerate(draws)
        if position not in own
        and any(
            not isinstance(way, Draw) or way.already_labelled < already_labelled for way in ways
        )
    ]
    if already_labelled and earlier:
        groups.append(Group(already_labelled, earlier))
    is_whole = sum(each.stands_for for each in groups) == pool + already_labelled
    return _Estimate(groups, len(own), is_whole)
