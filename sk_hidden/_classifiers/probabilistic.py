"""What every classifier shares: reading labelled sequences, the priors, and prediction."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from numbers import Integral
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._data.columns import ColumnRequest
from .._data.labels import check_labels
from .._data.sequences import Sequences
from .._data.validation import check_sequences
from .._engine.structure import class_priors
from .._utils.sklearn import StrOptions, check_sample_weight
from .._utils.typing import Array, Floats, Integers, SequencesLike


class Labelled(NamedTuple):
    """The training sequences that have any weight."""

    sequences: Sequences
    classes: Array
    labels: Integers  # places in ``classes``
    weights: Floats

    @property
    def counts(self) -> Floats:
        """The weighted number of sequences in each class."""
        return np.bincount(self.labels, self.weights).astype(float)


class ProbabilisticClassifier(ClassifierMixin, BaseEstimator, ABC):
    """Predicts by Bayes' rule, from ``class_prior_`` and the evidence that a subclass gives."""

    _parameter_constraints: ClassVar[dict[str, list[object]]] = {
        "priors": [StrOptions({"empirical", "uniform"}), "array-like", Mapping],
        "n_jobs": [Integral, None],
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }

    def _store(self, arguments: dict[str, object]) -> None:
        """Keep a constructor's arguments untouched, as scikit-learn requires."""
        for name, value in arguments.items():
            if name != "self":
                setattr(self, name, value)

    @abstractmethod
    def _evidence(self, sequences: Sequences) -> Floats:
        """Return (n_sequences, n_classes) log likelihoods, calibrated, but for a constant a row."""

    def _column_request(self) -> ColumnRequest | None:
        """The families to read the columns for; None in a classifier that takes only numbers."""
        return None

    def _check_labelled(
        self, X: SequencesLike, y: ArrayLike, sample_weight: ArrayLike | None, reset: bool = True
    ) -> Labelled:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        y = check_labels(y)
        sequences = check_sequences(self, X, reset=reset, y=y, request=self._column_request())
        weights = check_sample_weight(sample_weight, y, dtype=float, ensure_non_negative=True)
        if not (used := weights > 0).any():
            raise ValueError("Every sample weight is zero.")
        # Weights count sequences, but ones that add up to one don't mean that there is only one.
        weights = weights / min(1.0, weights[used].mean())
        classes, labels = np.unique(y[used], return_inverse=True)
        return Labelled(sequences[used], classes, labels, weights[used])

    def _set_classes(self, classes: Array, counts: Floats) -> None:
        self.classes_, self.class_count_ = classes, counts
        self.class_prior_ = class_priors(self.priors, classes, counts)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _check_input(self, X: SequencesLike) -> Sequences:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return check_sequences(self, X, reset=False)

    def _places(self, labels: Array) -> Integers:
        """Return where each label is in ``classes_``."""
        place_of = {label: place for place, label in enumerate(self.classes_.tolist())}
        try:
            return np.array([place_of[label] for label in labels.tolist()], dtype=np.intp)
        except KeyError as error:
            raise ValueError(f"The label {error} is not one of classes_.") from None

    def _with_priors(self, evidence: Floats) -> Floats:
        """Turn evidence into log probabilities."""
        # A prior of zero stays finite, so that the odds of two classes always are.
        logits = np.log(np.maximum(self.class_prior_, 1e-300)) + np.where(
            self.class_prior_ > 0, evidence, -1e300
        )
        logits -= logits.max(axis=1, keepdims=True)
        return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))

    def predict_log_proba(self, X: SequencesLike) -> Floats:
        """Return the logarithm of :meth:`predict_proba`, without its underflow."""
        return self._with_priors(self._evidence(self._check_input(X)))

    def predict_proba(self, X: SequencesLike) -> Floats:
        """Return class probabilities, from calibrated scores and the priors.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features)
            The sequences.

        Returns
        -------
        ndarray of shape (n_sequences, n_classes)
        """
        return np.exp(self.predict_log_proba(X))

    def decision_function(self, X: SequencesLike) -> Floats:
        """Return log probabilities, or with two classes, the log odds of the second."""
        log_proba = self.predict_log_proba(X)
        return log_proba[:, 1] - log_proba[:, 0] if len(self.classes_) == 2 else log_proba

    def predict(self, X: SequencesLike) -> Array:
        """Return the most probable class of each sequence.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features)
            The sequences.

        Returns
        -------
        ndarray of shape (n_sequences,)
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
