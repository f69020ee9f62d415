"""Symbols and counts: accuracy with no arguments, and speed beside hmmlearn."""

import sys

import numpy as np
from _common import data_home, report, timed
from hmmlearn.hmm import CategoricalHMM, PoissonHMM

from sk_hidden import HMMClassifier, PHMMClassifier, split_sequences

SETS = ("splice", "skating", "aslbu", "surnames", "gene_families")
N_STATES, N_PASSES = 8, 10


def load(name, as_codes=False):
    """Return the training sequences and labels, then the test ones."""
    data = np.load(data_home() / "symbols" / f"{name}.npz")
    frames = np.unique(data["frames"], return_inverse=True)[1] if as_codes else data["frames"]
    X = np.fromiter(split_sequences(frames[:, None], data["lengths"]), dtype=object)
    y, test = data["labels"], data["is_test"]
    return list(X[~test]), y[~test], list(X[test]), y[test]


def made_up_counts(n_features):
    """Five classes of 200 sequences, each of 20 to 80 frames whose rates step through 8 levels."""
    rng, y = np.random.default_rng(0), np.arange(2000) % 5
    rates = rng.gamma(2, 3, (5, 8, n_features))
    X = [
        rng.poisson(rates[label, np.sort(rng.integers(8, size=rng.integers(20, 80)))])
        for label in y
    ]
    return X[:1000], y[:1000], X[1000:], y[1000:]


def accuracy():
    scores = []
    for name in SETS:
        X, y, X_test, y_test = load(name)
        seconds, model = timed(lambda X=X, y=y: PHMMClassifier().fit(X, y), repeats=1)
        scores.append(100 * model.score(X_test, y_test))
        shape = f"{model.n_states_.max()} states, {model.topology_}, lag {model.lag_.max()}"
        print(f"{name:<14} {scores[-1]:5.1f} %   fit {seconds:5.2f} s   {shape}", flush=True)
    print(f"{'mean':<14} {np.mean(scores):5.1f} %")


def race(name, emissions, X, y, X_test):
    """Time the same model and passes. hmmlearn gets the faster of its two implementations."""
    options = {"n_iter": N_PASSES, "tol": -np.inf, "random_state": 0}
    if emissions == "categorical":
        peer, options["n_features"] = CategoricalHMM, np.concatenate(X + X_test).max() + 1
    else:
        peer = PoissonHMM
    classes = [[X[index] for index in np.flatnonzero(y == label)] for label in np.unique(y)]
    some = X_test[:: 1 + len(X_test) // 100]  # hmmlearn scores them one by one

    def peer_times(implementation):
        hmms = [peer(N_STATES, implementation=implementation, **options) for _ in classes]
        pairs = list(zip(hmms, classes, strict=True))
        fit = timed(lambda: [hmm.fit(np.vstack(own), list(map(len, own))) for hmm, own in pairs], 1)
        for hmm in hmms:  # it fails on a state that is never left, and on an unseen symbol
            for name in {"startprob_", "transmat_", "emissionprob_"} & vars(hmm).keys():
                floored = np.nan_to_num(getattr(hmm, name)) + 1e-9
                setattr(hmm, name, floored / floored.sum(axis=-1, keepdims=True))
        predict = timed(lambda: [[hmm.score(x) for hmm in hmms] for x in some], 1)
        return fit[0], predict[0] * len(X_test) / len(some)

    ours = HMMClassifier(
        N_STATES, emissions=emissions, topology="ergodic", max_iter=N_PASSES, tol=0
    )
    fit, predict = np.minimum(peer_times("scaling"), peer_times("log"))
    report(f"{name}, fit", timed(lambda: ours.fit(X, y))[0], fit, "hmmlearn")
    report(f"{name}, predict", timed(lambda: ours.predict(X_test))[0], predict, "hmmlearn")


def speed():
    for name in ("splice", "skating", "surnames"):
        race(name, "categorical", *load(name, as_codes=True)[:3])
    for n_features in (1, 6):
        race(f"{n_features} counts a frame", "poisson", *made_up_counts(n_features)[:3])


if __name__ == "__main__":
    for part in sys.argv[1:] or ["accuracy", "speed"]:
        {"accuracy": accuracy, "speed": speed}[part]()
