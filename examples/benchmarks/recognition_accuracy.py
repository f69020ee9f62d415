"""Word error and word boundaries on AN4.

    python recognition_accuracy.py            full-covariance HMM, then adapted to each speaker
    python recognition_accuracy.py paper      HMM, common-lag PHMM and searched PHMM (minutes)

With --held-out, every fourth training speaker stands in for the test set. All settings and
weights were chosen that way.
"""

import argparse
from collections import defaultdict

import _an4
import numpy as np
from _common import data_home
from sklearn.utils import Bunch

from sk_hidden import HMMClassifier, PHMMClassifier
from sk_hidden.recognition import NGramModel, adapt_by_group, search_unit_structures

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("experiment", nargs="?", choices=["best", "paper"], default="best")
parser.add_argument("--held-out", action="store_true")
options = parser.parse_args()


def subset(part, chosen):
    fields = ("data", "target", "groups", "ids")
    return Bunch(**{name: [part[name][i] for i in chosen.nonzero()[0]] for name in fields})


train, test, language_models = _an4.train, _an4.test, _an4.language_models
if options.held_out:
    held = np.isin(train.groups, np.unique(train.groups)[1::4])
    train, test = subset(train, ~held), subset(train, held)
    language_models["trigram"] = NGramModel.from_text(train.target, vocabulary=_an4.lexicon)
X_train, X_test = _an4.features(train), _an4.features(test)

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


def show(title, model, adapter=None):
    line = f"{title:<30}"
    for name, language_model in language_models.items():
        X = X_test
        if adapter is not None:
            X = adapt_by_group(adapter.set_params(language_model=language_model), X, test.groups)
        error = 1 - model.set_params(language_model=language_model).score(X, test.target)
        line += f"{name} {error:6.2%}   "
    print(f"{line}boundaries {near_boundaries(model, X):.1%}", flush=True)


if options.experiment == "best":
    first = _an4.recognizer().fit(X_train, train.target)
    show("HMM, full covariance", first)
    adapted = adapt_by_group(first, X_train, train.groups, train.target)
    show("  adapted to each speaker", _an4.recognizer().fit(adapted, train.target), first)
    print("Kaldi, published (unigram): monophones 10.61 %, triphones 9.06 %, adapted 5.95 %")
else:
    hmm = HMMClassifier(n_mix=4, covariance_type="diag", **_an4.PASSES)
    show("HMM", _an4.recognizer(hmm).fit(X_train, train.target))
    common = _an4.recognizer(PHMMClassifier.paper(**_an4.PASSES)).fit(X_train, train.target)
    show("PHMM, lag 6", common)
    searched, _ = search_unit_structures(
        common,
        X_train[::3],
        train.target[::3],
        {"lag": [4, 5, 6, 7, 8, 9]},
        cv="train",
        saturation=(70, 70),
        random_state=0,
    )
    show("PHMM, searched lags", searched.fit(X_train, train.target))
    print("Units with lags 4 to 9:", np.bincount(searched.lag_, minlength=10)[4:])
