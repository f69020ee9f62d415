"""Scores of the training sequences under models that didn't see them.

Statistics add up, so the total less one fold's share gives that fold's model with no retraining.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Generic, NamedTuple, cast

import numpy as np

from .._data.copies import NO_FOLD
from .._data.survey import TrainingSet
from .._tables.protocol import Table, TrainableTable
from .._utils.ragged import by_class
from .._utils.typing import Booleans, Floats, Integers
from .accumulator import expect
from .bounds import Bounds
from .building import Outcome
from .class_models import ClassModels
from .model import TableT, TrainableT
from .workers import worker_pool

_FRAMES_FOR_BOUNDS = 2**11
_MOST_SCORES = 2**22
# Against true refits of 16 data sets, the optimism that subtraction leaves was at most 1.5 times
# the score that it takes away. Margins wider than this many times can't be only that optimism.
_SAFE_MARGIN = 2.0
_ROOM_FOR_NEW = 8.0  # new frames score far below the one sequence that made a model
_RETRAINED_FOLDS = (0, 2)  # not neighbours, so that a class of two sequences keeps one
_SEQUENCES_OF_POOLED = 2.0  # what all classes' optimism is worth in the estimate of one class's

Models = ClassModels[Table]


class Fold(NamedTuple):
    is_held: Booleans  # (n_sequences,)
    models: Models  # made without those sequences
    seen_score: float = 0.0  # their weighted total, under the models that saw them


def by_subtraction(
    models: ClassModels[TrainableT], data: TrainingSet, n_jobs: int | None
) -> Iterator[Fold]:
    """Yield each fold, for the price of one pass over the data."""
    model, folds, shares = models.model, data.folds, {}
    for fold in np.unique(folds).tolist():
        own = folds == fold
        batches = models.batches(data.sequences[own], data.labels[own], data.weights[own])
        with worker_pool(batches, models.scaling, model.history, n_jobs) as workers:
            shares[fold] = expect(model, workers)
    for fold in sorted(shares.keys() - {NO_FOLD}):
        # Adding up the others leaves an exact zero where a difference would leave rounding.
        others = [share.statistics for other, share in shares.items() if other != fold]
        rest = {name: reduce(np.add, (sums[name] for sums in others)) for name in others[0]}
        without = replace(models, model=model.update(rest))
        yield Fold(folds == fold, without, float(shares[fold].scores.sum()))


def evenly_thinned(data: TrainingSet) -> Integers:
    """Return as many sequences of each class as can be scored against all the classes."""
    stride = 1 + len(data.labels) * data.n_classes // _MOST_SCORES
    return np.sort(np.concatenate([own[::stride] for own in by_class(data.labels)]))


class HeldOut(NamedTuple):
    rows: Integers  # the sequences that were scored
    labels: Integers  # the column of each one's own class
    scores: Floats  # (n_rows, n_classes), of bounded frames
    bounds: Bounds
    is_unseen: bool = True  # false if no class could spare a sequence, and these were all seen
    score_per_log_odds: float = 0.0  # at a typical length, once calibration has measured it


@dataclass(frozen=True)
class CrossValidation(Generic[TableT]):
    """How to get held-out scores for models that were trained on this data."""

    data: TrainingSet
    wanted: Integers  # the sequences to score
    retrain: Callable[[TrainingSet], Outcome[TableT]]
    n_jobs: int | None
    places: Integers  # of the data's classes, which after a warm start lie among others
    # Makes freshly trained models ready to be scored, with any such others.
    complete: Callable[[ClassModels[TableT]], ClassModels[TableT]] = lambda models: models

    def run(self, models: Models) -> HeldOut:
        data = self.data
        if (data.folds[self.wanted] == NO_FOLD).all():
            seen = Fold(np.ones(len(data.folds), dtype=bool), models)
            bounds = _fit_bounds(
                self.complete(cast(ClassModels[TableT], models)), data, self.wanted
            )
            return self._score([seen], bounds.loosened(_ROOM_FOR_NEW))._replace(is_unseen=False)
        if not hasattr(models.model.emissions, "update"):  # nothing can be taken from a network
            return self._score([self._retrained(np.isin(data.folds, _RETRAINED_FOLDS))])

        seen_scores = []

        def folds() -> Iterator[Fold]:
            trainable = cast(ClassModels[TrainableTable], models)
            for fold in by_subtraction(trainable, data, self.n_jobs):
                seen_scores.append(fold.seen_score)
                yield fold

        held_out = self._score(folds())
        if models.layout.n_states.max() == 1 and all(c.kind != "real" for c in data.columns):
            return held_out  # with no state or component to choose, subtraction leaves no mark
        n_frames = data.weights * data.sequences.lengths @ (data.folds != NO_FOLD)
        is_safe = self._has_safe_margins(held_out, sum(seen_scores) / n_frames)
        return held_out if is_safe else self._less_optimism(held_out)

    def _retrained(self, is_held: Booleans) -> Fold:
        return Fold(is_held, self.retrain(self.data.subset(~is_held)).models)

    def _score(self, folds: Iterable[Fold], bounds: Bounds | None = None) -> HeldOut:
        data, parts = self.data, []
        for is_held, models, _ in folds:
            if len(rows := self.wanted[is_held[self.wanted]]):
                models = self.complete(cast(ClassModels[TableT], models))
                bounds = bounds or _fit_bounds(models, data, rows)
                scores = replace(models, bounds=bounds).scores(data.sequences[rows], self.n_jobs)
                parts.append((rows, scores.comparable))
        assert bounds
        rows, table = map(np.concatenate, zip(*parts, strict=True))
        return HeldOut(rows, self.places[data.labels[rows]], table, bounds)

    def _has_safe_margins(self, held_out: HeldOut, seen_per_frame: float) -> bool:
        rows, labels, scores, *_ = held_out
        lengths, weights = self.data.sequences.lengths[rows], self.data.weights[rows]
        if (n_classes := scores.shape[1]) == 1:
            return True
        own = scores[np.arange(len(rows)), labels]
        margins = (own - scores.mean(axis=1)) / lengths * n_classes / (n_classes - 1)
        # With the classes weighed alike, a bias toward any of them cancels.
        margin = np.average(margins, weights=weights / np.bincount(labels, weights)[labels])
        taken_away = seen_per_frame - weights @ own / (weights @ lengths)
        return bool(margin > _SAFE_MARGIN * taken_away)

    def _less_optimism(self, held_out: HeldOut) -> HeldOut:
        """Measure on one fold, by training again, how much subtraction flatters the true class.

        A sequence helped to decide which states and components the other sequences' frames went
        to, and subtraction leaves that mark.
        """
        rows, labels, scores, bounds, *_ = held_out
        is_held = self.data.folds == self.data.folds[rows[0]]
        honest, is_checked = self._score([self._retrained(is_held)], bounds), is_held[rows]
        lengths, weights = self.data.sequences.lengths[rows], self.data.weights[rows]
        excess = (scores[is_checked] - honest.scores) / lengths[is_checked, None]
        is_own = honest.labels[:, None] == np.arange(scores.shape[1])
        own, others = weights[is_checked, None] * is_own, weights[is_checked, None] * ~is_own
        # The two fits of a class also differ by chance, which the other classes' sequences show.
        excess -= (others * excess).sum(axis=0) / np.maximum(others.sum(axis=0), 1)
        sums, counts = (own * excess).sum(axis=0), own.sum(axis=0)
        pooled = _SEQUENCES_OF_POOLED * sums.sum() / counts.sum()
        optimism = np.maximum((sums + pooled) / (counts + _SEQUENCES_OF_POOLED), 0.0)
        is_true = labels[:, None] == np.arange(scores.shape[1])
        return held_out._replace(scores=scores - is_true * lengths[:, None] * optimism)


def if_too_small_to_memorise(
    models: Models, data: TrainingSet, n_jobs: int | None
) -> HeldOut | None:
    """Return training scores, if with a sequence for each parameter they are as good as unseen."""
    n_parameters = cast(TrainableTable, models.model.emissions).empty_statistics().size
    if models.bounds is None or n_parameters > data.weights.sum():
        return None
    scores = replace(models, offsets=None).scores(data.sequences[data.sample], n_jobs)
    return HeldOut(data.sample, data.labels[data.sample], scores.comparable, models.bounds)


def _fit_bounds(models: Models, data: TrainingSet, rows: Integers) -> Bounds:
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
