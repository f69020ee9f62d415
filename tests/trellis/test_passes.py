from itertools import product

import numpy as np
import pytest
from hmmlearn import _hmmc
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp

from sk_hidden import trellis
from sk_hidden.trellis import Graph, _passes

N_COLUMNS, N_ARC_COLUMNS = 3, 5
seeds = st.integers(0, 2**32 - 1)


def with_holes(rng, values, share=0.15):
    return np.where(rng.random(values.shape) < share, -np.inf, values)


def random_graph(rng):
    n_nodes = rng.integers(1, 5)
    pairs = np.argwhere(rng.random((n_nodes, n_nodes)) < rng.choice([0.4, 0.7, 1.0]))
    sources, targets = rng.permutation(pairs).T
    return Graph.from_arcs(
        sources,
        targets,
        rng.normal(size=len(sources)),
        log_start=with_holes(rng, rng.normal(size=n_nodes)),
        log_end=with_holes(rng, rng.normal(size=n_nodes), 0.4),
        node_columns=rng.integers(N_COLUMNS, size=n_nodes),
        arc_columns=rng.integers(N_ARC_COLUMNS, size=len(sources)),
    )


def every_path(graph, scores, arc_scores, lenient):
    arcs = {pair: arc for arc, pair in enumerate(zip(graph.sources, graph.targets, strict=True))}
    found = []
    for nodes in product(range(graph.n_nodes), repeat=len(scores)):
        taken = [arcs.get(pair) for pair in zip(nodes, nodes[1:], strict=False)]  # noqa: RUF007
        if None not in taken:
            score = graph.log_start[nodes[0]] + graph.log_weights[taken].sum()
            score += scores[np.arange(len(nodes)), graph.node_columns[list(nodes)]].sum()
            score += arc_scores[np.arange(1, len(nodes)), graph.arc_columns[taken]].sum()
            found.append((score, nodes, taken))
    ended = [(score + graph.log_end[nodes[-1]], nodes, taken) for score, nodes, taken in found]
    possible = [path for path in ended if path[0] > -np.inf]
    return possible or [path for path in found if lenient and path[0] > -np.inf]


@settings(max_examples=150)
@given(seeds, st.sampled_from([1, 1000]), st.sampled_from([0, 1, 2]), st.booleans(), st.booleans())
def test_passes_equal_enumeration(seed, spread, arc_dimensions, lenient, shared):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, 6, size=3)
    graphs = [random_graph(rng)] * 3 if shared else [random_graph(rng) for _ in lengths]
    scores = with_holes(rng, spread * rng.normal(size=(lengths.sum(), N_COLUMNS)), 0.05)
    by_frame = spread * rng.normal(size=(lengths.sum(), N_ARC_COLUMNS))
    arc_scores = [None, by_frame[0], by_frame][arc_dimensions]
    by_frame = np.broadcast_to(0.0 if arc_scores is None else arc_scores, by_frame.shape)
    weights = rng.normal(size=3)

    arguments = (scores, graphs[0] if shared else graphs, lengths)
    options = {"arc_scores": arc_scores, "lenient": lenient}
    best = trellis.viterbi(*arguments, **options)
    totals = trellis.forward(*arguments, **options)
    posteriors = trellis.forward_backward(*arguments, **options, sample_weight=weights)

    states, arcs, ends = np.zeros(scores.shape), np.zeros(by_frame.shape), []
    for index, (graph, stop) in enumerate(zip(graphs, lengths.cumsum(), strict=True)):
        frames = np.arange(stop - lengths[index], stop)
        paths = every_path(graph, scores[frames], by_frame[frames], lenient)
        total = logsumexp([path[0] for path in paths]) if paths else -np.inf
        assert_allclose([totals[index], posteriors.scores[index]], total, atol=1e-9)
        assert_allclose(best.scores[index], max(paths, default=[-np.inf])[0], atol=1e-9)
        score_of = {nodes: score for score, nodes, _ in paths} or {(-1,) * len(frames): -np.inf}
        assert_allclose(score_of[tuple(best.nodes[frames])], best.scores[index], atol=1e-9)
        ends.append(np.zeros((2, graph.n_nodes)))
        for score, nodes, taken in paths:
            share = weights[index] * np.exp(score - total)
            states[frames, graph.node_columns[list(nodes)]] += share
            arcs[frames[1:], graph.arc_columns[taken]] += share
            ends[-1][[0, 1], [nodes[0], nodes[-1]]] += share
    arcs = arcs if arc_dimensions == 2 else arcs.sum(axis=0, keepdims=True)
    assert_allclose(posteriors.states, states, atol=1e-9)
    assert_allclose(posteriors.arcs, arcs[:, : posteriors.arcs.shape[1]], atol=1e-9)
    expected_ends = sum(ends) if shared else np.hstack(ends)
    assert_allclose([posteriors.starts, posteriors.ends], expected_ends, atol=1e-9)


