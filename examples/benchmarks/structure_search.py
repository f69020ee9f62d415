"""The per-class search against GridSearchCV, on the same grid and folds: time and test error.

Name data sets on the command line, or "panel" for all eight. By default the two spoken sets,
which take longest, are left out.
"""

import sys

import numpy as np
from _common import PANEL, load_split, report, timed
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedKFold

from sk_hidden import PHMMClassifier
from sk_hidden.model_selection import GeneticStructureSearchCV

GRID = {"lag": [1, 2, 4, 6], "n_states": [4, 8]}
MODEL = PHMMClassifier(n_mix=1, criterion="likelihood")


def compare(name):
    """Return the test errors, in %, of our search, its best common structure, and the grid's."""
    X, y, X_test, y_test, groups = load_split(name)
    n_folds = 5 if len(y) < 1000 else 3
    cv = StratifiedKFold(n_folds) if groups is None else GroupKFold(n_folds)
    ours = GeneticStructureSearchCV(MODEL, GRID, cv=cv, random_state=0)
    theirs = GridSearchCV(MODEL, GRID, cv=cv)
    our_time, _ = timed(lambda: ours.fit(X, y, groups=groups), repeats=1)
    their_time, _ = timed(lambda: theirs.fit(X, y, groups=groups), repeats=1)

    home = ours.cv_results_["params"][ours.cv_results_["fitness"].argmax()]
    common = PHMMClassifier(**MODEL.get_params() | home).fit(X, y)
    errors = [100 * (1 - model.score(X_test, y_test)) for model in (ours, common, theirs)]
    n_departed = sum(
        any(ours.best_params_[key][label] != home[key] for key in GRID) for label in ours.classes_
    )
    note = "error {:.2f} (common {:.2f}) against {:.2f} %".format(*errors)
    report(name, our_time, their_time, "GridSearchCV", f"{note}; {n_departed} classes departed")
    return errors


warm_up = load_split("racket_sports")
GeneticStructureSearchCV(MODEL, {"lag": [1, 2]}).fit(warm_up.X_train, warm_up.y_train)
names = PANEL if sys.argv[1:] == ["panel"] else sys.argv[1:] or PANEL[2:]
ours, common, theirs = np.mean([compare(name) for name in names], axis=0)
print(
    f"mean error: ours {ours:.2f} (common {common:.2f}), GridSearchCV {theirs:.2f} %: "
    f"{100 * (1 - ours / theirs):.1f} % lower"
)
