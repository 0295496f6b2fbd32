"""Mappings by case id that stay small and quick for a million cases.

A `dict` would hold an object for each id and often for each value, which comes to hundreds of bytes
for each attempt. A `Column` reads both on demand, from arrays.
"""

import hashlib
import heapq
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, ItemsView, Iterable, Iterator, Mapping, Sequence, ValuesView
from functools import cached_property
from itertools import compress, groupby
from operator import itemgetter
from typing import Any, TypeVar

T = TypeVar("T")
U = TypeVar("U")


class CaseList:
    """The ids of an arm's cases, in order. A case's place in it is its position."""

    def __init__(self) -> None:
        self._text = bytearray()
        self._starts = array("Q", [0])

    def append(self, case: str) -> int:
        """Add a case, and return its position. All are added before any look-up or comparison."""
        self._text += case.encode(errors="surrogatepass")
        self._starts.append(len(self._text))
        return len(self._starts) - 2

    def id_at(self, position: int) -> str:
        start, end = self._starts[position], self._starts[position + 1]
        return self._text[start:end].decode(errors="surrogatepass")

    @cached_property
    def positions(self) -> Mapping[str, int]:
        """Each case's position. It is ten times the size of the list, so large runs only walk."""
        return {self.id_at(position): position for position in range(len(self))}

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, CaseList):
            return NotImplemented
        return self is other or self._checksums == other._checksums

    @cached_property
    def _checksums(self) -> tuple[bytes, bytes]:
        """Two lists are compared once for each metric, and every case may have one of its own."""
        return hashlib.sha256(self._text).digest(), hashlib.sha256(self._starts).digest()


class Column(Mapping[str, T]):
    """A value for some of the cases in a `CaseList`, by id.

    `read` gives the value at a position. The column holds those of `positions`, which ascend, for
    which that is neither `None` nor empty.
    """

    def __init__(
        self, cases: CaseList, positions: Sequence[int], read: Callable[[int], T | None]
    ) -> None:
        self._cases, self._positions, self._read = cases, positions, read

    @staticmethod
    def of(items: Iterable[tuple[str, U]]) -> "Column[U]":
        cases, values = CaseList(), []
        for case, value in items:
            cases.append(case)
            values.append(value)
        return Column(cases, range(len(values)), values.__getitem__)

    def map(self, read: Callable[[T], U | None]) -> "Column[U]":
        """A column of something that is read from each value, on demand."""
        value_at = self._read

        def read_at(position: int) -> U | None:
            return read(value) if (value := value_at(position)) else None

        return Column(self._cases, self._positions, read_at)

    def only(self, positions: Sequence[int]) -> "Column[T]":
        """The same values, for those of its positions alone."""
        return Column(self._cases, positions, self._read)

    def by_position(self) -> Iterator[tuple[int, T]]:
        for position in self._positions:
            if value := self._read(position):
                yield position, value

    def _positions_in(self, cases: CaseList) -> Iterable[int]:
        """Where the cases that it holds are in that list, in ascending order."""
        if cases is self._cases:
            return compress(self._positions, map(self._read, self._positions))
        return sorted(cases.positions[case] for case in self if case in cases.positions)

    def _value_at(self, position: int) -> T | None:
        positions = self._positions
        if len(positions) < len(self._cases):
            place = bisect_left(positions, position)
            if place == len(positions) or positions[place] != position:
                return None
        return self._read(position)

    def __getitem__(self, case: str) -> T:
        if value := self._value_at(self._cases.positions[case]):
            return value
        raise KeyError(case)

    def __iter__(self) -> Iterator[str]:
        return map(self._cases.id_at, self._positions_in(self._cases))

    def __len__(self) -> int:
        return self._length

    @cached_property
    def _length(self) -> int:
        return sum(map(bool, map(self._read, self._positions)))

    def values(self) -> ValuesView[T]:
        return _ColumnValues(self)

    def items(self) -> ItemsView[str, T]:
        return _ColumnItems(self)


class _ColumnValues(ValuesView[T]):
    """A column's values. The standard class would look each one up by its id."""

    _mapping: Column[T]

    def __iter__(self) -> Iterator[T]:
        return filter(None, map(self._mapping._read, self._mapping._positions))


class _ColumnItems(ItemsView[str, T]):
    """A column's items, for the same reason."""

    _mapping: Column[T]

    def __iter__(self) -> Iterator[tuple[str, T]]:
        id_at = self._mapping._cases.id_at
        return ((id_at(position), value) for position, value in self._mapping.by_position())


def on_shared_cases(*mappings: Mapping[str, T]) -> list[Mapping[str, T]]:
    """Each mapping with only the cases for which all have a value, in the order of the first."""
    first, *others = mappings
    columns: list[Column[Any]] = [each for each in mappings if isinstance(each, Column)]
    if len(columns) < len(mappings) or any(each._cases != columns[0]._cases for each in columns):
        cases = [case for case in first if all(each.get(case) for each in others)]
        return [{case: each[case] for case in cases} for each in mappings]
    # Arms usually ran the same cases, and are then matched by position, with no look-up by id.
    if all(len(each) == len(each._cases) for each in columns):
        return list(columns)
    positions = columns[0]._positions
    for each in columns:
        positions = array("I", filter(each._value_at, positions))
    return [each.only(positions) for each in columns]


def side_by_side(columns: Sequence[Column[T]]) -> Iterator[tuple[str, list[T | None]]]:
    """Each case that any column holds, with every column's value for it.

    They are in the order of the first column's list, followed by those that each later list adds.
    """
    lists = _distinct_lists(columns)
    for number, cases in enumerate(lists):
        for position, _ in groupby(heapq.merge(*(each._positions_in(cases) for each in columns))):
            case = cases.id_at(position)
            if not any(case in earlier.positions for earlier in lists[:number]):
                values = [
                    each._value_at(position) if each._cases is cases else each.get(case)
                    for each in columns
                ]
                yield case, values


def count_cases(columns: Sequence[Column[T]]) -> int:
    """How many cases are in the list of any column."""
    lists = _distinct_lists(columns)
    if len(lists) == 1:
        return len(lists[0])
    return len({case for cases in lists for case in cases.positions})


def _distinct_lists(columns: Sequence[Column[T]]) -> list[CaseList]:
    lists: list[CaseList] = []
    for each in columns:
        if each._cases not in lists:
            lists.append(each._cases)
    return lists


class Series:
    """One arm's values of a number such as cost, in the order of its attempts."""

    def __init__(self) -> None:
        self.values = array("d")
        self._positions = array("I")

    def add(self, position: int, value: float) -> None:
        """Add a value of the case at `position`, which is that of the last value or a later one."""
        self._positions.append(position)
        self.values.append(value)

    def by_case(self, cases: CaseList) -> Column[Sequence[float]]:
        """Each case's values, one for each trial that has one."""
        positions = array("I", map(itemgetter(0), groupby(self._positions)))
        if len(positions) == len(self.values) == len(cases):
            return Column(cases, range(len(cases)), self._only_value_at)
        return Column(cases, positions, self._values_at)

    def _only_value_at(self, position: int) -> Sequence[float]:
        """Usually every case has one value, which then needs no search."""
        return (self.values[position],)

    def _values_at(self, position: int) -> Sequence[float]:
        start = bisect_left(self._positions, position)
        return self.values[start : bisect_right(self._positions, position, start)]
