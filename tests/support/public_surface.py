"""Everything that a user's program can rely on, one line each. Run it to print them."""

import inspect
import re
import typing
from contextlib import suppress

import click

import bakeoff
from bakeoff.cli import main
from bakeoff.scaffolding.schema import suite_schema

# Reachable, but for bakeoff's own layers. docs/python.md says so.
PLUMBING = {
    *(f"AgentError.{name}" for name in ("may_retry", "retries", "source", "transcript")),
    *(f"{kind}.as_received" for kind in ("Message", "Outcome")),
    *("Gate.has_rules", "Outcome.bill", "Outcome.workspace", "Price.of", "Tool.declaration"),
}

# Users are given these and read their fields. How they are made is no promise.
RESULTS = {
    *("ArmChange", "ArmSummary", "Attempt", "Change", "CheckChange", "CheckSummary", "Difference"),
    *("Estimate", "Forecast", "GateResult", "Latency", "Measure", "OnTheseCases", "PairwiseResult"),
    *("Problem", "RaceResult", "Rate", "Shift", "Standing", "TriggerRate", "Verdict"),
}


def parameters(name, function):
    """Position counts where it can be used, and so does having a default."""
    with suppress(ValueError):
        for position, each in enumerate(inspect.signature(function).parameters.values()):
            if each.kind is each.VAR_KEYWORD:
                for options in typing.get_args(each.annotation):
                    yield from (
                        f"{name}({key}=)" for key in getattr(options, "__annotations__", ())
                    )
            elif each.name != "self" and not each.name.startswith("_"):
                place = "" if each.kind is each.KEYWORD_ONLY else f"{position}: "
                yield f"{name}({place}{each.name}{'=' * (each.default is not each.empty)})"


def classes_in(hint):
    if inspect.isclass(hint) and hint.__module__.startswith("bakeoff"):
        yield hint
    for part in typing.get_args(hint):
        yield from classes_in(part)


def hints(thing):
    with suppress(NameError, TypeError):
        return typing.get_type_hints(thing)
    return {}


def members(kind, seen):
    """Its own, and those of every class that they lead to."""
    if kind in seen:
        return
    seen.add(kind)
    ours = [each for each in kind.__mro__ if each.__module__.startswith("bakeoff")]
    assigned = re.findall(r"self\.(\w+)(?::.+)? = ", "".join(map(inspect.getsource, ours)))
    fields = hints(kind)
    for name in {*fields, *assigned, *(name for each in ours for name in vars(each))}:
        if not name.startswith("_") and f"{kind.__name__}.{name}" not in PLUMBING:
            yield f"{kind.__name__}.{name}"
            member = getattr(kind, name, None)
            if inspect.isfunction(member) and kind.__name__ in bakeoff.__all__:
                yield from parameters(f"{kind.__name__}.{name}", member)
            getter = getattr(member, "fget", None) or getattr(member, "func", member)
            for inner in classes_in(fields.get(name) or hints(getter).get("return")):
                yield from members(inner, seen)


def python_names():
    seen = set()
    kinds = [
        name
        for name, value in vars(bakeoff.checks).items()
        if not name.startswith("_") and not inspect.ismodule(value)
    ]
    for prefix, module, names in (
        ("", bakeoff, bakeoff.__all__),
        ("checks.", bakeoff.checks, kinds),
    ):
        for name in names:
            yield prefix + name
            if callable(thing := getattr(module, name)) and name not in RESULTS:
                yield from parameters(prefix + name, thing)
            if inspect.isclass(thing) and not typing.is_typeddict(thing):
                yield from members(thing, seen)


def flags(command, path):
    yield path
    for each in command.params:
        if isinstance(each, click.Option):
            yield from (f"{path} {flag}" for flag in (*each.opts, *each.secondary_opts))
    for name, inner in getattr(command, "commands", {}).items():
        yield from flags(inner, f"{path} {name}")


def keys(schema, path):
    if not isinstance(schema, dict):
        return
    for group in ("properties", "definitions"):
        for name, inner in schema.get(group, {}).items():
            yield f"{path}.{name}"
            yield from keys(inner, f"{path}.{name}")
    nested = [schema.get(key) for key in ("items", "additionalProperties", "then")]
    for inner in (*nested, *schema.get("anyOf", ()), *schema.get("allOf", ())):
        yield from keys(inner, path)


def surface():
    return sorted({*python_names(), *flags(main, "$ bakeoff"), *keys(suite_schema(), "suite")})


if __name__ == "__main__":
    print(*surface(), sep="\n")
