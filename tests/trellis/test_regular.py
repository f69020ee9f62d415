"""The vector kernels, against those that take any graph and that enumeration checks."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sk_hidden import trellis
from sk_hidden.trellis import Graph, _passes
from sk_hidden.trellis._regular import Chains, Cliques, regular_form


def random_part(rng, form):
    size = rng.choice([2, 3, 7, 8, 9, 19])
    if form is Chains:
        arcs = (np.eye(size) + np.eye(size, k=1)) * (rng.random((size, size)) < 0.95)
        weights = np.where(rng.random((size, size)) < 0.03, -np.inf, rng.normal(size=arcs.shape))
    else:
        arcs, weights = np.ones((size, size)), 5 - rng.random((size, size)) * rng.choice([6, 100])
    sources, targets = arcs.nonzero()
    start, end = np.where(rng.random((2, size)) < 0.6, -np.inf, rng.normal(size=(2, size)))
    start[0] = 0.0
    columns = rng.integers(4, size=len(sources))
    return Graph.from_arcs(
        sources,
        targets,
        weights[sources, targets],
        log_start=start,
        log_end=end,
        arc_columns=columns,
    )


@pytest.mark.parametrize("form", [Chains, Cliques])
@pytest.mark.parametrize("seed", range(40))
def test_vector_kernels_equal_the_general_ones(form, seed, monkeypatch):
    rng = np.random.default_rng(seed)
    graph = Graph.union([random_part(rng, form) for _ in range(rng.choice([1, 1, 3]))])
    lengths = np.array([1, 2, *rng.integers(3, 700, size=3)])
    scores = rng.normal(size=(lengths.sum(), graph.n_nodes + seed % 2)) * rng.choice([0.01, 3, 900])
    scores[rng.random(scores.shape) < 0.002] = -np.inf
    if seed % 3 == 0:
        scores[-2] = -np.inf
    assert isinstance(regular_form(graph, graph.log_weights), form)
    weights = rng.normal(size=len(lengths))

    def results():
        first = trellis.advance(scores, graph, lengths)
        found = trellis.forward_backward(
            scores, graph, lengths, lenient=seed % 4 < 2, sample_weight=weights
        )
        resumed = trellis.advance(scores[::-1], graph, lengths, state=first)
        return first, resumed, trellis.advance(scores, graph, lengths, best=True), *found

    fast = results()
    monkeypatch.setattr(_passes, "regular_form", lambda *_: None)
    for ours, expected in zip(fast, results(), strict=True):
        assert_allclose(ours, expected, rtol=1e-9, atol=1e-8)


@pytest.mark.parametrize(
    "graph",
    [
        Graph.chain(4, max_step=2),
        Graph.chain(3)._replace(node_columns=np.array([0, 1, 0], np.uint32)),
        Graph.from_arcs([0, 0, 0], [0, 1, 1], log_start=[0, 0]),
        Graph.from_matrix([[1, 1e-60], [1, 1]]),
        Graph.from_matrix([[1, 1, 0], [1, 1, 1], [0, 0, 1]]),
        Graph.from_matrix([[1, 1, 0, 0], [0, 0, 1, 1], [1, 1, 0, 0], [0, 0, 1, 1]]),
    ],
)
def test_other_graphs_are_not_taken_for_regular(graph):
    assert regular_form(graph, graph.log_weights) is None
