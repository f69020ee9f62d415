"""Gives a saved calibrator the kind of score that it was fitted to.

Up to scikit-learn 1.9, ``CalibratedClassifierCV`` reads ``decision_function`` if there is one. From
1.10 it prefers the logits of ``predict_proba``. A calibrator of one kind misreads the other.
"""

from __future__ import annotations

import numpy as np
import sklearn
from scipy.special import logit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.fixes import parse_version

from .._utils.schema import Fields
from .._utils.typing import Array, Estimator, Floats, SequencesLike

READS_LOGITS = parse_version(sklearn.__version__).release >= (1, 10)


class CalibratorInput(ClassifierMixin, BaseEstimator):
    """A fitted classifier with only a ``decision_function``, which every version passes on."""

    def __init__(self, estimator: Estimator, method: str, reads_logits: bool) -> None:
        self.estimator = estimator
        self.method = method
        self.reads_logits = reads_logits

    @property
    def classes_(self) -> Array:
        return self.estimator.classes_

    def decision_function(self, X: SequencesLike) -> Floats:
        prefers_decisions = not self.reads_logits and hasattr(self.estimator, "decision_function")
        if prefers_decisions or not hasattr(self.estimator, "predict_proba"):
            return self.estimator.decision_function(X)
        scores = self.estimator.predict_proba(X)
        tiny = np.finfo(scores.dtype).eps
        if self.method == "temperature":
            return np.log(scores.clip(tiny, 1 - tiny) if self.reads_logits else scores + 1e-12)
        if self.method == "sigmoid" and self.reads_logits:
            scores = logit(scores.clip(tiny, 1 - tiny))
        return scores[:, 1] if scores.shape[1] == 2 else scores


def with_kind_of_score(arguments: Fields) -> Fields:
    """Return what a file holds of one calibrated classifier."""
    held = arguments["estimator"]
    if isinstance(held, CalibratorInput):
        return arguments | {"estimator": held.estimator, "reads_logits": held.reads_logits}
    return arguments | {"reads_logits": READS_LOGITS}


def for_this_version(fields: Fields) -> Fields:
    """Return the arguments that make the saved calibrated classifier answer as it did."""
    arguments = dict(fields)
    reads_logits = bool(arguments.pop("reads_logits"))
    if reads_logits != READS_LOGITS:
        estimator, method = fields["estimator"], str(fields["method"])
        arguments["estimator"] = CalibratorInput(estimator, method, reads_logits)
    return arguments
