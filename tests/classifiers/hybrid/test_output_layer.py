"""Ridge regression, the views' weights and the blend, against refits and finite differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.linear_model import Ridge

from sk_hidden._classifiers.hybrid.blend import Blend
from sk_hidden._classifiers.hybrid.ridge import Solution
from sk_hidden._classifiers.hybrid.views import View
from sk_hidden._classifiers.hybrid.weighting import Weighting, leave_one_out


def grams_of(views):
    return (views @ views.transpose(0, 2, 1) / views.shape[2]).astype(np.float32)


def test_leave_one_out_errors_are_those_of_refits():
    rng = np.random.default_rng(0)
    inputs, targets, worth = rng.normal(size=(12, 30)), rng.normal(size=(12, 3)), rng.random(12)
    errors = Solution.of(inputs @ inputs.T, 0.7 / worth, targets).errors
    inputs = np.c_[inputs, np.ones(12)]
    for row in range(12):
        rest = np.arange(12) != row
        ridge = Ridge(0.7, fit_intercept=False).fit(inputs[rest], targets[rest], worth[rest])
        assert_allclose(errors[row], targets[row] - ridge.predict(inputs[[row]])[0])


def test_slopes_of_the_leave_one_out_loss():
    rng = np.random.default_rng(1)
    grams, targets = grams_of(rng.normal(size=(3, 20, 8))), rng.normal(size=(20, 2))
    worth, point = rng.uniform(0.5, 2, 20), np.array([0.5, 0.3, 0.2, 0.4])

    def loss(point):
        return leave_one_out(grams, point[:3], point[3], targets, worth)

    slopes = [(loss(point + step)[0] - loss(point - step)[0]) / 2e-3 for step in 1e-3 * np.eye(4)]
    assert_allclose(np.r_[loss(point)[1:]], slopes, rtol=0.01, atol=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_the_view_that_holds_the_answer_gets_the_weight(seed):
    inputs = np.random.default_rng(seed).normal(size=(6, 100, 10))
    views = [View(f"source {place}", "mean", 10) for place in range(6)]
    targets = np.sign(inputs[4].sum(axis=1, keepdims=True)) / 2
    assert Weighting.fit(views, grams_of(inputs), targets, np.ones(100)).weights[4] > 0.7


def test_the_blend_recovers_known_weights():
    rng = np.random.default_rng(2)
    sources = rng.normal(size=(2, 20_000, 3)) * [[[0.3]], [[2.0]]]
    shares = np.array([0.6, 0.3, 0.1])
    proba = softmax(3 * sources[0] + 0.4 * sources[1] + np.log(shares), axis=1)
    labels = rng.multinomial(1, proba).argmax(axis=1)
    sources[1, :5] = np.nan
    blend = Blend.fit(sources, labels, np.ones(20_000), shares)
    assert_allclose(blend.scales, 3, atol=0.25)
    assert_allclose(blend.offsets - blend.offsets.mean(), 0, atol=0.1)
    assert blend.phmm_weight == pytest.approx(0.4, abs=0.03)
