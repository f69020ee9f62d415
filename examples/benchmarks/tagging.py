"""SequenceTagger's accuracy and speed. The speed of prediction is set beside python-crfsuite's."""

import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from _common import data_home, report
from _regimes import draw_states
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from threadpoolctl import threadpool_limits

from sk_hidden import SequenceTagger, split_sequences


def seconds(call, *arguments):
    start = time.process_time()
    call(*arguments)
    return time.process_time() - start


def accuracy():
    rows = []
    for name in "occupancy", "gesture_phase", "daphnet_part":
        data = np.load(data_home() / f"tagged/{name}.npz")
        X, y = (
            np.fromiter(split_sequences(data[key], data["lengths"]), dtype=object)
            for key in ("frames", "labels")
        )
        test, row = data["is_test"], []
        for priors in "empirical", "uniform":
            tagger = SequenceTagger(priors=priors).fit(X[~test], y[~test])
            true, found = np.concatenate(y[test]), np.concatenate(tagger.predict(X[test]))
            row += [100 * (true == found).mean(), 100 * balanced_accuracy_score(true, found)]
        rows.append(row)
        print(f"{name:<14} accuracy and recall, then with uniform priors: {np.round(row, 1)}")
    print(f"{'mean':<14} {np.mean(rows, axis=0).round(1)}")


def crfsuite_seconds(X, y):
    """Time tagging from arrays, as a Python user must do it: with a dict for each frame."""
    import pycrfsuite

    def items(x):
        names = [f"x{feature}" for feature in range(x.shape[1])]
        return [dict(zip(names, frame, strict=True)) for frame in x.tolist()]

    trainer, tagger = pycrfsuite.Trainer(verbose=False), pycrfsuite.Tagger()
    trainer.append(items(X[0]), list(map(str, y[0])))
    trainer.set_params({"c2": 1.0, "max_iterations": 20})
    with tempfile.TemporaryDirectory() as folder:
        trainer.train(path := str(Path(folder) / "model"))
        with tagger.open(path):
            return seconds(lambda: [tagger.tag(items(x)) for x in X])


def speed():
    rng = np.random.default_rng(0)
    labels = draw_states(rng, 4, 10**6, stay=0.99)
    frames = rng.normal(rng.normal(0, 0.5, (4, 6))[labels])
    X, y = np.split(frames, 100), np.split(labels, 100)
    SequenceTagger().fit(X[0], y[0])  # loads the kernels
    for classifier in LogisticRegression(), LinearDiscriminantAnalysis():
        alone = seconds(clone(classifier).fit, frames, labels)
        for context in "auto", 32:
            ours = seconds(SequenceTagger(classifier, context=context).fit, X, y)
            report(f"Fit {type(classifier).__name__}, {context}", ours, alone, "alone")
    if find_spec("pycrfsuite"):
        theirs = crfsuite_seconds(X, y)
        for context in 0, 128:
            tagger = SequenceTagger(context=context).fit(X[0], y[0])
            report(f"Predict, context={context}", seconds(tagger.predict, X), theirs, "CRFsuite")


if __name__ == "__main__":
    with threadpool_limits(1):
        accuracy()
        speed()
