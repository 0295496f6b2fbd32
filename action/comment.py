"""The GitHub Action's step that keeps one comment on the pull request up to date."""

import hashlib
import json
import os
from collections.abc import Iterator
from http.client import HTTPException
from itertools import count
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

PAGE_SIZE = 100


def main() -> None:
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    if "pull_request" not in event:
        return
    key = hashlib.sha256(os.environ["BAKEOFF_ACTION_KEY"].encode()).hexdigest()[:12]
    report = Path(os.environ["BAKEOFF_ACTION_REPORT"]).read_text(encoding="utf-8")
    try:
        post(int(event["pull_request"]["number"]), f"<!-- bakeoff {key} -->\n", report)
    except (OSError, HTTPException, ValueError) as error:
        # The gate decides the job. A fork's pull request, for one, gets a token that cannot write.
        cause = f"HTTP {error.code}" if isinstance(error, HTTPError) else type(error).__name__
        print(
            f"::warning::The comment could not be made ({cause}). It needs the permission "
            "`pull-requests: write`. The report is in the job summary."
        )


def post(number: int, marker: str, report: str) -> None:
    """Edit the comment that starts with `marker`, or else make it."""
    issues = f"/repos/{os.environ['GITHUB_REPOSITORY']}/issues"
    body = {"body": marker + report}
    for comment in comments(f"{issues}/{number}/comments"):
        if (comment.get("body") or "").startswith(marker) and is_ours(comment.get("user") or {}):
            request("PATCH", f"{issues}/comments/{int(comment['id'])}", body)
            return
    request("POST", f"{issues}/{number}/comments", body)


def comments(path: str) -> Iterator[dict[str, Any]]:
    for page in count(1):
        found = request("GET", f"{path}?per_page={PAGE_SIZE}&page={page}")
        yield from found
        if len(found) < PAGE_SIZE:
            return


def is_ours(author: dict[str, Any]) -> bool:
    """Anyone can copy the marker, and could then edit the report that was written over theirs."""
    if author.get("type") == "Bot":
        return True
    try:
        return bool(author.get("login") == request("GET", "/user")["login"])
    except HTTPError:  # A workflow's own token belongs to no user.
        return False


def request(method: str, path: str, body: dict[str, str] | None = None) -> Any:
    message = Request(
        os.environ["GITHUB_API_URL"] + path,
        data=json.dumps(body).encode() if body else None,
        headers={"Accept": "application/vnd.github+json", "Content-Type": "application/json"},
        method=method,
    )
    message.add_unredirected_header("Authorization", f"Bearer {os.environ['BAKEOFF_ACTION_TOKEN']}")
    with urlopen(message, timeout=30) as response:
        return json.load(response)


if __name__ == "__main__":
    main()
