"""Reaching a classifier's own methods through a ``Pipeline``, which forwards none of them."""

from typing import Any

from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline

from .typing import Floats, Integers


def unwrap(model: Any) -> tuple[list[Any], Any]:
    """Return the fitted transformers and the final estimator, through pipelines and searches."""
    if hasattr(model, "best_estimator_"):
        return unwrap(model.best_estimator_)
    if not isinstance(model, Pipeline):
        return [], model
    steps = []
    for _, step in model.steps:
        if step is not None and step != "passthrough":
            inner, last = unwrap(step)
            steps += [*inner, last]
    return steps[:-1], steps[-1]


def reach(model: Any, X: Any) -> tuple[Any, Any]:
    """Return the final estimator, and ``X`` as it arrives there."""
    transformers, estimator = unwrap(model)
    for transformer in transformers:
        X = transformer.transform(X)
    return estimator, X


def class_scores(model: Any, X: Any) -> Floats:
    """Call ``class_scores`` on a classifier, or at the end of a pipeline or a search.

    Parameters
    ----------
    model : estimator
        A fitted classifier, or a pipeline or search that ends in one.
    X : list
        What ``model.predict`` takes.

    Returns
    -------
    ndarray of shape (n_sequences, n_classes)
    """
    classifier, X = reach(model, X)
    return classifier.class_scores(X)


def align(model: Any, X: Any, y: ArrayLike | None = None) -> list[Integers]:
    """Call ``align`` on a classifier, or at the end of a pipeline or a search.

    Parameters
    ----------
    model : estimator
        A fitted classifier, or a pipeline or search that ends in one.
    X : list
        What ``model.predict`` takes.
    y : array-like of shape (n_sequences,), default=None
        The class of each sequence. By default, the predicted one.

    Returns
    -------
    list of ndarray of shape (n_frames,)
    """
    classifier, X = reach(model, X)
    return classifier.align(X, y)
