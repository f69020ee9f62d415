"""Discriminative training against maximum likelihood: test accuracy, and the time to fit.

With "hmm" on the command line this measures HMMClassifier, and with "more", the other data sets.
"""

import sys

import numpy as np
from _common import MORE, PANEL, load_split, report, timed

from sk_hidden import HMMClassifier, PHMMClassifier


def compare(Classifier, name):
    X, y, X_test, y_test, _ = load_split(name)
    plain, refined = Classifier(criterion="likelihood"), Classifier(criterion="wlrm")
    plain_time, _ = timed(lambda: plain.fit(X, y), repeats=1)
    refined_time, _ = timed(lambda: refined.fit(X, y), repeats=1)
    before, after = (100 * model.score(X_test, y_test) for model in (plain, refined))
    note = f"accuracy {before:.2f} -> {after:.2f} %"
    report(f"{Classifier.__name__}, {name}", refined_time, plain_time, "likelihood", note)
    return before, after


warm_up = load_split("racket_sports")
Classifier = HMMClassifier if "hmm" in sys.argv else PHMMClassifier
Classifier(n_mix=2, criterion="wlrm").fit(warm_up.X_train, warm_up.y_train)
names = MORE if "more" in sys.argv else PANEL
before, after = 100 - np.mean([compare(Classifier, name) for name in names], axis=0)
print(f"mean error {before:.2f} -> {after:.2f} %: {100 * (1 - after / before):.1f} % lower")
