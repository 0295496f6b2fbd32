"""Searches for a better prompt or rubric, and tests what it finds on held-out cases.

`job.py` checks and plans the work, `search.py` is the loop, and `runner.py` runs one after the
other with the final test. Every call goes through the engine's gateway.
"""
