"""Whether the sequences of a class share a course in time."""

import numpy as np

from ..._utils.jit import kernel
from ..._utils.ragged import by_class
from ..._utils.typing import Floats, Integers
from ..scaling import Scaling
from ..sequences import Chunk, Sequences
from .ranges import pieces_of

_N_PHASES = 6
_BEYOND_CHANCE = 0.5


def measure_order(
    sequences: Sequences, labels: Integers, weights: Floats, scaling: Scaling
) -> float:
    """Measure how far two sequences of a class rise and fall at the same relative times.

    A word scores well above zero. A signal that is stationary, or cyclic with a random phase,
    scores about zero, however slowly it varies; what chance could add is taken off.
    """
    lengths, n_features = sequences.lengths, sequences.n_features
    sums = np.zeros((len(sequences), _N_PHASES, 1 + 2 * n_features))
    seen = np.zeros_like(lengths)
    for batch, piece in pieces_of(sequences):
        _add_by_phase(scaling.pack(piece), seen[batch], lengths[batch], sums[batch])
        seen[batch] += piece.lengths
    shares, levels, squares = np.split(sums / lengths[:, None, None], [1, 1 + n_features], axis=2)
    means = levels.sum(axis=1, keepdims=True)
    variances = np.maximum(squares.sum(axis=1) - means[:, 0] ** 2, 0.0).sum(axis=1)
    courses = ((levels - shares * means) / np.sqrt(np.maximum(shares, 1e-12))).reshape(
        len(sums), -1
    )
    courses /= np.sqrt(variances + 1e-9)[:, None]

    moments = []
    for own in by_class(labels):
        pairs = np.outer(weights[own], weights[own]) - np.diag(
            np.minimum(weights[own], weights[own] ** 2)
        )
        if pairs.sum() > 0:
            products = courses[own] @ courses[own].T
            mean, square = (np.average(products**power, weights=pairs) for power in (1, 2))
            moments.append([mean, 2 * square / pairs.sum()])
    if not moments:  # no two to compare, so each sequence's own course must do
        return float(np.square(courses).sum(axis=1).mean())
    agreements, variances_by_chance = np.transpose(moments)
    agreement = agreements.mean()
    # A few ordered classes mustn't speak for a majority that has no order.
    is_unordered = agreements < np.minimum(2 * np.sqrt(variances_by_chance), agreement / 2)
    if is_unordered.mean() > 0.5:
        return 0.0
    chance = 2 * np.sqrt(variances_by_chance.mean() / len(moments))
    return float(agreement if agreement > _BEYOND_CHANCE else agreement - chance)


@kernel
def _add_by_phase(chunk: Chunk, seen: Integers, lengths: Integers, sums: Floats) -> None:
    """Count and sum the frames and their squares, in each equal part of each sequence."""
    n_features = chunk.buffer.shape[1]
    for sequence in range(len(sums)):
        first = chunk.offsets[sequence]
        for frame in range(first, chunk.offsets[sequence + 1]):
            phase = (seen[sequence] + frame - first) * sums.shape[1] // lengths[sequence]
            sums[sequence, phase, 0] += 1.0
            for feature in range(n_features):
                value = chunk.buffer[frame, feature]
                sums[sequence, phase, 1 + feature] += value
                sums[sequence, phase, 1 + n_features + feature] += value * value
