"""The names of a config's prompts, providers and tests."""

from collections import Counter
from collections.abc import Iterator, Sequence


def distinct(names: Sequence[str], separator: str, *, number_first: bool = False) -> Iterator[str]:
    """Yield the names with each repeat numbered, skipping a number that another name has taken.

    The first of a repeated name stays as it is, unless `number_first` is set.
    """
    kept = {name for name, count in Counter(names).items() if count == 1 or not number_first}
    numbers = Counter[str]()
    for name in names:
        numbers[name] += 1
        if name in kept and numbers[name] == 1:
            yield name
            continue
        while (numbered := f"{name}{separator}{numbers[name]}") in kept:
            numbers[name] += 1
        yield numbered


def refers_to(reference: str, names: Sequence[str]) -> bool:
    """Whether an entry in a list of prompts or providers refers to one with these names."""
    start = reference[:-1] if reference.endswith("*") else f"{reference}:"
    return any(name == reference or name.startswith(start) for name in names)
