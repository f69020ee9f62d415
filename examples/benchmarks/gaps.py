"""Accuracy and time of the default PHMM with values missing, on the panel and on hospital stays."""

import time

import numpy as np
from _common import PANEL, load_split
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from sk_hidden import PHMMClassifier
from sk_hidden.preprocessing import FrameWise, Interpolate


def run(model, X, y, X_test):
    """Return the probabilities, and the CPU seconds of the fit and of the prediction."""
    start = time.process_time()
    model.fit(X, y)
    fitted = time.process_time()
    return model.predict_proba(X_test), fitted - start, time.process_time() - fitted


def with_gaps(X, rng):
    return [np.where(rng.random(x.shape) < 0.3, np.nan, x) for x in X]


threadpool_limits(1)
warm_up = load_split("racket_sports")
PHMMClassifier().fit(with_gaps(warm_up.X_train, np.random.default_rng(0)), warm_up.y_train)

print("set: accuracy complete, with gaps, interpolated; time with gaps over complete: fit, predict")
rows = []
for name in PANEL:
    X, y, X_test, y_test, _ = load_split(name)
    rng = np.random.default_rng(0)
    gappy = with_gaps(X, rng), y, with_gaps(X_test, rng)
    filling = make_pipeline(Interpolate(), FrameWise(SimpleImputer()), PHMMClassifier())
    runs = run(PHMMClassifier(), X, y, X_test), run(PHMMClassifier(), *gappy), run(filling, *gappy)
    accuracies = [100 * np.mean(np.unique(y)[found[0].argmax(axis=1)] == y_test) for found in runs]
    rows.append([*accuracies, *np.divide(runs[1][1:], runs[0][1:])])
    print(f"{name:<24}", *(f"{value:6.1f}" for value in rows[-1]), flush=True)
print(f"{'mean':<24}", *(f"{value:6.1f}" for value in np.mean(rows, axis=0)), flush=True)

X, y, X_test, y_test, _ = load_split("physionet2012")
probabilities, fit, predict = run(PHMMClassifier(), X, y, X_test)
print(
    f"physionet2012: ROC AUC {roc_auc_score(y_test, probabilities[:, 1]):.3f}, "
    f"log loss {log_loss(y_test, probabilities):.3f}, fit {fit:.1f} s, predict {predict:.1f} s"
)
