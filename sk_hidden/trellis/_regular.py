"""Graphs that are regular enough for vector kernels: chains, and cliques side by side.

Each form lays out a graph's arc weights as a table, and ``slots`` says where each arc lies in it.
"""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .._utils.ragged import runs
from .._utils.simd import padded
from .._utils.typing import Floats, Integers
from . import _chains, _dense
from ._graph import Graph

NO_TRACE = np.empty((0, 0))


class Chains(NamedTuple):
    slots: Integers
    weights: Floats

    def forward(
        self,
        graph: Graph,
        scores: Floats,
        offsets: Integers,
        resume: bool,
        state: Floats,
        trace: Floats = NO_TRACE,
        best_only: bool = False,
    ) -> None:
        log_start = graph.log_start[None]
        _chains.forward(self.weights, log_start, scores, offsets, resume, best_only, state, trace)

    def backward(self, offsets: Integers, weights: Floats, ends: Floats, trace: Floats) -> Floats:
        """Turn ``trace`` into the nodes' posteriors, and return the arcs'."""
        flows = np.zeros(self.weights.shape)
        _chains.backward(offsets, weights, ends, trace, flows)
        return flows.take(self.slots)


class Cliques(NamedTuple):
    slots: Integers
    matrix: Floats
    first_node: Integers

    def forward(
        self,
        graph: Graph,
        scores: Floats,
        offsets: Integers,
        resume: bool,
        state: Floats,
        trace: Floats = NO_TRACE,
    ) -> None:
        log_start = graph.log_start[None]
        _dense.forward(
            self.matrix, self.first_node, log_start, scores, offsets, resume, state, trace
        )

    def backward(self, offsets: Integers, weights: Floats, ends: Floats, trace: Floats) -> Floats:
        """Turn a single clique's ``trace`` into the nodes' posteriors, and return the arcs'."""
        size = len(self.matrix)
        transposed, flows = np.zeros((2, *self.matrix.shape))
        transposed[:, :size] = self.matrix[:, :size].T
        _dense.backward(self.matrix, transposed, offsets, weights, ends, trace, flows)
        return (flows * self.matrix).take(self.slots)


def regular_form(graph: Graph, weights: Floats) -> Chains | Cliques | None:
    """Lay out a graph whose arcs have these log weights, if its shape allows."""
    if graph.node_columns.tobytes() != np.arange(graph.n_nodes, dtype=np.uint32).tobytes():
        return None
    layout = _layout(graph.first_arc.tobytes(), graph.sources.tobytes())
    if layout is None:
        return None
    if layout.first_node is None:
        table = np.full(layout.shape, -np.inf)
        table.put(layout.slots, weights)
        return Chains(layout.slots, table)
    if weights.min() < _dense.LEAST_LOG_WEIGHT or weights.max() > _dense.MOST_LOG_WEIGHT:
        return None
    table = np.zeros(layout.shape)
    table.put(layout.slots, np.exp(weights))
    return Cliques(layout.slots, table, layout.first_node)


class _Layout(NamedTuple):
    shape: tuple[int, int]
    slots: Integers
    first_node: Integers | None = None  # of each clique


@lru_cache(maxsize=16)
def _layout(first_arc_bytes: bytes, sources_bytes: bytes) -> _Layout | None:
    """Recognise a graph by its arcs, which training meets again in each pass."""
    first_arc = np.frombuffer(first_arc_bytes, np.uint32).astype(np.intp)
    sources = np.frombuffer(sources_bytes, np.uint32).astype(np.intp)
    n_nodes, degrees = len(first_arc) - 1, np.diff(first_arc)
    targets = np.arange(n_nodes).repeat(degrees)
    if len(np.unique(sources * n_nodes + targets)) < len(sources):
        return None  # parallel arcs would share a slot
    steps = targets - sources
    if ((steps == 0) | (steps == 1)).all():
        return _Layout((2, padded(n_nodes)), steps * padded(n_nodes) + targets)
    if degrees.min() == 0:
        return None
    lowest = np.minimum.reduceat(sources, first_arc[:-1])
    first_node = runs(lowest)
    sizes = np.diff(first_node)
    is_cliques = (
        (lowest == first_node[:-1].repeat(sizes)).all()
        and (degrees == sizes.repeat(sizes)).all()
        and (lowest[sources] == lowest[targets]).all()
    )
    if not is_cliques or n_nodes * sizes.max() > 8 * len(sources):  # or mostly padding
        return None
    width = padded(int(sizes.max()))
    return _Layout((n_nodes, width), sources * width + targets - lowest[targets], first_node)
