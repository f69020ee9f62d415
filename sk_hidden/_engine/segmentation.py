"""The first segmentation of the training data, made without randomness."""

from dataclasses import dataclass

import numpy as np

from .._data.sequences import Chunk
from .._data.survey import TrainingSet, thinned
from .._tables.gaussian import widest_deviation
from .._utils.ragged import by_class
from .._utils.typing import Floats, Integers
from ..trellis._topology import Topology
from .workers import Batch

_N_REFINEMENTS = 5


def equal_segments(chunk: Chunk, n_states: int) -> Integers:
    """Share each sequence's frames evenly among the states, in order."""
    lengths = chunk.lengths
    times = np.arange(len(chunk.rows)) - chunk.offsets[:-1].repeat(lengths)
    return times * n_states // lengths.repeat(lengths)


@dataclass(frozen=True)
class FirstSegmentation:
    """A guide: equal segments for a chain, and otherwise the nearest of some centroids.

    Equal segments of a stationary signal are all alike, and states that start alike stay so.
    """

    centroids: list[Floats | None]  # for each class

    @classmethod
    def of(cls, data: TrainingSet, topologies: list[Topology]) -> "FirstSegmentation":
        samples = [data.sample[own] for own in by_class(data.labels[data.sample])]
        return cls(
            [
                None if topology.is_chain else _centroids(data, sample, topology.n_states)
                for topology, sample in zip(topologies, samples, strict=True)
            ]
        )

    def __call__(self, chunk: Chunk, batch: Batch) -> Integers:
        centroids = self.centroids[batch.group]
        if centroids is None:
            return equal_segments(chunk, len(batch.states))
        return nearest(chunk.frames, centroids)


def nearest(frames: Floats, centroids: Floats) -> Integers:
    # The nudge settles exact ties, which are common in whole-number data, before rounding can.
    offsets = np.square(centroids).sum(axis=1) / 2 + 1e-7 * np.arange(len(centroids))
    return (frames @ centroids.T - offsets).argmax(axis=1)


def _centroids(data: TrainingSet, sample: Integers, n_cells: int) -> Floats:
    frames = thinned(data.sequences[sample], data.weights[sample], data.survey.scaling)
    return quantize(*frames, n_cells)


def quantize(frames: Floats, weights: Floats, n_cells: int) -> Floats:
    """Find centroids by splitting the worst cells (Linde, Buzo and Gray, 1980)."""
    centroids = np.average(frames, axis=0, weights=weights)[None]
    cells: Integers = np.zeros(len(frames), dtype=np.intp)
    while len(centroids) < n_cells:
        errors = frames - centroids[cells]
        distortions = np.bincount(cells, weights * np.square(errors).sum(axis=1), len(centroids))
        n_splits = min(-(-len(centroids) // 2), n_cells - len(centroids))
        worst = (-distortions.round(4)).argsort(kind="stable")[:n_splits]
        steps = np.array([_widest(errors[cells == cell], weights[cells == cell]) for cell in worst])
        centroids = np.concatenate([centroids, centroids[worst] + steps])
        centroids[worst] -= steps
        for _ in range(_N_REFINEMENTS):
            cells = nearest(frames, centroids)
            members = (cells == np.arange(len(centroids))[:, None]) * weights
            counts = members.sum(axis=1, keepdims=True)
            np.divide(members @ frames, counts, out=centroids, where=counts > 0)
    return centroids


def _widest(errors: Floats, weights: Floats) -> Floats:
    covariance = (errors.T * weights) @ errors / (weights.sum() + 1e-12)
    return 0.5 * widest_deviation((covariance + 1e-9 * np.eye(len(covariance)))[None, None])[0, 0]
