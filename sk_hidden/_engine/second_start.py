"""A second first segmentation, for the classes that the usual one may lead astray."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from .._data.sequences import Chunk
from .._data.survey import TrainingSet
from .._tables.protocol import TrainableTable
from .._utils.ragged import by_class
from .._utils.typing import Booleans, Floats, Integers
from ..trellis._topology import Topology
from .accumulator import Expectation, expect
from .model import Model
from .segmentation import Embedding, FirstSegmentation, centroids_of
from .workers import Workers

_N_PASSES = 4  # with these, a known model was recovered on 97 seeds of 100
PASSES_OF_A_RACE = 2 * (1 + _N_PASSES)
_LEAST_LEAD = 1e-3  # for a frame: any less, and rounding might choose
_HALF_WINDOW = 5  # in frames
# With more states or shorter ones, equal segments are near enough and clusters are not.
_MOST_STATES_OF_A_CHAIN, _FEWEST_FRAMES_PER_STATE = 10, 6


class SecondStart(NamedTuple):
    """Clusters in the order of their times for a chain, and of neighbourhoods for other graphs.

    Equal segments mislead a chain whose states' durations vary widely. Clusters of single frames
    miss states that differ only in their spread or their roughness.
    """

    guide: FirstSegmentation
    is_tried: Booleans  # (n_classes,)

    @classmethod
    def of(
        cls, data: TrainingSet, topologies: list[Topology], embed: Embedding
    ) -> SecondStart | None:
        most = min(_MOST_STATES_OF_A_CHAIN, data.survey.median_length / _FEWEST_FRAMES_PER_STATE)
        is_tried = np.array(
            [1 < t.n_states <= (most if t.is_chain else np.inf) for t in topologies]
        )
        if not is_tried.any() or data.survey.median_length < 2 * _HALF_WINDOW:
            return None
        is_chain = topologies[is_tried.argmax()].is_chain
        embed = embed if is_chain else partial(_neighbourhoods, embed)
        samples = [data.sample[own] for own in by_class(data.labels[data.sample])]
        centroids = [
            centroids_of(data, sample, topology.n_states, embed, is_chain) if tried else None
            for topology, sample, tried in zip(topologies, samples, is_tried, strict=True)
        ]
        return cls(FirstSegmentation(centroids, embed), is_tried)

    def race(
        self, model: Model[TrainableTable], workers: Workers, first: Expectation
    ) -> dict[str, Floats]:
        """Train both starts a little; return the statistics of each class's better one."""
        second = expect(model, workers, self.is_tried, self.guide)
        ends = []
        for found in (first, second):
            for _ in range(_N_PASSES):
                found = expect(model.update(found.statistics), workers, self.is_tried)
            ends.append(found)
        lead = ends[1].scores - ends[0].scores
        wins = lead > _LEAST_LEAD * workers.frames_per_group
        better = first.choose(wins, ends[1].statistics, ends[0].statistics)
        return first.choose(self.is_tried, better, first.statistics)


def _neighbourhoods(embed: Embedding, chunk: Chunk) -> Floats:
    """Return the level, spread and roughness of the frames around each one."""
    points, frames = embed(chunk), np.arange(len(chunk.rows))
    firsts: Integers = chunk.offsets[:-1].repeat(chunk.lengths)
    starts = np.maximum(frames - _HALF_WINDOW, firsts)
    stops = np.minimum(frames + _HALF_WINDOW + 1, chunk.offsets[1:].repeat(chunk.lengths))

    def around(values: Floats) -> Floats:
        sums = np.concatenate([np.zeros_like(values[:1]), values.cumsum(axis=0)])
        return (sums[stops] - sums[starts]) / (stops - starts)[:, None]

    levels, steps = around(points), points - points[np.maximum(frames - 1, firsts)]
    return np.hstack([levels, around(np.abs(points - levels)), around(np.abs(steps))])
