"""Chooses the cases that went wrong in an earlier run, for `--only`."""

from bakeoff.api.options import RunOptions
from bakeoff.api.run import open_run
from bakeoff.store.database import Database
from bakeoff.store.runs import StoredRun, list_runs
from bakeoff.support.errors import UsageError
from bakeoff.support.wording import quote

_STATUSES = {"failed": "fail", "errors": "error"}


class NothingToRerunError(UsageError):
    """No case of the earlier run went the way that `--only` asks for."""


def ids_to_rerun(options: RunOptions, suite: str, database: Database) -> list[str]:
    """The cases with a failed attempt, or with an error, among the arms and ids that are chosen.

    They come from the run that `from_run` names, or else from the suite's latest.
    """
    only = options.get("only")
    if only is None:
        raise UsageError("--from names the run for --only. Add `--only failed` or `--only errors`.")
    if only not in _STATUSES:
        raise UsageError(f"only: must be `failed` or `errors`, not {quote(only)}.")
    run = open_run(options.get("from_run") or _latest_id(suite, database))
    arms, wanted = options.get("arms"), set(options.get("ids", ()))
    ids = [
        attempt.case
        for attempt in run.attempts
        if attempt.status == _STATUSES[only]
        and (not arms or attempt.arm in arms)
        and (not wanted or attempt.case in wanted)
    ]
    if not ids:
        happened = "failed" if only == "failed" else "had an error"
        raise NothingToRerunError(
            f"no case {happened} in run {run.name}, so there is nothing to run."
        )
    return list(dict.fromkeys(ids))


def _latest_id(suite: str, database: Database) -> str:
    for run in list_runs(database, suite):
        if isinstance(run, StoredRun):
            return run.record.id
    raise UsageError(f"`{suite}` has no earlier run. Run it whole first, or name one with --from.")
