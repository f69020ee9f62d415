"""Time one classifier on some saved sets, in whichever Python runs this, and print JSON.

Usage: _time_one.py {phmm,minirocket} WARM_UP.npz FILE.npz ...
"""

import json
import sys
import time
import warnings

import numpy as np


def make(name):
    if name == "minirocket":
        from aeon.classification.convolution_based import MiniRocketClassifier

        return MiniRocketClassifier(random_state=0), lambda X: np.stack(X).transpose(0, 2, 1)
    from sk_hidden import PHMMClassifier

    return PHMMClassifier(), list


def measure(name, path):
    model, convert = make(name)
    data = np.load(path)
    X = np.split(data["frames"].astype(float), data["lengths"].cumsum()[:-1])
    y, is_test = data["labels"], data["is_test"]
    X_train, X_test = (convert([X[i] for i in np.flatnonzero(k)]) for k in (~is_test, is_test))
    start = time.process_time()
    model.fit(X_train, y[~is_test])
    fitted = time.process_time()
    proba = model.predict_proba(X_test)
    predicted = time.process_time()
    truth = y[is_test, None] == model.classes_
    return {
        "fit": fitted - start,
        "predict": predicted - fitted,
        "accuracy": 100 * truth[np.arange(len(proba)), proba.argmax(axis=1)].mean(),
        "log loss": -np.log((proba * truth).sum(axis=1) + 1e-15).mean(),
    }


def warm_up(name, path):
    """Compile the kernels of small models and of large ones, with order and without."""
    measure(name, path)
    if name == "phmm":
        X = list(np.random.default_rng(0).standard_t(3, size=(40, 200, 4)))
        for topology, n_frames in [("linear", 200), ("ergodic", 200), ("linear", 4)]:
            model, short = make(name)[0].set_params(topology=topology), [x[:n_frames] for x in X]
            model.fit(short, np.arange(40) % 2).predict(short)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    name, first, *paths = sys.argv[1:]
    warm_up(name, first)
    print(json.dumps([measure(name, path) for path in paths]))
