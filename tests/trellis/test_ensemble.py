import numpy as np
import pytest
from numpy.testing import assert_allclose

from sk_hidden.trellis import Graph, forward, forward_backward
from sk_hidden.trellis._ensemble import ensemble_posteriors
from sk_hidden.trellis._filter import filtered
from sk_hidden.trellis._passes import NO_ARC_SCORES


@pytest.mark.parametrize(("n_models", "n_states"), [(1, 1), (3, 2), (11, 5)])
def test_each_lane_agrees_with_the_exact_pass(n_models, n_states):
    rng = np.random.default_rng(n_models)
    scores = 10 * rng.normal(size=(41, n_models * n_states))
    matrices = rng.dirichlet(np.ones(n_states), (n_models, n_states))
    starts = rng.dirichlet(np.ones(n_states), n_models)
    found = ensemble_posteriors(scores.copy(), np.array([0, 1, 30, 41]), matrices, starts)
    for model in range(n_models):
        own = slice(model * n_states, (model + 1) * n_states)
        graph = Graph.from_matrix(matrices[model], starts[model])
        exact = forward_backward(scores[:, own], graph, lengths=[1, 29, 11])
        assert_allclose(found.scores[model], exact.scores.sum())
        assert_allclose(found.states[:, own], exact.states, atol=1e-10)
        assert_allclose(found.arcs[model].ravel(), exact.arcs[0], atol=1e-10)
        assert_allclose(found.starts[model], exact.starts, atol=1e-10)


def test_filtered_gains_add_up_to_each_prefix_and_resume():
    scores = 400 * np.random.default_rng(0).normal(size=(12, 3))
    graph = Graph.from_matrix([[0.5, 0.5, 0], [0, 0.9, 0.1], [0, 0, 1]], [1, 0, 0])
    whole = filtered(graph, scores, NO_ARC_SCORES, np.array([0, 12]))
    assert_allclose(whole.gains.cumsum(), [forward(scores[:n], graph)[0] for n in range(1, 13)])
    rest = filtered(graph, scores[5:], NO_ARC_SCORES, np.array([0, 7]), whole.log_shares[4])
    assert_allclose(rest.log_shares, whole.log_shares[5:])
