"""promptfoo's assertions, which grade the answers as promptfoo itself would."""
