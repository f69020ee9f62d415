"""The passes over one graph, for callers whose arrays are already in order.

``scores`` and ``arc_scores`` are C-ordered float64 and ``offsets`` is intp: anything else
would be compiled again, and nothing here is checked.
"""

from typing import NamedTuple

import numpy as np

from .._utils.typing import Floats, Integers
from . import _kernels
from ._dense import NO_TILES, as_tiles
from ._graph import Graph
from ._regular import Chains, Cliques, regular_form

NO_ARC_SCORES = np.empty((0, 0))
_MAX_STORED_SHARES = 2**21


class Paths(NamedTuple):
    """The best path of each sequence.

    Attributes
    ----------
    scores : ndarray of shape (n_sequences,)
        Each path's score; ``-inf`` where no path exists.
    nodes : ndarray of shape (n_frames,)
        The node at each frame, stacked like the frame scores; -1 where no path exists.
    """

    scores: Floats
    nodes: Integers


class Posteriors(NamedTuple):
    """How much of each sequence's probability passes through each part of a graph.

    Attributes
    ----------
    scores : ndarray of shape (n_sequences,)
        The logarithm of the sum over all paths; ``-inf`` where no path exists.
    states : ndarray of shape (n_frames, n_columns)
        The posterior of each column of the frame scores.
    arcs : ndarray of shape (1 or n_frames, n_arc_columns)
        The posterior of each column of the arc scores: by frame if they were given by
        frame, and otherwise summed over all frames.
    starts : ndarray of shape (n_nodes,)
        The posterior of starting in each node, summed over the sequences.
    ends : ndarray of shape (n_nodes,)
        The same for ending.
    """

    scores: Floats
    states: Floats
    arcs: Floats
    starts: Floats
    ends: Floats


def advance(
    graph: Graph,
    scores: Floats,
    arc_scores: Floats,
    offsets: Integers,
    state: Floats | None = None,
    best: bool = False,
) -> Floats:
    """Return the (n_sequences, n_nodes) forward or Viterbi values, carrying on from ``state``."""
    resume = state is not None
    state = np.empty((len(offsets) - 1, graph.n_nodes)) if state is None else state.copy()
    form = _regular_form(graph, arc_scores)
    if isinstance(form, Chains):
        form.forward(graph, scores, offsets, resume, state, best_only=best)
    elif best:
        _viterbi(graph, scores, arc_scores, offsets, resume, False, state, trace=False)
    elif form:
        form.forward(graph, scores, offsets, resume, state)
    else:
        weights, block = _arc_weights(graph, arc_scores), _block_size(graph)
        work, shares, counts = _workspace(graph, block + 1)
        _kernels.forward(
            graph, scores, arc_scores, weights, offsets, resume, state, work, shares[1:], counts
        )
    return state


def finish(values: Floats, firsts: Integers, best: bool) -> Floats:
    """Pool runs of nodes that begin at ``firsts``: by their maximum, or by their log-sum."""
    top = np.maximum.reduceat(values, firsts, axis=1)
    if best:
        return top
    shift = np.where(top > -np.inf, top, 0.0)
    run = firsts.searchsorted(np.arange(values.shape[1]), "right") - 1
    with np.errstate(divide="ignore"):
        return shift + np.log(np.add.reduceat(np.exp(values - shift[:, run]), firsts, axis=1))


def best_paths(
    graph: Graph, scores: Floats, arc_scores: Floats, offsets: Integers, lenient: bool
) -> Paths:
    return _viterbi(graph, scores, arc_scores, offsets, False, lenient, NO_ARC_SCORES, trace=True)


def posteriors(
    graph: Graph,
    scores: Floats,
    arc_scores: Floats,
    offsets: Integers,
    sequence_weights: Floats,
    lenient: bool,
) -> Posteriors:
    form = _regular_form(graph, arc_scores)
    if form is None or (isinstance(form, Cliques) and len(form.first_node) > 2):
        return _general_posteriors(graph, scores, arc_scores, offsets, sequence_weights, lenient)
    ends, totals = np.empty((len(offsets) - 1, graph.n_nodes)), np.empty(len(offsets) - 1)
    states = np.empty(scores.shape)
    states[:, graph.n_nodes :] = 0.0
    form.forward(graph, scores, offsets, False, ends, trace=states)
    _kernels.end_posteriors(graph, lenient, ends, totals)
    flows = form.backward(offsets, sequence_weights, ends, states)
    arcs = np.bincount(graph.arc_columns, flows, arc_scores.shape[1]).astype(float, copy=False)
    starts = np.ones(len(ends)) @ states.take(offsets[:-1], axis=0)
    return Posteriors(totals, states, arcs[None], starts[: graph.n_nodes], sequence_weights @ ends)


def _regular_form(graph: Graph, arc_scores: Floats) -> Chains | Cliques | None:
    return None if len(arc_scores) > 1 else regular_form(graph, _arc_weights(graph, arc_scores))


def _general_posteriors(
    graph: Graph,
    scores: Floats,
    arc_scores: Floats,
    offsets: Integers,
    sequence_weights: Floats,
    lenient: bool,
) -> Posteriors:
    block = _block_size(graph)
    n_blocks = _longest(offsets) // block + 1
    n_slots = min(n_blocks, 1 + _MAX_STORED_SHARES // (block * (len(graph.sources) + 1)))
    result = Posteriors(
        np.empty(len(offsets) - 1),
        np.zeros(scores.shape),
        np.zeros(arc_scores.shape if len(arc_scores) else (1, graph.n_arc_columns)),
        np.zeros(graph.n_nodes),
        np.zeros(graph.n_nodes),
    )
    _kernels.forward_backward(
        graph,
        scores,
        arc_scores,
        _arc_weights(graph, arc_scores),
        offsets,
        sequence_weights,
        lenient,
        block,
        np.empty((n_blocks, graph.n_nodes)),
        *_workspace(graph, n_slots * (block + 1)),
        *result,
    )
    return result


def _viterbi(
    graph: Graph,
    scores: Floats,
    arc_scores: Floats,
    offsets: Integers,
    resume: bool,
    lenient: bool,
    state: Floats,
    trace: bool,
) -> Paths:
    weights = _arc_weights(graph, arc_scores)
    tiles = NO_TILES if len(arc_scores) > 1 else as_tiles(graph, weights)
    lattice = np.empty((_longest(offsets) if trace else 2, max(graph.n_nodes, 2 * tiles.shape[1])))
    paths = Paths(np.empty(len(offsets) - 1), np.full(len(scores) if trace else 0, -1, np.intp))
    _kernels.viterbi(
        graph, scores, arc_scores, weights, tiles, offsets, resume, lenient, state, lattice, *paths
    )
    return paths


def _arc_weights(graph: Graph, arc_scores: Floats) -> Floats:
    """The weights at the first frame, in a new array, which a kernel may write over."""
    return graph.log_weights + (arc_scores[0].take(graph.arc_columns) if len(arc_scores) else 0.0)


def _block_size(graph: Graph) -> int:
    """Frames between two logarithms: few enough to stay in cache and keep counts below 1e100."""
    return min(32, max(4, 2**15 // (len(graph.sources) + 1)))


def _longest(offsets: Integers) -> int:
    return int((offsets[1:] - offsets[:-1]).max())


def _workspace(graph: Graph, n_rows: int) -> tuple[Floats, Floats, Floats]:
    return (
        np.empty((4, graph.n_nodes)),
        np.empty((n_rows, len(graph.sources))),
        np.empty((n_rows, graph.n_nodes)),
    )
