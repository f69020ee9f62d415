"""The tagger's default classifiers: a logistic regression, and its mean with boosted trees."""

from __future__ import annotations

from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from ..._utils.jit import kernel
from ..._utils.typing import Array, Floats, Integers

_DEPTH = 3
N_SPLITS = 2**_DEPTH - 1
_MOST_ROWS_BOOSTED = 15_000


def logistic_regression() -> LogisticRegression:
    # The penalty was chosen by cross-validation on the benchmark's training recordings.
    regression = LogisticRegression(tol=1e-3, max_iter=1000)
    # scikit-learn 1.10 replaces C with its inverse, alpha.
    penalty = {"alpha": 100.0} if "alpha" in regression.get_params() else {"C": 0.01}
    return regression.set_params(**penalty)


class Trees(NamedTuple):
    """Complete binary trees, in which node ``i`` leads to ``2i + 1`` and ``2i + 2``.

    scikit-learn's own can't go into a model file, since their links would be followed unchecked.
    """

    features: Integers  # (n_rounds, n_outputs, N_SPLITS)
    thresholds: Floats
    leaves: Floats  # (n_rounds, n_outputs, N_SPLITS + 1)

    @classmethod
    def of(cls, booster: HistGradientBoostingClassifier) -> Trees:
        rounds = booster._predictors  # scikit-learn has no public view of these trees
        features, thresholds, leaves = (
            np.array([[_completed(tree.nodes)[part] for tree in trees] for trees in rounds])
            for part in range(3)
        )
        leaves[0] += booster._baseline_prediction.reshape(-1, 1)
        return cls(features.astype(np.intp), thresholds, leaves)

    def probabilities(self, rows: Floats) -> Floats:
        # Two classes have one output: the log odds of the second.
        scores = np.zeros((len(rows), max(self.leaves.shape[1], 2)))
        _add_leaves(np.ascontiguousarray(rows), *self, scores)
        return softmax(scores, axis=1)


def _completed(nodes: Array) -> tuple[Array, Floats, Floats]:
    """Lay a tree out in full. A leaf that comes early is repeated on both sides of a split."""
    places = [0]
    for parent in range(N_SPLITS):
        node = nodes[places[parent]]
        places += [places[parent]] * 2 if node["is_leaf"] else [node["left"], node["right"]]
    splits, leaves = nodes[places[:N_SPLITS]], nodes[places[N_SPLITS:]]
    return splits["feature_idx"], splits["num_threshold"], leaves["value"]


@kernel
def _add_leaves(
    rows: Floats, features: Integers, thresholds: Floats, leaves: Floats, scores: Floats
) -> None:
    n_rounds, n_outputs, _ = leaves.shape
    for row in range(len(rows)):
        for output in range(n_outputs):
            total = 0.0
            for turn in range(n_rounds):
                node = 0
                for _ in range(_DEPTH):
                    value = rows[row, np.uint64(features[turn, output, np.uint64(node)])]
                    node = 2 * node + 1 + int(value > thresholds[turn, output, np.uint64(node)])
                total += leaves[turn, output, np.uint64(node - N_SPLITS)]
            scores[row, scores.shape[1] - n_outputs + output] = total


class BlendedClassifier(ClassifierMixin, BaseEstimator):
    """The mean of two classifiers' probabilities, for standardised rows with no gaps.

    The regression adds up many weak signs. The trees find thresholds and interactions, and are not
    carried off by a feature that drifts out of its range.
    """

    def fit(self, X: Floats, y: Integers) -> Self:
        self.linear_ = logistic_regression().fit(np.arcsinh(X), y)
        self.classes_, self.n_features_in_ = self.linear_.classes_, X.shape[1]
        firsts = np.unique(y, return_index=True)[1]
        rows = np.union1d(np.arange(0, len(X), 1 + len(X) // _MOST_ROWS_BOOSTED), firsts)
        booster = HistGradientBoostingClassifier(
            learning_rate=0.2,
            max_iter=25,
            max_depth=_DEPTH,
            min_samples_leaf=int(np.clip(len(rows) // 50, 1, 50)),
            l2_regularization=10.0,
            max_features=0.3,
            max_bins=31,
            early_stopping=False,
            random_state=0,
        )
        self.trees_ = Trees.of(booster.fit(X[rows], y[rows]))
        return self

    def predict_proba(self, X: Floats) -> Floats:
        return (self.linear_.predict_proba(np.arcsinh(X)) + self.trees_.probabilities(X)) / 2
