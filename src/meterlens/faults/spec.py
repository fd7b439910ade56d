"""The inputs, methods and options of this analysis."""

from meterlens.core.spec import Analysis, Input, Option
from meterlens.stats.spec import COLUMN_OPTIONS

LEARNERS = ("svm", "tree", "knn", "forest")

FAULTS_TRAIN = Analysis(
    name="faults_train",
    package="faults",
    entry="meterlens.faults.train:analyse",
    inputs=(
        Input("faults", "faults", required=True, positional=True, needs=("fault_type",)),
        Input("meters", "meters"),
    ),
    methods=("shrinkage", "fusion", *LEARNERS),
    options=(
        Option("false_discoveries", float, 0.05, low=0.001, high=0.5),
        *COLUMN_OPTIONS,
        Option("learners", str, "svm,forest"),
        Option("types", int, 8, low=2, high=50),
        Option("balance", float, 0.5, low=0, high=1),
        Option("repeats", int, 2, low=1, high=100),
    ),
)
FAULTS_PREDICT = Analysis(
    name="faults_predict",
    package="faults",
    entry="meterlens.faults.predict:analyse",
    inputs=(
        Input("faults", "faults", required=True, positional=True),
        Input("model", "model", required=True),
        Input("meters", "meters"),
    ),
)
