"""NaN through every interface of the classifiers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline

import sk_hidden
from sk_hidden import (
    GMMHMMClassifier,
    HCDMClassifier,
    HCLPClassifier,
    HCNNClassifier,
    HMMClassifier,
    PHMMClassifier,
)
from sk_hidden.datasets import make_sequences
from sk_hidden.preprocessing import FrameWise, Interpolate

X, y = make_sequences(60, n_classes=3, n_features=3, correlation=0.9, random_state=0)
PLAIN = {"n_mix": 1, "shrinkage": 0, "covariance_type": "full", "criterion": "likelihood"}


def with_gaps(sequences, share=0.3):
    """Lose cells, a frame of each sequence, and a channel of every fifth. The last frame stays."""
    rng, gappy = np.random.default_rng(0), []
    for index, x in enumerate(sequences):
        is_lost = rng.random(x.shape) < share
        is_lost[3], is_lost[-1] = True, False
        is_lost[:, 1] |= index % 5 == 0
        gappy.append(np.where(is_lost, np.nan, x))
    return gappy


GAPPY = with_gaps(X)


def log_density(values, mean, covariance):
    seen = ~np.isnan(values)
    marginal = mean[seen], covariance[np.ix_(seen, seen)]
    return multivariate_normal.logpdf(values[seen], *marginal) if seen.any() else 0.0


def test_a_model_of_complete_data_scores_marginals_in_the_users_units():
    units = np.array([1e-3, 1, 50])
    frames, x = np.vstack(X) * units, GAPPY[0] * units
    model = HMMClassifier(1, **PLAIN).fit([frames], [0])
    gaussian = frames.mean(axis=0), np.cov(frames.T, bias=True) / np.outer(units, units)
    expected = sum(log_density(f / units, gaussian[0] / units, gaussian[1]) for f in x)
    expected -= (~np.isnan(x) @ np.log(units)).sum()
    assert model.class_scores([x])[0, 0] == pytest.approx(expected, abs=1e-3)


def test_a_change_of_units_counts_each_observed_value_as_often_as_it_is_scored():
    settings = {"lag": 2, "conditioning": 0.6, "compress": False, "criterion": "likelihood"}
    x, units = GAPPY[1], np.array([1, 1, 8])
    plain = PHMMClassifier(2, **settings).fit(X, y).class_scores([x])
    scaled = PHMMClassifier(2, **settings).fit([a * units for a in X], y).class_scores([x * units])
    seen = ~np.isnan(x[:, 2])
    n_scored = seen.sum() + 0.4 * (seen[:2].sum() + seen[:-2].sum())
    assert_allclose(plain - scaled, n_scored * np.log(8), atol=1e-3)


def test_training_corrects_for_gaps_that_depend_on_another_column():
    """The observed values alone have a mean of -0.72, where the true one is zero."""
    rng = np.random.default_rng(0)
    truth = multivariate_normal([0, 0, 0], 0.9 + 0.1 * np.eye(3), seed=rng)
    frames = truth.rvs(4000)
    frames[frames[:, 0] > 0, 1] = np.nan
    model = HMMClassifier(1, **PLAIN, tol=0, max_iter=60).fit([frames], [0])
    fresh = truth.rvs(2000)
    assert model.class_scores([fresh])[0, 0] / 2000 > truth.logpdf(fresh).mean() - 0.01


@pytest.mark.parametrize(
    "model",
    [
        PHMMClassifier(),
        PHMMClassifier(transitions="observed", covariance_type="diag", n_mix=2),
        PHMMClassifier(lag=3, conditioning=0.9, covariance_type="tied"),
        HMMClassifier(covariance_type="spherical", criterion="wlrm"),
    ],
    ids=["default", "observed", "bridged", "spherical"],
)
def test_every_interface_takes_gaps(model, tmp_path):
    model.fit([*GAPPY[:39], np.full((20, 3), np.nan)], y[:40])
    test, expected = GAPPY[40:], model.predict_proba(GAPPY[40:])
    assert model.score(test, y[40:]) >= 0.9
    assert model.score(X[40:], y[40:]) >= 0.9
    assert list(map(len, model.align(test))) == list(map(len, test))
    assert np.isfinite(model.score_samples(test)).all()
    assert np.isfinite(model.sample(0, 30, random_state=0)[0]).all()
    sk_hidden.save(model, tmp_path / "model.skh")
    assert_allclose(sk_hidden.load(tmp_path / "model.skh").predict_proba(test), expected)
    live = sk_hidden.stream(model)
    for frame in test[0]:
        live.update(frame)
    assert_allclose(np.log(live.finish()), np.log(expected[0]), atol=1e-3)


def test_a_sequence_of_gaps_gets_about_the_priors():
    model = PHMMClassifier().fit(X, y)
    assert model.predict_proba([np.full_like(X[0], np.nan)]).max() < 0.6


def test_how_often_a_constant_column_is_missing_says_nothing_of_its_variance():
    rng = np.random.default_rng(0)
    column = [np.where(rng.random(200) < share, np.nan, 1.0) for share in (0.1, 0.6)]
    train = [np.c_[np.arange(200) % 50, own] for own in column]
    model = HMMClassifier(1, n_mix=1, tol=0, max_iter=10).fit(train, [0, 1])
    first, second = model.class_scores(train[:1])[0]
    assert first == pytest.approx(second, abs=1)


def test_sparse_records_get_honest_probabilities_under_random_labels():
    rng = np.random.default_rng(0)
    records, labels = rng.standard_t(3, size=(400, 30, 8)), rng.integers(2, size=400)
    records[rng.random(records.shape) > [0.8, 0.8, *6 * [0.07]]] = np.nan
    model = PHMMClassifier().fit(records[:200], labels[:200])
    assert model.n_states_.tolist() == [1, 1]
    assert log_loss(labels[200:], model.predict_proba(records[200:])) < 0.8


def test_a_rarely_read_column_can_decide():
    rng = np.random.default_rng(0)
    labels = np.arange(200) % 2
    records = rng.normal(size=(200, 40, 4))
    records[..., 1:] = np.where(rng.random((200, 40, 3)) < 0.06, records[..., 1:], np.nan)
    records[..., 1:] += 1.5 * labels[:, None, None]
    assert (
        PHMMClassifier().fit(records[:100], labels[:100]).score(records[100:], labels[100:]) > 0.85
    )


@pytest.mark.parametrize(
    "Model", [GMMHMMClassifier, HCLPClassifier, HCNNClassifier, HCDMClassifier]
)
def test_a_refusal_names_the_place_and_a_remedy_that_works(Model):
    tables = [pd.DataFrame(x, columns=["x", "y", "z"]) for x in [*X[:5], *GAPPY[5:12]]]
    model = Model(2, max_iter=2, tol=0, random_state=0)
    with pytest.raises(ValueError, match=r"Sequence 5 .*feature '.'.*Interpolate.*SimpleImputer"):
        model.fit(tables, y[:12])
    with pytest.raises(ValueError, match="Sequence 1 is empty"):
        model.fit([X[0], X[1] * np.nan], y[:2])
    remedy = make_pipeline(Interpolate(), FrameWise(SimpleImputer()), model)
    assert np.isfinite(remedy.fit(tables, y[:12]).predict_proba(tables)).all()
