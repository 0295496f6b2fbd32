"""The options of a run, each declared once for both `Suite.run` and the command line.

`bakeoff --help` loads this module, so it imports nothing but the standard library.
"""

import os
from collections.abc import Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple, TypedDict

if TYPE_CHECKING:
    from bakeoff.store.cache import Cache

FilePath = str | os.PathLike[str]
RUN_FORMATS = ".html, .json, .jsonl, .csv, .md or .xml (JUnit)"


class Option(NamedTuple):
    """How a run option is spelled on the command line, verified and stored."""

    flags: str
    """Such as `-j --concurrency`. It is empty for an option that only Python can give."""
    metavar: str | None
    help: str
    type: type = str
    """The type of one value. A `PurePath` is stored relative to the suite's folder."""
    least: int | None = None
    most: int | None = None
    is_repeatable: bool = False
    off_help: str | None = None
    """If given, the option can be `False`. That is the flag `--no-NAME`."""
    is_stored: bool = True
    """Whether it goes to the field of `Selection` with its name, and so holds when resuming.

    One that can be `False` goes to the field `no_NAME` then.
    """


class RunOptions(TypedDict, total=False):
    """The keyword arguments of `Suite.run`, `arun`, `race` and `dry_run`.

    Each does what its flag of `bakeoff run` does, and paths start from the current folder:

        suite.run(tags=["billing"], trials=3, max_cost_usd=2, save=["report.html"])

    `cache=False` is `--no-cache`, and a `Cache` object replaces the built-in one.
    `baseline=False` is `--no-baseline`.
    """

    name: Annotated[
        str | None, Option("--name", "TEXT", "A name to find this run by.", is_stored=False)
    ]
    trials: Annotated[
        int | None, Option("--trials --repeat", "N", "Try each case N times.", int, least=1)
    ]
    concurrency: Annotated[
        int | None,
        Option(
            "-j --concurrency",
            "N",
            "Work on at most N attempts at once.",
            int,
            least=1,
            most=4096,
            is_stored=False,
        ),
    ]
    limit: Annotated[int | None, Option("--limit", "N", "Only the first N cases.", int, least=1)]
    sample: Annotated[
        int | None, Option("--sample", "N", "Only N cases, drawn at random.", int, least=1)
    ]
    seed: Annotated[
        int | None, Option("--seed", "N", "Another sample, or order of cases in a race (0).", int)
    ]
    tags: Annotated[
        Sequence[str], Option("--tag", "TAG", "Only cases with this tag.", is_repeatable=True)
    ]
    ids: Annotated[Sequence[str], Option("--id", "ID", "Only this case.", is_repeatable=True)]
    only: Annotated[
        Literal["failed", "errors"] | None,
        Option("--only", "failed|errors", "Only the cases that went this way in the last run."),
    ]
    from_run: Annotated[
        FilePath | None,
        Option("--from", "RUN", "The run for --only, instead of the last.", is_stored=False),
    ]
    arms: Annotated[Sequence[str], Option("--arm", "NAME", "Only this arm.", is_repeatable=True)]
    models: Annotated[
        Sequence[str],
        Option(
            "--model",
            "ID",
            "Use this model, by id or name, instead of the suite's.",
            is_repeatable=True,
        ),
    ]
    prompts: Annotated[
        Sequence[FilePath],
        Option(
            "--prompt",
            "FILE",
            "Use this prompt instead of the suite's.",
            PurePath,
            is_repeatable=True,
        ),
    ]
    cases: Annotated[
        FilePath | None,
        Option("--cases", "FILE", "Use these cases instead of the suite's.", PurePath),
    ]
    metric: Annotated[
        str | None, Option("--metric", "NAME", "Rank the arms by this, instead of the suite's.")
    ]
    margin: Annotated[
        float | None,
        Option(
            "--margin",
            "AMOUNT",
            "How much worse than the best is still good enough (0.02 in a race).",
            float,
            least=0,
        ),
    ]
    cache: Annotated[
        "bool | Cache",
        Option("", None, "", object, off_help="Neither read nor write the cache."),
    ]
    max_cost_usd: Annotated[
        float | None, Option("--max-cost", "USD", "Stop at this spend.", float, least=0)
    ]
    baseline: Annotated[
        FilePath | Literal[False] | None,
        Option(
            "--baseline",
            "FILE",
            "Fail if a case is worse than in this file.",
            PurePath,
            off_help="Set aside the baseline that the suite names.",
        ),
    ]
    since: Annotated[
        str | None,
        Option(
            "--since",
            "REF",
            "Also report what the baseline has accepted since this git branch or commit.",
            is_stored=False,
        ),
    ]
    record: Annotated[
        FilePath | None,
        Option("--record", "FILE", "Keep every call in this file, to replay.", PurePath),
    ]
    replay: Annotated[
        FilePath | None,
        Option(
            "--replay",
            "FILE",
            "Answer from this recording. With --record, call for what it lacks.",
            PurePath,
        ),
    ]
    resume: Annotated[
        bool,
        Option(
            "--resume", None, "Complete this suite's last unfinished one.", bool, is_stored=False
        ),
    ]
    batch: Annotated[
        bool,
        Option(
            "--batch",
            None,
            "Send model calls through the vendors' batch APIs, at half the price, and wait.",
            bool,
        ),
    ]
    wait: Annotated[
        bool,
        Option(
            "",
            None,
            "",
            bool,
            off_help="With --batch, exit 3 once the batches are sent. --resume collects them.",
            is_stored=False,
        ),
    ]
    cancel: Annotated[
        bool,
        Option(
            "--cancel",
            None,
            "With --resume, cancel the run's batches and keep what they have answered.",
            bool,
            is_stored=False,
        ),
    ]
    ray: Annotated[
        str | None,
        Option("--ray", "ADDRESS", "Do the heavy work on this Ray cluster.", is_stored=False),
    ]
    save: Annotated[
        Sequence[FilePath],
        Option(
            "-o --output", "FILE", f"Write a file: {RUN_FORMATS}.", PurePath, is_repeatable=True
        ),
    ]
    progress: Annotated[
        bool, Option("", None, "Show a progress bar on standard error.", bool, is_stored=False)
    ]


OPTIONS: dict[str, Option] = {
    name: annotation.__metadata__[0] for name, annotation in RunOptions.__annotations__.items()
}

RESCORE_OPTIONS = (
    "name",
    "concurrency",
    "tags",
    "ids",
    "arms",
    "metric",
    "margin",
    "cache",
    "max_cost_usd",
    "baseline",
    "save",
    "progress",
)
"""The options that still mean something when a stored run's answers are scored again."""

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
"""The options that `improve` takes too."""
