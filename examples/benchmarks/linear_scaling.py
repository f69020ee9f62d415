"""How the time to fit and to predict grows with ten times the sequences, or their length."""

import time
from functools import partial

from threadpoolctl import threadpool_limits

import sk_hidden
from sk_hidden.datasets import make_sequences

SETTING = {"n_states": 4, "topology": "linear", "max_iter": 3, "tol": 0, "random_state": 0}
GAUSSIAN = {"n_mix": 2, "covariance_type": "diag"}
MODELS = {
    "HMMClassifier": GAUSSIAN,
    "PHMMClassifier": {**GAUSSIAN, "lag": 2},
    "GMMHMMClassifier": GAUSSIAN,
    "HCLPClassifier": {"order": 2},
    "HCNNClassifier": {"order": 2},
    "HCDMClassifier": {"context": 2},
}
SIZES = [(200, 100), (2000, 100), (200, 1000)]  # sequences, and frames in each


def seconds(call):
    """Return the least processor time of up to five calls, which other work disturbs least."""
    times = []
    while len(times) < 5 and sum(times) < 1:
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


if __name__ == "__main__":
    threadpool_limits(1)
    data = [
        make_sequences(n, n_classes=4, n_features=12, n_states=4, length=length, random_state=0)
        for n, length in SIZES
    ]
    print(f"{'':<26}{'200 x 100':>12}{'10x sequences':>16}{'10x length':>14}")
    for name, own in MODELS.items():
        model = getattr(sk_hidden, name)(**SETTING, **own)
        model.fit(*data[0]).predict(data[0][0])  # compiles
        times = [
            (seconds(partial(model.fit, X, y)), seconds(partial(model.predict, X))) for X, y in data
        ]
        for work, (base, more, longer) in zip(
            ("fit", "predict"), zip(*times, strict=True), strict=True
        ):
            print(f"{name:<18}{work:<8}{base:10.4f} s{more / base:15.1f}x{longer / base:13.1f}x")
