"""Columns that a Gaussian would trust too much: discrete, static and redundant ones.

Each is made harmless by noise that the models allow for, though none is added to the data.
"""

from typing import NamedTuple

import numpy as np

from ..._utils.jit import kernel
from ..._utils.ragged import offsets_of
from ..._utils.typing import Booleans, Floats, Integers
from ..gaps import has_gaps, observed_sums
from .ranges import pieces_of, thinned, usual_widths
from .training_set import TrainingSet

_FEWEST_FRAMES_KEPT, _MOST_FRAMES_KEPT = 12, 64  # of each sequence
_MOST_VALUES_KEPT = 2**19
# Shares of a column's variance that lie between the sequences of a class. The signals in the
# benchmark sets stay under the first, and a constant with a little sensor noise passes the second.
_MOVING, _STATIC = 0.9, 0.98
_COARSE, _BINARY = 0.1, 1 / 3  # the rounding noise of three even levels, and of two
_RARE = 0.02  # a share of the frames that is too small for a Gaussian to settle on
_UNEVEN = 3.0  # far more than gaps at random, or a few dead sensors, would give
_REGULAR = 0.95  # a sensor that is read at every frame loses fewer readings than this leaves
_REDUNDANT = 1e-5  # the unexplained share of the variance: a copy that was rounded stays under it
_FRAMES_PER_COLUMN = 4  # with fewer, chance alone would let other columns explain one


def frames_for_columns(data: TrainingSet) -> int:
    """Return how many frames of each sampled sequence will do to judge the columns one by one."""
    affordable = _MOST_VALUES_KEPT // (len(data.sample) * data.sequences.n_features)
    return min(max(affordable, _FEWEST_FRAMES_KEPT), _MOST_FRAMES_KEPT)


