"""The guard around every ``fit``."""

from collections.abc import Iterator
from contextlib import contextmanager

from sklearn.base import BaseEstimator


@contextmanager
def all_or_nothing(estimator: BaseEstimator) -> Iterator[None]:
    """Check the parameters; if what follows fails or is interrupted, restore the estimator."""
    before = dict(vars(estimator))
    try:
        estimator._validate_params()
        yield
    except BaseException:
        vars(estimator).clear()
        vars(estimator).update(before)
        raise
