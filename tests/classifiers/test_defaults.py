"""What the Gaussian models choose for themselves, and every classifier's probabilities."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.metrics import log_loss

from sk_hidden import HMMClassifier, PHMMClassifier
from sk_hidden.datasets import make_sequences


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("topology", ["linear", "ergodic"])
def test_the_topology_follows_the_data(topology, seed):
    X, y = make_sequences(60, n_features=4, length=60, topology=topology, random_state=seed)
    goes_back = np.tril(HMMClassifier().fit(X, y).to_hmmlearn()[0].transmat_, -1).any()
    assert goes_back == (topology == "ergodic")


def test_a_smooth_signal_is_conditioned_more_than_a_rough_one():
    rough, smooth = (
        PHMMClassifier(topology="linear")
        .fit(*make_sequences(20, n_states=1, correlation=correlation, random_state=0))
        ._models.model.emissions.conditioning
        for correlation in (0.0, 0.99)
    )
    assert rough == pytest.approx(0.5, abs=0.01)
    assert smooth > 0.85


def test_only_heavy_tails_are_compressed():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20, 100, 2))
    X[..., 1] = np.sinh(2 * X[..., 1])
    model = PHMMClassifier(1, n_mix=1).fit(X, [0] * 20)
    assert np.isfinite(model._models.scaling.knee).tolist() == [False, True]
    frames, _ = model.sample(0, 3000, random_state=0)
    levels = [0.05, 0.25, 0.75, 0.95]
    assert_allclose(np.quantile(frames, levels, 0), np.quantile(np.vstack(X), levels, 0), rtol=0.3)


def test_lengths_count_only_where_they_differ_by_class():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    telling = [rng.normal(size=(rng.integers(10, 15) * (1 + label), 1)) for label in y]
    aware, blind = (PHMMClassifier(1, n_mix=1, use_length=uses) for uses in (True, False))
    assert aware.fit(telling[:100], y[:100]).score(telling[100:], y[100:]) > 0.9
    assert blind.fit(telling[:100], y[:100]).score(telling[100:], y[100:]) < 0.7
    X, y = make_sequences(100, separation=0.3, random_state=0)
    assert_allclose(aware.fit(X, y).predict_proba(X), blind.fit(X, y).predict_proba(X), atol=0.1)


def test_probabilities_beat_the_raw_softmax_at_any_length():
    rng, y = np.random.default_rng(0), np.arange(600) % 2
    # An offset that lasts a whole sequence, which no number of frames averages away.
    levels = (y + 0.6 * rng.normal(size=600))[:, None, None]
    short, long = (levels + rng.normal(size=(600, length, 1)) for length in (30, 300))
    model = HMMClassifier(1, n_mix=1).fit(short[:300], y[:300])
    for X, most in [(short[300:], 0.55), (long[300:], 0.55)]:
        raw = log_loss(y[300:], softmax(model.class_scores(X), axis=1))
        assert log_loss(y[300:], model.predict_proba(X)) < min(raw, most)


def test_priors_shift_the_odds_by_their_own(Classifier):
    X, y = make_sequences(20, separation=0.5, random_state=0)
    fixed = {"criterion": "likelihood"} if "criterion" in Classifier().get_params() else {}
    even, uneven = (
        Classifier(priors=priors, random_state=0, **fixed).fit(X, y).decision_function(X)
        for priors in ("uniform", [0.2, 0.8])
    )
    assert_allclose(uneven - even, np.log(4))
