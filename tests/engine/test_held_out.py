from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal

from sk_hidden import HMMClassifier, Sequences
from sk_hidden._classifiers import calibration
from sk_hidden._classifiers.calibration import Calibration, Trial
from sk_hidden._data.survey import TrainingSet
from sk_hidden._engine.building import Blueprint
from sk_hidden._engine.held_out import CrossValidation, by_subtraction
from sk_hidden._engine.training import Schedule
from sk_hidden._tables.protocol import Settings
from sk_hidden.trellis._topology import Topology


def training(X, n_states, n_mix, **settings):
    data = TrainingSet.of(Sequences.from_arrays(X), np.arange(len(X)) % 2, np.ones(len(X)))
    topologies = [Topology.named("ergodic", n_states)] * 2
    blueprint = Blueprint(topologies, {"n_mix": [n_mix] * 2}, Settings(**settings))
    return data, partial(blueprint.fit, schedule=Schedule(30, 1e-3))


def test_a_fold_of_one_gaussian_is_the_fit_to_the_other_folds():
    X = np.random.default_rng(0).normal(size=(30, 8, 2))
    data, train = training(X, 1, 1, shrinkage=0, reg_covar=0)
    scaled = data.survey.scaling.pack(data.sequences).frames.reshape(X.shape)
    folds = list(by_subtraction(train(data).models, data, 1))
    assert (sum(fold.is_held for fold in folds) == 1).all()
    for fold in folds:
        others = np.vstack(scaled[~fold.is_held & (data.labels == 1)])
        gaussian = multivariate_normal(others.mean(axis=0), np.cov(others.T, bias=True))
        expected = gaussian.logpdf(scaled[fold.is_held]).sum(axis=1)
        assert_allclose(fold.models.scores(data.sequences[fold.is_held]).own[:, 1], expected, 1e-6)


def test_mixtures_that_memorise_noise_gain_nothing_when_held_out():
    accuracies = []
    for rng in map(np.random.default_rng, range(4)):
        data, train = training(rng.normal(size=(100, 30, 6)), 4, 4)
        validation = CrossValidation(data, np.arange(100), train, 1, np.arange(2))
        held_out = validation.run(train(data).models)
        accuracies.append(np.mean(held_out.scores.argmax(axis=1) == held_out.labels))
    assert np.mean(accuracies) == pytest.approx(0.5, abs=0.1)


def test_calibration_descends_the_log_loss_that_predict_has(monkeypatch):
    rng, objectives, minimize = np.random.default_rng(0), [], calibration.minimize
    monkeypatch.setattr(
        calibration, "minimize", lambda f, *a, **k: objectives.append(f) or minimize(f, *a, **k)
    )
    lengths, labels = rng.integers(5, 30, 50), rng.integers(4, size=50)
    trial = Trial(20 * rng.normal(size=(50, 4)), lengths, labels, rng.random(50))
    usual = Calibration.usual(trial)
    usual.fit(trial, np.bincount(labels).astype(float))
    (objective,), point = objectives, rng.normal(size=6)
    expected = trial.weights @ trial.losses(usual.apply(trial.scores, lengths))
    assert objective(0 * point)[0] == pytest.approx(expected)
    assert_allclose(objective(point)[1], approx_fprime(point, lambda p: objective(p)[0]), atol=1e-4)


@pytest.mark.parametrize("loud", [0.9, 1.5])
def test_regimes_that_differ_only_in_spread_reach_their_optimum(loud):
    for rng in map(np.random.default_rng, range(4)):
        is_calm = np.cumsum(rng.random(2000) < 0.015) % 2 == 0
        X = [rng.normal(size=2000) * np.where(is_calm, 0.55, loud)]
        default, thorough = (
            HMMClassifier(2, n_mix=1, topology="ergodic", **options).fit(X, [0])
            for options in ({}, {"tol": 0, "max_iter": 200})
        )
        assert default.class_scores(X) > thorough.class_scores(X) - 3
        assert abs(np.mean(default.align(X)[0] == is_calm) - 0.5) > 0.35
