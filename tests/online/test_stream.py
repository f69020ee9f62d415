import tracemalloc
from functools import cache

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA
from sklearn.ensemble import VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import sk_hidden
from sk_hidden import HCLPClassifier, HMMClassifier, PHMMClassifier, stream
from sk_hidden.datasets import make_sequences
from sk_hidden.preprocessing import (
    MFCC,
    Deltas,
    FrameWise,
    Interpolate,
    SequenceScaler,
    TrimSilence,
    make_front_end,
)

# The classes overlap, so that the probabilities are far from 0 and 1 and can differ.
X, y = make_sequences(
    30, n_classes=3, n_features=3, separation=0.3, random_state=0, return_X_y=True
)
CLASSIFIERS = {
    "PHMMClassifier": {"lag": [1, 5, 3], "transitions": "observed"},
    "HMMClassifier": {"topology": "ergodic"},
    "GMMHMMClassifier": {"n_mix": 1},
    "HCLPClassifier": {"order": 3},
    "HCNNClassifier": {},
    "HCDMClassifier": {"context": 2},
}


@cache
def classifier(name):
    options = {"n_states": 4, "max_iter": 3, "tol": 0, "random_state": 0, **CLASSIFIERS[name]}
    return getattr(sk_hidden, name)(**options).fit(X, y)


@cache
def sensor_pipeline(max_gap):
    steps = Interpolate(max_gap), FrameWise(SimpleImputer()), Deltas(2), SequenceScaler()
    return make_pipeline(*steps, "passthrough", FrameWise(PCA(4)), PHMMClassifier()).fit(X, y)


def streamed(model, sequence, rng, **options):
    """Stream in chunks of random sizes, some of them empty."""
    live = stream(model, **options)
    cuts = rng.integers(len(sequence) + 1, size=rng.integers(min(2 * len(sequence), 60)))
    for chunk in np.split(sequence, np.sort(cuts)):
        assert live.update(chunk).sum() == pytest.approx(1)
    return live.finish()


@pytest.mark.parametrize("name", CLASSIFIERS)
@settings(max_examples=15)
@given(seed=st.integers(0, 999), length=st.sampled_from([1, 2, 3, 7, 30, 1200]))
def test_any_chunking_equals_predict_proba(name, seed, length):
    rng = np.random.default_rng(seed)
    model, x = classifier(name), rng.normal(size=(length, 3))
    assert_allclose(streamed(model, x, rng), model.predict_proba([x])[0], rtol=1e-5)


@pytest.mark.parametrize("max_gap", [None, 1, 4])
@settings(max_examples=40)
@given(seed=st.integers(0, 999), length=st.integers(1, 40), lost=st.floats(0, 0.8))
def test_a_pipeline_with_dropouts(max_gap, seed, length, lost):
    rng = np.random.default_rng(seed)
    model, x = sensor_pipeline(max_gap), rng.normal(size=(length, 3))
    x[(rng.random(x.shape) < lost) | (rng.random((length, 1)) < 0.2)] = np.nan
    x[rng.integers(length), 0] = 1.0
    assert_allclose(streamed(model, x, rng), model.predict_proba([x])[0], rtol=1e-6)


@pytest.mark.parametrize(
    "front_end",
    [
        make_front_end("hidden-control", sample_rate=8000),
        MFCC(sample_rate=8000, frame_step=0.04),  # samples between the frames are skipped
    ],
    ids=["nested", "sparse frames"],
)
def test_audio(front_end, tmp_path):
    rng = np.random.default_rng(0)
    model = make_pipeline(front_end, HMMClassifier(2))
    model.fit(list(rng.normal(0, 0.1, (20, 4000))), np.arange(20) % 2)
    for rate, n_samples in [(8000, 50), (8000, 200), (8000, 3001), (44100, 20_000), (44100, 90)]:
        samples = rng.integers(-5000, 5000, (n_samples, 2), dtype=np.int16)
        soundfile.write(tmp_path / "clip.wav", samples, rate)
        expected = model.predict_proba([tmp_path / "clip.wav"])[0]
        assert_allclose(streamed(model, samples, rng, sample_rate=rate), expected, rtol=1e-5)
    with pytest.raises(ValueError, match="empty"):
        stream(model).finish()
    with pytest.raises(ValueError, match="sampled at 4000 Hz"):
        stream(model, sample_rate=4000)


