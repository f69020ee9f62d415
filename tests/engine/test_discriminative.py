from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.special import logsumexp
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from sk_hidden import HMMClassifier, PHMMClassifier, Sequences
from sk_hidden._engine import discriminative, held_out
from sk_hidden._engine.discriminative import Competitors
from sk_hidden._engine.mean_shifts import AlignedSums, MeanShifts
from sk_hidden.model_selection import wlrm_score

MODELS = [
    HMMClassifier(2, n_mix=2, covariance_type="diag"),
    HMMClassifier(2, n_mix=1, covariance_type="tied"),
    PHMMClassifier([1, 2, 3], n_mix=1, covariance_type="full", lag=[3, 1, 2], conditioning=0.5),
    PHMMClassifier(2, n_mix=1, covariance_type="diag", conditioning=1.0, transitions="observed"),
    PHMMClassifier(2, n_mix=2, covariance_type="full", lag=2, conditioning=0.0),
]


def drifting(counts=(40, 40, 40), seed=0):
    """Sequences with an offset of their own in both features, which no HMM state expects."""
    rng = np.random.default_rng(seed)
    y = np.arange(len(counts)).repeat(counts)
    X = [rng.normal(size=(rng.integers(15, 25), 2)) + 2 * rng.normal() for _ in y]
    return [x + np.array([0.7 * label, 0]) for x, label in zip(X, y, strict=True)], y


def fit(model, *data, criterion="wlrm", **parameters):
    return clone(model).set_params(criterion=criterion, **parameters).fit(*data)


def gains(model, X, shifts):
    """The change in class 1's scores: as the sums predict it, and as it is."""
    models, sequences = model._models.plain, Sequences.from_arrays(X)
    emissions = models.model.emissions
    sums = AlignedSums.gather(models, sequences, np.ones(len(X), dtype=int), 1)
    predicted = sums.gains(MeanShifts.of(emissions).coefficients(shifts))
    moved = replace(models.model, emissions=replace(emissions, means=emissions.means + shifts))
    change = replace(models, model=moved).scores(sequences).own - models.scores(sequences).own
    return predicted, change[:, 1]


@pytest.mark.parametrize("model", MODELS)
def test_sums_give_the_true_slope_and_a_lower_bound(model):
    X, y = drifting((8, 8, 8))
    model = fit(model, X, y, criterion="likelihood")
    shifts = np.random.default_rng(0).normal(size=model._models.model.emissions.means.shape)
    np.testing.assert_allclose(*gains(model, X, 1e-7 * shifts), rtol=1e-3, atol=1e-10)
    predicted, real = gains(model, X, 0.3 * shifts)
    assert (predicted <= real + 1e-5).all()


def test_with_one_gaussian_the_sums_are_exact():
    X, y = drifting((8, 8, 8))
    model = fit(MODELS[2], X, y, criterion="likelihood", n_states=1)
    shifts = np.random.default_rng(0).normal(size=model._models.model.emissions.means.shape)
    np.testing.assert_allclose(*gains(model, X, shifts))


@pytest.mark.parametrize("model", MODELS[::2])
def test_the_gradient_matches_finite_differences(model, monkeypatch):
    losses, minimize = [], discriminative.minimize

    def spy(loss, start, **options):
        losses.append((loss, start))
        return minimize(loss, start, **options)

    monkeypatch.setattr(discriminative, "minimize", spy)
    fit(model, *drifting((8, 8, 8)))
    ((loss, start),) = losses
    steps = np.random.default_rng(0).normal(scale=0.2, size=start.shape)
    expected = approx_fprime(steps, lambda steps: loss(steps)[0])
    np.testing.assert_allclose(loss(steps)[1], expected, atol=1e-4)


@given(st.integers(0, 99), st.integers(2, 6))
def test_contests_judge_by_the_weighted_likelihood_ratio(seed, n_classes):
    rng = np.random.default_rng(seed)
    logits, labels = 4 * rng.normal(size=(30, n_classes)), rng.integers(n_classes, size=30)
    weights = rng.random(30)
    competitors = Competitors.among(logits, labels, weights, np.ones(n_classes, dtype=int))
    own, rival = (rng.normal(size=len(rows)) for rows in (competitors.rows, competitors.entered))
    logits[competitors.rows, labels[competitors.rows]] += own
    logits[competitors.rows[competitors.entered], competitors.rivals] += rival
    expected = 0
    for row in competitors.rows:
        d = logits[row, labels[row]] - logsumexp(np.delete(logits[row], labels[row]))
        expected += weights[row] * (2 / (1 + np.exp(-d)) - 1)
    assert competitors.judge(own, rival)[0] == pytest.approx(expected)


