"""The covariance that all classes share, which each Gaussian's own is drawn toward."""

import numpy as np

from ..._data.gaps import has_gaps, observed_sums
from ..._data.survey import ColumnNoise, TrainingSet
from ..._data.survey.noise import frames_for_columns
from ..._utils.ragged import by_class, offsets_of
from ..._utils.typing import Floats, Integers
from .algebra import invert
from .gaps.marginals import marginals_of
from .mixtures import Prior

_MOST_PHASES = 16
_MOST_FRAMES_KEPT = 64  # of each sequence
_DEGREES_OF_FREEDOM = 4.0
_N_REWEIGHTINGS = 4
_N_STEPS_WITH_GAPS = 4
_MOST_VALUES_FOR_EM = 12  # in a block; with more, the steps would cost as much as the fit
_SHARE_OF_PLAIN = 0.01
_PAIRS_TO_TRUST = 30.0  # a correlation from fewer frames is shrunk
_FRAMES_PER_CHUNK = 2**12
_RIDGE = 1e-10


def block_shape(n_features: int, covariance_type: str, has_past: bool) -> tuple[int, int]:
    """Return the number of blocks in a covariance, and their size."""
    width = n_features if covariance_type in ("full", "tied") else 1
    return n_features // width, width * (2 if has_past else 1)


def pooled_prior(
    data: TrainingSet, lags: Integers, covariance_type: str, strength: float, floor: float
) -> Prior:
    """Pool, for each lag, the covariance within equal segments of each class's sequences."""
    distinct = np.unique(lags)
    shape = block_shape(data.sequences.n_features, covariance_type, bool(distinct[0]))
    covariances = [_robust_covariance(*_deviations(data, lag, *shape)) for lag in distinct]
    noise = np.array(ColumnNoise.of(data)) if strength else None
    return Prior(distinct, np.array(covariances), strength, floor, noise)


def class_means(data: TrainingSet) -> Floats:
    """Return the mean of each class's observed values, (n_classes, n_features)."""
    means = []
    for own in by_class(data.labels):
        sums = np.zeros((3, data.sequences.n_features))
        for batch, piece in data.sequences[own].walk(_FRAMES_PER_CHUNK):
            weights = data.weights[own[batch]].repeat(piece.lengths)
            sums += observed_sums(data.survey.scaling.pack(piece).buffer, weights)
        means.append(sums[1] / np.maximum(sums[0], 1e-100))
    return np.array(means)


