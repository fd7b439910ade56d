"""The inputs, methods and options of this analysis."""

from meterlens.core.spec import Analysis, Input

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
    methods=("evidence", "sgdr-ocsvm"),
    splits=True,
)
