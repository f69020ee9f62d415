"""Reaching a classifier's own methods through a ``Pipeline``, which forwards none of them."""

from numpy.typing import ArrayLike
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from .typing import Estimator, Floats, Integers, SequencesLike


def unwrap(model: Estimator) -> tuple[list[Estimator], Estimator]:
    """Return the fitted transformers and the final estimator, through pipelines and searches."""
    if isinstance(model, FrozenEstimator):
        return unwrap(model.estimator)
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


def reach(model: Estimator, X: SequencesLike) -> tuple[Estimator, SequencesLike]:
    """Return the final estimator, and ``X`` as it arrives there."""
    transformers, estimator = unwrap(model)
    for transformer in transformers:
        X = transformer.transform(X)
    return estimator, X


def class_scores(model: Estimator, X: SequencesLike) -> Floats:
    """Call ``class_scores`` on a classifier, or at the end of a pipeline or a search.

    Parameters
    ----------
    model : estimator
        A fitted classifier, or a pipeline or search that ends in one. Each part may be frozen.
    X : list
        What ``model.predict`` takes.

    Returns
    -------
    ndarray of shape (n_sequences, n_classes)
    """
    classifier, X = reach(model, X)
    return classifier.class_scores(X)


def align(model: Estimator, X: SequencesLike, y: ArrayLike | None = None) -> list[Integers]:
    """Call ``align`` on a classifier, or at the end of a pipeline or a search.

    Parameters
    ----------
    model : estimator
        A fitted classifier, or a pipeline or search that ends in one. Each part may be frozen.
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