def _deviations(data: TrainingSet, lag: int, n_blocks: int, size: int) -> tuple[Floats, Floats]:
    """Return some frames' (n_blocks, size, n) deviations from their segments, and their weights."""
    sample = data.sample[data.sequences.lengths[data.sample] > lag]
    if len(sample) == 0:
        return np.empty((n_blocks, size, 0)), np.empty(0)
    sequences = data.sequences[sample]
    lengths = sequences.lengths
    n_kept = frames_for_columns(data) if n_blocks > 1 else _MOST_FRAMES_KEPT
    counts = np.minimum(lengths - lag, n_kept)
    owners, firsts = np.arange(len(sample)).repeat(counts), offsets_of(counts)
    ranks = np.arange(len(owners)) - firsts[owners]
    times = lag + ranks * (lengths - lag)[owners] // counts[owners]

    def at(shifted: Integers) -> Floats:
        spans = zip(sequences, firsts[:-1], firsts[1:], strict=True)
        kept = sequences.from_arrays(x[shifted[start:stop]] for x, start, stop in spans)
        return data.survey.scaling.pack(kept).buffer.T.reshape(n_blocks, -1, len(times))

    values = np.concatenate([at(times - lag), at(times)] if lag else [at(times)], axis=1).copy()
    n_phases = int(np.clip(data.survey.median_length // 4, 1, _MOST_PHASES))
    segments = data.labels[sample][owners] * n_phases + times * n_phases // lengths[owners]
    weights = data.weights[sample][owners]
    is_seen = trust = ~np.isnan(values)
    if lag:  # means of different frames would blur the likeness of a value and its past
        trust = is_seen * (np.roll(is_seen, size // 2, axis=1) + 1e-6)
    rows = values.reshape(-1, len(times))
    for row, own in zip(rows, (trust * weights).reshape(rows.shape), strict=True):
        sums = np.bincount(segments, np.where(own > 0, own * row, 0.0))
        row -= (sums / np.maximum(np.bincount(segments, own), 1e-100))[segments]
    return values, weights


def _robust_covariance(deviations: Floats, weights: Floats) -> Floats:
    """Fit a Student's t, so that the result is that of ordinary frames and not of a few jumps."""
    n_blocks, size, _ = deviations.shape
    if len(weights) == 0:
        return np.tile(np.eye(size), (n_blocks, 1, 1))

    if has_gaps(deviations):
        return _robust_covariance_with_gaps(deviations, weights)

    def weighted(trust: Floats) -> Floats:
        return (deviations * trust) @ deviations.mT / trust.sum() + _RIDGE * np.eye(size)

    covariance = plain = weighted(weights)
    for _ in range(_N_REWEIGHTINGS):
        distances = np.einsum("bin,bin->n", invert(covariance)[0] @ deviations, deviations)
        covariance = weighted(weights / (_DEGREES_OF_FREEDOM + distances))
    # A feature that is nearly always at rest must still be allowed to move.
    return covariance + _SHARE_OF_PLAIN * plain


def _robust_covariance_with_gaps(deviations: Floats, weights: Floats) -> Floats:
    """Do the same from the observed values, which also give each frame's distance."""
    frames, origin = deviations.swapaxes(0, 1), np.zeros((1, *deviations.shape[:2]))
    n_observed = np.isfinite(frames).sum(axis=(0, 1))
    covariance = plain = _pairwise_covariance(deviations, weights)

    # Pairs blur the narrowest axes, which matter most in a smooth signal. EM sharpens them.
    for _ in range(_N_STEPS_WITH_GAPS if deviations.shape[1] <= _MOST_VALUES_FOR_EM else 0):
        gaussian = marginals_of(origin, covariance[None])
        (distances,) = 2 * (gaussian.log_densities(0 * frames) - gaussian.log_densities(frames))
        trust = weights * (_DEGREES_OF_FREEDOM + n_observed) / (_DEGREES_OF_FREEDOM + distances)
        scatter = gaussian.moments(frames, trust[None], None)[1]
        assert scatter is not None
        covariance = scatter[0] / trust.sum() + _RIDGE * np.eye(deviations.shape[1])
    return covariance + _SHARE_OF_PLAIN * plain


def _pairwise_covariance(deviations: Floats, weights: Floats) -> Floats:
    """Join each value's variance with each pair's correlation where both were observed."""
    is_seen, identity = ~np.isnan(deviations), np.eye(deviations.shape[1])
    values, seen = np.where(is_seen, deviations, 0.0), is_seen.astype(float)
    counts, weighted = (seen * weights) @ seen.mT, values * weights
    squares = (weighted * values) @ seen.mT + _RIDGE
    correlations = weighted @ values.mT / np.sqrt(squares * squares.mT)
    correlations *= np.minimum(counts / _PAIRS_TO_TRUST, 1.0)
    correlations = np.maximum(correlations, 2 * identity - 1)  # ones on the diagonal
    # Correlations from different frames can disagree. A negative variance shows by how much.
    variances, axes = np.linalg.eigh(correlations)
    least = np.maximum(-variances[:, :1], _RIDGE)
    correlations = axes * np.maximum(variances, least)[:, None] @ axes.mT
    spreads = np.sqrt(squares.diagonal(0, 1, 2) / np.maximum(counts.diagonal(0, 1, 2), 1.0))
    return correlations * spreads[..., None] * spreads[:, None] + _RIDGE * identity
