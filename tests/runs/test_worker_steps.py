"""Which calls go to a worker, with the worker's own function run in a thread in place of Ray."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import bakeoff
from bakeoff.cluster import connection, worker
from bakeoff.cluster.executor import RayExecutor
from bakeoff.cluster.step_sender import StepSender

from support.helpers import only, write


@pytest.fixture
def sent_steps(monkeypatch):
    sent = []

    @contextmanager
    def joined(address, plan, document, open_file):
        setup = worker.WorkerSetup(lambda: open_file(document.file.path), plan.selection)

        async def submit(steps):
            sent.extend(type(step).__name__ for step in steps)
            return await asyncio.wrap_future(thread.submit(worker.work, address, setup, steps))

        with ThreadPoolExecutor(1) as thread:
            yield RayExecutor(StepSender(submit, largest=1))
            _, runner = worker._workers.pop(address)
            thread.submit(runner.close).result()

    monkeypatch.setattr(connection, "joined", joined)
    return sent


def test_a_script_that_grades_is_not_taken_for_the_arm(sent_steps):
    verdict = '{"pass": %s, "reason": "%s"}'
    for name, said in [("app", verdict % ("true", "arm")), ("judge", verdict % ("false", "judge"))]:
        write(
            f"{name}.py", f"def call_api(prompt, options, context): return {{'output': {said!r}}}"
        )
    rubric = {"type": "llm-rubric", "value": "Is kind.", "provider": "file://judge.py"}
    config = {"prompts": ["Hi"], "providers": ["file://app.py"], "tests": [{"assert": [rubric]}]}
    suite = bakeoff.load(write("promptfooconfig.yaml", json.dumps(config)))
    attempt = only(suite.run(ray="here").attempts)
    assert (attempt.status, only(attempt.scores).reason) == ("fail", "judge")
    assert sent_steps == ["RunTarget"]
