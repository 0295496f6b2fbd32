"""The GitHub Action's step that runs the suites and writes the job summary.

It succeeds whatever the gate says, so that the comment is still made. A later step fails the job.
"""

import glob
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path


def main() -> None:
    report = Path(tempfile.mkdtemp(dir=os.environ["RUNNER_TEMP"]), "report.md")
    command = [sys.executable, "-P", "-m", "bakeoff", "run", "--output", str(report)]
    code = subprocess.run([*command, *arguments()], check=False).returncode
    if code < 0:  # A signal ended it, so the run is incomplete.
        code = 3
    if not report.exists():
        # An earlier push's comment must not be left to say that the gate holds.
        text = f"## bakeoff\n\n**There is no report (exit code {code}).** The job's log says why.\n"
        report.write_text(text, encoding="utf-8")
    append_to("GITHUB_STEP_SUMMARY", report.read_text(encoding="utf-8"))
    append_to("GITHUB_OUTPUT", f"exit-code={code}\nreport={report}\n")


def arguments() -> list[str]:
    """The arguments of `bakeoff run`, from the action's inputs."""
    flags = []
    if replay := os.environ["BAKEOFF_ACTION_REPLAY"]:
        flags.append(f"--replay={replay}")
    if target := fetch_target_branch():
        flags.append(f"--since={target}")
    suites = [
        suite
        for pattern in shlex.split(os.environ["BAKEOFF_ACTION_SUITES"])
        for suite in sorted(glob.glob(pattern, recursive=True)) or [pattern]  # noqa: PTH207
    ]
    return [*flags, *shlex.split(os.environ["BAKEOFF_ACTION_ARGUMENTS"]), "--", *suites]


def fetch_target_branch() -> str | None:
    """Git's name for the branch that the pull request goes into, which a checkout may lack."""
    if not (branch := os.environ.get("GITHUB_BASE_REF")):
        return None
    local = f"refs/remotes/origin/{branch}"
    if git("rev-parse", "--verify", local) or git(
        "fetch", "--no-tags", "--depth=1", "origin", f"+refs/heads/{branch}:{local}"
    ):
        return f"origin/{branch}"
    print("::warning::The target branch could not be fetched, so a renewed baseline is not shown.")
    return None


def git(*words: str) -> bool:
    return subprocess.run(["git", *words], capture_output=True, check=False).returncode == 0


def append_to(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8") as file:
        file.write(text)


if __name__ == "__main__":
    main()
