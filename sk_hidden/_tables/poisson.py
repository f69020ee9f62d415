"""States that emit counts: an independent Poisson distribution for each feature."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from .._data.sequences import Chunk
from .._data.survey import TrainingSet
from .._utils.jit import kernel
from .._utils.schema import Schema, floats, number
from .._utils.simd import LANES, load_before, spread, store_before
from .._utils.typing import Floats, Integers
from .protocol import Family, Settings, Shapes
from .sizes import check_size
from .transitions import pseudo_count_for

_STRENGTH = 1.0  # in events: as vague as a prior with a finite density at zero can be
_LEAST_STRENGTH = 1e-100  # so that no count is impossible
_EVENTS_IF_NONE = 0.5  # Jeffreys' prior
_LARGEST_COUNT = 1e100  # so that a sum of scores stays finite
_LOG_FACTORIALS = gammaln(np.arange(1024) + 1.0)
_VALUES_PER_CHUNK = 2**17


@dataclass(frozen=True, eq=False)
class PoissonEmissions:
    """A state's statistics are each feature's total, and then how often each was observed."""

    rates: Floats  # (n_states, n_features)
    overall_rates: Floats  # (n_features,): over all classes; a state's own are drawn toward them
    strength: float  # how many events that is worth, or how many frames if events are rare

    @classmethod
    def from_rates(cls, rates: Floats, strength: float) -> PoissonEmissions:
        """Make states with known rates, (n_states, n_features)."""
        rates = np.maximum(rates, _LEAST_STRENGTH)
        return cls(rates, rates.mean(axis=0), strength)

    @property
    def history(self) -> int:
        return 0

    @property
    def lags(self) -> Integers:
        return np.zeros(len(self.rates), dtype=np.intp)

    @property
    def pseudo_count(self) -> float:
        return pseudo_count_for(self.strength)

    def scorer(self, columns: Integers) -> _Scorer:
        rates = np.ascontiguousarray(self.rates[columns].T)
        return _Scorer(rates, np.log(rates), columns)

    def empty_statistics(self) -> Floats:
        return np.zeros((len(self.rates), 2 * len(self.overall_rates)))

    def implied_statistics(self, n_frames: Floats) -> Floats:
        return n_frames[:, None] * np.hstack([self.rates, np.ones_like(self.rates)])

    def update(self, statistics: Floats) -> PoissonEmissions:
        totals, n_observed = np.split(np.maximum(statistics, 0.0), 2, axis=1)
        n_frames = max(self.strength, _LEAST_STRENGTH) / np.maximum(self.overall_rates, 1.0)
        return replace(
            self, rates=(totals + n_frames * self.overall_rates) / (n_observed + n_frames)
        )

    def take(self, columns: Integers) -> PoissonEmissions:
        return replace(self, rates=self.rates[columns])

    @classmethod
    def concatenate(cls, tables: Sequence[PoissonEmissions]) -> PoissonEmissions:
        return replace(tables[0], rates=np.concatenate([table.rates for table in tables]))

    def embed(self, chunk: Chunk) -> Floats:
        """Take roots, whose spread is about the same at every rate."""
        counts = chunk.frames
        return 2 * np.sqrt(np.where(np.isnan(counts), self.overall_rates, counts))

    def log_jacobian(self, scale: Floats) -> float:
        return 0.0

    def draw(self, state: int, pasts: Floats, rng: np.random.RandomState) -> Floats:
        return rng.poisson(self.rates[state], pasts.shape[::2]).astype(float)

    def pruned(self) -> PoissonEmissions:
        return self


Schema(
    "poisson-emissions",
    PoissonEmissions,
    {
        "rates": floats("n_states", "n_features"),
        "overall_rates": floats("n_features"),
        "strength": number,
    },
    role="table",
)


class _Scorer(NamedTuple):
    rates: Floats  # (n_features, n_states)
    log_rates: Floats
    rows: Integers

    def score(self, chunk: Chunk) -> Floats:
        scores = np.empty((len(chunk.rows), len(self.rows)))
        _score(chunk, self.rates, self.log_rates, _LOG_FACTORIALS, scores)
        return scores

    def evaluate(self, chunk: Chunk) -> tuple[Floats, None]:
        return self.score(chunk), None

    def gather(self, chunk: Chunk, memory: None, posteriors: Floats) -> Floats:
        sums = np.zeros((2, *self.rates.shape))
        _add_counts(chunk, np.ascontiguousarray(posteriors, dtype=float), sums[0], sums[1])
        return sums.reshape(-1, len(self.rows)).T


@kernel
def _score(
    chunk: Chunk, rates: Floats, log_rates: Floats, log_factorials: Floats, scores: Floats
) -> None:
    counts, n_states = chunk.buffer, scores.shape[1]
    for frame in range(len(scores)):
        row, constant = np.uint64(chunk.rows[frame]), 0.0
        for feature in range(len(rates)):
            count = counts[row, feature]
            if count < len(log_factorials):
                constant -= log_factorials[np.uint64(count)]
            elif not np.isnan(count):
                constant -= math.lgamma(min(count, _LARGEST_COUNT) + 1.0)
        for state in range(0, n_states, LANES):
            total = spread(constant)
            for feature in range(len(rates)):
                count = counts[row, feature]
                if not np.isnan(count):
                    log_rate = load_before(log_rates, feature, state, n_states)
                    rate = load_before(rates, feature, state, n_states)
                    total = total + (log_rate * min(count, _LARGEST_COUNT) - rate)
            store_before(scores, frame, state, n_states, total)


@kernel
def _add_counts(chunk: Chunk, posteriors: Floats, totals: Floats, n_observed: Floats) -> None:
    counts, n_states = chunk.buffer, posteriors.shape[1]
    for state in range(0, n_states, LANES):
        for feature in range(len(totals)):
            total = load_before(totals, feature, state, n_states)
            n_frames = load_before(n_observed, feature, state, n_states)
            for frame in range(len(posteriors)):
                count = counts[np.uint64(chunk.rows[frame]), feature]
                if not np.isnan(count):
                    posterior = load_before(posteriors, frame, state, n_states)
                    total = total + posterior * min(count, _LARGEST_COUNT)
                    n_frames = n_frames + posterior
            store_before(totals, feature, state, n_states, total)
            store_before(n_observed, feature, state, n_states, n_frames)


def plan_poisson(
    data: TrainingSet, shapes: Shapes, settings: Settings, like: PoissonEmissions | None
) -> tuple[PoissonEmissions, Integers]:
    """Return states that all have the overall rates."""
    n_states = int(shapes.n_states.sum())
    check_size(n_states * data.sequences.n_features, "Lower n_states.")
    overall = like.overall_rates if like else _overall_rates(data)
    strength = _STRENGTH if settings.shrinkage == "auto" else float(settings.shrinkage)
    blank = PoissonEmissions(np.tile(overall, (n_states, 1)), overall, strength)
    return blank, np.ones(n_states, dtype=np.intp)


POISSON = Family(PoissonEmissions, reads="count", is_joint=True, plan=plan_poisson)


def _overall_rates(data: TrainingSet) -> Floats:
    n_features = data.sequences.n_features
    totals, n_observed = np.zeros((2, n_features, 1))
    for batch, piece in data.sequences.walk(max(1, _VALUES_PER_CHUNK // n_features)):
        weights = data.weights[batch].repeat(piece.lengths).reshape(-1, 1).astype(float)
        _add_counts(piece.pack(), weights, totals, n_observed)
    return (np.maximum(totals, _EVENTS_IF_NONE) / np.maximum(n_observed, 1.0))[:, 0]
