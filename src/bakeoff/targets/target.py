"""What every target offers the engine."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from msgspec import Struct, field

from bakeoff.core.attempt import ErrorSource
from bakeoff.core.case import Case
from bakeoff.core.identity import (
    ArmIdentity,
    arm_fingerprint,
    code_fingerprint,
    program_cache_identity,
    program_recording_key,
)
from bakeoff.core.outcome import Outcome, separate_reasoning
from bakeoff.core.run import ArmRecord
from bakeoff.gateway.calls import TargetCall
from bakeoff.gateway.route import Route
from bakeoff.gateway.session import CallSession
from bakeoff.providers.http import Http
from bakeoff.support.errors import ErrorCollector, suggest
from bakeoff.support.privacy import without_credentials
from bakeoff.support.template import Template
from bakeoff.support.validation import Count, Seconds
from bakeoff.support.values import as_written

if TYPE_CHECKING:
    from bakeoff.capture.attempt import Capture


class Target(ABC):
    """Turns a case into an outcome. Its attributes tell the planner what it needs and gives."""

    error_source: ClassVar[ErrorSource] = "target"

    variables: frozenset[str]
    """The case values that it names."""
    templates: Sequence[Template] = ()
    routes: Sequence[Route] = ()
    """The models that it calls."""
    helper_routes: Sequence[Route] = ()
    """The models that play against it, such as a simulated user."""
    capture: "Capture | None" = None
    """Set if it is an app whose own model calls go through the gateway."""
    is_conversation = False
    """Whether it calls the user's program once for each turn."""
    reads_whole_case = False
    reads_case_files = False
    """Whether a case's values name files for it, such as images."""
    uses_http = False
    is_replayed = True
    """Whether a replay answers in its place."""
    is_agent = False
    gives_trace = True
    """Whether its outcomes can say which tools were called."""
    unreported: Collection[str] = ()
    """The kinds of event that it is known to leave out of its trace."""
    has_price = True
    """False if it is known to spend money that it cannot count."""

    @abstractmethod
    def definition(self) -> dict[str, Any]:
        """What the suite says of it, in terms that hold on any machine."""

    def code_files(self) -> Iterable[Path]:
        """The files that are known to hold its code: editing one makes old answers stale."""
        return ()

    def address(self) -> Any:
        """What its answers depend on here and might not on another machine, such as a URL."""
        return None

    @cached_property
    def identity(self) -> ArmIdentity:
        return ArmIdentity(self.definition(), code_fingerprint(self.code_files()), self.address())

    def case_file_checksums(self, case: Case) -> Iterable[str]:
        """A checksum of each file that `case` names for it, if it `reads_case_files`."""
        return ()

    def record(self, arm: str) -> ArmRecord:
        """The arm as a stored run and a baseline describe it."""
        return ArmRecord(arm, fingerprint=arm_fingerprint(self.definition()))

    @abstractmethod
    def request(self, case: Case) -> Any:
        """What it would be asked for `case`, without asking. Raises `InvalidError`."""

    def require(self) -> None:  # noqa: B027
        """Raise `InvalidError` if this machine lacks something, such as a key or a program."""

    async def preflight(self, case: Case, skill: str | None) -> None:  # noqa: B027
        """Try it for free. Raise `InvalidError` if it is not as declared, or lacks `skill`."""

    @abstractmethod
    async def run(self, case: Case, session: CallSession) -> Outcome:
        """Make its calls through `session`. Raises `CallError` if there is no answer."""


class CallOptions(Struct, frozen=True, kw_only=True):
    """What may stand beside `python`, `http` or `command` in an arm."""

    timeout: Seconds | None = None
    retries: Count | None = None
    cache: bool = False
    record: bool = True
    bound: dict[str, Any] = field(default_factory=dict, name="with")
    """A function's keyword arguments, or else template variables. They win over a case's."""
    sweep: dict[str, list[Any]] | None = None
    """Values to try in `with`. Each combination becomes an arm, such as `rag[k=3]`."""


class AppOptions(CallOptions, frozen=True, kw_only=True):
    """What may stand beside `python` or `command` in an arm."""

    capture: bool = False
    """Send the app's own model calls through bakeoff, to be priced, cached, recorded and traced."""


class OwnCodeTarget(Target):
    """The user's own program. It is cached only on request, since its code can change unseen."""

    default_retries: ClassVar[int | None] = 0
    calls_through_gateway = False
    """Whether it calls models through the gateway, which then keeps those calls instead."""

    def __init__(self, options: CallOptions, capture: "Capture | None" = None) -> None:
        self._options, self.is_replayed, self.capture = options, options.record, capture
        if capture:
            self._keep_model_calls_instead()

    def _keep_model_calls_instead(self) -> None:
        """Run the program every time, and cache and record the model calls that it makes."""
        self.calls_through_gateway = self.uses_http = True
        self.is_replayed = False

    @abstractmethod
    async def send(self, request: Any, http: Http, session: CallSession) -> Outcome:
        """Make one call with what `request` returned."""

    async def run(self, case: Case, session: CallSession) -> Outcome:
        return await self._call(partial(self.request, case), self._values_read(case), session)

    def _values_read(self, case: Case) -> dict[str, Any]:
        if self.reads_whole_case:
            return dict(case.values)
        return {name: case[name] for name in sorted(self.variables & case.values.keys())}

    def _call(
        self, request: Callable[[], Any], values: Mapping[str, Any], session: CallSession
    ) -> Awaitable[Outcome]:
        """Call the program once. The cache and recordings know the call by `values`."""

        async def send(http: Http) -> Outcome:
            return separate_reasoning(await self.send(request(), http, session))

        options = self._options
        if "id" in values and session.origin.former_case:
            # The caches and recordings of release 0.1 hold the id that it derived.
            values = {**values, "id": session.origin.former_case}
        key = program_recording_key(session.origin.arm, self.identity, values)
        is_cached = options.cache and not self.calls_through_gateway
        call = TargetCall(
            send,
            timeout=options.timeout,
            retries=self.default_retries if options.retries is None else options.retries,
            recording_key=key if self.is_replayed else None,
            cache_identity=program_cache_identity(key, self.identity) if is_cached else None,
            is_billed=not self.calls_through_gateway,
        )
        return session.call(call)


class TemplatedTarget(OwnCodeTarget):
    """A command or an endpoint, whose request is made of templates over the case and `with`."""

    def _use_templates(self, templates: Sequence[Template]) -> None:
        """Take `templates` as its own. Raises `InvalidError` for a `with` that none of them use."""
        self.templates = templates
        named = frozenset(name for each in templates for name in each.variables)
        self.variables = named - self._options.bound.keys()
        mistakes = ErrorCollector()
        for name in self._options.bound:
            if name not in named:
                remedy = suggest(name, sorted(self.variables)) if self.variables else ""
                mistakes.add(f"no template uses {{{{ {name} }}}}, which is given. {remedy}".strip())
        mistakes.raise_any()

    def _values(self, case: Case) -> Mapping[str, Any]:
        bound = self._options.bound
        return {**case.values, **bound} if bound else case.values

    def _bound_definition(self) -> dict[str, Any]:
        bound = self._options.bound
        return {"with": without_credentials(as_written(bound))} if bound else {}
