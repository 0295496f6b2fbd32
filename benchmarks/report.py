"""How soon a large HTML report can be used, and how fast it filters.

Run it as `.ci/with-chromium python benchmarks/report.py`, or through `.ci/with-firefox`. The
replies are random words, about 400 characters each, which compress worse than real ones.
"""

import argparse
import json
import random
import statistics
import string
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from measuring import BAKEOFF, measure

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.browser import open_browser

ARMS = [f"arm{n}" for n in range(10)]
VISITS = 5
FILTERS = {
    "filter to failures": "document.querySelector('[name=failures]').click()",
    "filter to disagreements": "document.querySelector('[name=disagreements]').click()",
    "filter to a tag": "choose('tag', 'tag3')",
    "search for a common letter": "choose('search', 'e')",
    "search for what is absent": "choose('search', 'not in any reply')",
}
OPEN_A_CASE = "document.querySelector('#grid td button').click()"
# Each time ends once the frame that shows the result has been drawn.
HELPERS = """() => {
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  window.usable = new Promise((done) => {
    const look = () => (document.querySelector("#grid td") ? done() : requestAnimationFrame(look));
    look();
  }).then(painted).then(() => performance.now());
  window.choose = (id, value) => {
    const control = Object.assign(document.getElementById(id), { value });
    for (const kind of ["input", "change"]) control.dispatchEvent(new Event(kind));
  };
  window.timed = async (action) => {
    await painted();
    const start = performance.now();
    action();
    await painted();
    return performance.now() - start;
  };
}"""


def many_cases(attempts):
    draw = random.Random(0)
    words = [
        "".join(draw.choices(string.ascii_lowercase, k=draw.randint(2, 9))) for _ in range(5000)
    ]

    def prose(count):
        return " ".join(draw.choices(words, k=count))

    for n in range(attempts // len(ARMS)):
        replies = {arm: f"{prose(60)} A: {int(draw.random() < 0.9)}" for arm in ARMS}
        yield {"id": f"case-{n}", "tags": [f"tag{n % 8}"], "question": prose(30), **replies}


def write_report(folder, cases, arms, variables):
    """Gives the report's path, and what writing it used."""
    folder.mkdir(parents=True)
    with (folder / "cases.jsonl").open("w") as file:
        file.writelines(f"{json.dumps(case)}\n" for case in cases)
    suite = {
        "cases": "cases.jsonl",
        "arms": {arm: {"recorded": arm} for arm in arms},
        "checks": [{"number": 1, "extract": "A: (.*)"}, {"max_length": 2000}],
    }
    (folder / "bakeoff.yaml").write_text(json.dumps(suite))
    measure([*BAKEOFF, "run"], folder, variables=variables)
    used = measure([*BAKEOFF, "report", "-o", "report.html"], folder, variables=variables)
    return folder / "report.html", used


def time_steps(browser, large_report, huge_word_report):
    """The name and milliseconds of each step, in fresh pages."""

    def timed(action):
        return browser.evaluate(f"timed(() => {action})")

    browser.visit(large_report, "view=cases")
    yield "from opening to a usable grid", browser.evaluate("usable")
    for name, action in FILTERS.items():
        yield name, timed(action)
        timed("(location.hash = 'view=cases')")
    yield "open a case", timed(OPEN_A_CASE)
    yield "show a word diff", timed("choose('diff', 'arm0')")
    timed("(location.hash = 'view=cases')")
    if browser.texts("nav a", "Label"):
        yield "start labelling", timed("document.querySelector('[data-view=label]').click()")
    browser.visit(huge_word_report, "view=cases")
    yield "open two replies of 40,000 As", timed(OPEN_A_CASE)
    yield "the same, in two directions", timed("document.getElementById('next').click()")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("attempts", nargs="?", type=int, default=50_000)
    parser.add_argument("--beside", metavar="SRC", help="another checkout's src, to measure too")
    options = parser.parse_args()
    versions = {"this": {}}
    if options.beside:
        versions["other"] = {"PYTHONPATH": options.beside}

    with tempfile.TemporaryDirectory() as folder:
        reports = {}
        huge_words = [
            {"id": "plain", "a": "A" * 40_000, "b": "A" * 40_000 + "B"},
            {"id": "mixed", "a": "\u05d0a" * 20_000, "b": "a\u05d0" * 20_000},
        ]
        for version, variables in versions.items():
            own = Path(folder, version)
            large, used = write_report(own / "large", many_cases(options.attempts), ARMS, variables)
            small, _ = write_report(own / "small", huge_words, ["a", "b"], variables)
            reports[version] = large, small
            print(
                f"{version}: {options.attempts:,} attempts, {large.stat().st_size / 1e6:.1f} MB, "
                f"written in {used.cpu_seconds:.1f} s of CPU and {used.peak_mb:.0f} MB"
            )

        times = defaultdict(lambda: defaultdict(list))
        with open_browser(folder) as browser:
            browser.before_each_page(HELPERS)
            browser.resize(1440)
            for _ in range(VISITS):  # The versions take turns, so that both meet the same load.
                for version, paths in reports.items():
                    for step, milliseconds in time_steps(browser, *paths):
                        times[step][version].append(milliseconds)
            name = "{browserName} {browserVersion}".format_map(browser.driver.capabilities)

    print(f"{name}: the median and the worst of {VISITS} visits, in ms")
    for step, by_version in times.items():
        figures = (
            f"{version} {statistics.median(own):6.0f} {max(own):6.0f}"
            for version, own in by_version.items()
        )
        print(f"{step:32}", *figures, sep="   ")


if __name__ == "__main__":
    main()
