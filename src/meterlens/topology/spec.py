"""The inputs, methods and options of this analysis."""

from meterlens.core.spec import Analysis, Input, Option

TOPOLOGY = Analysis(
    name="topology",
    package="topology",
    entry="meterlens.topology.analysis:analyse",
    inputs=(
        Input("ledger", "ledger", required=True),
        Input("energy", "energy"),
        Input("voltage", "voltage"),
        Input("verdicts", "topology_verdicts"),
    ),
    any_of=("energy", "voltage"),
    methods=("evidence", "sgdr-ocsvm", "sgdr", "sgd", "ocsvm", "iforest"),
    options=(
        Option("loss_low", float, -2.0, low=-100, high=100, advanced=False),
        Option("loss_high", float, 8.0, low=-100, high=100, advanced=False),
        Option("min_read", float, 90.0, low=0, high=100),
        Option("min_probability", float, 0.6, low=0.5, high=1),
        Option("windows", int, 6, low=3, high=7),
    ),
    splits=True,
)