@pytest.mark.parametrize("n_states", [2, 8, 21])
@pytest.mark.parametrize("room", [2**21, 1])
def test_long_sequences_equal_hmmlearn(n_states, room, monkeypatch):
    monkeypatch.setattr(_passes, "_MAX_STORED_SHARES", room)
    monkeypatch.setattr(_passes, "regular_form", lambda *_: None)
    rng = np.random.default_rng(n_states)
    start, *rows = rng.dirichlet(np.ones(n_states), size=n_states + 1)
    matrix, scores = np.array(rows), rng.normal(size=(500, n_states))
    graph = Graph.from_matrix(matrix, start)

    total, alpha = _hmmc.forward_log(start, matrix, scores)
    beta = _hmmc.backward_log(start, matrix, scores)
    assert_allclose(trellis.forward(scores, graph), total)
    assert_allclose(trellis.forward_backward(scores, graph).states, np.exp(alpha + beta - total))
    score, path = _hmmc.viterbi(start, matrix, scores)
    assert_allclose(trellis.viterbi(scores, graph).scores, score)
    assert_array_equal(trellis.viterbi(scores, graph).nodes, path)


def test_an_end_far_below_the_best_node_does_not_underflow():
    scores = np.zeros((100, 3))
    scores[:, 1:] = -5000.0
    result = trellis.forward_backward(scores, Graph.chain(3))
    assert_allclose(result.scores, -10000.0)
    assert_allclose(result.states[-3:], np.eye(3))


@given(seeds, st.booleans())
def test_a_stream_equals_one_call(seed, best):
    rng = np.random.default_rng(seed)
    graph = random_graph(rng)
    scores, arcs = rng.normal(size=(80, N_COLUMNS)), rng.normal(size=(80, N_ARC_COLUMNS))
    state = None
    for frames in np.split(np.arange(80), np.unique(rng.integers(1, 80, size=9))):
        state = trellis.advance(
            scores[frames], graph, arc_scores=arcs[frames], state=state, best=best
        )
    whole = trellis.viterbi if best else trellis.forward_backward
    expected = whole(scores, graph, arc_scores=arcs).scores
    assert_allclose(trellis.finish(state, graph, best=best), expected)


def test_a_union_scores_its_parts_side_by_side():
    parts = [Graph.chain(2), Graph.chain(4, max_step=2)]
    scores = np.random.default_rng(0).normal(size=(7, 6))
    apart = [trellis.forward(scores[:, :2], parts[0]), trellis.forward(scores[:, 2:], parts[1])]
    assert_allclose(trellis.forward(scores, Graph.union(parts)), logsumexp(apart))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: trellis.forward(np.zeros((3, 1)), Graph.chain(2)), "2 columns"),
        (lambda: trellis.forward([[np.nan, 0]], Graph.chain(2)), "NaN"),
        (lambda: trellis.forward(np.zeros((3, 2)), Graph.chain(2), [1, 1]), "add up to 2"),
        (lambda: trellis.forward(np.zeros((3, 2)), Graph.chain(2), [3, 0]), "positive"),
        (lambda: trellis.forward(np.zeros((3, 2)), [Graph.chain(2)] * 2), "2 graphs for 1"),
        (lambda: trellis.forward(np.zeros((3, 2)), np.eye(2)), "must be a Graph"),
        (lambda: trellis.viterbi([[0]] * 3, Graph.chain(1), arc_scores=[[0]] * 2), "2 rows"),
        (lambda: trellis.advance([[0]], Graph.chain(1), state=[[0, 0]]), "state has shape"),
        (lambda: trellis.finish([[0]], Graph.chain(2)), "state has shape"),
        (lambda: trellis.finish([[0, np.nan]], Graph.chain(2)), "state contains NaN"),
        (lambda: Graph.from_arcs([0], [2], log_start=[0, 0]), "targets must lie"),
        (lambda: Graph.from_matrix([[-1.0]]), "not logarithms"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


PASSES = [trellis.viterbi, trellis.forward, trellis.forward_backward, trellis.advance]


@pytest.mark.parametrize("run", [*PASSES, trellis.finish])
@pytest.mark.parametrize(
    "change",
    [
        *({name: array[:-1]} for name, array in Graph.chain(4)._asdict().items()),
        {"first_arc": [0, 5, 3, 5, 7]},
        {"first_arc": [1, 1, 3, 5, 7]},
        {"sources": np.full(7, 4)},
        {"sources": np.zeros(7)},
        {"node_columns": [0, 1, 2, -1]},
        {"log_start": np.zeros((2, 2))},
        {"log_end": np.full(4, np.nan)},
    ],
)
def test_a_graph_is_refused_unless_its_arrays_agree(run, change):
    with pytest.raises(ValueError, match=r"first_arc|sources|log_|_columns"):
        run(np.zeros((6, 4)), Graph.chain(4)._replace(**change))


@pytest.mark.parametrize("run", PASSES)
def test_a_graph_may_hold_arrays_of_any_type_and_layout(run):
    graph, scores = Graph.chain(4), np.random.default_rng(0).normal(size=(6, 4))
    narrow = [array.astype(">f4" if array.dtype == float else np.int8) for array in graph]
    strided = Graph(*(array.repeat(2)[::2] for array in narrow))
    for other in (strided, Graph(*(array.tolist() for array in graph))):
        np.testing.assert_equal(run(scores, other), run(scores, graph))
