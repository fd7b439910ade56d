"""Set aside the suspects of the energy fit, learn the rest's voltage, and classify everyone."""

from dataclasses import replace

import numpy as np
import polars as pl

from meterlens.core.context import Context
from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.topology.arrays import Floats, Ints, bridged, slices, split_by, sum_by
from meterlens.topology.judgement import CANNOT_TELL, CONFIRMED, MISPLACED, Judgement, reasons
from meterlens.topology.network import NOWHERE, Network
from meterlens.topology.published.descent import Descent, fit_coefficients
from meterlens.topology.published.figures import paper_figures
from meterlens.topology.published.outliers import LIMITS, Curves, outlier_scores
from meterlens.topology.use import Use
from meterlens.topology.voltage.panel import Panel

HOURS = 48
SUSPECT_BELOW = 0.8  # a coefficient, in any window
MOST_WINDOWS = 7
AREAS_A_PART = 32


def judge(network: Network, panel: Panel | None, use: Use | None, context: Context) -> Judgement:
    """The method finds strangers only: not where they belong, nor who is missing."""
    method, windows = context.method, context.options["windows"]
    descends = method.startswith("sgd")
    detector = next((name for name in LIMITS if method.endswith(name)), None)
    if not (descends and use) and not (detector and panel):
        needs = Message(f"core.kind.{'energy' if descends else 'voltage'}")
        raise InputError(Message("topology.problem.needs", method=method, kind=needs))
    area = np.where(network.is_transformer, NOWHERE, network.recorded)
    members = split_by(area, len(network.areas))

    coefficients = np.full((network.size, 1), np.nan)
    if descends and use:
        context.progress(Message("topology.step.energy"))
        coefficients = _coefficients(network, members, use, context)
    lowest = coefficients[:, :windows].min(1)
    suspect = lowest < SUSPECT_BELOW
    outlying, volts = np.full(network.size, np.nan), None
    if detector and panel:
        context.progress(Message("topology.step.voltage"))
        volts = _two_days(network, panel)
        read = [rows[~np.isnan(volts[rows, 0])] for rows in members]
        parts = (Curves(volts[rows], ~suspect[rows], detector, context.seed) for rows in read)
        for rows, scores in zip(read, context.map(outlier_scores, parts), strict=True):
            outlying[rows] = scores

    by_voltage = ~np.isnan(outlying)
    # Energy decides only where the detector could not be trained.
    trained = sum_by(area, by_voltage, len(members))[area] > 0
    by_energy = ~trained & ~np.isnan(lowest)
    flagged = np.where(by_voltage, outlying > LIMITS.get(detector or "", 1), by_energy & suspect)
    judged = by_voltage | by_energy
    judgement = Judgement(
        status=np.select([flagged, judged], [MISPLACED, CONFIRMED], CANNOT_TELL),
        area=np.where(flagged, NOWHERE, network.recorded),
        score=np.where(by_energy, np.maximum(1 - lowest, 0), outlying),
        reason=reasons(
            ("unlisted", area == NOWHERE),
            ("low_coefficient", flagged & suspect),
            ("outlier", flagged & by_voltage),
            ("inlier", by_voltage & ~flagged),
            ("full_coefficient", by_energy & ~flagged),
            ("not_judged", ~judged),
        ),
        phase=pl.Series([None, "ABC"]).gather(network.three_phase.astype(int)),
        since=np.zeros(network.size, int),
        before=network.recorded,
        on_site=network.visited,
        facts={"_coefficient": lowest},
    )
    figures = paper_figures(network, flagged, coefficients, volts, method, SUSPECT_BELOW)
    return replace(judgement, sections=[figures])


def _coefficients(network: Network, members: list[Ints], use: Use, context: Context) -> Floats:
    """Fit the most windows that the paper tries, so that every number of them can be compared."""
    heads = np.where(network.is_transformer, network.recorded, NOWHERE)
    net = use.forward - use.reverse
    supply = sum_by(heads, net, len(members))
    areas = [area for area, rows in enumerate(members) if len(rows) and supply[area].any()]
    batches = [areas[part] for part in slices(len(areas), AREAS_A_PART)]
    rows = [np.concatenate([members[area] for area in batch]) for batch in batches]
    parts = (
        Descent(
            net[mine],
            np.searchsorted(batch, network.recorded[mine]),
            supply[batch],
            MOST_WINDOWS,
            context.method != "sgd",
            context.seed,
        )
        for batch, mine in zip(batches, rows, strict=True)
    )
    fitted = list(context.map(fit_coefficients, parts))
    coefficients = np.full((network.size, fitted[0].shape[1] if fitted else 1), np.nan)
    for mine, values in zip(rows, fitted, strict=True):
        coefficients[mine] = values
    # No coefficient is fitted to a meter that uses nothing.
    coefficients[~use.read.any(1) | ~net.any(1)] = np.nan
    return coefficients


def _two_days(network: Network, panel: Panel) -> Floats:
    """Return each meter's first 48 hourly readings, phases averaged; NaN if half are missing."""
    curves = replace(panel, step=60, days=min(panel.days, HOURS // 24)).read()
    usable = np.isnan(curves).mean(1) <= 0.5
    for row in np.flatnonzero(usable & np.isnan(curves).any(1)):
        curves[row] = bridged(curves[row])
    meter = np.where(usable, panel.meter, NOWHERE)
    count = sum_by(meter, usable, network.size)
    return sum_by(meter, curves, network.size) / np.where(count > 0, count, np.nan)[:, None]
