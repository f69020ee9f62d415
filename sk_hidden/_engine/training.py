"""Re-estimation: passes of the accumulator, until each group has converged."""

from __future__ import annotations

from typing import Generic, NamedTuple

import numpy as np

from .._utils.progress import progress
from .accumulator import expect
from .model import Model, TableT, TrainableT
from .workers import Workers


class Schedule(NamedTuple):
    """How long to train, and with what."""

    max_iter: int
    tol: float  # the gain for each frame below which a group stops; zero makes every pass
    n_jobs: int | None = None
    verbose: int = 0


class Trained(NamedTuple, Generic[TableT]):
    model: Model[TableT]
    loss_curve: list[float]  # minus the mean score of a frame, going into each pass
    converged: bool


def train(model: Model[TrainableT], workers: Workers, schedule: Schedule) -> Trained[TrainableT]:
    """Re-estimate until no group gains ``tol`` a frame.

    A conditional score need not climb under this update, so a group whose score has fallen
    ends with the best parameters that it had.
    """
    batches = workers.batches
    frames = [batch.weights @ batch.sequences.lengths for batch in batches]
    n_frames = np.bincount([batch.group for batch in batches], frames)
    active = n_frames > 0
    scores, best_scores = np.full((2, len(active)), -np.inf)
    loss_curve: list[float] = []
    for iteration in progress(range(schedule.max_iter), "Re-estimating", schedule.verbose):
        found = expect(model, workers, active)
        if iteration == 0:
            first = found
            latest = best = found.statistics
        else:
            is_best = active & (found.scores >= best_scores)
            best_scores = np.where(is_best, found.scores, best_scores)
            best = first.choose(is_best, latest, best)
            latest = first.choose(active, found.statistics, latest)
        gains = found.scores - scores
        scores = np.where(active, found.scores, scores)
        loss_curve.append(float(-scores[n_frames > 0].sum() / n_frames.sum()))
        if schedule.tol > 0:
            active = active & (gains >= schedule.tol * n_frames)
        if iteration + 1 == schedule.max_iter or not active.any():
            model = model.update(first.choose(scores < best_scores, best, latest))
            break
        model = model.update(latest)
    return Trained(model, loss_curve, not active.any())
