"""The per-class search against GridSearchCV, on the same grid and folds: time and test error.

Name data sets on the command line, or "panel" or "archive" for all of those. The default is the
panel without its two spoken sets, which take longest.
"""

import sys
import time
import warnings

import numpy as np
from _common import PANEL, data_home, load_split, report
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedKFold
from threadpoolctl import threadpool_limits

from sk_hidden import PHMMClassifier
from sk_hidden.model_selection import GeneticStructureSearchCV

GRID = {"lag": [1, 2, 4, 6], "n_states": [4, 8]}
MODEL = PHMMClassifier(n_mix=1, criterion="likelihood")


def run(search, split):
    """Return the CPU seconds that a search takes, and its test error in %."""
    start = time.process_time()
    search.fit(split.X_train, split.y_train, groups=split.groups_train)
    return time.process_time() - start, 100 * (1 - search.score(split.X_test, split.y_test))


def compare(name):
    split = load_split(name)
    n_folds = 5 if len(split.y_train) < 1000 else 3
    cv = StratifiedKFold(n_folds) if split.groups_train is None else GroupKFold(n_folds)
    search = GeneticStructureSearchCV(MODEL, GRID, cv=cv, random_state=0)
    ours, theirs = run(search, split), run(GridSearchCV(MODEL, GRID, cv=cv), split)
    home = search.cv_results_["params"][search.best_index_]
    n_departed = sum(
        any(search.best_params_[key][label] != home[key] for key in GRID)
        for label in search.classes_
    )
    note = f"error {ours[1]:.2f} against {theirs[1]:.2f} %; {n_departed} classes departed"
    report(name, ours[0], theirs[0], "GridSearchCV", note)
    return ours, theirs


warnings.filterwarnings("ignore", "The least populated class")
collections = {
    "panel": PANEL,
    "archive": sorted(path.stem for path in data_home().glob("archive/*.npz")),
}
names = [name for word in sys.argv[1:] for name in collections.get(word, [word])] or PANEL[2:]
with threadpool_limits(1):
    run(GeneticStructureSearchCV(MODEL, GRID, cv=2), load_split("racket_sports"))  # to compile
    (our_time, our_error), (their_time, their_error) = np.mean(list(map(compare, names)), axis=0)
note = f"error {our_error:.2f} against {their_error:.2f} %: {1 - our_error / their_error:.1%} lower"
report("mean", our_time, their_time, "GridSearchCV", note)
