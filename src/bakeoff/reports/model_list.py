"""The list of models and their prices."""

from collections.abc import Sequence

from bakeoff.providers.price_table import Listing
from bakeoff.reports.blocks import Line, Section, Table
from bakeoff.support.wording import UNKNOWN, dollars


def sections(listings: Sequence[Listing]) -> list[Section]:
    if not listings:
        return [Section("", [Line("No model matches.")])]
    rows = [
        [
            each.id,
            dollars(each.input_price),
            dollars(each.output_price),
            f"{each.context / 1000:,.0f}k" if each.context else UNKNOWN,
        ]
        for each in listings
    ]
    note = Line("Prices are for a million tokens, at the lowest tier.", "quiet")
    return [Section("", [Table(["Model", "Input", "Output", "Context"], rows), note])]
