"""Whose meters are best? The entry to every method."""

from meterlens.core.context import Context
from meterlens.core.data import Data
from meterlens.core.findings import Findings
from meterlens.core.message import Message
from meterlens.suppliers.deliveries import receive


def analyse(data: Data, context: Context) -> Findings:
    assert data.errors is not None
    context.progress(Message("suppliers.progress.verdicts"))
    deliveries = receive(data.errors, data.bench, context.options)
    context.progress(Message("suppliers.progress.rating"))
    if context.method in ("kmeans", "fuzzy-cmeans"):
        from meterlens.suppliers.published.findings import find
    else:
        from meterlens.suppliers.effects.findings import find
    return find(deliveries, context)
