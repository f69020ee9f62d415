"""Each public call beside hmmlearn, on shapes that nothing was tuned for. Five passes.

Usage: shapes.py [TEXT ...], for only the rows whose names contain one of the texts.
"""

import sys
from functools import partial

import pandas as pd
from _common import timed
from _peers import fit_hmmlearn, predict_hmmlearn

from sk_hidden import HMMClassifier, PHMMClassifier
from sk_hidden.datasets import make_sequences

USUAL = {"n_sequences": 200, "n_classes": 4, "n_features": 8, "length": 50, "n_states": 4}
USUAL |= {"topology": "linear", "covariance_type": "diag", "convert": lambda x: x}
CASES = {
    "1 feature": {"n_features": 1},
    "200 features": {"n_features": 200},
    "200 features, full": {
        "n_features": 200,
        "covariance_type": "full",
        "n_classes": 2,
        "length": 100,
    },
    "40 features, full": {"n_features": 40, "covariance_type": "full"},
    "2 classes": {"n_classes": 2},
    "400 classes": {"n_classes": 400, "n_sequences": 2000},
    "100,000 frames a sequence": {"n_classes": 2, "n_sequences": 2, "length": 100_000},
    "100,000 sequences of 8": {"n_classes": 2, "n_sequences": 100_000, "length": 8},
    "ergodic, 32 states": {"topology": "ergodic", "n_states": 32, "length": 200, "n_sequences": 40},
    "ergodic, 2 states, long": {
        "topology": "ergodic",
        "n_states": 2,
        "length": 5000,
        "n_sequences": 20,
    },
    "float32": {"convert": lambda x: x.astype("float32")},
    "DataFrames": {"convert": lambda x: pd.DataFrame(x, columns=list("abcdefgh"))},
}


def align_hmmlearn(models, X, y):
    return [models[label].predict(x) for x, label in zip(X, y, strict=True)]


print(
    f"{'seconds (times as fast)':<27}{'fit':>17}{'predict':>17}{'align':>17}   PHMM() fit, predict"
)
for name, changes in CASES.items():
    if not any(text in name for text in sys.argv[1:] or [""]):
        continue
    shape = USUAL | changes
    convert, kind = shape.pop("convert"), shape.pop("covariance_type")
    X, y = make_sequences(**shape, random_state=0)
    X = [convert(x) for x in X]
    n_test = 200_000 // shape["n_classes"] // 10
    X_test, y_test = X[:n_test], y[:n_test]
    size = {key: shape[key] for key in ("n_states", "topology")} | {"covariance_type": kind}
    model = HMMClassifier(**size, n_mix=1, max_iter=5, tol=0)
    fit, _ = timed(partial(model.fit, X, y), 2)
    their_fit, _ = timed(partial(fit_hmmlearn, X, y, n_mix=1, n_iter=5, **size), 1)
    models = model.to_hmmlearn()  # its own may hold NaN
    pairs = [(fit, their_fit)]
    for ours, theirs in [
        (partial(model.predict, X_test), partial(predict_hmmlearn, models, X_test)),
        (partial(model.align, X_test, y_test), partial(align_hmmlearn, models, X_test, y_test)),
    ]:
        pairs.append((timed(ours)[0], timed(theirs, 1)[0]))
    default_fit, default = timed(partial(PHMMClassifier().fit, X, y), 1)
    default_predict, _ = timed(partial(default.predict, X_test), 1)
    cells = "".join(f"{f'{ours:.3f} ({theirs / ours:.1f})':>17}" for ours, theirs in pairs)
    print(f"{name:<27}{cells}   {default_fit:.2f}, {default_predict:.3f}", flush=True)
