"""The entry to the bench analysis."""

from meterlens.bench.layout import lay_out
from meterlens.core.context import Context
from meterlens.core.data import Data
from meterlens.core.findings import Findings


def analyse(data: Data, context: Context) -> Findings:
    assert data.errors is not None
    layout = lay_out(data.errors.tests, data.verdicts)
    # Each is imported only when chosen: the published methods need scikit-learn.
    if context.method == "signatures":
        from meterlens.bench.signatures.findings import find
    else:
        from meterlens.bench.published.findings import find
    return find(data.errors, layout, context)
