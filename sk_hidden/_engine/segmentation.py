"""The first segmentation of the training data, made without randomness."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._data.sequences import Chunk
from .._data.survey import TrainingSet
from .._tables.gaussian import widest_deviation
from .._utils.jit import kernel
from .._utils.ragged import by_class
from .._utils.typing import Floats, Integers
from ..trellis._topology import Topology
from .workers import Batch

_N_REFINEMENTS = 5
_MOST_FRAMES_KEPT = 1000  # of each sequence
_FRAMES_PER_CHUNK = 2**14

# Gives each frame of a chunk a point, in a space where like frames lie close together.
Embedding = Callable[[Chunk], Floats]


def _as_they_are(chunk: Chunk) -> Floats:
    return chunk.frames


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
    embed: Embedding = _as_they_are

    @classmethod
    def of(
        cls, data: TrainingSet, topologies: list[Topology], embed: Embedding = _as_they_are
    ) -> "FirstSegmentation":
        samples = [data.sample[own] for own in by_class(data.labels[data.sample])]
        return cls(
            [
                None if topology.is_chain else centroids_of(data, sample, topology.n_states, embed)
                for topology, sample in zip(topologies, samples, strict=True)
            ],
            embed,
        )

    def __call__(self, chunk: Chunk, batch: Batch) -> Integers:
        centroids = self.centroids[batch.group]
        if centroids is None:
            return equal_segments(chunk, len(batch.states))
        return nearest(self.embed(chunk), centroids)


def nearest(frames: Floats, centroids: Floats) -> Integers:
    # The nudge settles exact ties, which are common in whole-number data, before rounding can.
    offsets = np.square(centroids).sum(axis=1) / 2 + 1e-7 * np.arange(len(centroids))
    cells = np.zeros(len(frames), dtype=np.intp)
    _choose_best(np.dot(centroids, frames.T), offsets, cells)
    return cells


@kernel
def _choose_best(products: Floats, offsets: Floats, cells: Integers) -> None:
    """Take ``argmax(products - offsets[:, None], axis=0)``, at which NumPy is slow for few rows."""
    for frame in range(len(cells)):
        products[0, frame] -= offsets[0]
    for cell in range(1, len(products)):
        for frame in range(len(cells)):
            offer, best = products[cell, frame] - offsets[cell], products[0, frame]
            cells[frame] = cell if offer > best else cells[frame]
            products[0, frame] = max(offer, best)


def centroids_of(
    data: TrainingSet, sample: Integers, n_cells: int, embed: Embedding, by_time: bool = False
) -> Floats:
    """Cluster the points of frames from all along each of these sequences.

    With ``by_time``, the clusters come in the order in which a sequence tends to visit them.
    """
    sequences, weights = data.sequences[sample], data.weights[sample]
    strides = 1 + sequences.lengths // _MOST_FRAMES_KEPT
    parts = []
    for batch, piece in sequences.walk(_FRAMES_PER_CHUNK):
        chunk = data.survey.scaling.pack(piece)
        kept = chunk.depth % strides[batch].repeat(piece.lengths) == 0
        phases = (piece.starts - sequences.starts[batch]).repeat(piece.lengths) + chunk.depth
        phases = phases / sequences.lengths[batch].repeat(piece.lengths)
        parts.append((embed(chunk)[kept], weights[batch].repeat(piece.lengths)[kept], phases[kept]))
    points, weights, phases = map(np.concatenate, zip(*parts, strict=True))
    centroids = quantize(points, weights, n_cells)
    if not by_time:
        return centroids
    cells = nearest(points, centroids)
    sums, counts = (np.bincount(cells, w, n_cells) for w in (weights * phases, weights))
    return centroids[(sums / (counts + 1e-10)).round(6).argsort(kind="stable")]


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
