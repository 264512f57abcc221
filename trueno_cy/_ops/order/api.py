"""Order statistics, sorting and searching."""

from trueno_cy._ops.order.lookups import digitize, interp, searchsorted
from trueno_cy._ops.order.quantiles import (
    median,
    nanmedian,
    nanpercentile,
    nanquantile,
    percentile,
    quantile,
)
from trueno_cy._ops.order.sorts import argpartition, argsort, partition, sort, top_k, unique

__all__ = [
    "argpartition",
    "argsort",
    "digitize",
    "interp",
    "median",
    "nanmedian",
    "nanpercentile",
    "nanquantile",
    "partition",
    "percentile",
    "quantile",
    "searchsorted",
    "sort",
    "top_k",
    "unique",
]
