"""Many starts of one model, trained side by side until the best is left."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._data.sequences import Chunk
from .._engine.model import Model, Statistics
from .._engine.training import Schedule
from .._tables.protocol import EmissionTable, MixtureTable
from .._utils.typing import Floats, Integers
from ..trellis._ensemble import EnsemblePosteriors, ensemble_posteriors
from ..trellis._topology import Topology
from .guesses import clusterings, rearrangements, segmentations

Constraint = Callable[[Model[EmissionTable]], Model[EmissionTable]]

# These were chosen on 60 drawn series, for the least time at which none ended under hmmlearn's best
# of ten seeds, but for one where that had a singular covariance.
_FEWEST_STARTS, _MOST_STARTS, _FRAMES_OF_ALL_STARTS = 16, 64, 2**15
_MOST_ROUNDS = 4
_OFF_GUESS = -5.0  # the score of a frame in any state but the one that was guessed
_PASSES_PER_HALVING = 5
_FEWEST_KEPT = 2
_HORIZON = 20  # a start is dropped if this many more gains like its last would not put it ahead
_WORTHWHILE = 0.03  # nats

_PASSES_PER_SPLIT = 3


def starts_per_heat(n_frames: int) -> int:
    """Return how many starts to run together. Short series have more optima, and cost less."""
    return int(np.clip(_FRAMES_OF_ALL_STARTS // n_frames // 8 * 8, _FEWEST_STARTS, _MOST_STARTS))


class Winner(NamedTuple):
    model: Model[EmissionTable]
    scores: list[float]  # going into each of its passes
    converged: bool


@dataclass(frozen=True, eq=False)
class Race:
    """A search for the best optimum on some frames. Its models lie side by side in one table."""

    chunk: Chunk
    topology: Topology
    blank: Model[EmissionTable]
    n_mix: Integers  # (n_states,)
    schedule: Schedule
    initialize: Constraint  # puts in the values that are known to start with
    constrain: Constraint  # puts back those that are fixed

    def run(self, n_starts: int, rearrange: bool, rng: np.random.RandomState) -> Winner:
        """Race random starts, and then rearrangements of the winner's states while they gain."""
        best, n_states = Winner(self.blank, [-np.inf], False), self.topology.n_states
        points, n_starts = self.blank.emissions.embed(self.chunk), n_starts if n_states > 1 else 1
        per_heat = starts_per_heat(len(points))
        for done in range(0, n_starts, per_heat):
            size = min(per_heat, n_starts - done)
            if self.topology.is_chain:
                guesses = segmentations(self.chunk.offsets, n_states, size, rng)
            else:
                guesses = clusterings(points, n_states, size, rng)
            guides = np.full((len(points), size * n_states), _OFF_GUESS)
            guides[np.arange(len(points)), guesses + n_states * np.arange(size)[:, None]] = 0.0
            best = self._heat(self._seeded(guides), best)
        if not rearrange or n_states < 3 or self.topology.is_chain:
            return best
        for _ in range(_MOST_ROUNDS):
            scores = best.model.emissions.scorer(np.arange(n_states)).score(self.chunk)
            posteriors = self._posteriors(best.model, scores).states
            guides = np.hstack(list(rearrangements(points, posteriors, per_heat // 2, rng)))
            before, best = best, self._heat(self._seeded(np.log(guides + 1e-3)), best)
            if best.scores[-1] < before.scores[-1] + 1:
                break
        return best

    def _seeded(self, guides: Floats) -> Model[EmissionTable]:
        """Fit a model to each guide, which stands in for the frames' scores, and grow it."""
        size = guides.shape[1] // self.topology.n_states
        model = Model.concatenate([self.blank] * size)
        model = self.initialize(model.update(self._expect(model, guides)[1]))
        for _ in range(int(self.n_mix.max() - 1).bit_length()):
            for _ in range(_PASSES_PER_SPLIT):
                statistics = self._expect(model)[1]
                model = self.constrain(model.update(statistics))
            assert isinstance(model.emissions, MixtureTable)
            sums, n_mix = statistics["emissions"], np.tile(self.n_mix, size)
            grown, _ = model.emissions.grown(sums, np.ones(len(sums), dtype=bool), n_mix)
            model = replace(model, emissions=grown)
        return model

    def _heat(self, model: Model[EmissionTable], best: Winner) -> Winner:
        """Train the models, dropping those that have ended or are unlikely to beat the best."""
        max_iter, least_gain = self.schedule.max_iter, self.schedule.tol * len(self.chunk.rows)
        size = len(model.emissions.lags) // self.topology.n_states
        curves = np.full((size, 1), -np.inf)
        for n_passes in range(1, max_iter + 1):
            scores, statistics = self._expect(model)
            model = self.constrain(model.update(statistics))
            gains, curves = np.abs(scores - curves[:, -1]), np.column_stack([curves, scores])
            has_converged = gains < least_gain
            has_ended = has_converged | (n_passes == max_iter)
            leader = np.where(has_ended, scores, -np.inf).argmax()
            if has_ended[leader] and scores[leader] > best.scores[-1]:
                curve, converged = curves[leader, 1:].tolist(), bool(has_converged[leader])
                best = Winner(self._take(model, np.array([leader])), curve, converged)

            to_beat = max(scores.max(), best.scores[-1] + _WORTHWHILE)
            (kept,) = (~has_ended & (scores + _HORIZON * gains >= to_beat)).nonzero()
            room = max(_FEWEST_KEPT, size >> n_passes // _PASSES_PER_HALVING)
            kept = np.sort(kept[np.argsort(-(scores + 3 * gains)[kept], kind="stable")[:room]])
            if len(kept) == 0:
                break
            if len(kept) < len(scores):
                model, curves = self._take(model, kept), curves[kept]
        return best

    def _take(self, model: Model[EmissionTable], members: Integers) -> Model[EmissionTable]:
        sizes = self.topology.n_states, len(self.topology.sources)
        return model.take(*((members[:, None] * size + np.arange(size)).ravel() for size in sizes))

    def _posteriors(self, model: Model[EmissionTable], scores: Floats) -> EnsemblePosteriors:
        assert model.transitions
        assert model.starts
        starts = np.exp(model.starts.log_probabilities).reshape(-1, self.topology.n_states)
        matrices = np.zeros((*starts.shape, starts.shape[1]))
        arcs = np.exp(model.transitions.log_probabilities).reshape(len(starts), -1)
        matrices[:, self.topology.sources, self.topology.targets] = arcs
        return ensemble_posteriors(scores, self.chunk.offsets, matrices, starts)

    def _expect(
        self, model: Model[EmissionTable], guides: Floats | None = None
    ) -> tuple[Floats, Statistics]:
        """Return each model's score, and the statistics of them all."""
        scorer = model.emissions.scorer(np.arange(len(model.emissions.lags)))
        scores, memory = scorer.evaluate(self.chunk)
        found = self._posteriors(model, scores if guides is None else guides)
        sums = model.emissions.empty_statistics()
        sums[scorer.rows] = scorer.gather(self.chunk, memory, found.states)
        arcs = found.arcs[:, self.topology.sources, self.topology.targets].reshape(-1, 1)
        starts = found.starts.reshape(-1, 1)
        return found.scores, {"emissions": sums, "transitions": arcs, "starts": starts}
