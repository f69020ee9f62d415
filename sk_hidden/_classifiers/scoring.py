"""What a classifier with a fitted model of each class can say about new sequences."""

from __future__ import annotations

from typing import Generic

import numpy as np
from numpy.typing import ArrayLike

from .._data.labels import check_labels
from .._data.sequences import Sequences
from .._data.survey import Survey
from .._engine.class_models import ClassModels
from .._engine.model import TableT
from .._engine.structure import topology_name
from .._tables.protocol import Table
from .._utils.typing import Floats, Integers, SequencesLike
from .calibration import Calibration
from .lengths import LengthModel
from .novelty import Novelty
from .probabilistic import ProbabilisticClassifier


class ScoringClassifier(ProbabilisticClassifier, Generic[TableT]):
    """Scores sequences on the shared trellis, and turns the scores into evidence."""

    _models: ClassModels[TableT]
    _survey: Survey
    _calibration: Calibration
    _length_model: LengthModel | None
    _novelty: Novelty | None

    def _frame_offset(self) -> float:
        """What turns a scaled frame's score into that of the frame in the user's units."""
        return 0.0

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_models")

    @property
    def topology_(self) -> str:
        """The topology that ``"auto"`` chose, or the one that a mask most resembles."""
        return topology_name(self.topology, self._survey)

    @property
    def n_states_(self) -> Integers:
        """The number of states that each class got."""
        return self._models.layout.n_states

    def class_scores(self, X: SequencesLike) -> Floats:
        """Return each class model's raw score, with no prior and no scaling. Higher is better.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features)
            The sequences.

        Returns
        -------
        ndarray of shape (n_sequences, n_classes)
        """
        return self._class_scores(self._check_input(X))

    def _class_scores(self, sequences: Sequences) -> Floats:
        scores = self._models.plain.scores(sequences, self.n_jobs).own
        return scores + sequences.lengths[:, None] * self._frame_offset()

    def score_samples(self, X: SequencesLike) -> Floats:
        """Return the best class's score per frame. A low one means "none of these".

        A sequence loses more if a feature moves far less than in any training sequence, as a dead
        sensor does, or goes far outside its training range.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features)
            The sequences.

        Returns
        -------
        ndarray of shape (n_sequences,)
        """
        sequences = self._check_input(X)
        scores = self._class_scores(sequences).max(axis=1) / sequences.lengths
        if self._novelty and (bounds := self._models.bounds):
            scores -= bounds.depth * self._novelty.of_sequences(sequences, self._survey.scaling)
        return scores

    def _weigh(self, scores: Floats, lengths: Integers, has_ended: bool = True) -> Floats:
        """Turn comparable class scores into evidence."""
        evidence = self._calibration.apply(scores, lengths)
        if has_ended and self._length_model is not None:
            evidence += self._length_model.evidence(lengths)
        return evidence

    def _log_proba(self, scores: Floats, lengths: Integers, has_ended: bool = True) -> Floats:
        return self._with_priors(self._weigh(scores, lengths, has_ended))

    def _evidence(self, sequences: Sequences) -> Floats:
        scores = self._models.scores(sequences, self.n_jobs).comparable
        return self._weigh(scores, sequences.lengths)

    def align(self, X: SequencesLike, y: ArrayLike | None = None) -> list[Integers]:
        """Return the best state path of each sequence through its class.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features)
            The sequences.
        y : array-like of shape (n_sequences,), default=None
            The class of each sequence. By default, the predicted one.

        Returns
        -------
        list of ndarray of shape (n_frames,)
        """
        sequences = self._check_input(X)
        if y is None:
            labels = self._with_priors(self._evidence(sequences)).argmax(axis=1)
        elif len(labels := self._places(check_labels(y))) != len(sequences):
            raise ValueError(f"y has {len(labels)} labels for {len(sequences)} sequences.")
        return self._models.align(sequences, labels, self.n_jobs)


def evidence_and_trust(
    classifier: ScoringClassifier[Table], sequences: Sequences
) -> tuple[Floats, Floats]:
    """Return checked sequences' evidence, and from 0 to 1, how like the training data each is."""
    scores, lengths = (
        classifier._models.scores(sequences, classifier.n_jobs).comparable,
        sequences.lengths,
    )
    familiar = classifier._calibration.familiar
    trust = familiar.trust(scores.max(axis=1) / lengths) if familiar else np.ones(len(lengths))
    return classifier._weigh(scores, lengths), trust
