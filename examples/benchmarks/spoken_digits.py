"""FSDD from its WAV files: the official split, other file formats, and unknown digits."""

from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
from _common import data_home
from scipy.signal import resample_poly
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

from sk_hidden import PHMMClassifier, class_scores
from sk_hidden.datasets import load_fsdd
from sk_hidden.preprocessing import MFCC, Deltas

train, test = (load_fsdd(data_home() / "fsdd", split=part) for part in ("train", "test"))
model = make_pipeline(MFCC(), Deltas(), PHMMClassifier()).fit(train.data, train.target)
labels = model.predict(test.data)
print(f"Official split, default settings: {np.mean(labels == test.target):.1%}")

for suffix, subtype, n_channels, rate in [
    (".flac", "PCM_16", 1, 8000),
    (".flac", "PCM_24", 2, 16000),
    (".wav", "PCM_16", 2, 44100),
    (".wav", "FLOAT", 1, 48000),
]:
    with TemporaryDirectory() as folder:
        copies = [Path(folder, Path(path).stem + suffix) for path in test.data]
        for path, copy in zip(test.data, copies, strict=True):
            samples = resample_poly(soundfile.read(path)[0], rate, 8000)
            soundfile.write(copy, np.tile(samples[:, None], n_channels), rate, subtype)
        n_same = np.sum(model.predict(copies) == labels)
    print(f"Same label as {suffix} {subtype}, {n_channels} x {rate} Hz: {n_same} of {len(labels)}")

# Under the likelihood, classes share only a few pooled statistics. So dropping three columns
# stands in for a fit without those digits, and all 120 choices can be tried.
lengths = np.array([len(x) for x in model[0].transform(test.data)])
for name, steps in [
    ("with deltas and automatic sizes", [Deltas(), PHMMClassifier()]),
    ("as in the example", [PHMMClassifier(n_mix=4, covariance_type="full", conditioning=0)]),
]:
    steps[-1].set_params(criterion="likelihood")
    fitted = make_pipeline(MFCC(), *steps).fit(train.data, train.target)
    scores = class_scores(fitted, test.data) / lengths[:, None]
    areas = [
        roc_auc_score(~np.isin(test.target, unknown), np.delete(scores, unknown, 1).max(axis=1))
        for unknown in combinations(range(10), 3)
    ]
    print(f"Three unknown digits, {name}: mean AUC {np.mean(areas):.3f}, least {min(areas):.3f}")
