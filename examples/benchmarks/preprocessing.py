"""On FSDD: MFCC against librosa, the other transformers against a predict, and streaming."""

from functools import partial

import librosa
import numpy as np
import soundfile
from _common import data_home, report, timed
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

from sk_hidden import PHMMClassifier, stream
from sk_hidden.datasets import load_fsdd
from sk_hidden.preprocessing import (
    MFCC,
    Deltas,
    FrameWise,
    Interpolate,
    SequenceScaler,
    TrimSilence,
)


def with_librosa(paths):
    sizes = {"n_mfcc": 13, "n_mels": 24, "n_fft": 256, "win_length": 200, "hop_length": 80}
    recordings = (soundfile.read(path, dtype="float32") for path in paths)
    return [librosa.feature.mfcc(y=samples, sr=rate, **sizes) for samples, rate in recordings]


def feed(live, chunks):
    for chunk in chunks:
        live.update(chunk)


paths, digits = load_fsdd(data_home() / "fsdd", return_X_y=True)
ours, X = timed(partial(MFCC().fit_transform, paths))
theirs, _ = timed(partial(with_librosa, paths))
report("MFCC.fit_transform, 3,000 files", ours, theirs, "librosa")

predict, _ = timed(partial(PHMMClassifier().fit(X[::5], digits[::5]).predict, X))
rng = np.random.default_rng(0)
with_dropouts = [np.where(rng.random(x.shape) < 0.02, np.nan, x) for x in X]
for transformer, inputs in [
    (Deltas(), X),
    (Interpolate(), with_dropouts),
    (SequenceScaler(), X),
    (SequenceScaler(per_sequence=True), X),
    (FrameWise(PCA(8)), X),
    (TrimSilence(), X),
]:
    ours, _ = timed(partial(transformer.fit(inputs).transform, inputs))
    report(repr(transformer), ours, predict, "predict")

model = make_pipeline(MFCC(), Deltas(), PHMMClassifier()).fit(paths[::5], digits[::5])
live = stream(model)
for when in ("at the start", "after an hour"):
    chunks = rng.normal(0, 0.05, (1000, 80))
    seconds, _ = timed(partial(feed, live, chunks))
    print(f"Streaming 10 ms of audio, {when}: {1e6 * seconds / len(chunks):.0f} µs an update")
    if live.n_frames < 360_000:
        feed(live, (rng.normal(0, 0.05, 8000 * 60) for _ in range(60)))
