"""Zero frames are dropped where they are padding, and kept where they are data."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier
from sklearn.multiclass import OneVsOneClassifier
from sklearn.pipeline import make_pipeline
from sklearn.semi_supervised import SelfTrainingClassifier

from sk_hidden import HCLPClassifier, HMMClassifier, PHMMClassifier, stream
from sk_hidden.datasets import make_sequences
from sk_hidden.preprocessing import Deltas, SequenceScaler

SIDES = {
    "before": lambda n: (n, 0),
    "after": lambda n: (0, n),
    "centred": lambda n: (n // 2, n - n // 2),
}


def pad(X, side="after", length=24, value=0.0):
    widths = [[SIDES[side](length - len(x)), (0, 0)] for x in X]
    return np.array([np.pad(x, w, constant_values=value) for x, w in zip(X, widths, strict=True)])


@pytest.fixture
def data():
    return make_sequences(24, length=(12, 24), separation=2, random_state=0)


def test_padding_changes_nothing(Classifier, data):
    X, y = (part[:12] for part in data)
    plain = Classifier(random_state=0).fit(X, y)
    padded = Classifier(random_state=0).fit(pad(X, "before"), y)
    log_proba, scores = plain.predict_log_proba(X), plain.class_scores(X)
    for batch in (X, pad(X, "before"), pad(X, "after", 40)):
        assert_allclose(plain.predict_log_proba(batch), log_proba)
        assert_allclose(padded.class_scores(batch), scores)


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("length", [12, (12, 24)])
def test_pipelines_and_their_streams(side, length):
    X, y = make_sequences(24, length=length, random_state=1)
    model = make_pipeline(SequenceScaler(), Deltas(), PHMMClassifier(3, n_mix=1))
    expected = model.fit(X, y).predict_proba(X)
    assert_allclose(model.fit(pad(X, side), y).predict_proba(pad(X, side, 31)), expected)
    for size in (1, 5):
        live = stream(model)
        for chunk in np.split(pad(X, side, 30)[0], 30 // size):
            live.update(chunk)
        assert_allclose(live.finish(), expected[0])


@pytest.mark.parametrize("seed", range(5))
def test_a_stream_drops_what_predict_drops(seed):
    rng = np.random.default_rng(seed)
    model = HMMClassifier(2).fit(rng.normal(size=(8, 9, 1)), [0, 1] * 4)
    for x in rng.normal(size=(20, 6, 1)) * (rng.random((20, 6, 1)) < 0.3):
        live = stream(model)
        for chunk in np.split(x, np.sort(rng.integers(7, size=3))):
            live.update(chunk)
        assert_allclose(live.finish(), model.predict_proba([x])[0])


def test_batches_padded_apart(data):
    X = sorted(data[0], key=len)
    batches = [*pad(X[:12], length=len(X[11])), *pad(X[12:])]
    assert list(map(len, Deltas().fit_transform(batches))) == list(map(len, X))


def test_positions_from_the_start_keep_their_first_frame(data):
    X = [x - x[0] for x in data[0]]
    for batch in (X, pad(X, length=30)):
        assert list(map(len, Deltas().fit_transform(batch))) == list(map(len, X))


def burst(rng, start, length):
    return np.pad(rng.normal(size=(length, 2)), [(start, 30 - start - length), (0, 0)])


REAL_ZEROS = {
    "counts": lambda rng: rng.poisson(1.0, (30, 1)),
    "binary": lambda rng: rng.random((30, 2)) < 0.3,
    "bursts": lambda rng: burst(rng, rng.integers(1, 20), 8),
    "early or late": lambda rng: burst(rng, rng.choice([0, 22]), 8),
    "a switch": lambda rng: np.arange(30) > rng.integers(5, 25),
    "rest as a class": lambda rng: burst(rng, 0, rng.choice([0, 10, 20])),
}


@pytest.mark.parametrize("draw", REAL_ZEROS.values(), ids=REAL_ZEROS)
def test_real_zeros_stay(draw):
    rng = np.random.default_rng(0)
    X = [draw(rng) for _ in range(40)]
    assert {len(x) for x in Deltas().fit(X[:20]).transform(X)} == {30}


@pytest.mark.parametrize("Model", [HMMClassifier, HCLPClassifier])  # which otherwise ignore length
def test_a_rest_that_looks_like_padding_is_as_good_as_any_other(Model):
    y, at_zero, at_one = np.arange(60) % 2, [], []
    for rng in map(np.random.default_rng, range(4)):
        onsets = rng.integers(4, 8, size=60) + 12 * y
        X = rng.normal(size=(60, 30, 2)) * (np.arange(30) >= onsets[:, None])[..., None]
        for scores, given in [(at_zero, X), (at_one, X + 1)]:
            model = Model(3, random_state=0).fit(given[:40], y[:40])
            scores.append(model.score(given[40:], y[40:]))
    assert np.mean(at_zero) >= np.mean(at_one) - 0.025  # two sequences in all


def test_a_table_keeps_the_index_of_its_real_frames(data):
    tables = [pd.DataFrame(x, columns=["a", "b"]) for x in pad(data[0], "before")]
    assert_array_equal(Deltas().fit_transform(tables)[0].index, range(24 - len(data[0][0]), 24))


@pytest.mark.parametrize("Meta", [BaggingClassifier, OneVsOneClassifier, SelfTrainingClassifier])
def test_rows_padded_with_nan_in_ensembles(Meta):
    rng = np.random.default_rng(0)
    y = np.arange(60) % 3
    X = [np.sin(np.linspace(0, 3 + 3 * k, rng.integers(12, 24)))[:, None] for k in y]
    rows = pad(X, value=np.nan)[..., 0] + rng.normal(0, 0.1, (60, 24))
    known = np.where(np.arange(45) < (30 if Meta is SelfTrainingClassifier else 45), y[:45], -1)
    assert Meta(HMMClassifier(5, n_mix=1)).fit(rows[:45], known).score(rows[45:], y[45:]) == 1


@pytest.mark.parametrize("Meta", [AdaBoostClassifier, BaggingClassifier])
def test_a_table_of_lists_needs_no_padding(Meta, data):
    table, y = pd.DataFrame([x.T.tolist() for x in data[0]]), data[1]
    model = Meta(HMMClassifier(), n_estimators=2, random_state=0).fit(table, y)
    assert model.estimators_[0].n_features_in_ == 2
    assert model.score(table, y) > 0.9


@pytest.mark.parametrize("value", [0.0, np.nan])
def test_adaboost(data, value):
    X, y = pad(data[0], value=value), data[1]
    with config_context(assume_finite=bool(np.isnan(value))):
        assert AdaBoostClassifier(HMMClassifier(), n_estimators=3).fit(X, y).score(X, y) == 1
