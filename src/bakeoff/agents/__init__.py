"""Coding agents as arms: how each is started, watched and read.

`target.py` is the arm. For each attempt it has `inputs.py` build the task and the files, and
`runner.py` start the program that `host.py` finds. An `AgentAdapter` (`claude_code.py`, `codex.py`,
or a user's `Driver`) knows the program's flags and reads its output. `interception.py` and
`hook_script.py` stub programs and stop tool calls. `stand_in.py` plays the model, for scripted arms
and for the free first run in `preflight.py`.
"""