def test_probabilities_so_far_are_those_of_the_prefix():
    model = PHMMClassifier(4, topology="linear", end_state="any").fit(X, y)
    live = stream(model)
    assert_allclose(live.update([]), model.class_prior_)
    so_far = [live.update(frame) for frame in X[0]]
    prefixes = [X[0][: stop + 1] for stop in range(len(X[0]))]
    assert_allclose(so_far, model.predict_proba(prefixes), rtol=1e-5)


def test_the_end_is_free_until_the_finish():
    ramp = np.linspace(0, 1, 40) + np.random.default_rng(0).normal(0, 0.02, (20, 40))
    ramps = [*ramp[:10], *(ramp[10:] / 4 + 0.1)]
    model = HMMClassifier(8, topology="linear").fit(ramps, ["steep"] * 10 + ["gentle"] * 10)
    live = stream(model)
    assert live.classes_[live.update(ramp[0, :13]).argmax()] == "steep"
    assert live.classes_[live.finish().argmax()] == "gentle"


def test_memory_does_not_grow():
    live, chunk = stream(sensor_pipeline(4)), np.random.default_rng(0).normal(size=(200, 3))
    chunk[:, 1] = np.nan  # a dead channel
    live.update(chunk)
    tracemalloc.start()
    for _ in range(100):
        live.update(chunk)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 100 * chunk.nbytes


def test_a_reused_buffer_and_a_reset():
    model, buffer = sensor_pipeline(None), np.empty(3)
    live = stream(model)
    for x in X[:2]:
        for frame in x:
            buffer[:] = frame
            live.update(buffer)
        assert_allclose(live.finish(), model.predict_proba([x])[0], rtol=1e-6)
        with pytest.raises(ValueError, match="reset"):
            live.update(buffer)
        live.reset()


def test_a_refused_chunk_changes_nothing():
    tables = [pd.DataFrame(x, columns=["a", "b", "c"]) for x in X]
    model = make_pipeline(Deltas(), HMMClassifier()).fit(tables, y)
    live = stream(model)
    live.update(tables[0].iloc[0])
    for chunk, message in [
        (tables[0][["b", "a", "c"]], "same order"),
        (tables[0][["b", "a", "c"]].iloc[0], "same order"),
        (np.zeros(6), "frames of 3 features"),
        ([0, np.inf, 0], "Infinity"),
    ]:
        with pytest.raises(ValueError, match=message):
            live.update(chunk)
    live.update(tables[0][1:])
    assert_allclose(live.finish(), model.predict_proba(tables[:1])[0], rtol=1e-6)


def test_a_gap_that_stays_open_ends_the_sequence():
    live = stream(make_pipeline(Interpolate(1), HCLPClassifier()).fit(X, y))
    with pytest.raises(ValueError, match="NaN has reached HCLPClassifier"):
        live.update([[0, np.nan, 0]] * 3)
    with pytest.raises(ValueError, match="reset"):
        live.finish()


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (make_pipeline(SequenceScaler(per_sequence=True), HMMClassifier()), "SequenceScaler"),
        (make_pipeline(TrimSilence(), HMMClassifier()), "TrimSilence"),
        (make_pipeline(FunctionTransformer(), HMMClassifier()), "FunctionTransformer"),
        (VotingClassifier([("hmm", HMMClassifier())]), "VotingClassifier"),
    ],
)
def test_steps_that_cannot_stream_are_named(model, name):
    with pytest.raises(ValueError, match=f"{name}.* cannot be streamed"):
        stream(model.fit(X, y))


def test_the_model_must_be_fitted_and_stay_so():
    with pytest.raises(NotFittedError):
        stream(HMMClassifier())
    model = HMMClassifier().fit(X, y)
    live = stream(model)
    model.fit(X, y)
    with pytest.raises(ValueError, match="fitted again"):
        live.update(X[0])


def test_records_are_read_by_name():
    tables = [pd.DataFrame(x, columns=["a", "b", "c"]) for x in X]
    model = HMMClassifier(2, max_iter=2, tol=0).fit(tables, y)
    shuffled = tables[0][["c", "a", "b"]]
    for records in (shuffled.itertuples(), shuffled.to_dict("records")):
        live = stream(model)
        with pytest.raises(ValueError, match=r"lacks the features \['b'\]"):
            live.update({"a": 0.0, "c": 0.0})
        for record in records:
            live.update(record)
        assert_allclose(live.finish(), model.predict_proba(tables[:1])[0])
