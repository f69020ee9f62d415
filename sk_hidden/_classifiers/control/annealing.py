"""The loop that trains networks, with a learning rate that falls as they stop gaining."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ..._utils.progress import progress
from ..._utils.typing import Floats

_N_HALVINGS = 5  # steps are then a 32nd of the first ones, and change little
_OFF_THE_PLATEAU = 0.1  # a fall from the first loss that shows that learning has begun


@dataclass
class Annealing:
    """Halves the rate whenever a pass gains less than ``tol``, and stops after a few halvings."""

    rate: float
    tol: float
    patience: int = 0  # for so many passes, a loss that hasn't yet fallen halves nothing
    losses: list[float] = field(default_factory=list)
    best: float = np.inf
    n_halvings: int = 0

    def record(self, loss: float) -> None:
        self.losses.append(loss)
        if len(self.losses) <= self.patience and loss >= self.losses[0] - _OFF_THE_PLATEAU:
            return
        if self.tol > 0 and not loss < self.best - self.tol:
            self.rate, self.n_halvings = self.rate / 2, self.n_halvings + 1
        self.best = min(self.best, loss)

    @property
    def converged(self) -> bool:
        return self.n_halvings >= _N_HALVINGS


def anneal(
    make_pass: Callable[[dict[int, float]], dict[int, float]],
    schedules: list[Annealing],
    weights: Floats,
    max_iter: int,
    verbose: int,
) -> tuple[list[float], bool]:
    """Train groups of networks, each on its schedule; return the loss curve and whether it settled.

    ``make_pass`` takes the rate of each group that is still learning, and returns its loss. The
    curve is the mean of the groups' latest losses under ``weights``.
    """
    loss_curve = []
    for _ in progress(range(max_iter), "Training", verbose):
        rates = {group: own.rate for group, own in enumerate(schedules) if not own.converged}
        if not rates:
            break
        for group, loss in make_pass(rates).items():
            schedules[group].record(loss)
        loss_curve.append(float(np.average([own.losses[-1] for own in schedules], weights=weights)))
    return loss_curve, all(own.converged for own in schedules)
