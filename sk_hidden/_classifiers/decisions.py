"""What ``predict`` decides by, in a form that lets classes of different fits be compared.

``predict`` scales the gaps between the classes' scores, and then adds the priors and the evidence
of length. Here those are turned into scores instead, at the rate that holds for a close call.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._data.sequences import Sequences
from .._tables.protocol import Table
from .._utils.threads import serial_blas
from .._utils.typing import Array, Floats, Integers, SequencesLike
from .base import BaseSequenceClassifier
from .control.networks import NetworkClassifier


class Decisions(NamedTuple):
    """Tables of shape (n_sequences, n_classes), and what is needed to combine them with others."""

    scores: Floats  # of bounded frames
    free_scores: Floats  # the same if paths may end anywhere, for sequences that asked for that
    biases: Floats  # what the classes' offsets, priors and lengths add to either
    lengths: Integers
    fewest_frames: int  # a sequence that is shorter can't reach some class's last state
    topology: str

    def with_classes(self, own: Array, classes: Array) -> Decisions:
        """Make room for classes that the fit lacked, and that therefore never win."""
        tables = np.full((3, len(self.lengths), len(classes)), -np.inf)
        tables[:, :, classes.searchsorted(own)] = self[:3]
        return Decisions(*tables, *self[3:])  # type: ignore[call-arg, arg-type]

    def take(self, rows: Integers) -> Decisions:
        tables = self.scores[rows], self.free_scores[rows], self.biases[rows]
        return Decisions(*tables, self.lengths[rows], self.fewest_frames, self.topology)


def decide(classifier: BaseSequenceClassifier[Table], X: SequencesLike, short: int) -> Decisions:
    """Score new sequences. Those of fewer than ``short`` frames also get their free scores."""
    sequences, models = classifier._check_input(X), replace(classifier._models, offsets=None)
    scores = models.scores(sequences, classifier.n_jobs).comparable
    return _complete(classifier, sequences, scores, short)


def subtracts_folds(classifier: BaseSequenceClassifier[Table]) -> bool:
    """Whether a fold's model comes from sums of statistics, which a network doesn't have."""
    return not isinstance(classifier, NetworkClassifier)


@serial_blas
def fit_and_decide(
    classifier: BaseSequenceClassifier[Table],
    X: SequencesLike,
    y: Array,
    weights: Floats,
    folds: Integers,
    short: int,
) -> Decisions:
    """Train once, and score each fold under the model that the other folds' statistics give.

    The weights are all positive. The classifier is left fit for nothing but ``classes_``.
    """
    classifier._validate_params()
    given = classifier._check_labelled(X, y, weights)
    data, rows = classifier._training_set(given)
    merged = np.empty_like(data.folds)
    merged[rows] = folds  # copies of a sequence are held out together
    data = data._replace(folds=merged if np.ptp(merged) else data.folds)
    outcome, assessment = classifier._start_afresh(given, data, np.arange(len(merged)))
    classifier._models = assessment.adjust(outcome.models)
    classifier._calibration = assessment.calibration
    classifier._length_model = assessment.length_model

    held_out, lengths = assessment.held_out, data.sequences.lengths
    scores = np.zeros((len(lengths), data.n_classes))
    scores[held_out.rows] = held_out.scores - lengths[held_out.rows, None] * assessment.offsets
    return _complete(classifier, data.sequences, scores, short).take(rows)


def _complete(
    classifier: BaseSequenceClassifier[Table], sequences: Sequences, scores: Floats, short: int
) -> Decisions:
    models, lengths, priors = classifier._models, sequences.lengths, classifier.class_prior_
    odds = classifier._weigh(np.zeros(scores.shape), lengths) + np.log(np.maximum(priors, 1e-300))
    # Whatever all classes gained alike would favour this fit's classes over another fit's.
    odds -= (odds @ priors)[:, None]
    biases = np.where(priors > 0, odds / classifier._calibration.rates(lengths)[:, None], -np.inf)
    if models.offsets is not None:
        biases += lengths[:, None] * (models.offsets - models.offsets @ priors)
    free_scores = scores.copy()
    if len(rows := np.flatnonzero(lengths < short)):
        # Most of what a sequence gains from being seen in training cancels in this difference.
        free = replace(models, end_state="any").scores(sequences[rows]).comparable
        free_scores[rows] += free - models.scores(sequences[rows]).comparable
    fewest = max(topology.fewest_frames(models.end_state) for topology in models.topologies)
    units = lengths[:, None] * classifier._frame_offset()
    tables = scores + units, free_scores + units, biases
    return Decisions(*tables, lengths, fewest, classifier.topology_)
