"""The Gaussian models beside hmmlearn and pomegranate: the letters, 4 states, ten passes."""

from functools import partial

import numpy as np
from _common import load_split, report, timed
from _peers import as_pomegranate, fit_hmmlearn, predict_hmmlearn, predict_pomegranate

from sk_hidden import HMMClassifier, PHMMClassifier

TEN_PASSES = {"n_states": 4, "max_iter": 10, "tol": 0, "criterion": "likelihood"}
X, y, X_test, y_test, _ = load_split("an4_letters")


def accuracy(predicted):
    return f"{100 * np.mean(predicted == y_test):.1f} %"


def time_ours(model):
    fit, _ = timed(partial(model.fit, X, y), 6)
    predict, predicted = timed(partial(model.predict, X_test), 6)
    return fit, predict, f"{accuracy(predicted)}, {model.n_gaussians_.sum()} Gaussians"


for n_mix, kind in [(1, "diag"), (1, "full"), (7, "diag")]:
    size = {"n_mix": n_mix, "covariance_type": kind}
    model = HMMClassifier(**size, **TEN_PASSES)
    fit, predict, note = time_ours(model)
    their_fit, models = timed(partial(fit_hmmlearn, X, y, 4, **size), 1)
    their_predict, predicted = timed(partial(predict_hmmlearn, models, X_test), 1)
    live = sum((getattr(m, "weights_", np.ones(4)) > 1e-8).sum() for m in models.values())
    note += f"; theirs {accuracy(predicted)}, {live}"
    report(f"fit, {n_mix} {kind}", fit, their_fit, "hmmlearn", note)
    report(f"predict, {n_mix} {kind}", predict, their_predict, "hmmlearn")
    for transitions in ("fixed", "observed"):
        *times, note = time_ours(PHMMClassifier(transitions=transitions, **size, **TEN_PASSES))
        ratios = f"fit {times[0] / fit:.1f}x and predict {times[1] / predict:.1f}x the HMM's time"
        print(f"    PHMM, {transitions} transitions: {ratios}   {note}")

ours, _ = timed(partial(model.predict, X_test[:1]), 50)
theirs, _ = timed(partial(predict_hmmlearn, models, X_test[:1]), 10)
report("predict one sequence, 7 diag", ours, theirs, "hmmlearn")
copies = {label: as_pomegranate(hmm) for label, hmm in model.to_hmmlearn().items()}
theirs, predicted = timed(partial(predict_pomegranate, copies, X_test), 2)
report(
    "predict, 7 diag", predict, theirs, "pomegranate", f"our models there: {accuracy(predicted)}"
)

X, y, *_ = load_split("japanese_vowels")
size = {"n_mix": 2, "covariance_type": "diag"}
ours, _ = timed(partial(HMMClassifier(**size, **TEN_PASSES).fit, X, y), 10)
theirs, _ = timed(partial(fit_hmmlearn, X, y, 4, **size), 2)
report("fit, 2 diag, on the vowels", ours, theirs, "hmmlearn")
