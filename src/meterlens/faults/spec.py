"""The inputs, methods and options of this analysis."""

from meterlens.core.spec import Analysis, Input

FAULTS_TRAIN = Analysis(
    name="faults_train",
    package="faults",
    entry="meterlens.faults.train:analyse",
    inputs=(
        Input("faults", "faults", required=True, positional=True, needs=("fault_type",)),
        Input("meters", "meters"),
    ),
    methods=("shrinkage", "fusion"),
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
