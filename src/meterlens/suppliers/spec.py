"""The inputs, methods and options of this analysis."""

from meterlens.core.spec import Analysis, Input, Option
from meterlens.metrology.spec import VERDICT_OPTIONS

ACCEPTANCE_OPTIONS = (
    Option("purchase_share", float, low=0.01, high=1, advanced=False),
    Option("pass_rate", float, 0.98, low=0, high=1, advanced=False),
)

PUBLISHED_OPTIONS = (
    Option("gross_errors", str, "3sigma", ("3sigma", "grubbs", "keep")),
    Option("fill", str, "drop", ("drop", "min", "median", "mean", "max", "value")),
    Option("fill_value", float, 0.0),
    Option("sampling", str, "random", ("random", "systematic", "cluster", "stratified", "none")),
    Option("sample_size", int, 30_000, low=10),
    Option("clusters", int, low=2, high=20),
    Option("band", float, low=0),
    Option("fine_bands", str, "0.02,0.03,0.04"),
)

SUPPLIERS = Analysis(
    name="suppliers",
    package="suppliers",
    entry="meterlens.suppliers.analysis:analyse",
    inputs=(
        Input("errors", "errors", required=True, positional=True, needs=("manufacturer",)),
        Input("meters", "meters"),
        Input("bench", "positions"),
    ),
    methods=("effects", "kmeans", "fuzzy-cmeans"),
    options=(*VERDICT_OPTIONS, *ACCEPTANCE_OPTIONS, *PUBLISHED_OPTIONS),
)
