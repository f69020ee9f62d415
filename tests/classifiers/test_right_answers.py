"""Ordinary inputs on which a classifier that trusts its training scores goes silently wrong."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from sklearn.metrics import log_loss

from sk_hidden import GMMHMMClassifier, HCLPClassifier, HMMClassifier, PHMMClassifier, stream
from sk_hidden.datasets import make_sequences

GAUSSIAN = [HMMClassifier, PHMMClassifier]


@pytest.fixture(scope="module")
def split():
    X, y = make_sequences(150, n_classes=3, n_features=3, length=30, random_state=0)
    return np.array(X[:60]), y[:60], np.array(X[60:]), y[60:]


@pytest.fixture(scope="module")
def fit(split):
    fitted = {}

    def once(Classifier):
        if Classifier not in fitted:
            fitted[Classifier] = Classifier(random_state=0).fit(*split[:2])
        return fitted[Classifier]

    return once


def test_no_frame_decides_alone(Classifier, fit, split):
    model, (X, y) = fit(Classifier), split[2:]
    spoiled = X.copy()
    spoiled[:, 11, 2] = 1e5
    assert model.score(spoiled, y) >= model.score(X, y) - 0.03


@pytest.mark.parametrize("Model", [*GAUSSIAN, HCLPClassifier])
def test_a_bad_cell_in_every_training_sequence(Model, split):
    X, y, X_test, y_test = split
    X, X_test = X[..., :1].copy(), X_test[..., :1]
    clean = Model().fit(X, y).score(X_test, y_test)
    X[np.arange(60), np.random.default_rng(0).integers(30, size=60)] = -99999
    assert Model().fit(X, y).score(X_test, y_test) >= clean - 0.05


def test_a_stream_bounds_its_frames_too(StateClassifier, fit, split):
    model, x = fit(StateClassifier), split[2][0].copy()
    x[11, 2] = 1e5
    live = stream(model)
    live.update(x)
    assert_allclose(live.finish(), model.predict_proba([x])[0], atol=2e-3)


def test_class_scores_stay_the_plain_likelihood(fit, split):
    model, x = fit(HMMClassifier), split[2][0].copy()
    x[11, 2] += 40
    twins = HMMClassifier.from_hmmlearn(model.to_hmmlearn(), end_state="last")
    assert_allclose(model.class_scores([x]), twins.class_scores([x]))


def test_little_confidence_far_from_every_class(Classifier, fit):
    far = 200 * np.random.default_rng(0).normal(size=(20, 30, 3))
    assert fit(Classifier).predict_proba(far).max(axis=1).mean() < 0.7


def test_score_samples_rejects_dead_sensors(StateClassifier, fit, split):
    model, X = fit(StateClassifier), split[2]
    one_dead, all_dead = X.copy(), X[:, 15:16].repeat(30, axis=1)
    one_dead[..., 1] = all_dead[..., 1]
    least = np.quantile(model.score_samples(X), 0.05)
    assert (model.score_samples([*one_dead, *all_dead]) < least).all()


@pytest.mark.parametrize("level", [0.0, 3.3])
def test_score_samples_sees_a_flag_that_was_never_raised(level, split):
    X, y, *_ = split
    usual, rounded, raised = (np.insert(X, 0, v, 2) for v in (level, np.float32(level), level + 1))
    model = PHMMClassifier().fit(usual, y)
    assert model.score_samples(raised).max() < model.score_samples(usual).min()
    assert_allclose(model.score_samples(rounded), model.score_samples(usual), atol=0.01)


def test_random_labels_get_no_confidence(Classifier):
    losses = []
    n_seeds = 1 if Classifier is GMMHMMClassifier else 3  # hmmlearn is slow
    for rng in map(np.random.default_rng, range(n_seeds)):
        X, y = lfilter([1], [1, -0.7], rng.normal(size=(200, 25, 6)), axis=1), np.arange(200) % 2
        model = Classifier(random_state=0).fit(X[:80], y[:80])
        losses.append(log_loss(y[80:], model.predict_proba(X[80:])))
    assert np.mean(losses) < 0.78  # a coin has 0.69


@pytest.mark.parametrize("Model", [*GAUSSIAN, HCLPClassifier])
def test_a_class_with_little_data_is_not_disfavoured(Model):
    for rng in map(np.random.default_rng, range(3)):
        model = Model(priors="uniform").fit(rng.normal(size=(200, 30, 8)), np.arange(200) < 12)
        assert 0.3 < model.predict_proba(rng.normal(size=(100, 30, 8)))[:, 1].mean() < 0.7


@pytest.mark.parametrize("Model", [*GAUSSIAN, HCLPClassifier])
def test_weights_and_repeats_are_no_new_evidence(Model, fit, split):
    X, y, X_test, _ = split
    expected = fit(Model).predict_proba(X_test)
    assert_allclose(Model().fit(X, y, np.full(60, 500)).predict_proba(X_test), expected)
    assert_allclose(Model().fit([*X] * 3, [*y] * 3).predict_proba(X_test), expected)


def test_a_weight_for_a_whole_class_moves_only_its_prior(split):
    X, y, X_test, _ = split
    weighted = HMMClassifier().fit(X, y, 1 + 7 * (y == 2))
    expected = HMMClassifier(priors=[1, 1, 8]).fit(X, y).predict_proba(X_test)
    assert_allclose(weighted.predict_proba(X_test), expected)


@pytest.mark.parametrize("Model", GAUSSIAN)
def test_length_does_not_overrule_a_rhythm(Model):
    def draw(label, n_frames):
        return lfilter([1], [1, (0.3, -0.3)[label]], rng.normal(size=(n_frames, 1)), axis=0)

    y = np.arange(80) % 2
    for rng in map(np.random.default_rng, range(3)):
        X = [(1 + k) * draw(k, rng.integers(50, 70) * (1 + 3 * k)) for k in y]
        swapped = [(1 + k) * draw(k, (240, 60)[k]) for k in y]
        assert Model().fit(X, y).score(swapped, y) >= 0.95


@pytest.mark.parametrize("Model", GAUSSIAN)
def test_pace_does_not_overrule_a_shape(Model):
    def draw(label, n_frames):
        turn = np.linspace(0, 2 * np.pi, n_frames)
        return 2 * np.sin(turn) + 1.5 * label * np.sin(2 * turn) + rng.normal(0, 0.5, n_frames)

    y = np.arange(60) % 2
    for rng in map(np.random.default_rng, range(3)):
        model = Model().fit([draw(k, rng.integers(35, 45) * (1 + 2 * k)) for k in y], y)
        assert model.score([draw(k, (120, 40)[k]) for k in y], y) >= 0.9


def test_a_chain_is_found_where_classes_share_no_mean_course():
    """A bump of either sign, early or late: it averages away, but its place tells the class."""
    y = np.arange(120) % 2
    for rng in map(np.random.default_rng, range(4)):
        X = rng.normal(0, 0.3, (120, 60, 1))
        for x, label, sign in zip(X, y, rng.choice([-2, 2], 120), strict=True):
            x[(8, 40)[label] :][:12] += sign
        model = PHMMClassifier().fit(X[:60], y[:60])
        assert model.topology_ == "linear"
        assert model.score(X[60:], y[60:]) > 0.95


def test_one_recording_of_each_cycle_classifies_short_windows():
    rng = np.random.default_rng(0)
    cycles = np.sin(np.outer([0.5, 0.9, 1.4], np.arange(400))) + rng.normal(0, 0.1, (3, 400))
    model = PHMMClassifier().fit(list(cycles[:, :200]), [0, 1, 2])
    assert model.score(list(cycles[:, 200:].reshape(30, 20)), np.arange(3).repeat(10)) > 0.9


@pytest.mark.parametrize("name", ["Worms", "MedicalImages", "Handwriting"])
def test_real_probabilities_beat_the_prior(name, load_split):
    X, y, X_test, y_test = load_split(name)
    model = PHMMClassifier().fit(X, y)
    prior = np.tile(model.class_prior_, (len(y_test), 1))
    assert log_loss(y_test, model.predict_proba(X_test)) < log_loss(y_test, prior)
