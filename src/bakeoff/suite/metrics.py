"""The `metric`, `margin` and `gate` keys of a suite."""

from bakeoff.core.metric import MetricChoice
from bakeoff.core.run import Selection
from bakeoff.suite.case_loader import CaseLoader
from bakeoff.suite.document import ProblemCollector
from bakeoff.suite.spec import Spec


def read_metric(
    spec: Spec, selection: Selection, loader: CaseLoader, findings: ProblemCollector
) -> MetricChoice | None:
    """The metric that this run names, if any. A flag wins over the suite."""
    named = MetricChoice(spec.metric) if isinstance(spec.metric, str) else spec.metric
    if selection.metric and not (named and named.name == selection.metric):
        return MetricChoice(selection.metric)
    return named
