- id: ordinal
  task: ordinal(n) gives "1st", "2nd", "3rd", "4th" and so on for a positive integer.
  test: |
    assert [ordinal(n) for n in (1, 2, 3, 4)] == ["1st", "2nd", "3rd", "4th"]
    assert [ordinal(n) for n in (11, 12, 113, 121)] == ["11th", "12th", "113th", "121st"]

- id: merge-ranges
  task: merge_ranges(pairs) gives a sorted list of (start, end) tuples, with those that overlap or touch merged.
  test: |
    assert merge_ranges([]) == []
    assert merge_ranges([(5, 6), (1, 3), (3, 4)]) == [(1, 4), (5, 6)]
    assert merge_ranges([(1, 9), (2, 3)]) == [(1, 9)]

- id: split-bill
  task: split_bill(cents, people) gives a list of whole shares that add up to cents and differ by at most 1, larger ones first.
  test: |
    assert split_bill(100, 3) == [34, 33, 33]
    assert split_bill(2, 4) == [1, 1, 0, 0]

- id: seconds
  task: seconds(text) reads a duration such as "1h30m", "45s" or "2h5s" as a number of seconds, and raises ValueError for anything else.
  test: |
    assert [seconds(text) for text in ("1h30m", "45s", "2h5s")] == [5400, 45, 7205]
    for text in ("", "90", "1h x"):
        try:
            seconds(text)
        except ValueError:
            continue
        raise AssertionError(f"{text!r} was accepted")

- id: newer
  task: is_newer(a, b) says whether version a, such as "1.10.0", is newer than version b. Missing parts count as 0.
  test: |
    assert is_newer("1.10.0", "1.9.9")
    assert not is_newer("1.2.0", "1.2")
    assert not is_newer("1.2", "1.2.1")
