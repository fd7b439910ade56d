"""The analyses on offer. A new one is a package and a line here."""

from meterlens.bench.spec import BENCH
from meterlens.core.spec import Analysis
from meterlens.faults.spec import FAULTS_PREDICT, FAULTS_TRAIN
from meterlens.grade.spec import GRADE
from meterlens.suppliers.spec import SUPPLIERS
from meterlens.topology.spec import TOPOLOGY

ANALYSES: dict[str, Analysis] = {
    analysis.name: analysis
    for analysis in (TOPOLOGY, BENCH, SUPPLIERS, GRADE, FAULTS_TRAIN, FAULTS_PREDICT)
}
