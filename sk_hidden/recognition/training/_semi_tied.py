"""Semi-tied covariances (Gales, 1999), also known as the maximum-likelihood linear transform."""

import numpy as np

from ..._data.sequences import Sequences
from ..._data.survey import TrainingSet
from ..._data.survey.noise import ColumnNoise, redundant_columns
from ..._utils.ragged import by_class
from ..._utils.typing import Floats, Integers
from ..units._rotation import Rotation

_N_SWEEPS = 20
_FRAMES_OF_POOLED = 20.0  # how strongly a state's covariance is drawn toward that of all states
_MOST_VALUES = 2**22
_MOST_ROUNDING = 1e-3  # of a column's variance
_WILD = 8.0  # in standard deviations
_RIDGE = 1e-4


def ordinary_features(data: TrainingSet) -> Integers:
    """Return the columns that may be mixed: continuous, moving, informative and without gaps.

    The Gaussians make the others harmless one by one, which they could not do after mixing.
    """
    noise = ColumnNoise.of(data)
    is_ordinary = np.array([column.family == "gaussian" for column in data.columns])
    is_ordinary &= (noise.rounding < _MOST_ROUNDING) & (noise.offset == 0)
    for frames in data.sequences:
        is_ordinary &= ~np.isnan(frames.sum(axis=0, dtype=float))
    (features,) = is_ordinary.nonzero()
    return features[~redundant_columns(data.of_features(features))] if len(features) else features


def fit_rotation(utterances: Sequences, states: list[Integers], features: Integers) -> Rotation:
    """Find the axes along which the frames of each state are least correlated."""
    step = 1 + int(utterances.lengths.sum()) * len(features) // _MOST_VALUES
    frames = np.concatenate([x[::step, features] for x in utterances], dtype=float)
    labels = np.concatenate([own[::step] for own in states])
    low, center, high = np.quantile(frames[:: 1 + len(frames) // 4096], [0.05, 0.5, 0.95], axis=0)
    scale = np.where(high > low, (high - low) / 3.3, 1.0)  # the deviation, were they normal
    frames = (frames - center) / scale
    is_tame = (np.abs(frames) < _WILD).all(axis=1)
    if is_tame.mean() > 0.5:
        frames, labels = frames[is_tame], labels[is_tame]

    deviations = [frames[own] - frames[own].mean(axis=0) for own in by_class(labels)]
    counts = np.array([len(own) for own in deviations], dtype=float)
    scatters = np.array([own.T @ own for own in deviations])
    pooled = scatters.sum(axis=0) / counts.sum() + _RIDGE * np.eye(len(features))
    covariances = (scatters + _FRAMES_OF_POOLED * pooled) / (counts + _FRAMES_OF_POOLED)[
        :, None, None
    ]
    return Rotation(features, _diagonalize(covariances, counts, pooled).T / scale[:, None], center)


def _diagonalize(covariances: Floats, counts: Floats, pooled: Floats) -> Floats:
    """Return the rows that make diagonal Gaussians likeliest, improving one row at a time."""
    values, vectors = np.linalg.eigh(pooled)
    rows = vectors / np.sqrt(values) @ vectors.T
    for _ in range(_N_SWEEPS):
        variances = np.einsum("sij,ij->is", rows @ covariances, rows)
        inverses = np.linalg.inv(np.tensordot(counts / variances, covariances, 1))
        for index, inverse in enumerate(inverses):
            cofactors = np.linalg.inv(rows)[:, index]
            direction = inverse @ cofactors
            rows[index] = direction * np.sqrt(counts.sum() / (cofactors @ direction))
    return rows
