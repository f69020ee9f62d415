"""The scores of arcs: fixed probabilities, or ones that depend on an earlier frame."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from .._data.sequences import Chunk
from .._utils.ragged import log_shares, renumber, runs
from .._utils.typing import Floats, Integers
from .gaussian import TINY, Gaussians, Mixtures, monomials

# The arc from frame t to t + 1 looks at frame t - 1: two before the frame that it enters.
_OBSERVED_LAG = 2
_FRAMES_OF_SOURCE = 10.0  # how strongly an arc's Gaussian is drawn toward its whole state's
_VARIANCE_FLOOR = 1e-2


def pseudo_count_for(strength: float) -> float:
    """Return the count that keeps an arc alive, which fades with the prior of the states."""
    return min(strength, 0.1)


class FixedScorer(NamedTuple):
    log_probabilities: Floats
    rows: Integers

    def score(self, chunk: Chunk) -> Floats:
        """Return a single row, which holds for every frame."""
        return self.log_probabilities[None]

    def evaluate(self, chunk: Chunk) -> tuple[Floats, None]:
        return self.score(chunk), None

    def gather(self, chunk: Chunk, memory: None, posteriors: Floats) -> Floats:
        return posteriors.T


class ObservedScorer(NamedTuple):
    log_probabilities: Floats
    rows: Integers
    by_source: Mixtures  # a state's arcs are the components of one mixture

    def score(self, chunk: Chunk) -> Floats:
        """Return a row for each frame, which weighs the arcs that enter it."""
        scores = np.empty((len(chunk.rows), len(self.rows)))
        has_past = chunk.depth >= _OBSERVED_LAG
        scores[~has_past] = self.log_probabilities
        self.by_source.write_log_shares(chunk, has_past.nonzero()[0], scores)
        return scores

    def evaluate(self, chunk: Chunk) -> tuple[Floats, None]:
        return self.score(chunk), None

    def gather(self, chunk: Chunk, memory: None, posteriors: Floats) -> Floats:
        by_arc = self.by_source.apart()
        sums = by_arc.sums(chunk, (chunk.depth >= _OBSERVED_LAG).nonzero()[0], posteriors)
        return np.column_stack([np.ones(len(posteriors)) @ posteriors, sums])


ArcScorer = FixedScorer | ObservedScorer


@dataclass(frozen=True, eq=False)
class Transitions:
    """A flat list of arcs, whose probabilities add up to one over each source.

    Where an arc leads is the graph's business, so a unit's exit is an arc like any other, and
    the states that a model may start in are the arcs of one more source.
    """

    sources: Integers  # (n_arcs,): runs, numbered from zero
    log_probabilities: Floats  # -inf stays forbidden
    pseudo_count: float

    @classmethod
    def uniform(cls, sources: Integers, pseudo_count: float) -> Transitions:
        return cls(
            renumber(sources), log_shares(np.ones(len(sources)), runs(sources)), pseudo_count
        )

    def observing(self, n_features: int) -> ObservedTransitions:
        """Make these arcs depend on the frames, though not until they are next updated."""
        shape = (len(self.sources), n_features)
        fixed = (self.sources, self.log_probabilities, self.pseudo_count)
        return ObservedTransitions(*fixed, np.zeros(shape), np.ones(shape))

    @property
    def history(self) -> int:
        return 0

    def scorer(self, columns: Integers) -> ArcScorer:
        """Prepare to score these arcs, among which must be all that leave the same states."""
        return FixedScorer(self.log_probabilities[columns], columns)

    def empty_statistics(self) -> Floats:
        return np.zeros((len(self.sources), 1))

    def update(self, statistics: Floats) -> Self:
        counts = (statistics[:, 0] + self.pseudo_count + TINY) * (self.log_probabilities > -np.inf)
        with np.errstate(divide="ignore"):
            return replace(self, log_probabilities=log_shares(counts, runs(self.sources)))

    def take(self, columns: Integers) -> Self:
        taken = {name: getattr(self, name)[columns] for name in self._parameters()}
        return replace(self, sources=renumber(self.sources[columns]), **taken)

    @classmethod
    def concatenate(cls, tables: Sequence[Self]) -> Self:
        joined = {
            name: np.concatenate([getattr(table, name) for table in tables])
            for name in cls._parameters()
        }
        return replace(tables[0], sources=renumber(*(t.sources for t in tables)), **joined)  # type: ignore[arg-type]

    @staticmethod
    def _parameters() -> tuple[str, ...]:
        return ("log_probabilities",)


@dataclass(frozen=True, eq=False)
class ObservedTransitions(Transitions):
    """Arcs weighted by ``p(s'|s) p(x[t - 1] | s, s')``, normalised over those that leave ``s``."""

    means: Floats  # (n_arcs, n_features), of diagonal Gaussians
    variances: Floats

    @property
    def history(self) -> int:
        return _OBSERVED_LAG

    @cached_property
    def _gaussians(self) -> Gaussians:
        means, variances = self.means[..., None], self.variances[..., None, None]
        return Gaussians.of(self.log_probabilities, means, variances, width=1)

    def scorer(self, columns: Integers) -> ObservedScorer:
        first_arc = runs(self.sources[columns])
        by_source = self._gaussians.mixtures(columns, first_arc, [_OBSERVED_LAG])
        return ObservedScorer(self.log_probabilities[columns], columns, by_source)

    def empty_statistics(self) -> Floats:
        """Each arc's count, then the sums of the frames that it looked at."""
        return np.zeros((len(self.sources), 2 + 2 * self.means.shape[1]))

    def update(self, statistics: Floats) -> Self:
        sums = statistics[:, 1:]
        pooled = np.add.reduceat(sums, runs(self.sources)[:-1])
        pooled *= _FRAMES_OF_SOURCE / np.maximum(pooled[:, :1], TINY)
        moments = monomials(self.means.shape[1], 1, 1).moments(sums + pooled[self.sources])
        variances = moments.covariances[..., 0, 0] + _VARIANCE_FLOOR
        return replace(super().update(statistics), means=moments.means[..., 0], variances=variances)

    @staticmethod
    def _parameters() -> tuple[str, ...]:
        return ("log_probabilities", "means", "variances")
