"""The inputs, methods and options of this analysis."""

from meterlens.core.spec import Analysis, Input, Option
from meterlens.metrology.spec import VERDICT_OPTIONS
from meterlens.stats.spec import COLUMN_OPTIONS

FEATURES = ("mean", "variance", "mean_abs", "max_abs")
LEARNERS = ("svm", "knn", "gbdt", "xgboost")
MOST_GRADES = 5

GRADE = Analysis(
    name="grade",
    package="grade",
    entry="meterlens.grade.analysis:analyse",
    inputs=(
        Input("errors", "errors", required=True, positional=True, needs=("stage",)),
        Input("meters", "meters"),
    ),
    methods=("shrinkage", "stacking", *LEARNERS),
    options=(
        *VERDICT_OPTIONS,
        Option("grades", int, low=2, high=MOST_GRADES),
        Option("feature", str, "mean_abs", choices=(*FEATURES, "best")),
        *COLUMN_OPTIONS,
        Option("smote", bool, True),
        Option("compare", bool, True),
    ),
)
