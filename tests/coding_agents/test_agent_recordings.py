"""Streams that the real CLIs wrote, each with its expected reading."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff import AgentError, Exit
from bakeoff.agents.claude_code import ClaudeCode
from bakeoff.agents.codex import Codex

from support.agents import events
from support.helpers import PROJECT

FOLDER = PROJECT.parent / "shared" / "agents" / "recordings"
if not FOLDER.exists():
    pytest.skip("the recordings are not in ../shared/agents", allow_module_level=True)
RECORDINGS = json.loads((FOLDER / "index.json").read_text())["recordings"]
CLIS = {"claude": ClaudeCode(), "codex": Codex()}


def read(recording, stdout):
    ended = Exit(recording["exit_code"], stdout, recording.get("stderr", ""))
    try:
        return CLIS[recording["cli"]].parse(ended), None
    except AgentError as error:
        return error.billed, error


def ending(outcome, error, cli):
    if error is None:
        return {"stop": None, "max_turns": "max_turns", "max_cost": "budget"}[outcome.finish]
    if error.stops_run and "rejects this `effort`" in str(error):
        return "effort_rejected"
    cut_off = "interrupted" if cli == "claude" else "incomplete"
    return cut_off if error.kind == "bad_request" and not error.stops_run else error.kind


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda each: each["file"])
def test_a_recording_gives_its_expected_parse(recording):
    outcome, error = read(recording, (FOLDER / recording["file"]).read_text())
    facts, usage = outcome.events[0].output, outcome.usage
    unreported = facts["unreported"]
    calls = events(outcome, "tool_call")
    main = [call for call in calls if not call.parent]
    assert recording["expected"] == {
        "output": outcome.text or None,
        "tool_names": [call.name for call in main],
        "tool_errors": [call.status and call.status != "ok" for call in main],
        "denied": [call.name for call in calls if call.status == "blocked"]
        if "denied" in facts
        else None,
        "skills": None
        if "skill" in unreported
        else [skill.name for skill in events(outcome, "skill")],
        "hooks": None
        if "hook" in unreported
        else [
            {"name": h.name, "exit_code": h.output["exit_code"]} for h in events(outcome, "hook")
        ],
        "subagents": [
            {
                "type": each.name or None,
                "tool_names": [call.name for call in calls if call.parent == each.parent] or None,
                "output": each.output,
            }
            for each in events(outcome, "subagent")
        ],
        "turns": None if "turn" in unreported else len(events(outcome, "turn")),
        "reported_turns": facts["reported_turns"],
        "tokens": usage
        and {
            "input": usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens,
            "output": usage.output_tokens,
            "cache_read": usage.cached_tokens,
            "cache_write": usage.cache_write_tokens,
        },
        "cost_usd": outcome.cost_usd and round(outcome.cost_usd, 6),
        "error_kind": ending(outcome, error, recording["cli"]),
    }


def test_a_hook_blocks_by_what_it_says_not_by_failing():
    outcome = ClaudeCode().parse(Exit(0, (FOLDER / "claude_hooks.jsonl").read_text()))
    assert [hook.status for hook in events(outcome, "hook")] == ["ok", "blocked", "failed"]


@given(
    st.sampled_from([r for r in RECORDINGS if "background" not in r["file"]]), st.floats(0, 0.999)
)
def test_a_stream_that_is_cut_short_is_never_an_answer(recording, share):
    stdout = (FOLDER / recording["file"]).read_text().rstrip()
    assert read(recording, stdout[: int(len(stdout) * share)])[1] is not None


@given(st.sampled_from(RECORDINGS), st.sampled_from(["429 rate limit", "[1]", '{"type": "new"}']))
def test_unknown_lines_change_nothing(recording, noise):
    stdout = (FOLDER / recording["file"]).read_text()
    assert read(recording, stdout.replace("\n", f"\n{noise}\n"))[0] == read(recording, stdout)[0]
