"""Putting each recording's rows in order, unless that would mix two recordings into one.

The functions take ``recording``, the number of each row's recording, and return rows' places.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..._utils.ragged import runs
from ..._utils.typing import Array, Booleans, Integers

if TYPE_CHECKING:
    from pandas import Series

_MIN_RUN = 3  # shorter runs of rows, or of rising times, turn up in any shuffled table
# The share of steps that go against their recording's direction is near a half after a shuffle.
_SHUFFLED = 0.3
# Where two runs overlap, rows are twice as dense as usual, and come from each in turn. Rows that
# merely arrived late fill the holes that they left, and take turns only a few times.
_DOUBLED, _MANY_TURNS = 1.4, 8


class RowOrder(NamedTuple):
    """The order of a table's rows, and the first row, if any, of each kind of trouble."""

    rows: Integers
    restart: int | None = None  # where a clock goes back over times that it has already given
    tie: int | None = None  # has the time of a row that is not next to it, so either may be first


def changes(values: Array) -> Booleans:
    """Mark the first value, and each that differs from the one before."""
    return np.append(True, values[1:] != values[:-1])


def returning_row(recording: Integers) -> int | None:
    """Find where an id comes back after others, unless the recordings take turns row by row."""
    starts = runs(recording)[:-1]
    is_new = np.zeros(len(starts), dtype=bool)
    is_new[np.unique(recording[starts], return_index=True)[1]] = True
    if is_new.all() or len(recording) < _MIN_RUN * len(starts):
        return None
    return int(starts[is_new.argmin()])


def order_by_time(recording: Integers, ticks: Array) -> RowOrder:
    """Sort by recording and time. A recording that is written newest first is turned around."""
    rows = recording.argsort(kind="stable")
    owner = recording[rows]
    is_inside = owner[1:] == owner[:-1]
    steps = np.diff(ticks[rows]) * is_inside
    if (steps >= 0).all():
        return RowOrder(rows)
    # Count each recording's steps either way, to tell one written newest first from a shuffle.
    sizes = np.bincount(owner)
    n_forward, n_back = (np.bincount(owner[1:], way, len(sizes)) for way in (steps > 0, steps < 0))
    is_long = sizes >= 2 * _MIN_RUN
    n_against = np.minimum(n_forward, n_back)[is_long].sum()
    is_shuffled = n_against > _SHUFFLED * (n_forward + n_back)[is_long].sum()
    is_backward = (n_back > 2 * n_forward) & ((n_forward == 0) | (not is_shuffled))
    rows = rows[np.lexsort([np.where(is_backward[owner], -rows, rows), owner])]

    times = ticks[rows]
    restart = None if is_shuffled else _find_restart(times, is_inside)
    places = np.lexsort([times, owner])
    is_tie = is_inside & (np.diff(times[places]) == 0) & (np.diff(places) != 1)
    return RowOrder(
        rows[places],
        None if restart is None else int(rows[restart]),
        int(rows[places[is_tie.argmax() + 1]]) if is_tie.any() else None,
    )


def _find_restart(times: Array, is_inside: Booleans) -> int | None:
    """Find where a run of rising times begins that sorting would interleave with the one before."""
    steps = np.diff(times)
    edges = np.flatnonzero(np.r_[True, ~is_inside | (steps < 0), True])
    is_long = np.diff(edges) >= _MIN_RUN
    suspects = np.flatnonzero(is_long[:-1] & is_long[1:] & is_inside[edges[1:-1] - 1])
    if len(suspects) == 0:
        return None
    forward = steps[is_inside & (steps > 0)]
    usual_step = np.median(forward) if len(forward) else np.inf
    for run in suspects:
        start, middle, stop = edges[run : run + 3]
        before, after = np.unique(times[start:middle]), np.unique(times[middle:stop])
        # Merge the two where they overlap, and count how often one gives way to the other.
        low, high = max(before[0], after[0]), min(before[-1], after[-1])
        before, after = (part[(low <= part) & (part <= high)] for part in (before, after))
        is_after = np.r_[before, after].argsort(kind="stable") >= len(before)
        n_turns = np.count_nonzero(is_after[1:] != is_after[:-1])
        is_doubled = (len(is_after) - 1) * usual_step >= _DOUBLED * (high - low)
        if n_turns >= _MANY_TURNS or (n_turns >= _MIN_RUN and is_doubled):
            return int(middle)
    return None


def tells_ties_apart(column: Series, is_new_time: Booleans) -> bool:
    """Whether each time has one row for each of the column's values, as in a melted table."""
    n_times = int(is_new_time.sum())
    if n_times < 2 or len(column) < 1.5 * n_times:
        return False
    try:
        codes, values = column.factorize(use_na_sentinel=False)
    except (TypeError, NotImplementedError):  # it holds lists
        return False
    # A few rows may be missing, but no time has a value twice.
    pairs = is_new_time.cumsum() * len(values) + codes
    return len(column) >= 0.7 * n_times * len(values) and len(np.unique(pairs)) == len(pairs)
