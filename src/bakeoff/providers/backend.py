"""What the gateway needs from anything that answers a request."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from importlib.util import find_spec
from typing import Any

from bakeoff.core.model import Request, Settings
from bakeoff.core.outcome import Outcome
from bakeoff.providers.http import Http
from bakeoff.providers.protocols.wire import Charges
from bakeoff.support.errors import ErrorCollector, InvalidError
from bakeoff.support.validation import given_fields


class Backend(ABC):
    """What answers a model's requests: an HTTP endpoint, a local model or the user's provider."""

    is_free = False
    reports_cost = False
    price_list: str | None = None
    """The vendor's name in genai-prices."""
    uses_http = False
    embeds = False
    in_process = False
    """Whether it uses this machine's cores, in which case all such backends take turns."""
    takes_images = True
    takes_pdfs = True
    takes_schemas = False
    """Whether all its models can be held to a JSON Schema."""
    takes_cache_points = False
    has_batches = False

    @abstractmethod
    def identity(self) -> Any:
        """Return what tells this backend's answers from another's in a cache key. Never a key."""

    def former_identity(self) -> Any:
        """Return the identity that release 0.1 gave this backend, if it differs."""
        return None

    def definition(self) -> dict[str, Any]:
        """Return what the suite says of this backend that can change an answer on any machine."""
        return {}

    def account(self) -> Any:
        """Return a value that is equal for backends which one bad key or spent quota stops."""
        return self

    def charges(self, raw: Any) -> Charges:
        """Return what a raw reply says about its price, besides its tokens."""
        return Charges()

    def verify(self, settings: Settings) -> None:  # noqa: B027
        """Raise `InvalidError` for a setting that cannot be honoured."""

    def require(self) -> None:  # noqa: B027
        """Raise `InvalidError` if this machine lacks something, such as a key."""

    def prepare(self) -> None:  # noqa: B027
        """Do any slow one-off work, such as a download, before the run starts."""

    @abstractmethod
    async def complete(self, request: Request, http: Http) -> Outcome:
        """Make one call, with no retry. A failure is a `CallError`."""


def require_extra(extra: str, *libraries: str) -> None:
    """Raise `InvalidError`, with the command that installs them, if any library is missing."""
    if not all(map(_is_installed, libraries)):
        from importlib.metadata import requires

        # The libraries' own names work wherever bakeoff itself was installed from.
        lines = (line.partition(";") for line in requires("bakeoff") or ())
        wanted = [f'"{name}"' for name, _, marker in lines if extra in marker.replace("extra", "")]
        raise InvalidError(f"this needs the `{extra}` extra: pip install {' '.join(wanted)}")


def _is_installed(library: str) -> bool:
    try:
        return find_spec(library) is not None
    except ModuleNotFoundError:  # The package that would hold it is missing too.
        return False


def refuse_settings(settings: Settings, names: Collection[str], who: str, remedy: str) -> None:
    """Refuse the named settings, since dropping one would make the run measure something else."""
    mistakes = ErrorCollector()
    for name, value in given_fields(settings).items():
        if name in names and value is not False:
            mistakes.add(f"{who} cannot honour `{name}`. {remedy}", name)
    mistakes.raise_any()
