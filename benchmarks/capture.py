"""What `capture` adds to one model call, in a Python function and in a command.

The same app runs with and without it, in alternating rounds, against an endpoint on loopback that
answers at once. The app times its own calls. The cache is on and every request is new, so each
captured call is also priced and stored.
"""

import argparse
import http.client
import json
import os
import statistics
import sys
import tempfile
import time
import uuid
from pathlib import Path
from urllib.parse import urlsplit

PROMPT = "Answer from these notes. " + "A sentence of retrieved context. " * 60


def timed_calls(send, calls):
    """The milliseconds that each of `calls` new requests took, after one to warm up."""
    times = []
    for _ in range(calls + 1):
        content = f"{PROMPT} ECHO: {uuid.uuid4()}"
        body = {"model": "gpt-4o-mini", "messages": [{"role": "user", "content": content}]}
        started = time.perf_counter()
        assert send(body)["choices"]
        times.append((time.perf_counter() - started) * 1000)
    return times[1:]


def sync_app(calls: int):
    import httpx2

    with httpx2.Client(base_url=os.environ["OPENAI_BASE_URL"]) as client:
        return timed_calls(lambda body: client.post("/chat/completions", json=body).json(), calls)


def command_app(calls):
    url = urlsplit(os.environ["OPENAI_BASE_URL"])
    connection = http.client.HTTPConnection(url.netloc)

    def send(body):
        connection.request("POST", f"{url.path}/chat/completions", json.dumps(body).encode())
        return json.load(connection.getresponse())

    return timed_calls(send, calls)


def compare(name, target, calls, rounds):
    from bakeoff import Suite

    times, cpu = {False: [], True: []}, {False: [], True: []}
    for _ in range(rounds):
        for capture in (False, True):
            arms = {"app": {**target, "capture": capture}}
            suite = Suite(cases=[{"calls": calls}], arms=arms, checks=["valid_json"])
            started = time.process_time()
            [attempt] = suite.run().attempts
            cpu[capture].append((time.process_time() - started) * 1000 / (calls + 1))
            assert (attempt.cost_usd is not None) == capture, attempt.error
            times[capture] += json.loads(attempt.output)
    plain, captured = (statistics.median(times[capture]) for capture in (False, True))
    more_cpu = statistics.median(cpu[True]) - statistics.median(cpu[False])
    # On a busy machine, the 10th percentile holds less waiting for a core than the median does.
    fast = {capture: statistics.quantiles(each, n=10)[0] for capture, each in times.items()}
    figures = plain, captured, captured - plain, fast[True] - fast[False], more_cpu
    print(f"{name:10}" + "".join(f"{each:12.2f}" for each in figures))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=200, help="in each round")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--as-app", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.as_app:
        print(json.dumps(command_app(options.calls)))
        return
    from measuring import serving

    here = Path(__file__).resolve()
    with tempfile.TemporaryDirectory() as home, serving(here.with_name("endpoint.py")) as address:
        os.environ |= {"BAKEOFF_HOME": home, "OPENAI_BASE_URL": address, "no_proxy": "127.0.0.1"}
        columns = "plain", "captured", "added", "added, p10", "added CPU"
        print(f"Median milliseconds a call\n{'app':10}" + "".join(f"{c:>12}" for c in columns))
        command = [sys.executable, str(here), "--as-app", "--calls", "{{ calls }}"]
        compare("function", {"python": sync_app}, options.calls, options.rounds)
        compare("command", {"command": command}, options.calls, options.rounds)


if __name__ == "__main__":
    main()
