"""A small task whose truth is known, and scripted models for it, to test `improve` with."""

import re

from bakeoff import Outcome, Suite, Usage

DESKS = {"parcel": "post", "refund": "money", "login": "tech", "printer": "tech"}
FIRST = "Name the desk."


def tickets(count=60, start=0):
    topics = list(DESKS)
    return [
        {
            "id": f"c{n}",
            "text": f"Order {7000 + n} has a problem with its {topics[n % 4]} today",
            "desk": DESKS[topics[n % 4]],
        }
        for n in range(start, start + count)
    ]


def route(prompt):
    """Follow a rule such as `refund -> money`, or an example on the same topic. Parcels it knows."""
    *earlier, (topic, _) = re.findall(r"with its (\w+) today\s*(\w*)", prompt)
    rules = {"parcel": "post", **dict(earlier), **dict(re.findall(r"(\w+) -> (\w+)", prompt))}
    return rules.get(topic, "unsure")


def current_text(request):
    return re.search(r"(?s)<text-\w+>\n(.*?)\n</text-", request)[1]


def fenced(text):
    return f"Here it is.\n```text\n{text}\n```"


def add_right_rule(request):
    topic, desk = re.search(r'(?s)with its (\w+) today.*?expected "(\w+)"', request).groups()
    return fenced(f"{current_text(request)}\n{topic} -> {desk}")


class Lab:
    """A provider. Each model is a function of the text of its messages, and `seen` keeps those."""

    def __init__(self, **models):
        self.models = {"task": route, "writer": add_right_rule, **models}
        self.seen = {name: [] for name in self.models}

    async def complete(self, request):
        text = "\n".join(message.content for message in request.messages)
        self.seen[request.model].append(text)
        return Outcome(self.models[request.model](text), usage=Usage(90, 10), cost_usd=0.001)

    @property
    def calls(self):
        return sum(map(len, self.seen.values()))

    def suite(self, prompt=None, **keys):
        usual = {
            "cases": tickets(),
            "models": ["lab/task"],
            "prompts": {"ask": prompt or {"system": FIRST, "template": "{{ text }}"}},
            "checks": [{"label": "{{ desk }}"}],
        }
        return Suite(providers={"lab": self}, **{**usual, **keys})
