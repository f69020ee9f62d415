"""A perceptron with one hidden layer and a one-of-N state code among its inputs.

The code only picks a bias for the hidden layer, so the other inputs are multiplied by their
weights once for all states. Arrays have a column for each frame. The kernels train in single
precision and score in double.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._utils.jit import kernel, subroutine
from ..._utils.typing import Array, Integers
from ..._utils.vectorized import exp

RELU, LOGISTIC, TANH, RAISED_LOGISTIC, SQUAREPLUS = range(5)
ACTIVATIONS = {"relu": RELU, "logistic": LOGISTIC, "tanh": TANH}

_MOMENTUM, _MEMORY, _EPSILON = 0.9, 0.99, 1e-8  # Adam's, with a memory cut to suit short runs
# With no floor, a ratio of mean responses is highest when each network answers only its
# clearest example, and ignores the rest.
_FLOOR = 0.1
_NOISE_POOL = 2**14


class Architecture(NamedTuple):
    n_inputs: int  # the constant one among them, but not the state code
    n_states: int
    n_hidden: int
    n_outputs: int
    activation: int

    @property
    def n_weights(self) -> int:
        return self.n_hidden * (self.n_inputs + self.n_states + self.n_outputs) + self.n_outputs

    def draw(self, seed: int) -> Array:
        """Return weights to start from, as one vector."""
        weights = np.random.default_rng(seed).standard_normal(self.n_weights)
        layers = unpack(weights, self)
        layers.inputs[:] /= np.sqrt(self.n_inputs)
        layers.outputs[:] *= 0.3 / np.sqrt(self.n_hidden)
        layers.biases[:] = 0.0
        return weights


class Layers(NamedTuple):
    """Views of a vector of weights, or of their gradient."""

    inputs: Array  # (n_hidden, n_inputs)
    codes: Array  # (n_states, n_hidden)
    outputs: Array  # (n_outputs, n_hidden)
    biases: Array  # (n_outputs,)


@kernel
def unpack(weights: Array, architecture: Architecture) -> Layers:
    n_inputs, n_states, n_hidden, n_outputs, _ = architecture
    codes = n_hidden * n_inputs
    outputs = codes + n_states * n_hidden
    biases = outputs + n_outputs * n_hidden
    return Layers(
        weights[:codes].reshape(n_hidden, n_inputs),
        weights[codes:outputs].reshape(n_states, n_hidden),
        weights[outputs:biases].reshape(n_outputs, n_hidden),
        weights[biases:],
    )


@subroutine
def _logistic(x: float) -> float:
    small = exp(-abs(x))
    return (1.0 if x > 0 else small) / (1.0 + small)


@kernel
def activate(values: Array, activation: int) -> None:
    """Apply an activation function in place."""
    flat = values.reshape(-1)
    if activation == RELU:
        for index in range(len(flat)):
            flat[index] = max(flat[index], np.float32(0))
    elif activation == LOGISTIC:
        for index in range(len(flat)):
            flat[index] = _logistic(flat[index])
    elif activation == TANH:
        for index in range(len(flat)):
            flat[index] = 2.0 * _logistic(2.0 * flat[index]) - 1.0
    elif activation == RAISED_LOGISTIC:
        for index in range(len(flat)):
            flat[index] = _FLOOR + _logistic(flat[index])
    else:
        for index in range(len(flat)):
            x = flat[index]
            flat[index] = (x + np.sqrt(x * x + np.float32(4))) * np.float32(0.5)


@kernel
def through_activation(slopes: Array, activated: Array, activation: int) -> None:
    """Turn derivatives by an activation's results into those by its arguments, in place."""
    flat, results, one = slopes.reshape(-1), activated.reshape(-1), np.float32(1)
    for index in range(len(flat)):
        y = results[index]
        if activation == RELU:
            flat[index] = flat[index] if y > 0 else np.float32(0)
        elif activation == LOGISTIC:
            flat[index] *= y * (one - y)
        elif activation == TANH:
            flat[index] *= one - y * y
        elif activation == RAISED_LOGISTIC:
            flat[index] *= (y - _FLOOR) * (1 + _FLOOR - y)
        else:
            flat[index] *= y * y / (one + y * y)


