"""The passes as users call them: checked, and with a graph for each sequence if need be."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._utils.ragged import offsets_of
from .._utils.typing import Floats, Integers
from . import _passes
from ._graph import Graph, check_graph
from ._passes import NO_ARC_SCORES, Paths, Posteriors

Graphs = Graph | Sequence[Graph]


class Problem(NamedTuple):
    """The leading arguments of every pass."""

    graph: Graph
    scores: Floats
    arc_scores: Floats
    offsets: Integers


def viterbi(
    scores: ArrayLike,
    graph: Graphs,
    lengths: ArrayLike | None = None,
    *,
    arc_scores: ArrayLike | None = None,
    lenient: bool = False,
) -> Paths:
    """Find the best path of each sequence (Forney, 1973).

    Parameters
    ----------
    scores : array-like of shape (n_frames, n_columns)
        The log score of each frame in each state, with the sequences stacked.
    graph : Graph or list of Graph
        One graph for all sequences, or one for each.
    lengths : array-like of shape (n_sequences,), default=None
        The number of frames in each sequence. By default there is one sequence.
    arc_scores : array-like of shape (n_arc_columns,) or (n_frames, n_arc_columns), default=None
        Log weights to add to the arcs. Row ``t`` weighs the arcs that enter frame ``t``.
    lenient : bool, default=False
        Let a sequence that can reach no end node stop anywhere.

    Returns
    -------
    Paths

    Examples
    --------
    >>> from sk_hidden.trellis import Graph, viterbi
    >>> scores = [[0, -9], [-1, -2], [-5, 0], [0, -1]]
    >>> viterbi(scores, Graph.chain(2))
    Paths(scores=array([-2.]), nodes=array([0, 0, 1, 1]))
    """
    problems = _check(scores, graph, lengths, arc_scores)
    parts = [_passes.best_paths(*problem, bool(lenient)) for problem in problems]
    return parts[0] if len(parts) == 1 else Paths(*map(np.concatenate, zip(*parts, strict=True)))


def forward(
    scores: ArrayLike,
    graph: Graphs,
    lengths: ArrayLike | None = None,
    *,
    arc_scores: ArrayLike | None = None,
    lenient: bool = False,
) -> Floats:
    """Sum over all paths of each sequence. The parameters are those of :func:`viterbi`.

    Returns
    -------
    ndarray of shape (n_sequences,)
        The logarithm of each sum: for a hidden Markov model, the log-likelihood.

    Examples
    --------
    Three paths take four frames through a chain of two nodes:

    >>> import numpy as np
    >>> from sk_hidden.trellis import Graph, forward
    >>> np.exp(forward(np.zeros((4, 2)), Graph.chain(2))).round(6)
    array([3.])
    """
    problems = _check(scores, graph, lengths, arc_scores)
    return np.concatenate(
        [_finish(_passes.advance(*problem), problem.graph, False, lenient) for problem in problems]
    )


def forward_backward(
    scores: ArrayLike,
    graph: Graphs,
    lengths: ArrayLike | None = None,
    *,
    arc_scores: ArrayLike | None = None,
    lenient: bool = False,
    sample_weight: ArrayLike | None = None,
) -> Posteriors:
    """Find the posterior of each state and arc at each frame.

    The parameters are those of :func:`viterbi`. ``sample_weight``, of any sign, multiplies each
    sequence's posteriors. With a graph for each sequence, the result's ``starts`` and ``ends``
    run over the nodes of one graph after another.

    Returns
    -------
    Posteriors

    Examples
    --------
    >>> import numpy as np
    >>> from sk_hidden.trellis import Graph, forward_backward
    >>> forward_backward(np.zeros((3, 2)), Graph.chain(2)).states
    array([[1. , 0. ],
           [0.5, 0.5],
           [0. , 1. ]])
    """
    problems = _check(scores, graph, lengths, arc_scores)
    n_sequences = sum(len(problem.offsets) - 1 for problem in problems)
    weights = np.ones(n_sequences) if sample_weight is None else np.array(sample_weight, float)
    if weights.shape != (n_sequences,) or not np.isfinite(weights).all():
        raise ValueError(f"sample_weight must be {n_sequences} finite numbers.")
    return posteriors_of(problems, weights, bool(lenient), by_frame=np.ndim(arc_scores) == 2)  # type: ignore[arg-type]


def advance(
    scores: ArrayLike,
    graph: Graph,
    lengths: ArrayLike | None = None,
    *,
    arc_scores: ArrayLike | None = None,
    state: ArrayLike | None = None,
    best: bool = False,
) -> Floats:
    """Run the forward pass, or Viterbi if ``best``, over the next frames of a stream.

    The other parameters are those of :func:`viterbi`. ``state`` is what the last call returned,
    or None at the start. :func:`finish` turns it into a score.

    Returns
    -------
    ndarray of shape (n_sequences, n_nodes)
        The log score of the paths that are now in each node.

    Examples
    --------
    >>> from sk_hidden.trellis import Graph, advance, finish
    >>> graph, state = Graph.chain(2), None
    >>> for frame in [[0, -9], [-1, -2], [-5, 0], [0, -1]]:
    ...     state = advance([frame], graph, state=state, best=True)
    >>> finish(state, graph, best=True)
    array([-2.])
    """
    if not isinstance(graph, Graph):
        raise ValueError("graph must be a Graph: a stream's sequences share one.")
    (problem,) = _check(scores, graph, lengths, arc_scores)
    if state is not None:
        state = _check_state(state, problem.graph, len(problem.offsets) - 1)
    return _passes.advance(*problem, state, best)


def finish(state: ArrayLike, graph: Graph, *, best: bool = False, lenient: bool = False) -> Floats:
    """Apply a graph's end weights to what :func:`advance` returned.

    Returns
    -------
    ndarray of shape (n_sequences,)
        The log sum over the paths of each sequence, or the score of the best one.
    """
    graph = check_graph(graph)
    return _finish(_check_state(state, graph), graph, best, lenient)


def _finish(state: Floats, graph: Graph, best: bool, lenient: bool) -> Floats:
    ended = state + graph.log_end
    if lenient:
        ended = np.where((ended > -np.inf).any(axis=1, keepdims=True), ended, state)
    return _passes.finish(ended, np.zeros(1, dtype=np.intp), best)[:, 0]


def split_problem(
    graph: Graphs, scores: Floats, arc_scores: Floats, offsets: Integers
) -> Iterator[Problem]:
    """Yield one problem for one graph, or one for each sequence and its own graph."""
    if isinstance(graph, Graph):
        yield Problem(graph, scores, arc_scores, offsets)
        return
    for own, start, stop in zip(graph, offsets[:-1], offsets[1:], strict=True):
        arcs = arc_scores[start:stop] if len(arc_scores) > 1 else arc_scores
        yield Problem(own, scores[start:stop], arcs, np.array([0, stop - start], dtype=np.intp))


def posteriors_of(
    problems: list[Problem], weights: Floats, lenient: bool, by_frame: bool
) -> Posteriors:
    """Run forward-backward on what :func:`split_problem` gave, and join the results."""
    if len(problems) == 1:
        return _passes.posteriors(*problems[0], weights, lenient)
    parts = [
        _passes.posteriors(*problem, weights[index, None], lenient)
        for index, problem in enumerate(problems)
    ]
    totals, states, arcs, starts, ends = map(np.concatenate, zip(*parts, strict=True))
    return Posteriors(totals, states, arcs if by_frame else arcs.sum(axis=0)[None], starts, ends)


def _check(
    scores: ArrayLike, graph: Graphs, lengths: ArrayLike | None, arc_scores: ArrayLike | None
) -> list[Problem]:
    if not isinstance(graph, list | tuple):
        raise ValueError("graph must be a Graph or a list of them.")
    is_shared = isinstance(graph, Graph)
    graphs = [check_graph(each) for each in ([graph] if is_shared else graph)]
    table = _check_table(scores, "scores", max((g.n_columns for g in graphs), default=0))
    counts = np.asarray([len(table)] if lengths is None else lengths)
    if counts.ndim != 1 or counts.dtype.kind not in "iu" or counts.size == 0 or counts.min() < 1:
        raise ValueError("lengths must be positive integers, and no sequence may be empty.")
    offsets = offsets_of(counts)
    if offsets[-1] != len(table):
        raise ValueError(f"lengths add up to {offsets[-1]}, but scores has {len(table)} frames.")
    if not is_shared and len(graphs) != len(counts):
        raise ValueError(f"There are {len(graphs)} graphs for {len(counts)} sequences.")

    if arc_scores is None and len(graphs) == 1:
        arcs = NO_ARC_SCORES
    else:
        n_columns = max(g.n_arc_columns for g in graphs)
        given = np.zeros(n_columns) if arc_scores is None else np.asarray(arc_scores)
        arcs = _check_table(np.atleast_2d(given), "arc_scores", n_columns)
        if given.ndim == 2 and len(arcs) != len(table):
            raise ValueError(f"arc_scores has {len(arcs)} rows for {len(table)} frames.")
    return list(split_problem(graphs[0] if is_shared else graphs, table, arcs, offsets))


def _check_state(state: ArrayLike, graph: Graph, n_sequences: int | None = None) -> Floats:
    values = np.asarray(state, dtype=float)
    if values.shape[1:] != (graph.n_nodes,) or n_sequences not in (None, len(values)):
        expected = f"({n_sequences or 'n_sequences'}, {graph.n_nodes})"
        raise ValueError(f"state has shape {values.shape}; expected {expected}.")
    return _check_table(values, "state", graph.n_nodes)


def _check_table(values: ArrayLike, name: str, n_columns: int) -> Floats:
    table = np.require(values, float, ["C", "W", "A", "E"])
    if table.ndim != 2 or table.shape[1] < n_columns:
        raise ValueError(
            f"{name} has shape {table.shape}, but needs a row for each frame and the "
            f"{n_columns} columns that the graph reads."
        )
    if not table.max(initial=0.0) < np.inf:
        raise ValueError(f"{name} contains NaN or +inf.")
    return table
