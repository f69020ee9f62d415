"""Two threads beside one, on the Arabic digits."""

from functools import partial

from _common import load_split, report, timed

from sk_hidden import HMMClassifier, PHMMClassifier

X, y, X_test, _, _ = load_split("arabic_digits")
size = {"n_states": 4, "n_mix": 7, "covariance_type": "diag", "max_iter": 10, "tol": 0}
for Model in (HMMClassifier, PHMMClassifier):
    models = [Model(**size, criterion="likelihood", n_jobs=n_jobs) for n_jobs in (2, 1)]
    for method, arguments in [("fit", (X, y)), ("predict", (X_test,))]:
        times = [timed(partial(getattr(model, method), *arguments))[0] for model in models]
        report(f"{Model.__name__}.{method}, n_jobs=2", *times, "n_jobs=1")
