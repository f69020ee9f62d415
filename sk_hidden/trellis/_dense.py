"""The recursions on graphs in which most arcs exist, eight nodes at a time.

A clique is a run of nodes with an arc from each to each. In one, no node can fall far behind the
best, which may move to it at once. So the scaled recursion of Rabiner (1989) can't underflow,
and needs an ``exp`` only for each node. ``matrix[source, target - first]`` holds the weights of
the arcs, not as logarithms, where ``first`` is the first node of their clique.
"""

import numpy as np

from .._utils.jit import inner_loop, kernel
from .._utils.simd import (
    LANES,
    Vector,
    load,
    load_before,
    load_logs_before,
    max_of_lanes,
    maximum,
    padded,
    scratch,
    spread,
    store,
    store_before,
    sum_of_lanes,
    where,
)
from .._utils.typing import Floats, Integers
from .._utils.vectorized import exp, log
from ._graph import Graph

Index = int | np.integer

NO_TILES = np.empty((0, 0))
# With arcs in this range, what ``exp`` flushes to zero is under 1e-30 of any sum it would join.
LEAST_LOG_WEIGHT, MOST_LOG_WEIGHT = -100.0, 10.0
_SMALLEST_TOTAL, _LARGEST_TOTAL = 1e-30, 1e30  # beyond these, values are rescaled


def as_tiles(graph: Graph, weights: Floats) -> Floats:
    """Lay out log weights as (source, padded target) for ``viterbi_step``, if that pays."""
    n_nodes = graph.n_nodes
    if len(weights) < max(3, padded(n_nodes) // LANES) * n_nodes:
        return NO_TILES
    tiles = np.full((n_nodes, padded(n_nodes)), -np.inf)
    np.maximum.at(tiles, (graph.sources, graph.targets), weights)  # the better of parallel arcs
    return tiles


@inner_loop
def viterbi_step(lattice: Floats, old: Index, new: Index, tiles: Floats) -> None:
    """Write the best way into each node in row ``new``, followed by the nodes that they left."""
    for target in range(0, tiles.shape[1], LANES):
        best, origins = spread(-np.inf), spread(0.0)
        for source in range(len(tiles)):
            offer = load(tiles, source, target) + lattice[old, source]
            origins = where(offer > best, float(source), origins)
            best = maximum(best, offer)
        store(lattice, new, target, best)
        store(lattice, new, tiles.shape[1] + target, origins)


@inner_loop
def _mix(values: Floats, row: int, matrix: Floats, column: int) -> Vector:
    """Return eight columns of ``values[row] @ matrix``."""
    even = odd = spread(0.0)  # two sums, so that neither waits for the other
    index, last = 0, len(matrix) - 1
    while index < last:
        even += load(matrix, index, column) * values[np.uint64(row), np.uint64(index)]
        odd += load(matrix, index + 1, column) * values[np.uint64(row), np.uint64(index + 1)]
        index += 2
    if index == last:
        even += load(matrix, index, column) * values[np.uint64(row), np.uint64(index)]
    return even + odd


@inner_loop
def _largest(table: Floats, row: int, first: int, stop: int) -> float:
    top = load_logs_before(table, row, first, stop)
    for column in range(first + LANES, stop, LANES):
        top = maximum(top, load_logs_before(table, row, column, stop))
    return max_of_lanes(top)


@kernel
def forward(
    matrix: Floats,
    first_node: Integers,
    log_start: Floats,
    scores: Floats,
    offsets: Integers,
    resume: bool,
    state: Floats,
    trace: Floats,
) -> None:
    """Leave each sequence's log forward values in its row of ``state``.

    If ``trace`` has rows, it gets the forward values before each frame, on some scale.
    """
    work = scratch(3, matrix.shape[1], state)
    arriving = 2  # a row of ``work``; frames take turns with the other two
    for sequence in range(len(offsets) - 1):
        start, end = offsets[sequence], offsets[sequence + 1]
        if not resume:
            for node in range(state.shape[1]):
                state[sequence, node] = log_start[0, node] + scores[start, node]
            start += 1
        if start == end:
            continue
        for clique in range(len(first_node) - 1):
            first, stop = first_node[clique], first_node[clique + 1]
            size, own = stop - first, matrix[first:stop]
            scale, old = _largest(state, sequence, first, stop), 0
            for node in range(0, size, LANES):
                values = load_logs_before(state, sequence, first + node, stop)
                store(work, old, node, exp(values - scale))
            for frame in range(start, end):
                top, totals, node = _largest(scores, frame, first, stop), spread(0.0), 0
                while node < size:
                    if len(trace):
                        store_before(trace, frame - 1, first + node, stop, load(work, old, node))
                    store(work, arriving, node, _mix(work, old, own, node))
                    densities = exp(load_logs_before(scores, frame, first + node, stop) - top)
                    values = load(work, arriving, node) * densities
                    store(work, old ^ 1, node, values)
                    totals, node = totals + values, node + LANES
                if frame + 1 == end:
                    break
                old, scale, total = old ^ 1, scale + top, sum_of_lanes(totals)
                if 0 < total < _SMALLEST_TOTAL or total > _LARGEST_TOTAL:
                    scale += log(total)
                    for node in range(0, size, LANES):
                        store(work, old, node, load(work, old, node) / total)
            # The last frame's scores stay logarithms: the path may have to end in a poor node.
            for node in range(0, size, LANES):
                values = log(load(work, arriving, node)) + scale
                values += load_logs_before(scores, end - 1, first + node, stop)
                store_before(state, sequence, first + node, stop, values)


@kernel
def backward(
    matrix: Floats,
    transposed: Floats,
    offsets: Integers,
    sequence_weights: Floats,
    ends: Floats,
    trace: Floats,
    flows: Floats,
) -> None:
    """Turn the ``trace`` of a single clique into weighted node posteriors, and add to ``flows``.

    ``ends`` holds the posteriors at each sequence's last frame. The posteriors of the arcs are
    ``flows * matrix``.
    """
    size = len(matrix)
    work = scratch(3, matrix.shape[1], ends)
    posteriors, ratios, before = 0, 1, 2  # the rows of ``work``
    for sequence in range(len(offsets) - 1):
        first, last = offsets[sequence], offsets[sequence + 1] - 1
        weight = sequence_weights[sequence]
        for node in range(0, size, LANES):
            store(work, posteriors, node, load_before(ends, sequence, node, size))
            store_before(trace, last, node, size, load(work, posteriors, node) * weight)
        for frame in range(last - 1, first - 1, -1):
            for node in range(0, size, LANES):
                store(work, before, node, load_before(trace, frame, node, size))
            for node in range(0, size, LANES):
                arriving = _mix(work, before, matrix, node)
                ratio = load(work, posteriors, node) * where(
                    arriving > 0.0, spread(1.0) / arriving, 0.0
                )
                store(work, ratios, node, ratio)
                for source in range(size):
                    flow = ratio * (work[before, source] * weight)
                    store(flows, source, node, load(flows, source, node) + flow)
            for node in range(0, size, LANES):
                posterior = load(work, before, node) * _mix(work, ratios, transposed, node)
                store(work, posteriors, node, posterior)
                store_before(trace, frame, node, size, posterior * weight)
