"""The weighted likelihood ratio as a metric and as a scorer."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array, check_consistent_length, column_or_1d

from .._engine.wlrm import margins_of, resolve_saturation
from .._utils.pipelines import class_scores
from .._utils.sklearn import StrOptions, check_sample_weight, validate_params
from .._utils.typing import Array, Estimator, Floats, SequencesLike


@validate_params(
    {
        "y_true": ["array-like"],
        "y_score": ["array-like"],
        "saturation": [StrOptions({"auto"}), "array-like"],
        "labels": ["array-like", None],
        "sample_weight": ["array-like", None],
    },
    prefer_skip_nested_validation=True,
)
def wlrm_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    saturation: str | tuple[float, float] = "auto",
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Compute the sum of weighted likelihood ratios. Higher is better.

    A sequence's margin ``d`` is the score of its true class less the best of the others. It
    adds ``a tanh(d / a)`` if positive and ``b tanh(d / b)`` if negative.

    Parameters
    ----------
    y_true : array-like of shape (n_sequences,)
        The true labels.
    y_score : array-like of shape (n_sequences, n_classes)
        Raw scores, as ``class_scores`` gives them.
    saturation : "auto" or (float, float), default="auto"
        The limits ``(a, b)``, in the units of the scores. ``"auto"`` takes both from the median
        margin, so the result grows with the scale of the scores: to compare models, give a pair
        or use :func:`wlrm_scorer`.
    labels : array-like of shape (n_classes,), default=None
        The label of each column. By default, the sorted labels in ``y_true``.
    sample_weight : array-like of shape (n_sequences,), default=None
        How many times each sequence counts.

    Returns
    -------
    float
        The sum over the sequences.

    Examples
    --------
    A safe answer gains about ``a``, and a near miss loses about its margin.

    >>> from sk_hidden.model_selection import wlrm_score
    >>> round(wlrm_score(["no", "yes"], [[-100, -900], [-100, -101]], saturation=(70, 70)), 2)
    69.0
    """
    scores = check_array(y_score, dtype=np.float64, ensure_all_finite=False, input_name="y_score")
    if not (scores < np.inf).all():
        raise ValueError("y_score contains NaN or positive infinity.")
    names = np.unique(column_or_1d(y_true)) if labels is None else column_or_1d(labels)
    if not len(names) == len(set(names.tolist())) == scores.shape[1] > 1:
        raise ValueError(
            f"y_score has {scores.shape[1]} columns for the labels {names.tolist()}. It needs one "
            "for each of two or more classes; pass labels=classifier.classes_ to name them."
        )
    if unknown := set(column_or_1d(y_true).tolist()) - set(names.tolist()):
        raise ValueError(f"y_true holds labels that have no column in y_score: {unknown}.")
    margins, weights = _weighted_margins(y_true, scores, names, sample_weight)
    return float(weights @ resolve_saturation(saturation, margins, weights).weigh(margins))


def wlrm_scorer(
    estimator: Estimator, X: SequencesLike, y: ArrayLike, sample_weight: ArrayLike | None = None
) -> float:
    """Score a fitted model from −1 to 1, as ``scoring=`` in scikit-learn's model selection.

    This is the mean weighted likelihood ratio in units of the model's own automatic saturation,
    so multiplying a model's scores changes nothing. It follows accuracy, but counts a narrow win
    or loss for less, and so can rank models whose accuracy is tied.

    Parameters
    ----------
    estimator : classifier, Pipeline or fitted search
        Anything that :func:`sk_hidden.class_scores` takes.
    X : list of arrays of shape (n_frames, n_features)
        The test sequences.
    y : array-like of shape (n_sequences,)
        Their labels. One that the model has never seen counts as a sure error.
    sample_weight : array-like of shape (n_sequences,), default=None
        How many times each sequence counts.

    Returns
    -------
    float
        Higher is better.
    """
    scores = class_scores(estimator, X)
    margins, weights = _weighted_margins(y, scores, estimator.classes_, sample_weight)
    saturation = resolve_saturation("auto", margins, weights)
    return float(np.average(saturation.weigh(margins), weights=weights) / saturation.a)


def _weighted_margins(
    y: ArrayLike, scores: Floats, names: Array, sample_weight: ArrayLike | None
) -> tuple[Floats, Floats]:
    check_consistent_length(y, scores)
    columns = {name: column for column, name in enumerate(names.tolist())}
    labels = np.array([columns.get(name, -1) for name in column_or_1d(y).tolist()])
    margins = np.where(labels < 0, -np.inf, margins_of(scores, labels.clip(0)))
    return margins, check_sample_weight(sample_weight, scores, ensure_non_negative=True)
