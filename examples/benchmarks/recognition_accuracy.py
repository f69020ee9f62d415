"""Word error, word boundaries and the time to fit on AN4.

    python recognition_accuracy.py obvious   the pipeline that anyone would write, and an HMM
    python recognition_accuracy.py best      normalised by speaker, then adapted to each
    python recognition_accuracy.py search    a structure for each unit, in cross-validation

With --fold N, from 0 to 3, every fourth training speaker stands in for the test set. The defaults
were chosen on folds 1 and 3.
"""

import argparse
import time
from collections import defaultdict

import _an4
import numpy as np
from _common import data_home
from sklearn.pipeline import make_pipeline
from sklearn.utils import Bunch

from sk_hidden import HMMClassifier
from sk_hidden.preprocessing import MFCC, Deltas, SequenceScaler
from sk_hidden.recognition import NGramModel, adapt_by_group, search_unit_structures

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("experiment", choices=["obvious", "best", "search"])
parser.add_argument("--fold", type=int, choices=range(4))
options = parser.parse_args()


def subset(part, chosen):
    fields = ("data", "target", "groups", "ids")
    return Bunch(**{name: [part[name][i] for i in chosen.nonzero()[0]] for name in fields})


train, test, language_models = _an4.train, _an4.test, _an4.language_models
if options.fold is not None:
    held = np.isin(train.groups, np.unique(train.groups)[options.fold :: 4])
    train, test = subset(train, ~held), subset(train, held)
    language_models["trigram"] = NGramModel.from_text(train.target, vocabulary=_an4.lexicon)
if options.experiment == "best":
    X_train, X_test = _an4.features(train), _an4.features(test)
else:
    front_end = make_pipeline(MFCC(), Deltas(), SequenceScaler())
    X_train, X_test = front_end.fit_transform(train.data), front_end.transform(test.data)

reference = defaultdict(list)
for line in (data_home() / "an4" / "word_times.ctm").read_text().splitlines():
    name, _, start, length, _ = line.split()
    reference[name].append((float(start), float(start) + float(length)))


def near_boundaries(model, X):
    """The share of words' starts and ends within 50 ms of PocketSphinx's."""
    errors = [
        np.array([span[1:] for span in alignment.words]) / 100 - reference[name]
        for name, alignment in zip(test.ids, model.align(X, test.target), strict=True)
        if name in reference
    ]
    return np.mean(np.abs(np.concatenate(errors)).round(3) <= 0.05)


def show(title, model, frames, adapter=None):
    start = time.process_time()
    model.fit(frames, train.target)
    line = f"{title:<24}fit {time.process_time() - start:4.1f} s   "
    for name, language_model in language_models.items():
        X = X_test
        if adapter is not None:
            X = adapt_by_group(adapter.set_params(language_model=language_model), X, test.groups)
        error = 1 - model.set_params(language_model=language_model).score(X, test.target)
        line += f"{name} {error:6.2%}   "
    print(f"{line}boundaries {near_boundaries(model, X):.1%}", flush=True)
    return model


_an4.recognizer().fit(X_train[:30], train.target[:30])  # compiles the kernels
if options.experiment == "obvious":
    show("PHMM", _an4.recognizer(), X_train)
    hmm = HMMClassifier(criterion="wlrm")
    show("HMM, full covariance", _an4.recognizer().set_params(estimator=hmm), X_train)
elif options.experiment == "best":
    first = show("Normalised by speaker", _an4.recognizer(), X_train)
    adapted = adapt_by_group(first, X_train, train.groups, train.target)
    show("Adapted to each speaker", _an4.recognizer(), adapted, first)
else:
    common = _an4.recognizer().set_params(estimator__criterion="likelihood")
    grid = [{"n_states": ["auto", 1, 2]}, {"lag": [5]}, {"n_mix": [2]}]
    _, search = search_unit_structures(
        common.fit(X_train, train.target),
        X_train,
        train.target,
        grid,
        groups=train.groups,
        random_state=0,
    )
    for params, score in zip(*search.cv_results_.values(), strict=True):
        print(f"{params!s:<24}{1 - score:6.2%}")
    print(f"{'By unit':<24}{1 - search.searched_score_:6.2%}")
    print(f"{'Kept':<24}{1 - search.best_score_:6.2%}")
