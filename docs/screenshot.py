"""Makes report.png from the recorded answers of the models in examples/cities.

Run it as `.ci/with-chromium python docs/screenshot.py`. The font is Inter, if installed.
"""

import math
import os
import shutil
import sys
import tempfile
from pathlib import Path

import bakeoff

DOCS = Path(__file__).resolve().parent
EXAMPLE = DOCS.parent / "examples" / "cities"
WIDTH, MARGIN = 1280, 14

sys.path.insert(0, str(DOCS.parent / "tests"))
from support.browser import open_browser  # noqa: E402

with tempfile.TemporaryDirectory() as folder, open_browser(folder) as browser:
    os.environ["BAKEOFF_HOME"] = folder
    # Run from a copy, so that the picture shows no commit of this repository.
    example = shutil.copytree(EXAMPLE, Path(folder, "cities"))
    run = bakeoff.load(example).run(replay=example / "calls.jsonl")
    [report] = run.save(Path(folder, "report.html"))

    browser.resize(WIDTH)
    browser.visit(report)
    browser.evaluate("document.documentElement.style.overflow = 'hidden'")
    browser.resize(WIDTH, math.ceil(browser.box(".standings")["bottom"]) + MARGIN)
    browser.driver.save_screenshot(DOCS / "report.png")
