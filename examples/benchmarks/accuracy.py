"""Test accuracy, log loss and time with no tuning, beside aeon's MiniRocket and MultiRocket.

Name some models or groups of sets to run only those: accuracy.py Hybrid MiniRocket archive
With "filters", time only the hybrid's filters and MiniRocket's, on the archive.
With "growth", time the hybrid on up to 100,000 synthetic sequences.
"""

import resource
import sys
from functools import partial

import numpy as np
from _common import MORE, PANEL, data_home, load_split, timed
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sk_hidden import HybridClassifier, PHMMClassifier, Sequences
from sk_hidden._classifiers.hybrid.channels import Frames
from sk_hidden.datasets import make_sequences

GROUPS = ("panel", "more", "archive", "symbols", "gaps")


def sets_of(group):
    named = {"panel": PANEL, "more": MORE}
    return named.get(group) or sorted(path.stem for path in data_home().glob(f"{group}/*.npz"))


def resampled(X, length):
    if all(len(x) == length for x in X):
        return np.ascontiguousarray(np.transpose(X, (0, 2, 1)))
    times = np.linspace(0, 1, length)
    return np.array([[np.interp(times, np.linspace(0, 1, len(x)), f) for f in x.T] for x in X])


def rocket(name, X):
    from aeon.classification import convolution_based

    length = max(10, int(np.percentile([len(x) for x in X], 75)))
    resample = FunctionTransformer(resampled, kw_args={"length": length})
    return make_pipeline(resample, getattr(convolution_based, f"{name}Classifier")(random_state=0))


MODELS = {
    "Hybrid": lambda X: HybridClassifier(),
    "PHMM": lambda X: PHMMClassifier(),
    "MiniRocket": partial(rocket, "MiniRocket"),
    "MultiRocket": partial(rocket, "MultiRocket"),
}


def measure(name, data_set):
    """Return the accuracy, the times to fit and to predict, the log loss and the ROC AUC."""
    X, y, X_test, y_test, _ = load_split(data_set)
    fit_seconds, model = timed(partial(MODELS[name](X).fit, X, y), repeats=1)
    predict_seconds, proba = timed(partial(model.predict_proba, X_test), repeats=1)
    accuracy = 100 * np.mean(model.classes_[proba.argmax(axis=1)] == y_test)
    if "Rocket" in name:  # whose probabilities are all zero or one
        return accuracy, fit_seconds, predict_seconds
    auc = roc_auc_score(y_test, proba[:, 1]) if len(model.classes_) == 2 else np.nan
    loss = log_loss(y_test, proba, labels=model.classes_)
    return accuracy, fit_seconds, predict_seconds, loss, auc


def compare(names, groups):
    for name in names:
        for compiling in ("racket_sports", "GunPoint"):
            measure(name, compiling)
        print(f"\n{name:<28} accuracy   fit, s  pred., s log loss  ROC AUC")
        for group in groups:
            if "Rocket" in name and group in ("symbols", "gaps"):
                continue
            rows = []
            for data_set in sets_of(group):
                rows.append(measure(name, data_set))
                print(f"{data_set:<28}", *(f"{value:8.3f}" for value in rows[-1]), flush=True)
            print(f"{'mean of ' + group:<28}", *(f"{value:8.3f}" for value in np.mean(rows, 0)[:4]))


def time_filters():
    """Both transform every sequence; ours also align them for pooling."""
    from aeon.transformations.collection.convolution_based import MiniRocket

    seconds = np.zeros(2)
    for data_set in sets_of("archive"):
        X, y, X_test, _, _ = load_split(data_set)
        hidden = HybridClassifier(criterion="likelihood").fit(X[:100], y[:100])._hidden
        sequences, array = Sequences.from_arrays(X + X_test), resampled(X + X_test, len(X[0]))
        peer = MiniRocket(random_state=0).fit(array[:100])
        peer.transform(array[:2])

        def ours(hidden=hidden, sequences=sequences):
            for chunk in hidden.chunks(sequences):
                hidden.encoders[0].transform(Frames.of(sequences[chunk], hidden.scaling))

        seconds += timed(ours, repeats=1)[0], timed(partial(peer.transform, array), repeats=1)[0]
    print(f"Filters on the archive: ours {seconds[0]:.1f} s, MiniRocket's {seconds[1]:.1f} s")


def time_growth():
    X, y = make_sequences(100_000, n_classes=4, n_features=3, separation=0.5, random_state=0)
    HybridClassifier().fit(X[:100], y[:100])
    for size in (12_500, 100_000):
        seconds, _ = timed(partial(HybridClassifier().fit, X[:size], y[:size]), repeats=1)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(f"{size:7} sequences: {seconds:6.1f} s; the process has peaked at {peak:.2f} GB")


if __name__ == "__main__":
    asked = sys.argv[1:]
    if asked == ["filters"]:
        time_filters()
    elif asked == ["growth"]:
        time_growth()
    else:
        names, groups = ([name for name in known if name in asked] for known in (MODELS, GROUPS))
        compare(names or MODELS, groups or GROUPS)
