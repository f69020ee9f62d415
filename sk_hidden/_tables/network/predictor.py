"""The HCNN's network, which predicts a frame from its past."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._data.sequences import Chunk
from ..._utils.jit import kernel
from ..._utils.typing import Array, Floats, Integers
from ..errors import ErrorMeasure, negated_cost
from ..windows import fill_windows
from .perceptron import (
    Adam,
    Architecture,
    Layers,
    add_noise,
    backward,
    descend,
    forward,
    steer,
    unpack,
)


@dataclass(frozen=True, eq=False)
class NetworkPredictor:
    """One class's network."""

    lags: Integers
    architecture: Architecture
    weights: Floats
    measure: ErrorMeasure

    @property
    def n_states(self) -> int:
        return self.architecture.n_states

    @cached_property
    def _to_cost(self) -> Floats:
        """Each state's map from a frame, a one and the hidden layer to the transformed error.

        A diagonal measure leaves out the frame, whose part needs no matrix.
        """
        layers, transforms = unpack(self.weights, self.architecture), self.measure.transforms
        to_error = -np.c_[layers.biases, layers.outputs]
        if self.measure.is_diagonal:
            return transforms[..., None] * to_error
        return np.concatenate([transforms, transforms @ to_error], axis=2)

    def score(self, windows: Floats) -> Floats:
        measure = self.measure
        diagonals = measure.transforms if measure.is_diagonal else np.empty((self.n_states, 0))
        return _score(
            self.weights, self.architecture, self._to_cost, diagonals, measure.penalties, windows
        )


@kernel
def _score(
    weights: Floats,
    architecture: Architecture,
    to_cost: Floats,
    diagonals: Floats,
    penalties: Floats,
    windows: Floats,
) -> Floats:
    layers, n_features = unpack(weights, architecture), architecture.n_outputs
    drive = np.dot(layers.inputs, windows[n_features:])
    terms = np.empty((to_cost.shape[2], windows.shape[1]))
    n_copied = len(terms) - len(drive)
    for row in range(n_copied):
        for frame in range(windows.shape[1]):
            terms[row, frame] = windows[n_features + 1 - n_copied + row, frame]
    scores = np.empty((len(penalties), windows.shape[1]))
    errors = np.empty((n_features, windows.shape[1]))
    for state in range(len(penalties)):
        steer(drive, layers.codes[state], architecture.activation, terms[n_copied:])
        np.dot(to_cost[state], terms, errors)
        for feature, scale in enumerate(diagonals[state]):
            for frame in range(windows.shape[1]):
                errors[feature, frame] += scale * windows[feature, frame]
        negated_cost(errors, penalties[state], scores[state])
    return scores


@kernel
def add_error_gradient(
    layers: Layers,
    activation: int,
    windows: Array,
    states: Integers,
    frame_weights: Array,
    feature_weights: Array,
    gradient: Layers,
) -> Array:
    """Add the gradient of half the weighted squared error; return the errors."""
    inputs = windows[len(feature_weights) :]
    hidden, errors = forward(layers, activation, inputs, states)
    slopes = np.empty_like(errors)
    for feature, weight in enumerate(feature_weights):
        for frame in range(len(states)):
            errors[feature, frame] -= windows[feature, frame]
            slopes[feature, frame] = errors[feature, frame] * weight * frame_weights[frame]
    backward(layers, activation, inputs, states, hidden, slopes, gradient)
    return errors


@kernel
def back_propagate(
    adam: Adam,
    architecture: Architecture,
    chunk: Chunk,
    lags: Integers,
    padding: Floats | None,
    frames: Integers,
    states: Integers,
    frame_weights: Array,
    feature_weights: Array,
    noise: Array,
    noise_scales: Array,
    offsets: Array,
    noise_places: Floats,
    rate: float,
) -> Array:
    """Take a step for each row of ``frames``, (n_steps, batch_size).

    ``states`` and ``frame_weights`` have that shape too, and ``noise_scales`` has an entry for
    each feature. Return the errors that were made on the way, (n_steps, batch_size, n_features).
    """
    (n_steps, batch_size), n_features = frames.shape, architecture.n_outputs
    gradient = np.zeros_like(adam.weights)
    layers, gradient_layers = unpack(adam.weights, architecture), unpack(gradient, architecture)
    windows = np.empty((n_features + architecture.n_inputs, batch_size), np.float32)
    blur = np.empty_like(windows[n_features + 1 :])
    all_errors = np.empty((n_steps, batch_size, n_features), np.float32)
    for step in range(n_steps):
        fill_windows(chunk, frames[step], lags, padding, windows)
        blur[:] = 0
        add_noise(blur, noise, noise_places[step])
        for row in range(len(blur)):
            scale = noise_scales[row % n_features]
            for frame in range(batch_size):
                windows[n_features + 1 + row, frame] += scale * blur[row, frame]
        add_noise(windows[:n_features], offsets, noise_places[step])
        for first in range(n_features + 1, len(windows), n_features):
            add_noise(windows[first : first + n_features], offsets, noise_places[step])
        errors = add_error_gradient(
            layers,
            architecture.activation,
            windows,
            states[step],
            frame_weights[step],
            feature_weights,
            gradient_layers,
        )
        descend(adam, gradient, rate)
        for frame in range(batch_size):
            for feature in range(n_features):
                all_errors[step, frame, feature] = errors[feature, frame]
    return all_errors
