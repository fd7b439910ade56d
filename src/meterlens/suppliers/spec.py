"""The inputs, methods and options of this analysis."""

from meterlens.core.spec import Analysis, Input
from meterlens.metrology.spec import VERDICT_OPTIONS

SUPPLIERS = Analysis(
    name="suppliers",
    package="suppliers",
    entry="meterlens.suppliers.analysis:analyse",
    inputs=(
        Input("errors", "errors", required=True, positional=True, needs=("manufacturer",)),
        Input("meters", "meters"),
        Input("bench", "positions"),
    ),
    methods=("effects", "kmeans"),
    options=VERDICT_OPTIONS,
)
