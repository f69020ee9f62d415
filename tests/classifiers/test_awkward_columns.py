"""Columns that say nothing must not hurt, and those that say something must still count."""

import tracemalloc

import numpy as np
import pytest

from sk_hidden import (
    GMMHMMClassifier,
    HCDMClassifier,
    HCLPClassifier,
    HCNNClassifier,
    HMMClassifier,
    PHMMClassifier,
)

MODELS = [
    PHMMClassifier,
    HMMClassifier,
    GMMHMMClassifier,
    HCLPClassifier,
    HCNNClassifier,
    HCDMClassifier,
]
CLUTTER = {
    "static": lambda x, rng: np.tile(np.r_[np.eye(4)[rng.integers(4)], rng.normal()], (len(x), 1)),
    "collinear": lambda x, rng: np.c_[x.sum(axis=1), 3 - 2 * x, np.ones(len(x))],
    "markers": lambda x, rng: rng.random((len(x), 3)) < [0.002, 0.01, 0.04],
    "coarse": lambda x, rng: np.c_[rng.normal(0, 0.3, len(x)).round(), x[:, 0].clip(0.9)],
}
Y = np.arange(120) % 3


def strokes(rng):
    """Smooth curves, whose classes differ in the phase between two channels."""
    time = np.linspace(0, 5, 24)[:, None]
    return [np.sin(time + np.array([0, 0.5 * k])) + rng.normal(0, 0.15, (24, 2)) for k in Y]


def accuracy(model, X):
    return model.fit(X[:30], Y[:30]).score(X[30:], Y[30:])


@pytest.mark.parametrize("kind", CLUTTER)
@pytest.mark.parametrize("Model", MODELS[:-1])
def test_clutter_is_harmless(Model, kind):
    rng = np.random.default_rng(0)
    X = [np.c_[x, CLUTTER[kind](x, rng)] for x in strokes(rng)]
    assert accuracy(Model(4, random_state=0), X) >= 0.93


@pytest.mark.parametrize("kind", CLUTTER)
def test_clutter_costs_the_hcdm_no_more_than_plain_noise(kind):
    """A discriminative network overfits 30 sequences on any useless column."""
    rng = np.random.default_rng(0)
    cluttered = [np.c_[x, CLUTTER[kind](x, rng)] for x in strokes(rng)]
    noisy = [np.c_[x[:, :2], rng.normal(size=x[:, 2:].shape)] for x in cluttered]
    model = HCDMClassifier(4, random_state=0)
    assert accuracy(model, cluttered) >= accuracy(model, noisy) - 0.05


@pytest.mark.parametrize("kind", ["static", "binary"])
@pytest.mark.parametrize("Model", MODELS)
def test_an_awkward_column_can_still_decide(Model, kind):
    rng = np.random.default_rng(0)

    def column(label):
        if kind == "static":
            return np.full(40, label + rng.normal(0, 0.05))
        return rng.random(40) < [0.05, 0.5, 0.95][label]

    X = [np.c_[rng.normal(size=40), column(label)] for label in Y]
    assert accuracy(Model(2, random_state=0), X) >= 0.9


def test_a_sample_keeps_the_spread_of_a_static_column():
    rng = np.random.default_rng(0)
    X = [np.c_[x, np.full(len(x), rng.normal())] for x in strokes(rng)]
    frames, _ = HMMClassifier(2).fit(X, Y).sample(0, 2000, random_state=0)
    assert 0.6 < frames[:, 2].std() < 1.4


@pytest.mark.filterwarnings("ignore:Every sequence has")
@pytest.mark.parametrize("Model", [HCLPClassifier, HCNNClassifier, HCDMClassifier])
def test_memory_on_wide_frames_follows_the_input(Model):
    rng = np.random.default_rng(0)
    y = np.arange(24) % 2
    X = rng.normal(size=(24, 20, 500)) + 0.2 * y[:, None, None] * rng.normal(size=500)
    model = Model(4, random_state=0, max_iter=2, tol=0).fit(X[:4, :, :70], y[:4])  # compiles
    tracemalloc.start()
    model.fit(X[:16], y[:16])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * X.nbytes
    assert model.score(X[16:], y[16:]) == 1


def test_wide_coefficients_are_each_feature_s_own_regression():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 70)).cumsum(axis=0)
    model = HCLPClassifier(1, order=1, alpha=0, compress=False).fit([x], [0])
    past = np.r_[x.mean(axis=0, keepdims=True), x[:-1]]
    slopes, intercepts = np.transpose(
        [np.polyfit(*pair, 1) for pair in zip(past.T, x.T, strict=True)]
    )
    np.testing.assert_allclose(model.coefs_[0][0, 0], np.diag(slopes), atol=1e-8)
    np.testing.assert_allclose(model.intercepts_[0][0], intercepts, atol=1e-6)


def test_a_wild_value_gives_the_hcdm_nothing_to_go_on():
    X = strokes(np.random.default_rng(0))
    model = HCDMClassifier(4, random_state=0).fit(X[:60], Y[:60])
    high, low = np.array(X[60:]), np.array(X[60:])
    high[:, 5, 1], low[:, 5, 1] = 1e4, -20
    np.testing.assert_allclose(model.class_scores(high), model.class_scores(low))
    assert model.score(high, Y[60:]) >= 0.9