class ColumnNoise(NamedTuple):
    """The variances of two kinds of noise in each scaled column, (n_features,)."""

    rounding: Floats  # drawn afresh for each frame
    offset: Floats  # drawn once for a sequence

    @classmethod
    def of(cls, data: TrainingSet) -> "ColumnNoise":
        sequences, weights = data.sequences[data.sample], data.weights[data.sample]
        scaling, n_kept = data.survey.scaling, frames_for_columns(data)
        frames, frame_weights = thinned(sequences, weights, scaling, n_kept)
        counts = -(-sequences.lengths // (1 + sequences.lengths // n_kept))
        steps = _steps(frames.T.copy(), frames.T.argsort(), frame_weights, usual_widths(scaling))
        rounding = np.square(steps) / 12
        if is_unevenly_observed(data):  # a reading that repeats there is a fresh one, not a setting
            return cls(rounding, np.zeros_like(rounding))
        levels = _Levels.of(frames, counts, sequences.lengths, data.labels[data.sample], weights)
        return cls(rounding, levels.static_offsets(rounding))


def _observed_shares(data: TrainingSet) -> Floats:
    """Return the share of the frames in which each column was observed, for those that were."""
    sequences, weights = data.sequences[data.sample], data.weights[data.sample]
    if not any(has_gaps(piece.pack().buffer) for _, piece in pieces_of(sequences)):
        return np.ones(1)
    frames, weights = thinned(sequences, weights, data.survey.scaling, _MOST_FRAMES_KEPT)
    shares = observed_sums(frames, weights)[0] / weights.sum()
    return shares[shares > 0] if shares.any() else np.ones(1)


def is_unevenly_observed(data: TrainingSet) -> bool:
    """Whether a few columns are read far more often than most."""
    shares = _observed_shares(data)
    return bool(shares.max() > _UNEVEN * np.median(shares))


def is_sparse_record(data: TrainingSet) -> bool:
    """Whether, as in clinical records, not even those few are sampled like a signal."""
    return is_unevenly_observed(data) and bool(_observed_shares(data).max() < _REGULAR)


@kernel
def _steps(columns: Floats, orders: Integers, weights: Floats, widths: Floats) -> Floats:
    """Return the width of the interval that each column's commonest values stand for.

    A Gaussian that settles on a repeated value loses its variance. The value is therefore spread
    over a share of its mean distance from the others: all of it once it fills half the frames,
    as in a binary column, and none where it is rare. A column that shows only one
    value here has rare events, whose size is its whole width.
    """
    steps = np.zeros(len(columns))
    for feature in range(len(columns)):
        values, order = columns[feature], orders[feature]
        n_seen, total, moment = 0, 0.0, 0.0
        for frame in order:  # NaN is sorted last
            if not np.isnan(values[frame]):
                n_seen += 1
                total += weights[frame]
                moment += weights[frame] * values[frame]
        if n_seen == 0 or values[order[0]] == values[order[n_seen - 1]]:
            steps[feature] = widths[feature]
            continue
        mass, below, moment_below = 0.0, 0.0, 0.0
        for rank in range(n_seen):
            value = values[order[rank]]
            mass += weights[order[rank]]
            if rank + 1 == n_seen or values[order[rank + 1]] != value:
                distance = moment - 2 * moment_below - value * (total - 2 * below)
                share = min((mass / total - _RARE) / (0.5 - _RARE), 1.0)
                step = share * distance / max(total - mass, 1e-9 * total)
                steps[feature] = max(steps[feature], step)
                mass, below, moment_below = 0.0, below + mass, moment_below + mass * value
    return steps


class _Levels(NamedTuple):
    """How each column varies within sequences, and between the sequences of a class."""

    within: Floats
    between: Floats  # the variance of a sequence's mean
    n_repeats: Floats  # how many more values than one a sequence has, if it has any

    @classmethod
    def of(
        cls, frames: Floats, counts: Integers, lengths: Integers, labels: Integers, weights: Floats
    ) -> "_Levels":
        """Measure ``counts`` frames from each of some sequences of these ``lengths``."""
        firsts, is_seen = offsets_of(counts)[:-1], ~np.isnan(frames)
        values = np.where(is_seen, frames, 0.0)
        n_seen = np.add.reduceat(is_seen, firsts, dtype=float)
        sums, squares = np.add.reduceat(values, firsts), np.add.reduceat(values * values, firsts)
        levels = sums / np.maximum(n_seen, 1)
        repeats = weights @ np.maximum(n_seen - 1, 0)
        within = np.maximum(weights @ (squares - sums * levels), 0.0) / np.maximum(repeats, 1e-12)

        shares = weights[:, None] * (n_seen > 0)
        class_sums = np.zeros((labels.max() + 1, 2, frames.shape[1]))
        np.add.at(class_sums, labels, np.stack([shares, shares * levels], axis=1))
        class_levels = class_sums[:, 1] / np.maximum(class_sums[:, 0], 1e-12)
        totals = np.maximum(shares.sum(axis=0), 1e-12)
        between = (shares * np.square(levels - class_levels[labels])).sum(axis=0) / totals
        n_repeats = weights @ np.maximum(n_seen * (lengths / counts)[:, None] - 1, 0) / totals
        return cls(within, between, n_repeats)

    @property
    def overcounted(self) -> Floats:
        """The variance that makes a level count once in a sequence, and not at each repeat.

        It is zero for independent values. A level that tells the classes apart keeps its say.
        """
        return np.maximum(self.between - self.within / (1 + self.n_repeats), 0.0) * self.n_repeats

    def static_offsets(self, rounding: Floats) -> Floats:
        """Return that variance for the columns that hardly move, and zero for the others."""
        persistence = self.between / (self.between + self.within + 1e-12)
        # A switch stays put for long stretches, and so is static in part.
        stillness = np.maximum(
            np.interp(persistence, [_MOVING, _STATIC], [0.0, 1.0]),
            np.interp(rounding, [_COARSE, _BINARY], [0.0, 1.0]) * persistence,
        )
        has_signal = ((stillness == 0) & (self.within > 1e-9)).any()  # which they would outvote
        return has_signal * stillness * self.overcounted


def redundant_columns(data: TrainingSet) -> Booleans:
    """Find the columns that are constant, or a linear function of those before them."""
    scaling = data.survey.scaling
    is_redundant = scaling.low == scaling.high
    linear = scaling._replace(knee=np.full_like(scaling.knee, np.inf))
    sequences, weights = data.sequences[data.sample], data.weights[data.sample]
    frames, weights = thinned(sequences, weights, linear, _MOST_FRAMES_KEPT)
    if len(np.unique(frames.sum(axis=1))) < _FRAMES_PER_COLUMN * frames.shape[1]:
        return is_redundant
    deviations = frames - np.average(frames, axis=0, weights=weights)
    covariance = (deviations.T * weights) @ deviations / weights.sum()
    variances = covariance.diagonal() + 1e-12
    jitter = np.diag(1e-3 * _REDUNDANT * variances)
    unexplained = np.square(np.linalg.cholesky(covariance + jitter + 1e-15 * np.eye(len(jitter))))
    return is_redundant | ((unexplained.diagonal() < _REDUNDANT * variances) & (variances > 1e-9))
