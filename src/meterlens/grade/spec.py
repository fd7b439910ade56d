"""The inputs, methods and options of this analysis."""

from meterlens.core.spec import Analysis, Input
from meterlens.metrology.spec import VERDICT_OPTIONS

GRADE = Analysis(
    name="grade",
    package="grade",
    entry="meterlens.grade.analysis:analyse",
    inputs=(
        Input("errors", "errors", required=True, positional=True, needs=("stage",)),
        Input("meters", "meters"),
    ),
    methods=("shrinkage", "stacking"),
    options=VERDICT_OPTIONS,
)
