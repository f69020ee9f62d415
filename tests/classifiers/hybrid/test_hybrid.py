"""What the hybrid can tell apart, and what it must not be misled by."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

import sk_hidden
from sk_hidden import HybridClassifier
from sk_hidden._classifiers.hybrid import output
from sk_hidden.datasets import make_sequences
from sk_hidden.plotting import EvidenceDisplay


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def ramps(n_sequences, rng, lengths=(100, 140)):
    """Noise with a rising or a falling ramp somewhere in it."""
    y = np.arange(n_sequences) % 2
    X = [0.5 * rng.normal(size=(rng.integers(*lengths), 1)) for _ in y]
    for x, label in zip(X, y, strict=True):
        start = rng.integers(len(x) - 30)
        x[start : start + 30, 0] += np.linspace(0, 2.5, 30)[:: 1 if label else -1]
    return X, y


def held_out_accuracy(X, y):
    half = len(y) // 2
    return HybridClassifier().fit(X[:half], y[:half]).score(X[half:], y[half:])


@pytest.fixture(scope="module")
def model():
    return HybridClassifier().fit(*ramps(60, np.random.default_rng(1)))


def test_a_long_shape_at_any_place(model, rng):
    assert model.score(*ramps(100, rng)) >= 0.95


def test_one_wild_value_decides_nothing(model, rng):
    X, y = ramps(100, rng)
    for x in X:
        x[rng.integers(len(x))] = 1e5
    assert model.score(X, y) >= 0.95


def test_gaps_that_training_never_had(model, rng):
    X, y = ramps(100, rng)
    assert model.score([np.where(rng.random(x.shape) < 0.3, np.nan, x) for x in X], y) >= 0.9


def test_a_sequence_is_scored_alike_in_any_batch(model, rng):
    X, _ = ramps(70, rng)
    assert_allclose(model.class_scores(X[-1:]), model.class_scores(X)[-1:], atol=1e-6)


def test_the_rest_comes_from_the_phmm(model, rng):
    X, _ = ramps(4, rng)
    assert_array_equal(model.score_samples(X), model.phmm_.score_samples(X))
    assert_array_equal(model.align(X)[3], model.phmm_.align(X, model.predict(X))[3])


def test_evidence_lies_on_the_shape(model, rng):
    X = 0.5 * rng.normal(size=(6, 120, 1))
    X[:, 60:90, 0] += np.linspace(0, 2.5, 30)
    displays = [EvidenceDisplay.from_estimator(model, x, [1, 0], ax=Figure().subplots()) for x in X]
    evidence = np.mean([display.evidence for display in displays], axis=0)
    assert evidence[54:96].sum() > 0.7 * evidence.sum() > 0


def test_streaming_is_refused(model):
    with pytest.raises(ValueError, match=r"HybridClassifier cannot be streamed.*PHMMClassifier"):
        sk_hidden.stream(model)


def test_one_telling_channel_among_many(rng):
    X, y = ramps(120, rng, lengths=(50, 51))
    X = [np.c_[rng.normal(size=(50, 20)).cumsum(axis=0), x] for x in X]
    assert held_out_accuracy(X, y) >= 0.9


def test_a_motif_among_symbols(rng):
    y = np.arange(200) % 2
    X = []
    for label in y:
        before, after = ("".join(rng.choice(list("ACGT"), rng.integers(5, 30))) for _ in range(2))
        X.append(before + ["GATTACAT", "TACATTAG"][label] + after)
    assert held_out_accuracy(X, y) >= 0.95


def test_the_pattern_of_gaps_is_evidence(rng):
    y = np.arange(120) % 2
    X = rng.normal(size=(120, 24, 2))
    X[..., 0][rng.random((120, 24)) < np.where(y, 0.1, 0.6)[:, None]] = np.nan
    assert held_out_accuracy(X, y) >= 0.95


def test_each_kind_of_column_counts_and_is_saved(rng, tmp_path):
    def table(label):
        events = rng.choice(["open", "close", "wait"], 15, p=np.roll([0.8, 0.1, 0.1], label & 1))
        counts, levels = rng.poisson(2 + 2 * (label & 2), 15), rng.normal(label & 4, 1, 15)
        levels[rng.integers(14)] = np.nan
        return pd.DataFrame({"event": events, "count": counts, "level": levels})

    y = np.arange(160) % 8
    X = [table(label) for label in y]
    model = HybridClassifier(emissions={"count": "poisson"}).fit(X[:80], y[:80])
    assert model.score(X[80:], y[80:]) >= 0.95
    sk_hidden.save(model, tmp_path / "model.skh")
    loaded = sk_hidden.load(tmp_path / "model.skh")
    assert_array_equal(loaded.predict_proba(X[80:]), model.predict_proba(X[80:]))


def test_length_does_not_stand_in_for_the_signal(rng):
    def hum(label, length):
        phases = [0.5, 0.7][label] * np.arange(length) + rng.uniform(0, 7)
        return np.sin(phases) + 0.7 * rng.normal(size=length)

    y = np.arange(60) % 2
    model = HybridClassifier().fit([hum(k, rng.integers(50, 70) * (1 + 3 * k)) for k in y], y)
    assert model.score([hum(k, 240 - 180 * k) for k in y], y) >= 0.95


def test_random_labels_give_modest_probabilities(rng):
    X, y = rng.normal(size=(400, 20, 3)), rng.integers(2, size=400)
    model = HybridClassifier().fit(X[:200], y[:200])
    assert log_loss(y[200:], model.predict_proba(X[200:])) < np.log(2) + 0.05


def test_a_rare_class_is_not_disfavoured_by_uniform_priors(rng):
    model = HybridClassifier(priors="uniform").fit(
        rng.normal(size=(300, 15, 2)), np.arange(300) < 20
    )
    assert 0.35 < model.predict_proba(rng.normal(size=(200, 15, 2)))[:, 1].mean() < 0.65


def test_input_far_from_every_class_gets_no_confidence(rng):
    model = HybridClassifier().fit(*make_sequences(80, n_classes=4, random_state=0))
    assert model.predict_proba(30 * rng.normal(size=(20, 30, 2))).max(axis=1).mean() < 0.6


def test_neither_order_nor_repeats_nor_the_weights_scale_matter(model, rng):
    X, y = ramps(60, np.random.default_rng(1))
    order = rng.permutation(120) % 60
    twin = HybridClassifier().fit([X[row] for row in order], y[order], np.full(120, 50))
    X_test, _ = ramps(10, rng)
    assert_allclose(twin.predict_proba(X_test), model.predict_proba(X_test), atol=1e-4)


def test_blocks_come_near_the_exact_fit_in_less_memory(rng, monkeypatch):
    X, y = make_sequences(800, n_classes=3, length=(6, 10), separation=0.7, random_state=0)

    def loss_and_peak():
        tracemalloc.start()
        model = HybridClassifier(criterion="likelihood").fit(X[:400], y[:400])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return log_loss(y[400:], model.predict_proba(X[400:])), peak

    exact_loss, exact_peak = loss_and_peak()
    monkeypatch.setattr(output, "_MOST_SOLVED_EXACTLY", 100)
    monkeypatch.setattr(output, "_BLOCK", 100)
    loss, peak = loss_and_peak()
    assert loss < exact_loss + 0.05
    assert peak < exact_peak / 2
