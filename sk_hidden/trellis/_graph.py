"""State graphs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._utils.typing import Array, Floats


class Graph(NamedTuple):
    """Nodes and the arcs between them. Build one with a class method.

    A path takes one node for each frame. Its score adds up its start and end weights, the
    weight of each arc that it takes, and each frame's score in the column of that frame's
    node. Many nodes may share a column of the scores, and many arcs a column of the arc
    scores. All weights are logarithms, and ``-inf`` forbids.

    Attributes
    ----------
    first_arc : ndarray of shape (n_nodes + 1,)
        Arcs ``first_arc[j]:first_arc[j + 1]`` enter node ``j``.
    sources : ndarray of shape (n_arcs,)
        The node that each arc leaves.
    log_weights : ndarray of shape (n_arcs,)
        The constant weight of each arc.
    log_start : ndarray of shape (n_nodes,)
        The weight of starting in each node.
    log_end : ndarray of shape (n_nodes,)
        The weight of ending in each node.
    node_columns : ndarray of shape (n_nodes,)
        The column of the frame scores that each node reads.
    arc_columns : ndarray of shape (n_arcs,)
        The column of the arc scores that each arc reads, when there are any.
    """

    # Indices are unsigned, which spares the kernels a test for negative ones.
    first_arc: Array
    sources: Array
    log_weights: Floats
    log_start: Floats
    log_end: Floats
    node_columns: Array
    arc_columns: Array

    @classmethod
    def from_arcs(
        cls,
        sources: ArrayLike,
        targets: ArrayLike,
        log_weights: ArrayLike = 0.0,
        *,
        log_start: ArrayLike,
        log_end: ArrayLike = 0.0,
        node_columns: ArrayLike | None = None,
        arc_columns: ArrayLike | None = None,
    ) -> Graph:
        """Build a graph from a list of arcs, in any order.

        ``log_start`` has one weight for each node. By default node ``j`` reads column ``j``
        of the frame scores, and the ``i``-th arc given reads column ``i`` of the arc scores.
        """
        n_nodes, n_arcs = np.size(log_start), np.size(sources)
        if n_nodes == 0:
            raise ValueError("log_start is empty, but a graph needs a node.")
        entered = _indices(targets, "targets", n_arcs, n_nodes)
        order = entered.argsort(kind="stable")
        return cls(
            entered[order].searchsorted(np.arange(n_nodes + 1)).astype(np.uint32),
            _indices(sources, "sources", n_arcs, n_nodes)[order],
            _weights(log_weights, "log_weights", n_arcs)[order],
            _weights(log_start, "log_start", n_nodes),
            _weights(log_end, "log_end", n_nodes),
            _indices(node_columns, "node_columns", n_nodes),
            _indices(arc_columns, "arc_columns", n_arcs)[order],
        )

    @classmethod
    def from_matrix(
        cls, transitions: ArrayLike, start: ArrayLike = 1.0, end: ArrayLike = 1.0
    ) -> Graph:
        """Build a graph from probabilities (not logarithms), leaving out the zeros.

        ``transitions[i, j]`` weighs the arc from ``i`` to ``j``. Arcs are numbered row by row.
        """
        matrix = np.asarray(transitions, dtype=float)
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
            raise ValueError(f"transitions must be a square matrix, not of shape {matrix.shape}.")
        if not all((np.asarray(weights) >= 0).all() for weights in (matrix, start, end)):
            raise ValueError("transitions, start and end must be probabilities, not logarithms.")
        sources, targets = matrix.nonzero()
        with np.errstate(divide="ignore"):
            return cls.from_arcs(
                sources,
                targets,
                np.log(matrix[sources, targets]),
                log_start=_weights(np.log(start), "start", len(matrix)),
                log_end=_weights(np.log(end), "end", len(matrix)),
            )

    @classmethod
    def chain(cls, n_nodes: int, max_step: int = 1) -> Graph:
        """Build a chain from the first node to the last, whose arcs cost nothing.

        A path stays where it is or moves up to ``max_step`` nodes on.
        """
        nodes = np.arange(n_nodes)
        sources, steps = np.nonzero(nodes[:, None] + np.arange(max_step + 1) < n_nodes)
        log_start = np.where(nodes == 0, 0.0, -np.inf)
        return cls.from_arcs(sources, sources + steps, log_start=log_start, log_end=log_start[::-1])

    @classmethod
    def union(cls, graphs: Sequence[Graph]) -> Graph:
        """Lay graphs side by side, each with its columns after those of the one before."""
        distinct = {id(graph): graph for graph in graphs}  # classes mostly share one
        checked = {key: check_graph(graph) for key, graph in distinct.items()}
        graphs = [checked[id(graph)] for graph in graphs]

        def stacked(arrays: list[Array], sizes: list[int]) -> Array:
            shifts = np.cumsum([0, *sizes[:-1]]).repeat([len(array) for array in arrays])
            return np.concatenate(arrays) + shifts

        n_nodes = [graph.n_nodes for graph in graphs]
        return cls.from_arcs(
            stacked([graph.sources for graph in graphs], n_nodes),
            stacked([graph.targets for graph in graphs], n_nodes),
            np.concatenate([graph.log_weights for graph in graphs]),
            log_start=np.concatenate([graph.log_start for graph in graphs]),
            log_end=np.concatenate([graph.log_end for graph in graphs]),
            node_columns=stacked([g.node_columns for g in graphs], [g.n_columns for g in graphs]),
            arc_columns=stacked([g.arc_columns for g in graphs], [g.n_arc_columns for g in graphs]),
        )

    @property
    def n_nodes(self) -> int:
        """The number of nodes."""
        return len(self.log_start)

    @property
    def n_columns(self) -> int:
        """How many columns of frame scores the nodes need."""
        return int(self.node_columns.max()) + 1

    @property
    def n_arc_columns(self) -> int:
        """How many columns of arc scores the arcs need."""
        return int(self.arc_columns.max()) + 1 if len(self.sources) else 0

    @property
    def targets(self) -> Array:
        """The node that each arc enters."""
        return np.arange(self.n_nodes).repeat(np.diff(self.first_arc))


def check_graph(graph: object) -> Graph:
    """Return a graph whose arrays agree, and have the types and the layout that kernels trust."""
    if not isinstance(graph, Graph):
        raise ValueError(f"graph must be a Graph, not {type(graph).__name__}.")
    n_nodes, n_arcs = np.size(graph.log_start), np.size(graph.sources)
    if n_nodes == 0:
        raise ValueError("log_start is empty, but a graph needs a node.")
    first_arc = _indices(graph.first_arc, "first_arc", n_nodes + 1, n_arcs + 1)
    if first_arc[0] != 0 or first_arc[-1] != n_arcs or (first_arc[1:] < first_arc[:-1]).any():
        raise ValueError(f"first_arc must rise from 0 to the number of arcs, {n_arcs}.")
    return Graph(
        first_arc,
        _indices(graph.sources, "sources", n_arcs, n_nodes),
        _weights(graph.log_weights, "log_weights", n_arcs),
        _weights(graph.log_start, "log_start", n_nodes),
        _weights(graph.log_end, "log_end", n_nodes),
        _indices(graph.node_columns, "node_columns", n_nodes),
        _indices(graph.arc_columns, "arc_columns", n_arcs),
    )


def _indices(values: ArrayLike | None, name: str, size: int, limit: int = 2**31) -> Array:
    indices = np.arange(size) if values is None else np.asarray(values)
    if indices.shape != (size,) or (size and indices.dtype.kind not in "iu"):
        raise ValueError(f"{name} must be {size} integers.")
    if size and not 0 <= indices.min() <= indices.max() < limit:
        raise ValueError(f"{name} must lie between 0 and {limit - 1}.")
    return indices.astype(np.uint32)


def _weights(values: ArrayLike, name: str, size: int) -> Floats:
    weights = np.asarray(values, dtype=float)
    if weights.shape not in ((), (size,)):
        raise ValueError(f"{name} must be one number or {size}, not of shape {weights.shape}.")
    if not (weights < np.inf).all():
        raise ValueError(f"{name} contains NaN or +inf.")
    return np.full(size, weights)
