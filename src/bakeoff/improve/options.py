"""The options of a run that `improve` takes too. `bakeoff --help` loads this module."""

IMPROVE_OPTIONS = frozenset(
    {
        "trials",
        "concurrency",
        "limit",
        "sample",
        "seed",
        "tags",
        "models",
        "prompts",
        "cases",
        "metric",
        "cache",
        "max_cost_usd",
        "record",
        "replay",
        "resume",
        "progress",
    }
)
