"""Arithmetic on items that belong to owners, mostly stored in one run for each."""

import numpy as np

from .typing import Array, Floats, Integers


def offsets_of(sizes: Integers) -> Integers:
    """Return where each run starts, and where the last one ends."""
    offsets = np.zeros(len(sizes) + 1, dtype=np.intp)
    sizes.cumsum(out=offsets[1:])
    return offsets


def members(offsets: Integers, owners: Integers) -> tuple[Integers, Integers]:
    """Return the items of these owners, in their order, and the offsets of their runs."""
    starts = offsets[owners]
    sizes = offsets[owners + 1] - starts
    packed = offsets_of(sizes)
    return np.arange(packed[-1]) + (starts - packed[:-1]).repeat(sizes), packed


def runs(owners: Integers) -> Integers:
    """Return the offsets of the runs of equal values."""
    return np.concatenate([[0], (owners[1:] != owners[:-1]).nonzero()[0] + 1, [len(owners)]])


def renumber(*parts: Integers) -> Integers:
    """Join lists of owners, and number their runs from zero."""
    sizes = np.concatenate([np.diff(runs(part)) for part in parts])
    return np.arange(len(sizes)).repeat(sizes)


def log_shares(counts: Floats, offsets: Integers) -> Floats:
    """Return the log of each count's share of its run."""
    totals = np.add.reduceat(counts, offsets[:-1])
    return np.log(counts / totals.repeat(offsets[1:] - offsets[:-1]))


def by_class(labels: Integers) -> list[Integers]:
    """Return the indices of each label that occurs, in the labels' order."""
    order = labels.argsort(kind="stable")
    return np.split(order, runs(labels[order])[1:-1])


def quantile(values: Array, weights: Floats, share: float) -> Array:
    """Return a weighted quantile of each column; several times as fast as NumPy's."""
    order = values.argsort(axis=0)
    rank = (weights[order].cumsum(axis=0) < share * weights.sum() * (1 - 1e-12)).sum(axis=0)
    columns = np.arange(values.shape[1])
    return values[order[rank, columns], columns]
