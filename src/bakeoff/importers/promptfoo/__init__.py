"""Runs a promptfoo config as it is, or converts it to a native suite.

`suite.py` is the way in. `config/` reads the file, and `target.py` makes each provider and prompt
an arm. At run time `providers/` produce the answers and `assertions/` grade them. `convert/` writes
a native suite from the same reading, for `import`.

All of these use `files.py` for `file://` references, `scripts.py` for the user's code,
`rendering.py` for prompts, `names.py` for labels, and `javascript/` to treat values as JavaScript
does. The templates and assertions are separate from bakeoff's own because their verdicts must equal
promptfoo's.
"""
