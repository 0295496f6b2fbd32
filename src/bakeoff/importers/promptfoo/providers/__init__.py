"""promptfoo's providers, which produce the answers: models, HTTP, commands and scripts."""
