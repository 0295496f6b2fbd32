"""What the gateway needs from anything that answers a request."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from importlib.util import find_spec
from typing import Any

from bakeoff.core.model import Request, Settings
from bakeoff.core.outcome import Outcome
from bakeoff.providers.http import Http
from bakeoff.support.errors import ErrorCollector, InvalidError
from bakeoff.support.validation import given_fields


class Backend(ABC):
    is_free = False
    reports_cost = False
    price_list: str | None = None
    """Its name in genai-prices."""
    uses_http = False
    embeds = False
    in_process = False
    """It uses this machine's cores, so all such backends share one turn."""
    takes_images = True
    takes_schemas = False
    """Whether all its models can be held to a JSON Schema."""

    @abstractmethod
    def identity(self) -> Any:
        """What tells this backend's answers from another's in a cache key. Never a key."""

    def account(self) -> Any:
        """Equal for backends that one bad key or spent quota would stop together."""
        return self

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
    if not all(map(find_spec, libraries)):
        from importlib.metadata import requires

        # By their own names, which work wherever bakeoff itself was installed from.
        lines = (line.partition(";") for line in requires("bakeoff") or ())
        wanted = [f'"{name}"' for name, _, marker in lines if extra in marker.replace("extra", "")]
        raise InvalidError(f"this needs the `{extra}` extra: pip install {' '.join(wanted)}")


def refuse_settings(settings: Settings, names: Collection[str], who: str, remedy: str) -> None:
    """A setting that is dropped in silence would make the run measure something else."""
    mistakes = ErrorCollector()
    for name, value in given_fields(settings).items():
        if name in names and value is not False:
            mistakes.add(f"{who} cannot honour `{name}`. {remedy}", name)
    mistakes.raise_any()
