"""On the letters: the hidden-control models at their defaults against hmmlearn's 4 x 7 GMMHMM."""

from functools import partial

import numpy as np
from _common import load_split, report, timed
from hmmlearn.hmm import GMMHMM

from sk_hidden import HCDMClassifier, HCLPClassifier, HCNNClassifier

X, y, X_test, y_test, _ = load_split("an4_letters")
classes = np.unique(y)


def fit_chain(label):
    own = [X[index] for index in np.flatnonzero(y == label)]
    chain = GMMHMM(4, n_mix=7, n_iter=10, init_params="mcw", random_state=0)
    arcs = np.eye(4) + np.eye(4, k=1)
    chain.startprob_, chain.transmat_ = np.eye(4)[0], arcs / arcs.sum(axis=1, keepdims=True)
    return chain.fit(np.vstack(own), [len(x) for x in own])


their_fit, chains = timed(lambda: [fit_chain(label) for label in classes], repeats=1)
their_predict, scores = timed(lambda: [[c.score(x) for c in chains] for x in X_test], repeats=1)
their_accuracy = np.mean(classes[np.argmax(scores, axis=1)] == y_test)

for Model in (HCLPClassifier, HCNNClassifier, HCDMClassifier):
    fit, model = timed(partial(Model(random_state=0).fit, X, y), repeats=2)
    predict, predicted = timed(partial(model.predict, X_test))
    note = f"accuracy {np.mean(predicted == y_test):.1%} and {their_accuracy:.1%}"
    report(f"{Model.__name__}.fit", fit, their_fit, "hmmlearn")
    report(f"{Model.__name__}.predict", predict, their_predict, "hmmlearn", note)
