"""JUnit XML: a test suite for each arm, a test for each case, and one for the gate."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import BinaryIO
from xml.etree import ElementTree as xml  # noqa: N813

from bakeoff.analysis.summary import Summary
from bakeoff.core.attempt import Attempt
from bakeoff.reports.run.run_failures import reasons
from bakeoff.reports.run.run_verdict import scope_lines

# XML 1.0 forbids these characters, even escaped.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def case_status(trials: Sequence[Attempt]) -> tuple[str, str, str]:
    """How one arm did on one case, as a test: pass, fail or error; a headline; and the details."""
    failed = [each for each in trials if each.status == "fail"]
    wrong = failed or [each for each in trials if each.status == "error"]
    if not wrong:
        return "pass", "", ""
    checks = dict.fromkeys(s.check for each in failed for s in each.scores if not s.passed)
    headline = f"failed {', '.join(checks)}" if failed else wrong[0].error or ""
    if len(trials) > 1:
        passes = sum(each.status == "pass" for each in trials)
        headline = f"passed {passes} of {len(trials)} trials; {headline}"
        if passes and failed:
            headline = f"flaky: {headline}"
    details = [
        f"trial {each.trial}: {reason}" if len(trials) > 1 else reason
        for each in trials
        if each.status != "pass"
        for reason in reasons(each, 4000)
    ]
    return wrong[0].status, headline, "\n".join(details)


def write_junit(summaries: Sequence[Summary], file: BinaryIO) -> None:
    file.write(b'<?xml version="1.0" encoding="utf-8"?>\n<testsuites>\n')
    for summary in summaries:
        _write_run(summary, file)
    file.write(b"</testsuites>\n")


def _write_run(summary: Summary, file: BinaryIO) -> None:
    record, gate = summary.record, summary.gate
    notes = [line.text for line in scope_lines(summary)]
    for arm, attempts in groupby(summary.data.attempts(), lambda attempt: attempt.arm):
        cases = (list(trials) for _, trials in groupby(attempts, lambda attempt: attempt.case))
        name = f"{record.suite}.{arm}"
        tests = (
            _test(
                name,
                trials[0].case,
                sum(each.latency_ms or 0 for each in trials),
                *case_status(trials),
            )
            for trials in cases
        )
        _write_suite(file, name, tests, notes)
    # A run that stopped early has no failed test to show for it, so the gate's test must.
    is_cut_short = summary.attempts < record.planned_attempts and not record.race
    is_unfinished = is_cut_short or record.shortfalls or record.status == "interrupted"
    if record.gate.has_rules or record.against_baseline or is_unfinished:
        status = {0: "pass", 1: "fail", 3: "error"}[gate.exit_code]
        test = _test(
            record.suite, "gate", 0, status, "; ".join(gate.reasons), "\n".join(gate.reasons)
        )
        _write_suite(file, record.suite, [test])


def _test(
    group: str, name: str, milliseconds: float, status: str, headline: str, details: str
) -> xml.Element:
    test = xml.Element("testcase", classname=group, name=name, time=f"{milliseconds / 1000:.3f}")
    if status != "pass":
        xml.SubElement(
            test, "failure" if status == "fail" else "error", message=headline
        ).text = details
    return test


def _write_suite(
    file: BinaryIO, name: str, tests: Iterable[xml.Element], notes: Sequence[str] = ()
) -> None:
    suite = xml.Element("testsuite", name=name)
    if notes:
        properties = xml.SubElement(suite, "properties")
        properties.extend(xml.Element("property", name="note", value=note) for note in notes)
    suite.extend(list(tests))
    for count, path in (("tests", "testcase"), ("failures", "*/failure"), ("errors", "*/error")):
        suite.set(count, str(len(suite.findall(path))))
    xml.indent(suite)
    file.write(_FORBIDDEN.sub("", xml.tostring(suite, encoding="unicode")).encode() + b"\n")
