"""The forward pass with an answer at every frame."""

from typing import NamedTuple

import numpy as np

from .._utils.jit import kernel
from .._utils.typing import Floats, Integers
from .._utils.vectorized import exp, log
from ._graph import Graph


class Filtered(NamedTuple):
    """What is known at each frame from the frames up to it."""

    gains: Floats  # (n_frames,): how much the frame adds to the score of all paths
    log_shares: Floats  # (n_frames, n_nodes): each node's share of that score


def filtered(
    graph: Graph, scores: Floats, arc_scores: Floats, offsets: Integers, state: Floats | None = None
) -> Filtered:
    """Filter each sequence, or carry one on from ``state``, the last ``log_shares`` so far."""
    found = Filtered(np.empty(len(scores)), np.empty((len(scores), graph.n_nodes)))
    previous = graph.log_start.copy() if state is None else state.copy()
    weights = graph.log_weights.copy()
    _filter(graph, scores, arc_scores, weights, offsets, state is not None, previous, *found)
    return found


@kernel
def _filter(
    graph: Graph,
    scores: Floats,
    arc_scores: Floats,
    weights: Floats,
    offsets: Integers,
    resume: bool,
    previous: Floats,
    gains: Floats,
    log_shares: Floats,
) -> None:
    for sequence in range(len(offsets) - 1):
        for frame in range(offsets[sequence], offsets[sequence + 1]):
            if frame < len(arc_scores):
                for arc in range(len(weights)):
                    column = graph.arc_columns[arc]
                    weights[arc] = graph.log_weights[arc] + arc_scores[frame, column]
            top = -np.inf
            for node in range(len(previous)):
                value = graph.log_start[node]
                if resume or frame > offsets[sequence]:
                    first, last = graph.first_arc[node], graph.first_arc[node + 1]
                    value, total = -np.inf, 0.0
                    for arc in range(first, last):
                        value = max(value, previous[graph.sources[arc]] + weights[arc])
                    for arc in range(first, last):
                        total += exp(previous[graph.sources[arc]] + weights[arc] - value)
                    value += log(total)
                log_shares[frame, node] = value + scores[frame, graph.node_columns[node]]
                top = max(top, log_shares[frame, node])
            total = 0.0
            for node in range(len(previous)):
                total += exp(log_shares[frame, node] - top)
            gains[frame] = top + log(total)
            # After a frame that no path explains, the nodes keep the shares that they had.
            for node in range(len(previous)):
                if top > -np.inf:
                    previous[node] = log_shares[frame, node] - gains[frame]
                log_shares[frame, node] = previous[node]
