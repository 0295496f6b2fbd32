"""What the tests of agents share."""

import asyncio
import os
import shutil
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import psutil
from aiohttp import web

from bakeoff import Suite
from bakeoff.agents.options import Turn
from bakeoff.agents.stand_in import StandIn
from bakeoff.support.loopback import serving

from support.helpers import only, write

KEY = "sk-test-0123456789"
SKILL = "---\nname: {0}\ndescription: Use it to {0} people.\n---\nThe body of {0}.\n"


def allow_paying():
    os.environ |= {"BAKEOFF_PAID_AGENTS": "1", "ANTHROPIC_API_KEY": KEY, "OPENAI_API_KEY": KEY}


def install_fake_claude(folder="fake/bin"):
    program = Path(__file__).with_name("fake_claude.py").read_text()
    write(f"{folder}/claude", f"#!{os.path.realpath(sys.executable)} -IS\n{program}").chmod(0o755)
    write(f"{folder}/version", "1.0")
    os.environ["PATH"] = f"{Path(folder).absolute()}{os.pathsep}{os.environ['PATH']}"
    assert shutil.which("claude") == str(Path(folder, "claude").absolute())
    allow_paying()


def agent_suite(task="sh true", checks=({"min_length": 0},), suite=None, **arm):
    return Suite(
        **{
            "cases": [{"id": "c", "task": task}],
            "arms": {"a": {"agent": "claude-code", "rehearse": False, **arm}},
            "checks": checks,
            **(suite or {}),
        }
    )


def attempt(*arguments, **keys):
    return only(agent_suite(*arguments, **keys).run().attempts)


def events(found, kind):
    return [each for each in found.events if each.kind == kind]


def hook(event, command):
    return {"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}}


def sleepers(seconds):
    """The processes that run `sleep` with that argument, which a test chooses to be its own."""
    found = psutil.process_iter(["cmdline"])
    return [each for each in found if each.info["cmdline"] == ["sleep", seconds]]


class Vendor(StandIn):
    """In the place of a paid API. `refuse` may give a status and an error for a request's number."""

    def __init__(self, script):
        super().__init__([Turn(**each) for each in script])
        self.usage = {"input_tokens": 1000, "output_tokens": 100}
        self.headers, self.refuse = [], lambda number: None

    async def answer(self, request, body):
        if request.method == "POST":
            self.headers.append(request.headers)
            if refusal := self.refuse(len(self.headers)):
                status, kind, message = refusal
                error = {"type": kind, "code": kind, "message": message}
                return web.json_response({"type": "error", "error": error}, status=status)
        return await super().answer(request, body)


@contextmanager
def vendor(*script):
    playing, loop = Vendor(script), asyncio.new_event_loop()
    server = serving(playing.answer)
    playing.url = url = loop.run_until_complete(server.__aenter__())
    os.environ |= {"ANTHROPIC_BASE_URL": url, "OPENAI_BASE_URL": f"{url}/v1"}
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield playing
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.run_until_complete(server.__aexit__(None, None, None))
        loop.close()
