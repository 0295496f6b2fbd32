"""A run's lanes, and what they share."""

from collections.abc import Hashable

from bakeoff.gateway.breaker import Breaker
from bakeoff.gateway.calls import TargetCall
from bakeoff.gateway.policy import CallPolicy
from bakeoff.gateway.route import Route
from bakeoff.gateway.slots import Slots
from bakeoff.gateway.throttle import Throttle
from bakeoff.support.limits import CONCURRENCY


class CallPolicies:
    """Arms on one model share its throttle, and models on one account stop together."""

    def __init__(self, run_slots: Slots) -> None:
        self._run_slots = run_slots
        self._policies: dict[Hashable, CallPolicy] = {}
        self._models: dict[Hashable, tuple[Throttle, Breaker]] = {}
        self._accounts: dict[Hashable, Breaker] = {}
        self._own_accounts: dict[str, Throttle] = {}
        self.whole_run = Breaker("any arm")
        self._cores = Throttle(1, run_slots)

    def for_model(self, route: Route) -> CallPolicy:
        if route not in self._policies:
            model, backend = route.model, route.backend
            account = self._accounts.setdefault(
                backend.account(), Breaker(route.vendor, "auth", "quota", "unreachable")
            )
            fresh = Throttle(CONCURRENCY, self._run_slots), Breaker(model.model, "not_found")
            throttle, breaker = self._models.setdefault((account, route.name_at_vendor), fresh)
            if backend.in_process:
                throttle = self._cores
            elif model.requests_per_minute:
                throttle.space(model.requests_per_minute)
            retries = 0 if backend.in_process else model.retries
            breakers = self.whole_run, account, breaker
            self._policies[route] = CallPolicy(
                model.model, model.timeout, retries, throttle, breakers, self._run_slots
            )
        return self._policies[route]

    def for_target(self, arm: str, call: TargetCall) -> CallPolicy:
        """A 404 or a 403 from the user's own service may be about one case, so neither stops it."""
        if arm not in self._policies:
            throttle = Throttle(CONCURRENCY, self._run_slots)
            if call.account:
                throttle = self._own_accounts.setdefault(call.account, throttle)
            if call.spacing:
                throttle.space(60 / call.spacing)
            breakers = self.whole_run, Breaker(arm, "unreachable")
            self._policies[arm] = CallPolicy(
                arm, call.timeout, call.retries, throttle, breakers, self._run_slots
            )
        return self._policies[arm]
