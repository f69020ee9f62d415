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
from .._utils.ragged import by_class
from .._utils.typing import Booleans, Floats, Integers
from .accumulator import expect
from .bounds import Bounds
from .class_models import ClassModels
from .model import TrainableT
from .workers import worker_pool

_FRAMES_FOR_BOUNDS = 2**11
_MOST_SCORES = 2**22
# Subtraction leaves a sequence's mark on the alignments of the others. Against true refits on 15
# data sets, that mark was about this share of the score that the subtraction itself took away.
_REMAINING_OPTIMISM = 0.25


class Fold(NamedTuple):
    is_held: Booleans  # (n_sequences,)
    models: ClassModels[Table]  # made without those sequences
    optimism: float  # see _REMAINING_OPTIMISM


def by_subtraction(
    models: ClassModels[TrainableT], data: TrainingSet, n_jobs: int | None
) -> Iterator[Fold]:
    """Yield each fold, for the price of one pass over the data."""
    model, folds, shares = models.model, data.folds, {}
    for fold in np.unique(folds).tolist():
        own = folds == fold
        batches = models.batches(data.sequences[own], data.labels[own], data.weights[own])
        with worker_pool(batches, models.scaling, model.history, n_jobs) as workers:
            shares[fold] = expect(model, workers).statistics
    for fold in sorted(shares.keys() - {NO_FOLD}):
        # Adding up the others leaves an exact zero where a difference would leave rounding.
        others = [share for other, share in shares.items() if other != fold]
        rest = {name: np.sum([share[name] for share in others], axis=0) for name in others[0]}
        yield Fold(folds == fold, replace(models, model=model.update(rest)), _REMAINING_OPTIMISM)


def evenly_thinned(data: TrainingSet, limit: bool) -> Integers:
    """Return all the sequences, or under a ``limit``, as many of each class as can be scored."""
    stride = 1 + len(data.labels) * data.n_classes // _MOST_SCORES if limit else 1
    return np.sort(np.concatenate([own[::stride] for own in by_class(data.labels)]))


class HeldOut(NamedTuple):
    rows: Integers  # the sequences that were scored
    scores: Floats  # (n_rows, n_classes), of bounded frames
    bounds: Bounds
    is_unseen: bool  # false if no class could spare a sequence, so these are training scores

    @classmethod
    def of(
        cls,
        models: ClassModels[Table],
        folds: Iterable[Fold],
        data: TrainingSet,
        wanted: Integers,
        n_jobs: int | None,
    ) -> HeldOut:
        """Score those of the wanted sequences that a fold holds."""
        bounds, parts = None, []
        for is_held, without, optimism in folds:
            if len(rows := wanted[is_held[wanted]]):
                bounds = bounds or _fit_bounds(without, data, rows)
                scores = replace(without, bounds=bounds).scores(data.sequences[rows], n_jobs)
                parts.append((rows, scores.comparable, np.full(len(rows), optimism)))
        if bounds is None:
            bounds = _fit_bounds(models, data, wanted)
            scores = replace(models, bounds=bounds).scores(data.sequences[wanted], n_jobs)
            return cls(wanted, scores.comparable, bounds, is_unseen=False)

        rows, table, shares = map(np.concatenate, zip(*parts, strict=True))
        if shares.any():
            own = np.arange(len(rows)), data.labels[rows]
            seen = replace(models, bounds=bounds).own_scores(data.sequences[rows], own[1], n_jobs)
            table[own] -= shares * np.maximum(seen - table[own], 0.0)
        return cls(rows, table, bounds, is_unseen=True)


def _fit_bounds(models: ClassModels[Table], data: TrainingSet, rows: Integers) -> Bounds:
    """Score a stretch of each sequence, as a model scores new frames lower than its own."""
    sequences = data.sequences[rows]
    lengths = sequences.lengths
    kept = np.minimum(lengths, max(8, _FRAMES_FOR_BOUNDS // len(rows)))
    # The stretches lie all along the sequences, at places that only their lengths and labels set.
    places = (np.sqrt(2.0 + lengths) + np.sqrt(0.5) * data.labels[rows]) * 7 % 1
    starts = (places * (lengths - kept + 1)).astype(np.intp)
    stretches = sequences.cut(np.arange(len(rows)), starts, starts + kept)
    best = [
        models.frame_scores(models.scaling.pack(piece, models.model.history)).max(axis=1)
        for _, piece in stretches.walk(models.frames_per_chunk)
    ]
    weights = data.weights[rows].repeat(kept)
    return Bounds.around(np.concatenate(best), weights, models.model.inference == "forward")
