"""Check the ledger against energy and voltage, by the default method or a published one."""

from functools import partial

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from meterlens.core.context import Context
from meterlens.core.data import Data
from meterlens.core.findings import Findings, LeftOut
from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.topology.arrays import Ints
from meterlens.topology.decide import decide
from meterlens.topology.evidence import gather_evidence
from meterlens.topology.judgement import with_site_verdicts
from meterlens.topology.losses import line_losses
from meterlens.topology.network import NOWHERE, Network, build_network
from meterlens.topology.present.curves import Exhibits
from meterlens.topology.present.page import present
from meterlens.topology.present.tables import Outcome
from meterlens.topology.use import daily_use
from meterlens.topology.voltage.panel import Panel, build_panel
from meterlens.topology.voltage.survey import survey
from meterlens.topology.voltage.weigh import weigh_voltage


def analyse(data: Data, context: Context) -> Findings:
    # Sums come out the same on every machine only if BLAS does not split them.
    with threadpool_limits(1):
        return _analyse(data, context)


def _analyse(data: Data, context: Context) -> Findings:
    options = context.options
    band = options["loss_low"], options["loss_high"]
    if band[0] >= band[1]:
        raise InputError(Message("topology.problem.band", low=band[0], high=band[1]))
    network = build_network(data)
    use = daily_use(network, data.energy) if data.energy else None
    panel = build_panel(network, data.voltage) if data.voltage else None
    if context.method == "evidence":
        context.progress(Message("topology.step.clocks"))
        surveyed = survey(network, panel, context) if panel else None
        context.progress(Message("topology.step.voltage"))
        voltage = weigh_voltage(network, surveyed, context) if surveyed else None
        everywhere: list[Ints] = [np.arange(len(network.areas))]
        regions = surveyed.groups if surveyed else everywhere
        choices = gather_evidence(network, voltage, use, regions, context)
        judgement = decide(choices, voltage, use, options["min_probability"])
        exhibits = Exhibits(network, surveyed, voltage)
    else:
        from meterlens.topology.published.method import judge

        judgement = judge(network, panel, use, context)
        exhibits = Exhibits(network, None, None)
    judgement = with_site_verdicts(network, judgement)
    losses = None
    if use:
        under = partial(line_losses, network, use, options["min_read"])
        losses = (
            under(network.recorded, np.zeros(network.size, int), network.recorded),
            under(judgement.area, judgement.since, judgement.before),
        )
    outcome = Outcome(network, judgement, use, losses, band)
    return present(outcome, exhibits, context.method, _left_out(data, network, panel))


def _left_out(data: Data, network: Network, panel: Panel | None) -> list[LeftOut]:
    assert data.ledger is not None
    meters = {"other_role": data.ledger.filter(pl.col("role") == "other")["meter_id"]}
    if data.voltage and panel:
        read = pl.concat(group.channels["meter_id"] for group in data.voltage.groups).unique()
        number = network.number(read)
        meters["dull_voltage"] = read.filter((number != NOWHERE) & ~np.isin(number, panel.meter))
    if data.verdicts is not None:
        named = data.verdicts["meter_id"].unique()
        number = network.number(named)
        meters["stray_verdict"] = named.filter((number == NOWHERE) | network.is_transformer[number])
    return [
        LeftOut(Message(f"topology.left_out.{why}"), len(ids), rows=ids.sort().to_frame("meter_id"))
        for why, ids in meters.items()
        if len(ids)
    ]
