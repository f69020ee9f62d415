"""A linear predictor in each state, fitted by least squares."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import NamedTuple, Self

import numpy as np

from .._data.sequences import Chunk
from .._utils.jit import kernel
from .._utils.typing import Floats, Integers
from .errors import ErrorMeasure, negated_cost, scatter_by_state
from .windows import Blur, WindowTable

_JITTER = 1e-12  # relative; settles the coefficients that the data leave open


class Regression(NamedTuple):
    """The least-squares problem that each state solves."""

    coefficients: str  # "matrix", "diagonal" or "scalar"
    fit_intercept: bool
    blur: Blur

    def solve(self, moments: Floats, feature_weights: Floats) -> Floats:
        """Return each block's map from a window's inputs to its frame.

        ``moments`` sums the windows' outer products, (n_states, n_blocks, size, size), and the
        result is (n_states, n_blocks, width, size - width), with the intercepts first.
        """
        width = len(feature_weights) // moments.shape[1]
        inputs, cross = moments[..., width:, width:], moments[..., width:, :width]
        counts, sums = np.maximum(inputs[..., :1, :1], 1e-100), inputs[..., 1:, :1]
        frame_means, past_means = cross[..., :1, :] / counts, sums / counts
        gram, cross = inputs[..., 1:, 1:], cross[..., 1:, :]
        floor = _JITTER * gram.diagonal(0, 2, 3) + _JITTER * counts[..., 0]
        if self.fit_intercept:
            gram, cross = gram - sums * past_means.mT, cross - sums * frame_means
        gram = gram + floor[..., None] * np.eye(gram.shape[2])

        if self.coefficients == "matrix":
            slopes = np.linalg.solve(gram, cross).mT
        else:
            slopes = self._solve_by_feature(gram, cross, feature_weights)
        intercepts = (frame_means.mT - slopes @ past_means) * self.fit_intercept
        return np.concatenate([intercepts, slopes], axis=3)

    def _solve_by_feature(self, gram: Floats, cross: Floats, feature_weights: Floats) -> Floats:
        n_states, n_blocks, n_inputs, width = cross.shape
        n_lags, n_features = n_inputs // width, n_blocks * width
        by_lag = (n_states, n_blocks, n_lags, width)
        gram = np.einsum("sbifjf->sbfij", gram.reshape(*by_lag, n_lags, width))
        cross = np.einsum("sbiff->sbfi", cross.reshape(*by_lag, width))
        gram = gram.reshape(n_states, n_features, n_lags, n_lags)
        cross = cross.reshape(n_states, n_features, n_lags, 1)
        if self.coefficients == "scalar":
            gram, cross = (np.average(a, 1, feature_weights, keepdims=True) for a in (gram, cross))
        slopes = np.linalg.solve(gram, cross) * np.tile(np.eye(width), (n_blocks, 1))[:, None]
        return slopes.reshape(n_states, n_blocks, width, n_inputs)


@dataclass(frozen=True, eq=False)
class LinearPredictor:
    """One class's states. A feature is predicted from the past of those in its block."""

    lags: Integers
    weights: Floats  # (n_states, n_features, 1 + n_lags * width), intercepts first
    measure: ErrorMeasure
    regression: Regression

    @classmethod
    def blank(cls, lags: Integers, measure: ErrorMeasure, regression: Regression) -> Self:
        weights = np.zeros((*measure.transforms.shape[:2], 1 + len(lags) * measure.width))
        return cls(lags, weights, measure, regression)

    @property
    def n_states(self) -> int:
        return len(self.weights)

    @property
    def moments_shape(self) -> tuple[int, int, int]:
        """That of a state's statistics: the outer products of each block's window."""
        (_, n_features, n_inputs), width = self.weights.shape, self.measure.width
        return n_features // width, width + n_inputs, width + n_inputs

    def in_blocks(self, windows: Floats) -> Floats:
        """Return each block's own windows, (n_blocks, size, n_frames)."""
        if not self.measure.is_diagonal:
            return windows[None]
        return windows[self._rows_by_feature]

    @cached_property
    def _rows_by_feature(self) -> Integers:
        n_features = self.weights.shape[1]
        features = np.arange(n_features)[:, None]
        pasts = features + 1 + n_features * np.arange(1, 1 + len(self.lags))
        return np.hstack([features, np.full_like(features, n_features), pasts])

    @cached_property
    def _window_to_cost(self) -> Floats:
        if self.measure.is_diagonal:
            to_error = _window_to_error(self.weights[:, :, None])[:, :, 0]
            return self.measure.transforms[..., None] * to_error
        return self.measure.transforms @ _window_to_error(self.weights)

    def score(self, windows: Floats) -> Floats:
        to_cost, penalties = self._window_to_cost, self.measure.penalties
        if self.measure.is_diagonal:
            return _score_by_feature(to_cost, penalties, windows, self._rows_by_feature)
        return _score(to_cost, penalties, windows)

    def update(self, moments: Floats) -> Self:
        n_features, width = self.weights.shape[1], self.measure.width
        counts = moments[:, 0, width, width]
        # Noise adds its covariance to the moments; on the past frames, that is a ridge.
        noise = self.regression.blur.covariance(n_features, width, len(self.lags))
        moments = moments + counts[:, None, None, None] * noise
        weights = self.regression.solve(moments, self.measure.feature_weights)
        to_error = _window_to_error(weights)
        measure = self.measure.update(to_error @ moments @ to_error.mT, counts)
        return replace(self, weights=weights.reshape(self.weights.shape), measure=measure)


