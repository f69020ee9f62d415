"""The frames that are expected to follow a sequence."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

import numpy as np

from .._data.columns import Columns
from .._data.sequences import Sequences
from .._engine.building import GenerativeModels, transition_matrix
from .._engine.sampling import continuations
from .._utils.typing import Floats
from .inference import filter_all
from .reading import mixed, state_moments

_N_PATHS = 10_000  # which puts a mean within about 1 % of a standard deviation
_MOST_VALUES = 2**22


class Forecast(NamedTuple):
    """The expected frames, and how far off they may be.

    A feature of symbols takes a column for each of its ``symbols_``, whose mean is that symbol's
    probability.

    Attributes
    ----------
    mean : ndarray of shape (n_frames, n_columns)
        The expected value.
    std : ndarray of shape (n_frames, n_columns)
        The standard deviation, which includes the doubt about the state.
    """

    mean: Floats
    std: Floats


def forecast(
    models: GenerativeModels, sequence: Sequences, n_blank: int, n_frames: int
) -> Forecast:
    """Forecast from a single sequence, after ``n_blank`` more frames that went unobserved."""
    means, deviations = _ahead(models, sequence, n_blank + n_frames)
    return Forecast(means[n_blank:], deviations[n_blank:])


def _ahead(models: GenerativeModels, sequence: Sequences, n_frames: int) -> Forecast:
    (last,) = deque(filter_all(models, sequence), maxlen=1)
    shares = np.exp(last.log_shares[-1])
    if models.model.history or np.isfinite(models.scaling.knee).any():
        return _simulated(models, sequence, shares, n_frames)
    matrix, ahead = transition_matrix(models), np.empty((n_frames, len(shares)))
    for step in range(n_frames):
        shares = ahead[step] = shares @ matrix
    means, variances = mixed(ahead, *state_moments(models))
    return Forecast(means, np.sqrt(variances))


def _simulated(
    models: GenerativeModels, sequence: Sequences, shares: Floats, n_frames: int
) -> Forecast:
    """Average over drawn futures, where frames depend on their past and no formula is short."""
    (length,), history = sequence.lengths, models.model.history
    past = models.scaling.pack(sequence.cut([0], [length - 1], [length]), history).buffer
    rng = np.random.RandomState(0)
    states = rng.choice(len(shares), min(_N_PATHS, _MOST_VALUES // past.size + 100), p=shares)
    moments = [
        _moments(models.scaling.restore(frames), sequence.columns)
        for frames, _ in continuations(models, states, past, n_frames, rng)
    ]
    return Forecast(*np.stack(moments, axis=1))


def _moments(frames: Floats, columns: Columns | None) -> Floats:
    """Return the means over the paths, and under them the standard deviations."""
    parts = []
    for feature, values in enumerate(frames.T):
        if columns and (n_symbols := columns[feature].n_symbols):
            shares = np.bincount(values.astype(np.intp), minlength=n_symbols) / len(values)
            parts.append([shares, np.sqrt(shares * (1 - shares))])
        else:
            parts.append([values.mean(keepdims=True), values.std(keepdims=True)])
    return np.hstack(parts)
