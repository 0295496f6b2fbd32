"""Loads the apps of a suite that captures their model calls, on a machine that may have no key."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bakeoff.capture.keys import lacks_keys, placeholder_keys
from bakeoff.core.run import Selection
from bakeoff.gateway.route import Route
from bakeoff.suite.code import CodeLoader
from bakeoff.suite.models import Models
from bakeoff.suite.spec import Spec
from bakeoff.support.errors import InvalidError, SuiteError
from bakeoff.targets.target import AppOptions

if TYPE_CHECKING:
    from bakeoff.capture.attempt import Capture
    from bakeoff.capture.request import AppRequest


class AppLoader:
    """Imports Python arms, and sets up `capture` for the arms that have it.

    An SDK's client refuses to be made without a key, yet a replay, a dry run and `validate` must
    work with none. So a captured app is imported with placeholder keys where need be.
    """

    def __init__(self, spec: Spec, selection: Selection, models: Models, code: CodeLoader) -> None:
        self._spec, self._models, self._code = spec, models, code
        self._is_offline = selection.is_offline
        # An arm without `capture` may be the first to import a captured arm's file.
        self._has_capture = any(
            isinstance(entry, Mapping) and entry.get("capture") for entry in spec.arms.values()
        )
        self.import_error: str | None = None
        """What went wrong without the placeholders, which must stop a live run."""

    def function(self, reference: Any) -> Callable[..., Any]:
        if not (self._has_capture and lacks_keys()):
            return self._code.function(reference)
        error = None
        if not self._is_offline:
            try:
                return self._code.function(reference)
            except (SuiteError, InvalidError) as raised:
                error = str(raised)
        with placeholder_keys():
            function = self._code.function(reference)
        self.import_error = self.import_error or error
        return function

    def capture(self, options: AppOptions) -> "Capture | None":
        if not options.capture:
            return None
        from bakeoff.capture.attempt import Capture

        return Capture(self._find_route, options.record)

    @cached_property
    def _find_route(self) -> "Callable[[AppRequest], Route]":
        from bakeoff.suite.app_models import AppModels

        listed = [route for _, route in self._models.routes(()).values() if route]
        return AppModels(self._models, listed, self._spec.defaults).find
