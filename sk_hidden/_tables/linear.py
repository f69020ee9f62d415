"""A linear predictor in each state, fitted by least squares."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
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
        """Return each state's map from a window's inputs to its frame.

        ``moments`` sums the windows' outer products, (n_states, window_size, window_size).
        """
        n_features = len(feature_weights)
        inputs, cross = moments[:, n_features:, n_features:], moments[:, n_features:, :n_features]
        counts, sums = np.maximum(inputs[:, :1, :1], 1e-100), inputs[:, 1:, :1]
        frame_means, past_means = cross[:, :1] / counts, sums / counts
        gram, cross = inputs[:, 1:, 1:], cross[:, 1:]
        floor = _JITTER * gram.diagonal(axis1=1, axis2=2) + _JITTER * counts[:, 0]
        if self.fit_intercept:
            gram, cross = gram - sums * past_means.mT, cross - sums * frame_means
        gram = gram + floor[:, None] * np.eye(gram.shape[1])

        if self.coefficients == "matrix":
            slopes = np.linalg.solve(gram, cross).mT
        else:
            slopes = self._solve_by_feature(gram, cross, feature_weights)
        intercepts = (frame_means.mT - slopes @ past_means) * self.fit_intercept
        return np.concatenate([intercepts, slopes], axis=2)

    def _solve_by_feature(self, gram: Floats, cross: Floats, feature_weights: Floats) -> Floats:
        n_states, n_inputs, n_features = cross.shape
        by_lag = (n_inputs // n_features, n_features)
        gram = np.einsum("sifjf->sfij", gram.reshape(n_states, *by_lag, *by_lag))
        cross = np.einsum("siff->sfi", cross.reshape(n_states, *by_lag, n_features))[..., None]
        if self.coefficients == "scalar":
            gram, cross = (np.average(a, 1, feature_weights, keepdims=True) for a in (gram, cross))
        slopes = np.linalg.solve(gram, cross) * np.eye(n_features)[:, None]
        return slopes.reshape(n_states, n_features, n_inputs)


@dataclass(frozen=True, eq=False)
class LinearPredictor:
    """One class's states."""

    lags: Integers
    weights: Floats  # (n_states, n_features, 1 + n_lags * n_features), intercepts first
    measure: ErrorMeasure
    regression: Regression

    @classmethod
    def blank(cls, lags: Integers, measure: ErrorMeasure, regression: Regression) -> Self:
        n_states, n_features, _ = measure.transforms.shape
        weights = np.zeros((n_states, n_features, 1 + len(lags) * n_features))
        return cls(lags, weights, measure, regression)

    @property
    def n_states(self) -> int:
        return len(self.weights)

    @property
    def window_size(self) -> int:
        return int(self.weights.shape[1] + self.weights.shape[2])

    @cached_property
    def _window_to_cost(self) -> Floats:
        return self.measure.transforms @ _window_to_error(self.weights)

    def score(self, windows: Floats) -> Floats:
        return _score(self._window_to_cost, self.measure.penalties, windows)

    def update(self, moments: Floats) -> Self:
        n_features = self.weights.shape[1]
        counts = moments[:, n_features, n_features]
        # Noise adds its covariance to the moments; on the past frames, that is a ridge.
        noise = self.regression.blur.covariance(n_features, self.lags)
        moments = moments + counts[:, None, None] * noise
        weights = self.regression.solve(moments, self.measure.feature_weights)
        to_error = _window_to_error(weights)
        measure = self.measure.update(to_error @ moments @ to_error.mT, counts)
        return replace(self, weights=weights, measure=measure)


def _window_to_error(weights: Floats) -> Floats:
    identities = np.tile(np.eye(weights.shape[1]), (len(weights), 1, 1))
    return np.concatenate([identities, -weights], axis=2)


@kernel
def _score(window_to_cost: Floats, penalties: Floats, windows: Floats) -> Floats:
    scores = np.empty((len(penalties), windows.shape[1]))
    for state in range(len(penalties)):
        negated_cost(np.dot(window_to_cost[state], windows), penalties[state], scores[state])
    return scores


@dataclass(frozen=True, eq=False)
class LinearEmissions(WindowTable):
    """A ``LinearPredictor`` for each class. A state's statistics are its windows' moments."""

    def scorer(self, columns: Integers) -> _Scorer:
        return _Scorer(self.take(columns), columns, self._n_statistics)

    @cached_property
    def _n_statistics(self) -> int:
        return int(max(member.window_size for member in self.members) ** 2)

    def empty_statistics(self) -> Floats:
        return np.zeros((self.first_state[-1], self._n_statistics))

    def update(self, statistics: Floats) -> Self:
        members = []
        for member, rows in zip(
            self.members, np.split(statistics, self.first_state[1:-1]), strict=True
        ):
            size = member.window_size
            members.append(member.update(rows[:, : size**2].reshape(-1, size, size)))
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
        """Sum the moments of one class, whose posteriors are those of a single path."""
        (member,) = self.table.members
        states, frames = posteriors.argmax(axis=1), np.arange(len(posteriors))
        weights = posteriors[frames, states] * self.table.frame_weights(chunk)
        windows = self.table.windows(chunk, frames, member.lags)
        moments = scatter_by_state(windows, weights, states, member.n_states)
        statistics = np.zeros((member.n_states, self.n_statistics))
        statistics[:, : member.window_size**2] = moments.reshape(member.n_states, -1)
        return statistics
