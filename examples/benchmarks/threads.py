"""Two threads beside one, from a large set to a small one."""

from functools import partial
from time import perf_counter

from _common import load_split, report, timed

from sk_hidden import PHMMClassifier

for name in ("arabic_digits", "an4_letters", "character_trajectories", "japanese_vowels"):
    X, y, X_test, _, _ = load_split(name)
    models = [PHMMClassifier(n_jobs=n_jobs) for n_jobs in (2, 1)]
    for method, arguments in [("fit", (X, y)), ("predict", (X_test,))]:
        calls = [partial(getattr(model, method), *arguments) for model in models]
        times = [timed(call, clock=perf_counter)[0] for call in calls]
        report(f"{name}, {method}, n_jobs=2", *times, "n_jobs=1")
