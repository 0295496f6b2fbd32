"""Sample runs for the HTML report, and short ways to read it, as a file or in a browser."""

import base64
import html
import json
import re
import zlib

from bakeoff import Event, Outcome, Suite

from support.helpers import flat, marks_suite, only

VIEWS = ("Overview", "Cases", "Breakdowns", "Label")


def page_of(subject):
    return only(subject.save("report.html")).read_text(encoding="utf-8")


def words_of(page):
    page = re.sub(r"(?s)<(script|style)\b.*?</\1>", "", page)
    return flat(html.unescape(re.sub(r"<[^>]+>", " ", page)))


def unpacked(data):
    return json.loads(zlib.decompress(base64.b64decode(data, validate=True)))


def records_of(page, kind):
    data = re.search(r'id="records"[^>]*>([^<]*)<', page)[1]
    records = unpacked(data)
    if kind == "text":
        return [record for record in records if isinstance(record, str)]
    return [record for record in records if isinstance(record, dict) and record["type"] == kind]


def priced(passes, cost, latency=100):
    def target(n: int):
        return Outcome(str(int(n < passes)), cost_usd=cost, latency_ms=latency)

    return target


def priced_suite(arms, cases=20, **keys):
    cases = [{"id": f"c{n}", "n": n, "tags": ["easy"] if n < 4 else []} for n in range(cases)]
    return Suite(name="s", cases=cases, arms=arms, **{"checks": [{"equals": "1"}], **keys})


def priced_run(name=None, **arms):
    return priced_suite(arms).run(name=name)


def listed(page):
    """The ids of the cases in the grid."""
    return page.texts("#grid .id")


def go_to(page, view):
    page.click("nav a", view)


def reply(number):
    """A selector for one column of the open case, counted from 1."""
    return f"#case article:nth-child({number})"


def lab(server):
    return {"lab": {"base_url": server.url, "protocol": "openai-chat"}}


def three_arms():
    cases = [
        {"id": f"c{n}", "n": n, "city": city, "tags": ["odd"] if n % 2 else []}
        for n, city in enumerate(["Oslo", "Lima (Peru)", "Rome", "Bern", "Kyiv"])
    ]
    marks = {
        "a": ["11", "00", "10", "11", "11"],
        "b": ["11", "11", "10", "EE", "11"],
        "c": ["11", "11", "10", "11", "00"],
    }
    return marks_suite(marks, cases=cases).run()


def replies(name=None, question="Where to?", **arms):
    """A run of one case, `one`, to which each arm gives the reply named for it."""
    return Suite(
        cases=[{"id": "one", "question": question, **arms}],
        arms={arm: {"recorded": arm} for arm in arms},
        checks=[{"contains": "Oslo"}],
    ).run(name=name)


def many_arms():
    def priced(rank):
        def target(n: int):
            if n == rank == 3:
                raise ConnectionError("overloaded")
            label = "yes" if n % 13 > rank else "no"
            return Outcome(label, cost_usd=0.001 * 1.6**-rank, latency_ms=200 + 300 * rank + 40 * n)

        return target

    return Suite(
        cases=[{"id": f"c{n}", "n": n, "tags": [f"t{n % 2}"]} for n in range(20)],
        arms={f"vendor/some-model-{rank}@careful": priced(rank) for rank in range(12)},
        checks=[{"label": "yes"}, {"max_length": 5}],
    ).run()


def agent_run():
    said = {"exit_code": 2, "text": "Not allowed."}
    events = [
        Event("agent", "claude-code", output={"version": "2.1", "exit_code": 0}),
        Event("turn", output="I will look."),
        Event("tool_call", "Task", {"prompt": "Find the bug"}, "In add.", id="t", status="ok"),
        Event("tool_call", "Bash", {"command": "rm -r ."}, id="b", status="blocked", parent="t"),
        Event("hook", "PreToolUse:Bash", output=said, status="failed", parent="b"),
        Event("change", "sum.py", "edited", "--- a\n+++ b\n@@ -1 +1 @@\n-a - b\n+a + b\n"),
    ]
    arms = {"agent": lambda: Outcome("Done.", events=events)}
    return Suite(cases=[{"id": "one"}], arms=arms, checks=[{"contains": "Done"}]).run()


def kindness_contest(server, cases, reference):
    """Recorded arms, one for each column, before a pairwise judge that prefers "Gladly"."""

    def prefer_kindness(request):
        winner = "A" if request.prompt.find("Gladly") < request.prompt.find("Nope") else "B"
        return json.dumps({"reason": "It is kinder.", "winner": winner})

    server.answer = prefer_kindness
    return Suite(
        cases=[{"id": f"c{n}", "q": f"Favour {n}?", **case} for n, case in enumerate(cases)],
        providers=lab(server),
        arms={arm: {"recorded": arm} for arm in cases[0]},
        reference_arm=reference,
        pairwise={"judge": "Which is kinder?", "model": "lab/judge", "input": "{{ q }}"},
    )