@kernel
def steer(drive: Array, code: Array, activation: int, hidden: Array) -> None:
    """Write the hidden layer in one state, given ``drive = layers.inputs @ inputs``."""
    for unit in range(len(code)):
        shift = code[unit]
        for frame in range(drive.shape[1]):
            hidden[unit, frame] = drive[unit, frame] + shift
    activate(hidden, activation)


@kernel
def forward(
    layers: Layers, activation: int, inputs: Array, states: Integers
) -> tuple[Array, Array]:
    """Return the hidden layer and the outputs, with each frame in its own state."""
    hidden = np.dot(layers.inputs, inputs)
    for frame in range(len(states)):
        state = np.uint64(states[frame])
        for unit in range(len(hidden)):
            hidden[unit, frame] += layers.codes[state, unit]
    activate(hidden, activation)
    outputs = np.dot(layers.outputs, hidden)
    for output in range(len(outputs)):
        bias = layers.biases[output]
        for frame in range(len(states)):
            outputs[output, frame] += bias
    return hidden, outputs


@subroutine
def _add(total: Array, part: Array) -> None:
    for row in range(total.shape[0]):
        for column in range(total.shape[1]):
            total[row, column] += part[row, column]


@kernel
def backward(
    layers: Layers,
    activation: int,
    inputs: Array,
    states: Integers,
    hidden: Array,
    slopes: Array,
    gradient: Layers,
) -> None:
    """Add to the gradient of a loss whose derivatives by the outputs are ``slopes``."""
    _add(gradient.outputs, np.dot(slopes, hidden.T))
    for output in range(len(slopes)):
        total = np.float32(0)
        for frame in range(len(states)):
            total += slopes[output, frame]
        gradient.biases[output] += total
    hidden_slopes = np.dot(layers.outputs.T, slopes)
    through_activation(hidden_slopes, hidden, activation)
    _add(gradient.inputs, np.dot(hidden_slopes, inputs.T))
    for frame in range(len(states)):
        state = np.uint64(states[frame])
        for unit in range(len(hidden)):
            gradient.codes[state, unit] += hidden_slopes[unit, frame]


class Adam(NamedTuple):
    """Weights in training, with the running moments of their gradient (Kingma and Ba, 2015)."""

    weights: Array
    mean: Array
    square: Array
    n_steps: Array  # (1,), so that a kernel can count

    @classmethod
    def start(cls, weights: Array) -> Adam:
        flat = weights.astype(np.float32).ravel()
        return cls(flat, np.zeros_like(flat), np.zeros_like(flat), np.zeros(1))


@kernel
def descend(adam: Adam, gradient: Array, rate: float) -> None:
    """Take one step, and clear the gradient."""
    weights, mean, square, n_steps = adam
    n_steps[0] += 1
    unbiased = np.sqrt(1 - _MEMORY ** n_steps[0]) / (1 - _MOMENTUM ** n_steps[0])
    step = np.float32(rate * unbiased)
    for index in range(len(weights)):
        slope = gradient[index] + np.float32(1e-15)  # keeps idle moments from going subnormal
        mean[index] += np.float32(1 - _MOMENTUM) * (slope - mean[index])
        square[index] += np.float32(1 - _MEMORY) * (slope * slope - square[index])
        spread = np.sqrt(square[index]) + np.float32(_EPSILON)
        weights[index] -= step * mean[index] / spread
        gradient[index] = 0


def draw_noise(rng: np.random.Generator, deviation: float) -> Array:
    """Return a pool for ``add_noise``. Fresh noise would cost more than the rest of a step."""
    return rng.standard_normal(_NOISE_POOL, np.float32) * np.float32(deviation)


@kernel
def add_noise(rows: Array, pool: Array, place: float) -> None:
    """Add the stretch of the pool that begins a share ``place`` of the way through it."""
    flat, start = rows.reshape(-1), int(place * len(pool))
    while len(flat):
        noise = pool[start : start + len(flat)]
        for index in range(len(noise)):
            flat[index] += noise[index]
        flat, start = flat[len(noise) :], 0
