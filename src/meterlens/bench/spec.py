"""The inputs, methods and options of this analysis."""

from meterlens.core.spec import Analysis, Input, Option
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
    methods=("signatures", "lof", "lof-tsvm", "iforest", "ocsvm"),
    options=(
        *VERDICT_OPTIONS,
        Option("threshold", float, 0.5, low=0.05, high=0.9999),
        Option("smallest_fault", float, 0.01, low=0.001, high=1.0),
        Option("whisker", float, 0.75, low=0.0, high=10.0),
        Option("faulty_share", float, low=0.001, high=0.5),
        Option("verdict_error", float, 0.05, low=0.0, high=1.0),
    ),
    splits=True,
)
