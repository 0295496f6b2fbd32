"""What a run is expected to cost."""

from collections.abc import Mapping

from msgspec import Struct


class Estimate(Struct, frozen=True):
    """The calls that one arm or judge has still to make, and their cost. `None` is unknown."""

    name: str
    model: str | None
    calls: int
    cached: int
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    """A likely figure."""
    ceiling_usd: float | None
    """The cost if every reply ran to `max_tokens`."""


class Forecast(Struct, frozen=True):
    """What a run would call and cost, from `Suite.dry_run`, for each arm and judge.

    `cost_usd` is a likely figure, and `ceiling_usd` the most that it can come to. Each is `None`
    if some part is unknown, and `unpriced` then names the models that have no price.
    """

    arms: Mapping[str, Estimate]
    judges: Mapping[str, Estimate]
    max_cost_usd: float | None
    """What is left of the budget."""
    is_batch: bool = False
    """Whether calls that can go in a batch are counted at batch prices."""

    @property
    def estimates(self) -> list[Estimate]:
        return [*self.arms.values(), *self.judges.values()]

    @property
    def calls(self) -> int:
        return sum(each.calls for each in self.estimates)

    @property
    def known_cost_usd(self) -> float:
        return sum(each.cost_usd or 0 for each in self.estimates)

    @property
    def cost_usd(self) -> float | None:
        return None if self.unpriced else self.known_cost_usd

    @property
    def ceiling_usd(self) -> float | None:
        ceilings = [each.ceiling_usd for each in self.estimates]
        return None if None in ceilings else sum(filter(None, ceilings))

    @property
    def unpriced(self) -> list[str]:
        """The models, and the arms of other kinds, whose calls have no known price."""
        return list(
            dict.fromkeys(
                each.model or each.name for each in self.estimates if each.cost_usd is None
            )
        )

    @property
    def is_over_budget(self) -> bool:
        return self.max_cost_usd is not None and self.known_cost_usd > self.max_cost_usd
