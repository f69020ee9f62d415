"""Fitting and predicting hold a chunk of the frames at a time, never all of them."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sk_hidden import GMMHMMClassifier, HMMClassifier
from sk_hidden._engine import workers
from sk_hidden.datasets import make_sequences

QUICK = {"n_states": 2, "max_iter": 1, "tol": 0, "random_state": 0}


def peak_bytes(call, *arguments):
    tracemalloc.start()
    try:
        call(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.fixture(scope="module")
def mapped(tmp_path_factory):
    """Slices of a read-only file of float32 frames."""
    path = tmp_path_factory.mktemp("frames") / "frames.npy"
    np.save(path, np.random.default_rng(0).standard_normal((240_000, 8), dtype=np.float32))
    return np.split(np.load(path, mmap_mode="r"), 1200), np.arange(1200) % 2


def test_memory_does_not_follow_the_number_of_frames(StateClassifier, mapped, monkeypatch):
    monkeypatch.setattr(workers, "_MAX_KEPT_BYTES", 0)
    (X, y), n_few = mapped, 400
    model = StateClassifier(**QUICK).fit(X[:8], y[:8])
    if "criterion" in model.get_params():  # "wlrm" has a fixed budget, larger than these frames
        model.set_params(criterion="likelihood")
    added = sum(x.nbytes for x in X[n_few:])
    assert peak_bytes(model.predict, X) - peak_bytes(model.predict, X[:n_few]) < added / 2
    if StateClassifier is not GMMHMMClassifier:  # hmmlearn takes a whole class at once
        assert peak_bytes(model.fit, X, y) - peak_bytes(model.fit, X[:n_few], y[:n_few]) < added / 2


def test_batches_packed_in_each_pass_give_the_same_model(mapped, monkeypatch):
    X, y = mapped[0][:100], mapped[1][:100]
    kept = HMMClassifier(**QUICK).fit(X, y)
    monkeypatch.setattr(workers, "_MAX_KEPT_BYTES", 0)
    assert_array_equal(HMMClassifier(**QUICK).fit(X, y).class_scores(X), kept.class_scores(X))


@pytest.mark.parametrize("n_sequences", [1, 100])
def test_400_classes_never_hold_all_frames_by_all_states(n_sequences):
    X, y = make_sequences(400, n_classes=400, length=8, random_state=0)
    model = HMMClassifier(**QUICK, n_mix=1, criterion="likelihood").fit(X, y)
    frames = np.random.default_rng(0).normal(size=(20_000, 2))
    table = 8 * len(frames) * model.n_states_.sum()
    assert peak_bytes(model.predict, np.split(frames, n_sequences)) < table / 10
