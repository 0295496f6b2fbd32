"""The sizes past which bakeoff refuses. docs/suite.md lists them for users."""

MB = 2**20

SUITE_BYTES = 20 * MB
TEXT_SIZE = 32 * MB  # This is for one case, rendered prompt or reply.
NESTING = 100
YAML_NODES = 1_000_000
REGEX_SECONDS = 2
CONCURRENCY = 4096


def too_large(what: str, limit: int = TEXT_SIZE) -> str:
    """Word the refusal of `what`, such as "this case", for being over `limit`."""
    return f"{what} is over the limit of {limit // MB} MB"


TOO_DEEP = f"nesting is over the limit of {NESTING} levels"
