"""What held-out scores say about fitted models: how far to trust them, and how good they are."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._data.survey import TrainingSet
from .._engine.class_models import ClassModels
from .._engine.held_out import HeldOut
from .._engine.model import TableT
from .._utils.typing import Floats, Integers
from .calibration import Calibration, Familiar, Trial
from .lengths import LengthModel

# The bounds' depth is twice the spread of frames' scores, and a sequence's mean varies much less.
_SHARE_OF_DEPTH = 0.2


class Assessment(NamedTuple):
    held_out: HeldOut  # with the offsets in its scores
    offsets: Floats
    calibration: Calibration
    length_model: LengthModel | None
    evidence: Floats  # (n_held_out, n_classes), calibrated
    losses: Floats  # (n_held_out,): the weighted log loss, with no help from the lengths

    @classmethod
    def of(
        cls,
        held_out: HeldOut,
        data: TrainingSet,
        counts: Floats,
        length_model: LengthModel | None,
        earlier: Calibration | None = None,
    ) -> Assessment:
        """Calibrate, knowing the ``counts`` of sequences in all the classes that were scored."""
        rows = held_out.rows
        lengths, weights = data.sequences.lengths[rows], data.weights[rows]
        trial = Trial(held_out.scores, lengths, held_out.labels, weights)
        calibration, offsets = Calibration(), np.zeros(len(counts))
        if len(counts) > 1:
            calibration = earlier or Calibration.usual(trial)
        if len(counts) > 1 and held_out.is_unseen:
            calibration, offsets = calibration.fit(trial, counts)
        trial = trial.offset_by(offsets)
        reach = _SHARE_OF_DEPTH * held_out.bounds.depth
        calibration = calibration._replace(familiar=Familiar.of(trial, reach, calibration.familiar))
        evidence = calibration.apply(trial.scores, lengths)
        losses = weights * trial.losses(evidence)
        if length_model:
            length_model = length_model.weighed(trial, evidence)
            evidence += length_model.evidence(lengths)
        rate = float(np.average(calibration.rates(lengths), weights=weights))
        held_out = held_out._replace(scores=trial.scores, score_per_log_odds=1 / rate)
        return cls(held_out, offsets, calibration, length_model, evidence, losses)

    def adjust(self, models: ClassModels[TableT]) -> ClassModels[TableT]:
        """Return the models as ``predict`` uses them."""
        return replace(models, bounds=self.held_out.bounds, offsets=self.offsets)

    def following(self, before: ClassModels[TableT], places: Integers) -> Assessment:
        """Keep the offsets of earlier classes, now at these places, and room for their frames."""
        offsets, bounds = np.zeros_like(self.offsets), self.held_out.bounds
        offsets[places] = 0.0 if before.offsets is None else before.offsets
        held_out = self.held_out._replace(bounds=bounds.merge(before.bounds or bounds))
        return self._replace(offsets=offsets, held_out=held_out)

    def beats(self, favourite: Assessment, standard_errors: float) -> bool:
        """Whether the loss is this clearly lower than another's on the same sequences."""
        if not self.held_out.is_unseen:
            return False
        gains = favourite.losses - self.losses
        noise = np.sqrt(len(gains) * gains.var() + 1)
        return bool(gains.sum() > standard_errors * noise)

    def evidence_of(self, rows: Integers) -> Floats:
        """Return the evidence for these sequences, and NaN for any that weren't held out."""
        evidence = np.full((rows.max() + 1, self.evidence.shape[1]), np.nan)
        if self.held_out.is_unseen:
            evidence[self.held_out.rows] = self.evidence
        return evidence[rows]
