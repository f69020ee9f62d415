"""How sure an accuracy is, whether two classifiers really differ, and which features matter."""

from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binomtest
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_consistent_length, column_or_1d

from ._importance import permutation_importance
from ._utils.sklearn import Interval, StrOptions, validate_params
from ._utils.typing import Booleans

__all__ = [
    "AccuracyInterval",
    "McNemarResult",
    "accuracy_interval",
    "mcnemar_test",
    "permutation_importance",
]


class AccuracyInterval(NamedTuple):
    """An accuracy and its confidence limits, each between 0 and 1."""

    accuracy: float
    low: float
    high: float


class McNemarResult(NamedTuple):
    """How often each classifier alone was right, and the chance of so uneven a split."""

    only_first: int
    only_second: int
    pvalue: float


@validate_params(
    {
        "y_true": ["array-like"],
        "y_pred": ["array-like"],
        "confidence": [Interval(Real, 0, 1, closed="neither")],
        "method": [StrOptions({"wilson", "exact", "two-sigma"})],
    },
    prefer_skip_nested_validation=True,
)
def accuracy_interval(
    y_true: ArrayLike, y_pred: ArrayLike, *, confidence: float = 0.95, method: str = "wilson"
) -> AccuracyInterval:
    """Compute the accuracy, with limits for the luck of the test set.

    The test sequences are taken to be independent. If they come from a few speakers, the
    accuracy on new speakers is less sure than this.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_sequences,)
        The true and the predicted labels.
    confidence : float, default=0.95
        The share of such intervals that should hold the true accuracy.
    method : {"wilson", "exact", "two-sigma"}, default="wilson"
        Wilson's score interval; Clopper and Pearson's, which errs on the wide side; or
        ``p ± 2 sqrt(p (1 − p) / n)``, as older papers report it. The last has no other
        ``confidence`` than the default, and is too narrow near 0 and 1.

    Returns
    -------
    AccuracyInterval
        The named tuple ``(accuracy, low, high)``.

    Examples
    --------
    >>> from sk_hidden.metrics import accuracy_interval
    >>> result = accuracy_interval(["a"] * 100, ["a"] * 90 + ["b"] * 10)
    >>> print("{:.3f} in [{:.3f}, {:.3f}]".format(*result))
    0.900 in [0.826, 0.945]
    """
    right = _is_right(y_true, y_pred)
    accuracy = float(right.mean())
    if method != "two-sigma":
        low, high = binomtest(right.sum(), len(right)).proportion_ci(confidence, method)
    elif confidence == 0.95:
        reach = 2 * np.sqrt(accuracy * (1 - accuracy) / len(right))
        low, high = max(accuracy - reach, 0), min(accuracy + reach, 1)
    else:
        raise ValueError(f"method='two-sigma' has a fixed width, not confidence={confidence}.")
    return AccuracyInterval(accuracy, float(low), float(high))


@validate_params(
    {"y_true": ["array-like"], "y_first": ["array-like"], "y_second": ["array-like"]},
    prefer_skip_nested_validation=True,
)
def mcnemar_test(y_true: ArrayLike, y_first: ArrayLike, y_second: ArrayLike) -> McNemarResult:
    """Test whether two classifiers are equally accurate, from one test set.

    This is McNemar's test in its exact, two-sided form. Only the sequences that one classifier
    gets right and the other gets wrong count, so it can tell classifiers apart whose confidence
    limits overlap.

    Parameters
    ----------
    y_true : array-like of shape (n_sequences,)
        The true labels.
    y_first, y_second : array-like of shape (n_sequences,)
        Each classifier's predictions.

    Returns
    -------
    McNemarResult
        The named tuple ``(only_first, only_second, pvalue)``.

    Examples
    --------
    >>> from sk_hidden.metrics import mcnemar_test
    >>> mcnemar_test([1] * 50, [1] * 48 + [0] * 2, [1] * 42 + [0] * 8)
    McNemarResult(only_first=6, only_second=0, pvalue=0.03125)
    """
    first, second = _is_right(y_true, y_first), _is_right(y_true, y_second)
    wins, losses = int((first & ~second).sum()), int((second & ~first).sum())
    pvalue = binomtest(wins, wins + losses).pvalue if wins + losses else 1.0
    return McNemarResult(wins, losses, float(pvalue))


def _is_right(y_true: ArrayLike, y_pred: ArrayLike) -> Booleans:
    truth, predicted = column_or_1d(y_true), column_or_1d(y_pred)
    check_consistent_length(truth, predicted)
    if len(truth) == 0:
        raise ValueError("y_true is empty.")
    unique_labels(truth, predicted)  # refuses continuous values, and text beside numbers
    return truth == predicted
