"""Every estimator at its defaults, through each call, on some frames and on ten times as many."""

import tempfile
from functools import partial
from pathlib import Path

from _common import timed

import sk_hidden
from sk_hidden.datasets import make_sequences

CLASSIFIERS = ("HMM", "PHMM", "Hybrid", "HCLP", "HCNN", "HCDM")
CALLS = ("fit", "predict", "stream", "save", "load")


def feed(model, X):
    """Stream 2,000 frames, ten at a time."""
    live = sk_hidden.stream(model)
    for x in X[:25]:
        for start in range(0, len(x), 10):
            live.update(x[start : start + 10])


def measure(name, n_sequences, path):
    data = make_sequences(
        n_sequences, n_classes=5, n_features=5, length=80, return_X_y=False, random_state=0
    )
    X, y = data.data, data.states if name == "SequenceTagger" else data.target
    model = getattr(sk_hidden, name)(*[3] * (name == "HiddenMarkovModel"))
    calls = [
        partial(model.fit, X, y),
        partial(model.predict, X),
        None if name == "HybridClassifier" else partial(feed, model, X),
        partial(sk_hidden.save, model, path),
        partial(sk_hidden.load, path),
    ]
    return [timed(call, repeats=1)[0] if call else float("nan") for call in calls]


with tempfile.TemporaryDirectory() as folder:
    print(f"{'Milliseconds':<18}{'frames':>8}", *(f"{call:>8}" for call in CALLS))
    for name in [*(f"{c}Classifier" for c in CLASSIFIERS), "HiddenMarkovModel", "SequenceTagger"]:
        measure(name, 50, path := Path(folder, "model.skh"))  # compiles
        for n_sequences in (250, 2500):
            times = (f"{1000 * seconds:8.0f}" for seconds in measure(name, n_sequences, path))
            print(f"{name:<18}{80 * n_sequences:8}", *times, flush=True)
