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
    sums = np.zeros((len(sequences), _N_PHASES, 3, n_features))
    seen = np.zeros_like(lengths)
    for batch, piece in pieces_of(sequences):
        _add_by_phase(scaling.pack(piece), seen[batch], lengths[batch], sums[batch])
        seen[batch] += piece.lengths
    totals = np.maximum(sums[:, :, 0].sum(axis=1), 1.0)
    shares, levels, squares = sums.transpose(2, 0, 1, 3) / totals[:, None]
    means = levels.sum(axis=1, keepdims=True)
    variances = np.maximum(squares.sum(axis=1) - means[:, 0] ** 2, 0.0).sum(axis=1)
    courses = ((levels - shares * means) / np.sqrt(np.maximum(shares, 1e-12))).reshape(
        len(sums), -1
    )
    courses /= np.sqrt(variances + 1e-9)[:, None]

    moments = []
    for own in by_class(labels):
        if (found := _agreement(courses[own], weights[own])) is not None:
            moments.append(found)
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


def _agreement(courses: Floats, weights: Floats) -> tuple[float, float] | None:
    """Return the mean product of two different courses, and its variance if they are unrelated.

    Sums over all pairs are taken from the smaller Gram matrix, less the pairs of one sequence.
    """
    own_weights, norms = np.minimum(weights, weights**2), np.square(courses).sum(axis=1)
    n_pairs = weights.sum() ** 2 - own_weights.sum()
    if n_pairs <= 1e-9 * own_weights.sum():
        return None
    rows = courses * np.sqrt(weights)[:, None]
    gram = rows @ rows.T if len(rows) < rows.shape[1] else rows.T @ rows
    total = np.square(weights @ courses).sum() - own_weights @ norms
    squares = max(np.square(gram).sum() - own_weights @ norms**2, 0.0)
    return total / n_pairs, 2 * squares / n_pairs**2


@kernel
def _add_by_phase(chunk: Chunk, seen: Integers, lengths: Integers, sums: Floats) -> None:
    """Count and sum the values and their squares, in each equal part of each sequence."""
    n_features = chunk.buffer.shape[1]
    for sequence in range(len(sums)):
        first = chunk.offsets[sequence]
        for frame in range(first, chunk.offsets[sequence + 1]):
            phase = (seen[sequence] + frame - first) * sums.shape[1] // lengths[sequence]
            for feature in range(n_features):
                value = chunk.buffer[frame, feature]
                if not np.isnan(value):
                    sums[sequence, phase, 0, feature] += 1.0
                    sums[sequence, phase, 1, feature] += value
                    sums[sequence, phase, 2, feature] += value * value
