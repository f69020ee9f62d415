"""What the three hidden-control classifiers can learn, and what they keep apart."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.validation import has_fit_parameter

from sk_hidden import HCDMClassifier, HCLPClassifier, HCNNClassifier, HMMClassifier, Sequences
from sk_hidden._classifiers.control import hcdm_training as _hcdm_training
from sk_hidden._engine import class_models as _class_models
from sk_hidden._tables import windows
from sk_hidden.datasets import make_sequences

PREDICTIVE = [HCLPClassifier, HCNNClassifier]
ALL = [*PREDICTIVE, HCDMClassifier]
BRIEF = {"max_iter": 2, "tol": 0, "random_state": 0}
X, y = make_sequences(24, n_classes=3, correlation=0.5, random_state=0)


def rotations():
    """Noise that turns one way or the other. Each feature alone is the same in both classes."""
    rng = np.random.default_rng(0)
    y = np.arange(160) % 2
    series = rng.normal(size=(160, 60)) + 1j * rng.normal(size=(160, 60))
    for time in range(1, 60):
        series[:, time] += 0.8 * np.exp(1j * (2 * y - 1)) * series[:, time - 1]
    return np.stack([series.real, series.imag], axis=2)[:, 20:], y


@pytest.mark.parametrize("Model", ALL)
def test_classes_that_differ_only_in_their_dynamics(Model):
    X, y = rotations()
    assert Model(random_state=0).fit(X[:60], y[:60]).score(X[60:], y[60:]) >= 0.97


@pytest.mark.parametrize("Model", PREDICTIVE)
def test_the_default_noise_leaves_the_dynamics_of_many_features(Model):
    X, y = make_sequences(100, n_features=16, separation=0, correlation=[0.1, 0.6], random_state=0)
    assert Model(random_state=0).fit(X[:40], y[:40]).score(X[40:], y[40:]) >= 0.95


def test_models_without_a_past_miss_those_dynamics():
    X, y = rotations()
    blind = [
        HMMClassifier(n_states=2, n_mix=1, covariance_type="diag", topology="linear"),
        # A long chain could follow the turns by the order of its states.
        HCNNClassifier(order=0, topology="ergodic", random_state=0),
        HCDMClassifier(context=0, topology="ergodic", random_state=0),
    ]
    assert max(model.fit(X[:60], y[:60]).score(X[60:], y[60:]) for model in blind) < 0.65


def test_the_hcnn_learns_what_no_linear_predictor_can():
    # The logistic map is uncorrelated with its past, and so is its mirror image.
    rng = np.random.default_rng(0)
    y, series = np.arange(80) % 2, [np.cos(np.pi * rng.random(80))]
    for _ in range(30):
        series.append((2 * y - 1) * (1 - 2 * series[-1] ** 2))
    X = np.transpose(series)[..., None]
    network = HCNNClassifier(1, order=1, input_noise=0, random_state=0).fit(X[:40], y[:40])
    assert network.score(X[40:], y[40:]) == 1
    assert HCLPClassifier(1, order=1).fit(X[:40], y[:40]).score(X[40:], y[40:]) < 0.75


@pytest.mark.parametrize("Model", ALL)
def test_the_papers_setting_learns(Model):
    X, y = make_sequences(40, n_features=3, correlation=[-0.5, 0.8], random_state=0)
    model = Model.paper(random_state=0).fit(X[:20], y[:20])
    assert model.score(X[20:], y[20:]) >= 0.9
    assert model.converged_
    assert len(model.loss_curve_) == model.n_iter_
    assert model.loss_curve_[-1] < model.loss_curve_[0]
    assert (np.sign(model.class_scores(X)) == (1 if Model is HCDMClassifier else -1)).all()


@pytest.mark.parametrize("Model", PREDICTIVE)
def test_a_class_does_not_depend_on_the_structure_of_another(Model):
    first = Model([3, 2, 4], order=[1, 2, "auto"], random_state=0).fit(X, y)
    second = Model([5, 2, 1], order=[4, 2, 0], random_state=0).fit(X, y)
    assert_array_equal(first.class_scores(X)[:, 1], second.class_scores(X)[:, 1])
    assert [lags.tolist() for lags in second.lags_] == [[1, 2, 3, 4], [1, 2], []]


@pytest.mark.parametrize("Model", ALL)
def test_scores_read_no_later_frame_and_ignore_block_edges(Model, monkeypatch):
    models = Model(**BRIEF).fit(X, y)._models
    table, whole = models.model.emissions, Sequences.from_arrays(X[:1])
    expected = table.score(models.scaling.pack(whole))
    monkeypatch.setattr(windows, "_FRAMES_PER_BLOCK", 3)
    for start, stop in [(0, 1), (1, 9), (9, 16)]:
        chunk = models.scaling.pack(whole.cut([0], [start], [stop]), table.history)
        assert_allclose(table.score(chunk), expected[start:stop])


def test_the_hcdm_trains_alike_in_small_chunks(monkeypatch):
    model = HCDMClassifier(input_noise=0, activation="tanh", learning_rate=1e-3, **BRIEF)
    expected = model.fit(X, y).class_scores(X)
    monkeypatch.setattr(_hcdm_training, "_FRAMES_PER_CHUNK", 50)
    monkeypatch.setattr(windows, "_FRAMES_PER_BLOCK", 16)
    assert_allclose(model.fit(X, y).class_scores(X), expected, rtol=1e-3)


def test_the_hcnn_takes_a_class_in_many_batches_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(_class_models, "_FRAMES_PER_BATCH", 90)
    one, two = (HCNNClassifier(n_jobs=n_jobs, **BRIEF).fit(X, y) for n_jobs in (1, 2))
    assert_array_equal(one.class_scores(X), two.class_scores(X))
    models = (HCNNClassifier(**BRIEF | {"random_state": seed}) for seed in range(10))
    assert np.median([model.fit(X, y).score(X, y) for model in models]) == 1


@pytest.mark.parametrize("Model", PREDICTIVE)
def test_euclidean_training_is_the_same_in_any_common_unit(Model):
    usual, tiny = (
        Model.paper(random_state=0).fit([x * unit for x in X], y).loss_curve_
        for unit in (1, 2**-20)
    )
    assert_allclose(np.array(tiny) * 2**40, usual)


@pytest.mark.parametrize("Model", PREDICTIVE)
def test_extreme_energies_stay_finite(Model):
    loud = [x * [300, 1] for x in X]
    model = Model(energy_feature=0, **BRIEF).fit(loud, y)
    assert np.isfinite(model.predict_log_proba([x * 10 for x in loud])).all()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (HCLPClassifier(energy_feature=2), "energy_feature=2, but X has 2"),
        (HCLPClassifier(order=9000), "limit"),
        (HCLPClassifier(order={0: 1}), "order has no entry"),
        (HCNNClassifier(order=[1, -1, 1]), "order must be"),
        (HCNNClassifier(hidden_units=10**9), "limit"),
        (HCDMClassifier(hidden_units=10**9), "limit"),
        (HCDMClassifier(context=-1), "context"),
    ],
)
def test_a_bad_parameter_is_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


def test_only_least_squares_takes_sample_weights():
    assert [has_fit_parameter(Model(), "sample_weight") for Model in ALL] == [True, False, False]


# Rounding sends stochastic training down another path, so the HCDM's 91 % gets two points of room.
@pytest.mark.parametrize(("Model", "least"), list(zip(ALL, [0.85, 0.87, 0.89], strict=True)))
def test_the_letters(Model, least, load_split):
    X_train, y_train, X_test, y_test = load_split("an4_letters")
    assert Model(random_state=0).fit(X_train, y_train).score(X_test, y_test) >= least


@pytest.mark.parametrize("seed", range(3))
def test_the_ratio_objective_gets_off_its_opening_plateau(seed):
    X, y = make_sequences(24, length=(15, 25), separation=1, random_state=1)
    assert HCDMClassifier.paper(random_state=seed).fit(X, y).score(X, y) > 0.9
