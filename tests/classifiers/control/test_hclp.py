"""The HCLP against plain least squares."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal
from sklearn.linear_model import Ridge

from sk_hidden import HCLPClassifier
from sk_hidden.datasets import make_sequences

X, y = make_sequences(30, n_features=3, correlation=0.6, random_state=0)
X = [x * [1, 2, 0.5] + [0, 3, -1] for x in X]
MEAN, DEVIATION = np.vstack(X).mean(axis=0), np.vstack(X).std(axis=0)
OWN = [x for x, label in zip(X, y, strict=True) if label == 0]


def pasts_of(x, order=2):
    """(n_frames, order, n_features), with the training mean before the start."""
    padded = np.vstack([np.tile(MEAN, (order, 1)), x])
    return np.stack([padded[order - lag : len(padded) - lag] for lag in range(1, order + 1)], 1)


def errors_of(model, x, path, label=0):
    predicted = np.einsum("tlij,tlj->ti", model.coefs_[label][path], pasts_of(x))
    return x - predicted - model.intercepts_[label][path]


def least_squares_errors(pasts, frames, coefficients, fit_intercept, weights=None):
    """Solve one state's problem with a row for each value and a column for each coefficient."""
    eye = np.eye(3)
    design = {
        "matrix": np.einsum("tlj,ik->tilkj", pasts, eye),
        "diagonal": np.einsum("tli,ik->tilk", pasts, eye),
        "scalar": np.einsum("tli->til", pasts),
    }[coefficients].reshape(frames.size, -1)
    if fit_intercept:
        design = np.c_[design, np.tile(eye, (len(frames), 1))]
    roots = np.ones(frames.size) if weights is None else np.sqrt(weights).repeat(3)
    solution = np.linalg.lstsq(design * roots[:, None], frames.ravel() * roots)[0]
    return frames - (design @ solution).reshape(frames.shape)


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("coefficients", ["matrix", "diagonal", "scalar"])
def test_each_state_solves_least_squares_on_its_own_segments(coefficients, fit_intercept):
    model = HCLPClassifier.paper(coefficients=coefficients, fit_intercept=fit_intercept)
    model.set_params(n_states=3, tol=1e-12).fit(X, y)
    paths = model.align(OWN, [0] * len(OWN))
    errors = [errors_of(model, x, path) for x, path in zip(OWN, paths, strict=True)]
    assert_allclose(model.class_scores(OWN)[:, 0], [-np.square(e).sum() for e in errors])
    assert (np.diff(model.loss_curve_) < 1e-9).all()

    pasts, frames = np.vstack([pasts_of(x) for x in OWN]), np.vstack(OWN)
    for state in range(3):
        own = np.concatenate(paths) == state
        expected = least_squares_errors(pasts[own], frames[own], coefficients, fit_intercept)
        assert_allclose(np.vstack(errors)[own], expected, atol=1e-7)


def test_energy_weighs_both_the_fit_and_the_score():
    model = HCLPClassifier.paper(n_states=1, energy_feature=2).fit(X, y)
    frames = np.vstack(OWN)
    weights = np.exp(frames[:, 2]) / np.exp(np.vstack(X)[:, 2]).mean()
    pasts = np.vstack([pasts_of(x) for x in OWN])
    expected = least_squares_errors(pasts, frames, "scalar", False, weights)
    assert_allclose(model.class_scores(OWN)[:, 0].sum(), -weights @ np.square(expected).sum(axis=1))


def test_alpha_is_a_ridge_for_each_standardised_frame():
    model = HCLPClassifier(n_states=1, order=2, alpha=0.7).fit(X, y)
    pasts = (np.vstack([pasts_of(x) for x in OWN]) / DEVIATION).reshape(-1, 6)
    ridge = Ridge(alpha=0.7 * len(pasts)).fit(pasts, np.vstack(OWN))
    expected = ridge.coef_.reshape(3, 2, 3).swapaxes(0, 1) / DEVIATION
    assert_allclose(model.coefs_[0][0], expected, atol=1e-9)
    assert_allclose(model.intercepts_[0][0], ridge.intercept_)

    model.set_params(warm_start=True, alpha=1e9).fit(X, y)
    assert_allclose(model.coefs_[0], 0, atol=1e-6)


def test_a_whitened_score_is_twice_a_gaussian_log_density_less_a_constant():
    rng = np.random.default_rng(0)
    covariances = [[[1, 0.8], [0.8, 1]], [[2, -0.5], [-0.5, 0.5]]]
    train = [rng.multivariate_normal([0, 0], covariance, 50_000) for covariance in covariances]
    model = HCLPClassifier(n_states=1, order=0, alpha=0).fit(train, [0, 1])
    frames = rng.normal(size=(20, 2))
    densities = [multivariate_normal(x.mean(axis=0), np.cov(x.T)).logpdf(frames) for x in train]
    gaps = model.class_scores(frames[:, None]) / 2 - np.transpose(densities)
    assert_allclose(gaps, gaps.mean(), atol=0.03)


def test_a_weight_of_two_is_a_repeat():
    weights = np.arange(30) % 3
    repeated = [x for x, weight in zip(X, weights, strict=True) for _ in range(weight)]
    model = HCLPClassifier(energy_feature=2)
    expected = model.fit(repeated, y.repeat(weights)).class_scores(X)
    assert_allclose(model.fit(X, y, sample_weight=weights).class_scores(X), expected)


def test_auto_alpha_is_training_on_noisy_copies():
    rng = np.random.default_rng(0)
    walks = [rng.normal(size=(40, 1)).cumsum(axis=0) for _ in range(6)]
    model = HCLPClassifier(n_states=1, order=1).fit(walks, [0, 1] * 3)
    scaled = (np.array(walks[::2])[..., 0] - np.mean(walks)) / np.std(walks)
    usual_change = np.sqrt(np.pi / 2) * np.abs(np.diff(scaled)).sum() / scaled.size
    frames, pasts = (np.tile(a.ravel(), 5000) for a in (scaled, np.c_[[0] * 3, scaled[:, :-1]]))
    offsets, noise = rng.normal(size=(2, len(frames))) * [[0.02**0.5], [usual_change]]
    slope = np.polyfit(pasts + offsets + noise, frames + offsets, 1)[0]
    assert_allclose(model.coefs_[0].item(), slope, atol=0.002)
