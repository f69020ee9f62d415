"""The recursions on chains, where a node is entered only from itself and from the node before.

Eight nodes go at a time. Forward values are a best score and a count, as in ``_kernels``.
``weights`` is (2, n_padded_nodes): the log weights of staying in each node and of moving into it.
"""

import numpy as np

from .._utils.jit import kernel
from .._utils.simd import (
    LANES,
    absolute,
    load,
    load_before,
    load_logs_before,
    maximum,
    scratch,
    shift_down,
    shift_up,
    spread,
    store,
    store_before,
    where,
)
from .._utils.typing import Floats, Integers
from .._utils.vectorized import exp, log

_BEST, _COUNT = 0, 1
_STAY, _MOVE = 0, 1
_FRAMES_PER_LOGARITHM = 256  # a count at most doubles in a frame, so it stays below 1e78
_NEGLIGIBLE = 1e-100


@kernel
def forward(
    weights: Floats,
    log_start: Floats,
    scores: Floats,
    offsets: Integers,
    resume: bool,
    best_only: bool,
    state: Floats,
    trace: Floats,
) -> None:
    """Leave each sequence's log forward values, or its Viterbi values, in its row of ``state``.

    If ``trace`` has rows, it gets the share of each node's value that has just moved in.
    """
    n_nodes = state.shape[1]
    work = scratch(2, weights.shape[1], state)
    for sequence in range(len(offsets) - 1):
        first, stop = offsets[sequence], offsets[sequence + 1]
        for node in range(0, n_nodes, LANES):
            best = load_logs_before(state, sequence, node, n_nodes)
            if not resume:
                best = load_logs_before(log_start, 0, node, n_nodes)
                best += load_logs_before(scores, first, node, n_nodes)
            store(work, _BEST, node, best)
            store(work, _COUNT, node, spread(1.0))

        for start in range(first if resume else first + 1, stop, _FRAMES_PER_LOGARITHM):
            for frame in range(start, min(start + _FRAMES_PER_LOGARITHM, stop)):
                best_below, count_below, node = spread(-np.inf), spread(1.0), 0
                while node < n_nodes:
                    best = load(work, _BEST, node)
                    stay = best + load(weights, _STAY, node)
                    move = shift_up(best_below, best) + load(weights, _MOVE, node)
                    score = load_logs_before(scores, frame, node, n_nodes)
                    store(work, _BEST, node, maximum(stay, move) + score)
                    if not best_only:
                        count, is_move_better = load(work, _COUNT, node), move > stay
                        worse = exp(absolute(stay - move) * -1.0)
                        moved = shift_up(count_below, count) * where(is_move_better, 1.0, worse)
                        total = count * where(is_move_better, worse, 1.0) + moved
                        store(work, _COUNT, node, total)
                        if len(trace):
                            store_before(trace, frame, node, n_nodes, moved / total)
                        count_below = count
                    best_below, node = best, node + LANES
            for node in range(0, n_nodes, LANES):
                store(work, _BEST, node, load(work, _BEST, node) + log(load(work, _COUNT, node)))
                store(work, _COUNT, node, spread(1.0))

        for node in range(0, n_nodes, LANES):
            store_before(state, sequence, node, n_nodes, load(work, _BEST, node))


@kernel
def backward(
    offsets: Integers, sequence_weights: Floats, ends: Floats, trace: Floats, flows: Floats
) -> None:
    """Turn ``trace`` into weighted node posteriors, and add those of the arcs to ``flows``.

    ``ends`` holds the posteriors at each sequence's last frame. A node hands its posterior back to
    itself and to the node before, in proportion to what each had brought.
    """
    n_nodes, n_padded = ends.shape[1], flows.shape[1]
    work = scratch(1, n_padded, ends)
    for sequence in range(len(offsets) - 1):
        first, weight = offsets[sequence], sequence_weights[sequence]
        for node in range(0, n_nodes, LANES):
            store(work, 0, node, load_before(ends, sequence, node, n_nodes))
        for frame in range(offsets[sequence + 1] - 1, first, -1):
            moved_above, node = spread(0.0), n_padded - LANES
            while node >= 0:
                posterior = load(work, 0, node)
                posterior = where(posterior > _NEGLIGIBLE, posterior, 0.0)
                moved = posterior * load_before(trace, frame, node, n_nodes)
                stayed = absolute(posterior - moved)  # rounding may take a share past one
                store(work, 0, node, stayed + shift_down(moved, moved_above))
                store_before(trace, frame, node, n_nodes, posterior * weight)
                store(flows, _STAY, node, load(flows, _STAY, node) + stayed * weight)
                store(flows, _MOVE, node, load(flows, _MOVE, node) + moved * weight)
                moved_above, node = moved, node - LANES
        for node in range(0, n_nodes, LANES):
            store_before(trace, first, node, n_nodes, load(work, 0, node) * weight)
