"""Re-estimation: passes of the accumulator, until each group has converged."""

from __future__ import annotations

from typing import Generic, NamedTuple

import numpy as np

from .._utils.progress import progress
from .._utils.typing import Floats, Integers
from .accumulator import expect
from .model import Model, Statistics, TableT, TrainableT
from .workers import Workers

_STRICTNESS = 10.0
_FRAMES_PER_PARAMETER = 10.0  # cross-validated: see docs/benchmarks/speed.rst
_SLOWEST_DECAY = 0.9  # of the gains from one pass to the next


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


def train(
    model: Model[TrainableT],
    workers: Workers,
    schedule: Schedule,
    patience: Integers | int = 0,
    n_parameters: Floats | float = 0.0,
    recalled: Statistics | None = None,
) -> Trained[TrainableT]:
    """Re-estimate until no group gains ``tol`` a frame.

    Small gains may be a plateau. So while they are growing, and for its first ``patience`` passes,
    a group stops only when all that it stands to gain is under a tenth of ``tol``.

    Each of a group's ``n_parameters`` gains half a nat from noise alone. Passes that gain a small
    part of that do nothing for new data, so for ``tol``, a parameter counts as several frames.

    A conditional score need not climb under this update, so a group whose score has fallen
    ends with the best parameters that it had. Any ``recalled`` statistics are added at each pass.
    """
    n_frames = workers.frames_per_group
    active = n_frames > 0
    scores, best_scores = np.full((2, len(active)), -np.inf)
    gains, loss_curve = np.full(len(active), np.inf), []
    for iteration in progress(range(schedule.max_iter), "Re-estimating", schedule.verbose):
        found = expect(model, workers, active)
        if recalled:
            for name, sums in found.statistics.items():
                sums += recalled[name]
        if iteration == 0:
            first = found
            latest = best = found.statistics
        else:
            is_best = active & (found.scores >= best_scores)
            best_scores = np.where(is_best, found.scores, best_scores)
            best = first.choose(is_best, latest, best)
            latest = first.choose(active, found.statistics, latest)
        gains, earlier_gains = found.scores - scores, gains
        scores = np.where(active, found.scores, scores)
        loss_curve.append(float(-scores[n_frames > 0].sum() / n_frames.sum()))
        if schedule.tol > 0:
            is_patient = (iteration < patience) | (gains > earlier_gains)
            hopes = np.where(is_patient, _STRICTNESS * _still_to_gain(gains, earlier_gains), gains)
            sizes = n_frames + (iteration >= patience) * _FRAMES_PER_PARAMETER * n_parameters
            active = active & (hopes >= schedule.tol * sizes)
        if iteration + 1 == schedule.max_iter or not active.any():
            model = model.update(first.choose(scores < best_scores, best, latest))
            break
        model = model.update(latest)
    return Trained(model, loss_curve, not active.any())


def _still_to_gain(gains: Floats, earlier_gains: Floats) -> Floats:
    """Sum the geometric series that the last two gains begin."""
    decay = np.full(len(gains), _SLOWEST_DECAY)
    np.divide(gains, earlier_gains, decay, where=(earlier_gains > 0) & (earlier_gains < np.inf))
    return gains / (1 - np.clip(decay, 0.0, _SLOWEST_DECAY))
