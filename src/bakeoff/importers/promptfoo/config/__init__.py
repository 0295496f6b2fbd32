"""Reads a promptfoo config: its prompts, tests, variables and run settings."""
