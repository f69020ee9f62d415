"""The table in which the search's tokens keep their past.

Each row points to the row before it on its path, and comes after it in the table. A *step* says
that the path entered a node, perhaps by completing a word. A *join* says that a path with other
words reached the same place, and lost by a gap. With joins, the table is a lattice.
"""

import numpy as np

from ..._utils.jit import kernel, subroutine
from ..._utils.typing import Array, Floats, Integers
from ..units._graph import NONE

TRACE = np.dtype(
    [
        ("before", "i4"),
        ("word", "i4"),
        ("node", "i4"),
        ("frame", "i4"),  # the first in the node; at a junction, the first after it
        ("rival", "i4"),  # in a join, the trace of the path that lost
        ("gap", "f4"),
    ]
)


@subroutine
def add_step(token: Array, frame: int, traces: Array, n_traces: int) -> int:
    """Record that a token is in its node, unless that is known. Return the table's new length."""
    trace = token["trace"]
    if token["word"] == NONE and trace != NONE and traces[trace]["node"] == token["node"]:
        return n_traces
    return add_trace(token, frame, NONE, 0.0, traces, n_traces)


@subroutine
def add_trace(
    token: Array, frame: int, rival: int, gap: float, traces: Array, n_traces: int
) -> int:
    row = traces[n_traces]
    row["before"], row["word"], row["node"] = token["trace"], token["word"], token["node"]
    row["frame"], row["rival"], row["gap"] = frame, rival, gap
    token["trace"], token["word"] = n_traces, NONE
    return n_traces + 1


@kernel
def collect(traces: Array, n_wanted: int, tokens: Array, others: Array) -> tuple[Array, int]:
    """Move the traces that tokens still use to a table with room for ``n_wanted`` and more."""
    is_used = np.zeros(len(traces) + 1, dtype=np.bool_)  # index NONE is the extra last entry
    for group in (tokens, others):
        for token in group:
            is_used[token.trace] = True
    n_used = 0
    for index in range(len(traces) - 1, -1, -1):
        if is_used[index]:
            is_used[traces[index].before] = is_used[traces[index].rival] = True
            n_used += 1
    kept = np.empty(4 * (n_used + n_wanted), dtype=TRACE)
    moved_to = np.full(len(traces) + 1, NONE, dtype=np.int32)
    n_kept = 0
    for index in range(len(traces)):
        if is_used[index]:
            kept[n_kept] = traces[index]
            row = kept[n_kept]
            row.before, row.rival = moved_to[row.before], moved_to[row.rival]
            moved_to[index] = n_kept
            n_kept += 1
    for group in (tokens, others):
        for token in group:
            token.trace = moved_to[token.trace]
    return kept, n_kept


@kernel
def walk_back(traces: Array, last: int) -> Integers:
    """Return the rows of the best path that ends in this one, from first to last."""
    n_rows, index = 0, last
    while index != NONE:
        n_rows, index = n_rows + 1, traces[index].before
    rows = np.empty(n_rows, dtype=np.intp)
    for place in range(n_rows - 1, -1, -1):
        rows[place], last = last, traces[last].before
    return rows


@kernel
def row_posteriors(traces: Array, last: int, temperature: float) -> Floats:
    """Return the share of all paths to ``last`` that passes through each row."""
    totals = np.zeros(len(traces) + 1)  # the log of all paths to a row, over the best one
    for index, row in enumerate(traces):
        totals[index] = totals[row.before]
        if row.rival != NONE:
            totals[index] = np.logaddexp(totals[index], totals[row.rival] - row.gap / temperature)
    posteriors = np.zeros(len(traces) + 1)
    posteriors[last] = 1.0
    for index in range(len(traces) - 1, -1, -1):
        row = traces[index]
        direct = posteriors[index] * np.exp(totals[row.before] - totals[index])
        posteriors[row.before] += direct
        posteriors[row.rival] += posteriors[index] - direct
    return posteriors[:-1]