def _window_to_error(weights: Floats) -> Floats:
    *leading, width, _ = weights.shape
    return np.concatenate([np.tile(np.eye(width), (*leading, 1, 1)), -weights], axis=-1)


@kernel
def _score(window_to_cost: Floats, penalties: Floats, windows: Floats) -> Floats:
    scores = np.empty((len(penalties), windows.shape[1]))
    for state in range(len(penalties)):
        negated_cost(np.dot(window_to_cost[state], windows), penalties[state], scores[state])
    return scores


@kernel
def _score_by_feature(
    window_to_cost: Floats, penalties: Floats, windows: Floats, rows: Integers
) -> Floats:
    n_frames = windows.shape[1]
    scores, errors = np.empty((len(penalties), n_frames)), np.empty(n_frames)
    for state in range(len(penalties)):
        scores[state] = -penalties[state]
    for feature in range(len(rows)):
        for state in range(len(penalties)):
            errors[:] = 0.0
            for term in range(rows.shape[1]):
                weight, values = window_to_cost[state, feature, term], windows[rows[feature, term]]
                for frame in range(n_frames):
                    errors[frame] += weight * values[frame]
            for frame in range(n_frames):
                scores[state, frame] -= errors[frame] * errors[frame]
    return scores


@dataclass(frozen=True, eq=False)
class LinearEmissions(WindowTable[LinearPredictor]):
    """A ``LinearPredictor`` for each class. A state's statistics are its windows' moments."""

    def scorer(self, columns: Integers) -> _Scorer:
        return _Scorer(self.take(columns), columns, self._n_statistics)

    @cached_property
    def _n_statistics(self) -> int:
        return max(prod(member.moments_shape) for member in self.members)

    def empty_statistics(self) -> Floats:
        return np.zeros((self.first_state[-1], self._n_statistics))

    def update(self, statistics: Floats) -> Self:
        members = []
        for member, rows in zip(
            self.members, np.split(statistics, self.first_state[1:-1]), strict=True
        ):
            shape = member.moments_shape
            members.append(member.update(rows[:, : prod(shape)].reshape(-1, *shape)))
        return replace(self, members=members)


class _Scorer(NamedTuple):
    table: LinearEmissions
    rows: Integers
    n_statistics: int

    def score(self, chunk: Chunk) -> Floats:
        return self.table.score(chunk)

    def evaluate(self, chunk: Chunk) -> tuple[Floats, None]:
        return self.score(chunk), None

    def gather(self, chunk: Chunk, memory: None, posteriors: Floats) -> Floats:
        """Sum the moments of the windows, for posteriors that may be soft and of any sign."""
        table, frames = self.table, np.arange(len(posteriors))
        if table.energy is not None:
            posteriors = posteriors * table.frame_weights(chunk)[:, None]
        statistics = np.zeros((len(self.rows), self.n_statistics))
        for member, first in zip(table.members, table.first_state, strict=False):
            states = slice(first, first + member.n_states)
            windows = member.in_blocks(table.windows(chunk, frames, member.lags))
            moments = scatter_by_state(windows, posteriors[:, states]).reshape(member.n_states, -1)
            statistics[states, : moments.shape[1]] = moments
        return statistics
