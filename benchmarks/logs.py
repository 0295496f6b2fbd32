"""The memory and time that `bakeoff import` needs as an OpenTelemetry log grows.

Each conversation is two calls in traces of their own, far apart in the file. That is the hardest
order for the importer, which must hold every first call until it meets the second.
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

from measuring import BAKEOFF, measure

SPANS_A_LINE = 100
WORDS = [f"word{number}" for number in range(5000)]


def message(role, part):
    return {"role": role, "parts": [part]}


def call_span(conversation, is_second):
    seeded = random.Random(conversation)
    question, result, answer = (" ".join(seeded.choices(WORDS, k=k)) for k in (20, 60, 40))
    call = {"type": "tool_call", "id": "c", "name": "find", "arguments": {"n": conversation}}
    messages = [message("user", {"type": "text", "content": question}), message("assistant", call)]
    if is_second:
        messages += [
            message("tool", {"type": "tool_call_response", "id": "c", "response": result}),
            message("assistant", {"type": "text", "content": answer}),
        ]
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "big",
        "gen_ai.input.messages": json.dumps(messages[:-1]),
        "gen_ai.output.messages": json.dumps(messages[-1:]),
    }
    return {
        "traceId": f"{seeded.getrandbits(127) * 2 + is_second:032x}",
        "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in attributes.items()],
    }


def line(first_conversation, is_second):
    spans = [call_span(first_conversation + n, is_second) for n in range(SPANS_A_LINE)]
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}) + "\n"


def write_log(path, megabytes):
    """Write all the first calls and then all the second, and return how many conversations."""
    lines = megabytes * 2**20 // len(line(0, False) + line(0, True)) + 1
    with path.open("w") as file:
        for is_second in (False, True):
            file.writelines(line(n * SPANS_A_LINE, is_second) for n in range(lines))
    return lines * SPANS_A_LINE


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--megabytes", type=int, nargs="+", default=[100, 1024])
for size in parser.parse_args().megabytes:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "traces.jsonl")
        conversations = write_log(log, size)
        used = measure([*BAKEOFF, "import", log.name, "--json"], folder)
        cases = json.loads(used.output)["cases"]
        print(
            f"{log.stat().st_size / 2**20:6,.0f} MB: {cases:,} cases from {conversations:,} "
            f"conversations, in {used.peak_mb:.0f} MB and {used.cpu_seconds:.0f} s of CPU",
            flush=True,
        )