def test_past_the_memory_limit_fewer_sequences_stand_for_all():
    labels = np.repeat([0, 1], [999, 1])
    n_sums = np.full(2, discriminative._MAX_SUMS // 200)
    competitors = Competitors.among(np.zeros((1000, 2)), labels, np.ones(1000), n_sums)
    assert 90 < len(competitors.rows) < 105
    totals = np.bincount(labels[competitors.rows], competitors.weights)
    np.testing.assert_allclose(totals, [999, 1])


@pytest.mark.parametrize("model", [*MODELS, PHMMClassifier.paper(n_states=2)])
def test_raises_the_objective(model):
    X, y = drifting()
    before, after = (fit(model, X, y, criterion=c).class_scores(X) for c in ("likelihood", "wlrm"))
    assert wlrm_score(y, after, saturation=(3, 3)) > wlrm_score(y, before, saturation=(3, 3))


def test_mends_a_model_that_is_wrong_for_the_data():
    model = HMMClassifier(1, n_mix=1, covariance_type="diag")
    train, test = drifting((60, 60)), drifting((300, 300), seed=1)
    assert fit(model, *train, criterion="likelihood").score(*test) < 0.6
    assert fit(model, *train).score(*test) > 0.65


def test_a_large_training_set_is_thinned_before_it_is_scored(monkeypatch):
    shapes, among = [], Competitors.among
    monkeypatch.setattr(held_out, "_MOST_SCORES", 100)
    monkeypatch.setattr(
        Competitors,
        "among",
        lambda logits, *rest: shapes.append(logits.shape) or among(logits, *rest),
    )
    X, y = drifting()
    assert np.isfinite(fit(MODELS[0], X, y, priors=[0, 1, 1]).class_scores(X)).all()
    assert shapes == [(30, 3)]


def test_ranks_a_rare_class_better_where_it_overlaps_a_common_one():
    model, (X, y) = HMMClassifier(1, n_mix=1, covariance_type="diag"), drifting((300, 300), seed=9)
    for seed in range(3):
        train = drifting((500, 60), seed=seed)
        before, after = (fit(model, *train, criterion=c) for c in ("likelihood", "wlrm"))
        areas = [roc_auc_score(y, fitted.decision_function(X)) for fitted in (before, after)]
        assert areas[1] > areas[0] + 0.1


def test_does_little_harm_to_a_model_that_is_right():
    rng = np.random.default_rng(0)
    y = np.arange(4060) % 2
    X = rng.normal(size=(len(y), 12, 4)) + np.outer(y, np.linspace(-0.4, 0.4, 12))[..., None]
    model = HMMClassifier(3, n_mix=1, covariance_type="diag", topology="linear")
    before, after = (
        fit(model, X[:60], y[:60], criterion=criterion).score(X[60:], y[60:])
        for criterion in ("likelihood", "wlrm")
    )
    assert after > before - 0.02


@pytest.mark.parametrize("model", MODELS[::2])
def test_a_weight_is_a_repeat_and_threads_change_nothing(model):
    X, y = drifting((9, 9, 9))
    weights = np.arange(27) % 3
    scores = fit(model, X, y, weights).class_scores(X)
    repeated = [X[index] for index in np.arange(27).repeat(weights)], y.repeat(weights)
    np.testing.assert_allclose(fit(model, *repeated).class_scores(X), scores, rtol=1e-6)
    np.testing.assert_array_equal(fit(model, X, y, weights, n_jobs=2).class_scores(X), scores)


def test_with_uniform_priors_a_rare_class_is_not_disfavoured():
    model = HMMClassifier(1, n_mix=1, covariance_type="diag")
    train, (X, y) = drifting((500, 20)), drifting((300, 300), seed=1)
    uniform, empirical = (fit(model, *train, priors=p).predict(X) for p in ("uniform", "empirical"))
    assert uniform.mean() == pytest.approx(0.5, abs=0.1)
    assert (uniform == y).mean() > 0.7
    assert empirical.mean() < uniform.mean() - 0.1


@pytest.mark.parametrize("priors", [[0, 1, 1], [0, 0, 1]])
def test_a_prior_may_be_zero(priors):
    X, y = drifting((8, 8, 8))
    model = fit(MODELS[0], X, y, priors=priors)
    assert np.isfinite(model.class_scores(X)).all()
    assert 0 not in model.predict(X)


@pytest.mark.filterwarnings("ignore:X is a plain 2-D table")
@parametrize_with_checks([PHMMClassifier(criterion="wlrm")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)
