"""The paper's patterns and tiers, for one accuracy class."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from meterlens.core.context import Context
from meterlens.core.problems import InputError
from meterlens.stats.kmeans import calinski_harabasz, davies_bouldin, fuzzy_cmeans, kmeans, nearest
from meterlens.stats.robust import Array
from meterlens.suppliers.cohorts import FEWEST_METERS, Cohort
from meterlens.suppliers.published.preparing import Cleaned, clean, sample
from meterlens.suppliers.words import text

CLUSTER_COUNTS = range(2, 9)
# The paper's tiers are "well over 80%", "about 80%" and "under 80%" of errors within a band.
USUAL_SHARE, TIER_EDGES = 0.8, (0.85, 0.75)
ON_THE_EDGE = 1e-6  # an error that equals the band is inside it, whatever binary floats make of it
INDICES = {"clusters": pl.Int64, "davies_bouldin": pl.Float64, "calinski_harabasz": pl.Float64}


@dataclass(frozen=True)
class Rating:
    cohort: Cohort
    cleaned: Cleaned
    maker: Array
    labels: Array
    """The manufacturer and the cluster of each meter kept."""
    centres: Array
    indices: pl.DataFrame
    band: float
    makers: pl.DataFrame
    """The cohort's, with `share`, `tier` and `rank`."""
    fine: pl.DataFrame
    """The first tier's shares within the narrow bands."""


def rate(cohort: Cohort, context: Context) -> Rating:
    options = context.options
    cleaned = clean(cohort.errors, options)
    lot = cohort.lot[cleaned.kept]
    maker = cohort.maker_of_lot[lot]
    rng = np.random.default_rng(context.seed)
    chosen = sample(options["sampling"], options["sample_size"], lot, maker, rng)
    centres, indices = _cluster(cleaned.errors[chosen].astype(np.float64), context)
    labels = nearest(cleaned.errors, centres) if len(lot) else lot

    sizes = np.abs(cleaned.errors)
    band = options["band"]
    if band is None:
        band = float(f"{np.quantile(sizes, USUAL_SHARE):.2g}") if sizes.size else 0.0
    meters = np.bincount(maker, minlength=cohort.makers.height)
    rated = (cohort.makers["meters"].to_numpy() >= FEWEST_METERS) & (meters > 0)

    def share_within(width: float) -> pl.Series:
        inside = (sizes <= width + ON_THE_EDGE).sum(axis=1) / max(sizes.shape[1], 1)
        shares = np.bincount(maker, inside, len(meters)) / np.where(rated, meters, np.nan)
        return pl.Series(shares, nan_to_null=True)

    share = pl.col("share")
    makers = cohort.makers.with_columns(share=share_within(band), band=band).with_columns(
        tier=(share <= TIER_EDGES[0]).cast(pl.Int64) + (share < TIER_EDGES[1]) + 1,
        rank=share.rank("ordinal", descending=True).cast(pl.Int64),
    )
    fine = pl.concat(
        makers.with_columns(share=share_within(width), band=width).filter(tier=1).sort("rank")
        for width in _bands(options["fine_bands"])
    ).select("accuracy_class", "manufacturer", "band", "share")
    return Rating(cohort, cleaned, maker, labels, centres, indices, band, makers, fine)


def _cluster(errors: Array, context: Context) -> tuple[Array, pl.DataFrame]:
    """Return the centres for the k with the lowest Davies-Bouldin index, and each k's indices."""
    cluster = fuzzy_cmeans if context.method == "fuzzy-cmeans" else kmeans
    wanted = context.options["clusters"]
    centres, rows = {}, []
    for k in sorted({*CLUSTER_COUNTS, wanted or CLUSTER_COUNTS[0]}):
        if k < len(errors):
            found = cluster(errors, k, context.seed)
            centres[k] = found.centres
            indices = davies_bouldin(errors, found.labels), calinski_harabasz(errors, found.labels)
            rows.append((k, *indices))
    table = pl.DataFrame(rows, INDICES, orient="row").fill_nan(None)
    scored = table.drop_nulls("davies_bouldin").sort("davies_bouldin", "clusters")
    if wanted in centres:
        return centres[wanted], table
    if scored.height:
        return centres[scored["clusters"][0]], table
    return errors.mean(axis=0, keepdims=True) if len(errors) else errors, table


def _bands(listed: str) -> list[float]:
    try:
        bands = sorted({float(part) for part in re.split(r"[,;，；、\s]+", listed.strip())})
    except ValueError:
        bands = []
    if not bands or not all(0 < band < np.inf for band in bands):
        raise InputError(text("problem.bands", text=listed))
    return bands
