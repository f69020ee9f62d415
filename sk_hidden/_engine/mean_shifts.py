"""How a sequence's score changes when Gaussian means move and its alignment is held still.

The change is then linear in the count and the sum of the frames that each Gaussian got. So
after one pass to gather those, any number of moves can be tried without the frames.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._data.sequences import Chunk, Sequences
from .._tables.gaussian import GaussianEmissions
from .._tables.gaussian.algebra import invert, multiply
from .._tables.gaussian.scoring import FrameScorer, PairScorer
from .._utils.typing import Floats, Integers
from .accumulator import accumulate
from .class_models import ClassModels
from .model import Scorers
from .workers import Batch, worker_pool


class MeanShifts(NamedTuple):
    """The quadratic forms that Gaussians score with.

    There is one for each kind of frame: those scored alone and, in a PHMM, those with a past.
    *Sums* have the shape (n_gaussians, n_kinds, 1 + n_blocks * size): a count, then a total.
    """

    means: Floats  # (n_gaussians, n_blocks, size)
    precisions: Floats  # (n_gaussians, n_kinds, n_blocks, size, size)

    @classmethod
    def of(cls, emissions: GaussianEmissions) -> MeanShifts:
        def precision(part: slice) -> Floats:
            padded = np.zeros(emissions.covariances.shape)
            padded[..., part, part] = invert(emissions.covariances[..., part, part])[0]
            return padded

        then, now = slice(emissions.width), slice(-emissions.width, None)
        kinds = [emissions.frames_per_score * precision(now)]
        if emissions.history:
            kinds.append(precision(slice(None)) - emissions.conditioning * precision(then))
        return cls(emissions.means, np.stack(kinds, axis=1))

    @property
    def sums_per_gaussian(self) -> int:
        return int(self.precisions.shape[1] * (1 + self.means[0].size))

    def coefficients(self, shifts: Floats, curvature: float = 1.0) -> Floats:
        """Return what to multiply a sequence's sums by, for the change in its score.

        With no ``curvature``, that is the change to first order.
        """
        linear = multiply(self.precisions, shifts[:, None, ..., None])[..., 0]
        midpoints = self.means + curvature * shifts / 2
        constant = -np.einsum("gkbi,gbi->gk", linear, midpoints)
        return np.dstack([constant, linear.reshape(*constant.shape, -1)])

    def gradient(self, shifts: Floats | float, sums: Floats) -> Floats:
        """Return the gradient, by the shifts, of the score that these sums stand for."""
        totals = sums[..., 1:].reshape(self.precisions.shape[:-1])
        residuals = totals - sums[..., :1, None] * (self.means + shifts)[:, None]
        return multiply(self.precisions, residuals[..., None])[..., 0].sum(axis=1)


class AlignedSums(NamedTuple):
    """The sums of some sequences, each under one class: a matrix that is mostly zeros."""

    blocks: list[tuple[slice, Floats]]  # a class's Gaussians, and a flat row for each sequence

    @classmethod
    def gather(
        cls,
        models: ClassModels[GaussianEmissions],
        sequences: Sequences,
        labels: Integers,
        n_jobs: int | None,
    ) -> AlignedSums:
        """Align each sequence with the class that its label names; the labels are sorted."""
        model = models.model
        first = model.emissions.first_component[models.first_state]
        batches = models.batches(sequences, labels, np.ones(len(labels)))
        gaussians = [slice(first[batch.group], first[batch.group + 1]) for batch in batches]
        with worker_pool(batches, models.scaling, model.history, n_jobs) as workers:
            n_frames = workers.frames_per_group
            tasks = (
                (index, (model.scorers(own.states, own.arcs).approximated(n_frames[own.group]),))
                for index, own in enumerate(batches)
            )
            return cls(list(zip(gaussians, workers.map(_align_batch, tasks), strict=True)))

    def gains(self, coefficients: Floats) -> Floats:
        """Return the change in each sequence's score."""
        return np.concatenate([sums @ coefficients[own].ravel() for own, sums in self.blocks])

    def total(self, weights: Floats, shape: tuple[int, ...]) -> Floats:
        """Return the weighted total of the sequences' sums."""
        total, done = np.zeros(shape), 0
        for own, sums in self.blocks:
            total[own] += (weights[done : done + len(sums)] @ sums).reshape(-1, *shape[1:])
            done += len(sums)
        return total


def _align_batch(chunk: Chunk, batch: Batch, scorers: Scorers[Any]) -> Floats:
    by_sequence = replace(scorers, emissions=_BySequence(scorers.emissions))
    return accumulate(chunk, batch, by_sequence)[1]["emissions"].sums


class _BySequence(NamedTuple):
    """One class's scorer, made to gather each sequence's sums apart."""

    scorer: FrameScorer | PairScorer

    @property
    def rows(self) -> Integers:
        return self.scorer.rows

    def evaluate(self, chunk: Chunk) -> tuple[Floats, None]:
        return self.scorer.score(chunk), None

    def gather(self, chunk: Chunk, memory: None, posteriors: Floats) -> Floats:
        return self.scorer.sums_by_sequence(chunk, posteriors).reshape(len(chunk.lengths), -1)
