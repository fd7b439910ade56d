"""The inputs, methods and options of this analysis."""

from meterlens.core.spec import Analysis, Input
from meterlens.metrology.spec import VERDICT_OPTIONS

BENCH = Analysis(
    name="bench",
    package="bench",
    entry="meterlens.bench.analysis:analyse",
    inputs=(
        Input("errors", "errors", required=True, positional=True, needs=("position",)),
        Input("meters", "meters"),
        Input("verdicts", "bench_verdicts"),
    ),
    methods=("signatures", "lof", "lof-tsvm"),
    options=VERDICT_OPTIONS,
    splits=True,
)
