"""Scores of the training sequences under models that didn't see them.

Statistics add up, so the total less one fold's share gives that fold's model with no retraining.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._data.copies import NO_FOLD
from .._data.survey import TrainingSet
from .._tables.protocol import Table
from .._utils.typing import Booleans, Floats, Integers
from .accumulator import expect
from .bounds import Bounds
from .class_models import ClassModels
from .model import TrainableT
from .workers import worker_pool

_FRAMES_FOR_BOUNDS = 2**11

# Which sequences a fold holds, and the models that were made without them.
Fold = tuple[Booleans, ClassModels[Table]]


def by_subtraction(
    models: ClassModels[TrainableT], data: TrainingSet, folds: Integers, n_jobs: int | None
) -> Iterator[Fold]:
    """Yield each fold, for the price of one pass over the data."""
    model, shares = models.model, {}
    for fold in np.unique(folds).tolist():
        own = folds == fold
        batches = models.batches(data.sequences[own], data.labels[own], data.weights[own])
        with worker_pool(batches, models.scaling, model.history, n_jobs) as workers:
            shares[fold] = expect(model, workers).statistics
    for fold in sorted(shares.keys() - {NO_FOLD}):
        # Adding up the others leaves an exact zero where a difference would leave rounding.
        others = [share for other, share in shares.items() if other != fold]
        rest = {name: np.sum([share[name] for share in others], axis=0) for name in others[0]}
        yield folds == fold, replace(models, model=model.update(rest))


class HeldOut(NamedTuple):
    rows: Integers  # the sequences that were scored
    scores: Floats  # (n_rows, n_classes), of bounded frames
    bounds: Bounds

    @classmethod
    def of(
        cls, folds: Iterable[Fold], data: TrainingSet, wanted: Integers, n_jobs: int | None
    ) -> HeldOut | None:
        """Score those of the wanted sequences that a fold holds, if there are any."""
        bounds, rows, scores = None, [], []
        for is_held, models in folds:
            if len(own := wanted[is_held[wanted]]):
                bounds = bounds or _fit_bounds(models, data, own)
                bounded = replace(models, bounds=bounds, offsets=None)
                rows.append(own)
                scores.append(bounded.scores(data.sequences[own], n_jobs).comparable)
        return cls(np.concatenate(rows), np.concatenate(scores), bounds) if bounds else None


def _fit_bounds(models: ClassModels[Table], data: TrainingSet, rows: Integers) -> Bounds:
    """Score a stretch of each sequence, as a model scores new frames lower than its own."""
    sequences, plain = data.sequences[rows], models.plain
    lengths = sequences.lengths
    kept = np.minimum(lengths, max(8, _FRAMES_FOR_BOUNDS // len(rows)))
    # The stretches lie all along the sequences, at places that only their lengths and labels set.
    places = (np.sqrt(2.0 + lengths) + np.sqrt(0.5) * data.labels[rows]) * 7 % 1
    starts = (places * (lengths - kept + 1)).astype(np.intp)
    stretches = sequences.cut(np.arange(len(rows)), starts, starts + kept)
    best = [
        plain.frame_scores(models.scaling.pack(piece, models.model.history)).max(axis=1)
        for _, piece in stretches.walk(models.frames_per_chunk)
    ]
    weights = data.weights[rows].repeat(kept)
    return Bounds.around(np.concatenate(best), weights, models.model.inference == "forward")
