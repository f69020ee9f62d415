"""Test accuracy, fit time and calibration with no tuning, beside MiniRocket (needs aeon).

Name some models to run only those: accuracy.py PHMM MiniRocket
"""

import sys
from functools import partial

import numpy as np
from _common import MORE, PANEL, load_split, timed
from scipy.special import log_softmax
from sklearn.ensemble import VotingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import sk_hidden
from sk_hidden.preprocessing import Deltas


def resampled(X, length):
    times = np.linspace(0, 1, length)
    return np.array([[np.interp(times, np.linspace(0, 1, len(x)), f) for f in x.T] for x in X])


def minirocket(X):
    from aeon.classification.convolution_based import MiniRocketClassifier

    length = max(9, int(np.percentile([len(x) for x in X], 75)))
    resample = FunctionTransformer(resampled, kw_args={"length": length})
    return make_pipeline(resample, MiniRocketClassifier(random_state=0))


def recipe(X):
    voters = [
        ("phmm", sk_hidden.PHMMClassifier()),
        ("deltas", make_pipeline(Deltas(), sk_hidden.PHMMClassifier())),
        ("hcdm", sk_hidden.HCDMClassifier(random_state=0)),
    ]
    return VotingClassifier(voters, voting="soft")


MODELS = {
    "PHMM": lambda X: sk_hidden.PHMMClassifier(),
    "MiniRocket": minirocket,
    "recipe": recipe,
    "HMM": lambda X: sk_hidden.HMMClassifier(),
}


def log_losses_and_calibration_error(model, X, y):
    """The log loss of the probabilities and of the raw softmax, and the error over ten bins."""
    is_true, log_proba = y[:, None] == model.classes_, model.predict_log_proba(X)
    raw = log_softmax(model.class_scores(X), axis=1)
    confidence, is_right = np.exp(log_proba.max(axis=1)), model.predict(X) == y
    gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), confidence - is_right)
    return -log_proba[is_true].mean(), -raw[is_true].mean(), np.abs(gaps).sum() / len(y)


def main(names):
    for name in names:
        warm_up = load_split("racket_sports")
        for width in (1, 6):
            X = [x[:, :width] for x in warm_up.X_train]
            MODELS[name](X).fit(X, warm_up.y_train).predict(X)
        print(f"\n{name:<24}accuracy   fit, s  log loss  raw loss  calibration error")
        for sets in (PANEL, MORE):
            rows = []
            for data_set in sets:
                X, y, X_test, y_test, _ = load_split(data_set)
                seconds, model = timed(partial(MODELS[name](X).fit, X, y), repeats=1)
                rows.append([100 * model.score(X_test, y_test), seconds])
                if hasattr(model, "class_scores"):
                    rows[-1] += log_losses_and_calibration_error(model, X_test, y_test)
                print(f"{data_set:<23}", *(f"{value:8.3f}" for value in rows[-1]), flush=True)
            print(f"{'mean':<23}", *(f"{value:8.3f}" for value in np.mean(rows, axis=0)))


if __name__ == "__main__":
    main(sys.argv[1:] or MODELS)
