from bakeoff import Event, Invocation, Outcome


class Shell:
    program = "sh"
    honours = reports = ()

    def invocation(self, job):
        return Invocation(["-s"], stdin=job.task)

    def parse(self, ended):
        return Outcome(ended.stdout)


def answer(q):
    return Outcome(f"{q}?", events=[Event("retrieval", output="a note")], cost_usd=0.5)


def length(output):
    return len(output)


def shape(output):
    return {"is_short": len(output) < 5, "ending": "mark" if output.endswith("?") else "plain"}
