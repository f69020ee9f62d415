"""The HCDM's network, which maps a frame and a state to a positive response."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..._data.sequences import Chunk
from ..._utils.jit import kernel
from ..._utils.typing import Array, Floats, Integers
from ..windows import WindowTable, blocks, changes_of
from .perceptron import (
    RELU,
    Architecture,
    activate,
    backward,
    forward,
    steer,
    through_activation,
    unpack,
)

_NEUTRAL = 0.1  # the least response of the paper's network, and a low one of the default's


class DensityMapper(NamedTuple):
    """One class's network. All classes share an architecture, so some codes may lie idle."""

    lags: Integers
    architecture: Architecture
    weights: Floats
    output: int  # the activation of the output unit
    n_states: int

    def score(self, windows: Floats) -> Floats:
        return respond(self.weights, self.architecture, self.output, windows)[: self.n_states]


@dataclass(frozen=True, eq=False)
class MapperEmissions(WindowTable[DensityMapper]):
    """A ``DensityMapper`` for each class.

    The past comes as changes, each of about unit size. In a smooth signal a frame is so like
    the ones before it that a network would be slow to find the motion in them.
    """

    gains: Floats = field(kw_only=True)  # (window_size,)
    # (window_size,): a window with a larger input is like none in training
    limits: Floats | None = field(default=None, kw_only=True)

    def score(self, chunk: Chunk) -> Floats:
        """Respond to each window, but not to a wild one, where any response is arbitrary."""
        frames = np.arange(len(chunk.rows))
        scores = np.empty((len(frames), self.first_state[-1]))
        for block in blocks(len(frames)):
            windows = self.windows(chunk, frames[block], self.members[0].lags)
            responses = np.concatenate([member.score(windows) for member in self.members])
            if self.limits is not None:
                responses[:, (np.abs(windows) > self.limits[:, None]).any(axis=0)] = _NEUTRAL
            scores[block] = responses.T
        return scores

    def windows(
        self, chunk: Chunk, frames: Integers, lags: Integers, dtype: type = np.float64
    ) -> Array:
        windows = changes_of(chunk, frames, lags, dtype)
        windows *= self.gains[:, None].astype(dtype)
        return windows


@kernel
def respond(weights: Array, architecture: Architecture, output: int, windows: Array) -> Array:
    """Return one network's response in every state, (n_states, n_frames)."""
    layers, n_frames = unpack(weights, architecture), windows.shape[1]
    drive = np.dot(layers.inputs, windows)
    hidden = np.empty_like(drive)
    responses = np.full((architecture.n_states, n_frames), layers.biases[0])
    for state in range(len(responses)):
        if architecture.activation == RELU:  # so cheap that storing it would double the time
            for unit in range(len(drive)):
                shift, weight = layers.codes[state, unit], layers.outputs[0, unit]
                for frame in range(n_frames):
                    responses[state, frame] += weight * max(
                        drive[unit, frame] + shift, np.float32(0)
                    )
        else:
            steer(drive, layers.codes[state], architecture.activation, hidden)
            for unit in range(len(drive)):
                weight = layers.outputs[0, unit]
                for frame in range(n_frames):
                    responses[state, frame] += weight * hidden[unit, frame]
    activate(responses, output)
    return responses


@kernel
def respond_all(
    weights: Array, architecture: Architecture, output: int, windows: Array, out: Floats, at: int
) -> None:
    """Write the responses into ``out``, (n_classes, n_frames, n_states), from frame ``at`` on."""
    for label in range(len(weights)):
        responses = respond(weights[label], architecture, output, windows)
        for frame in range(responses.shape[1]):
            for state in range(len(responses)):
                out[label, np.uint64(at + frame), state] = responses[state, frame]


@kernel
def add_response_gradient(
    weights: Array,
    architecture: Architecture,
    output: int,
    windows: Array,
    paths: Integers,
    slopes: Floats,
    gradient: Array,
) -> None:
    """Add the gradient of the sum of ``slopes`` times the responses along ``paths``.

    Both are (n_classes, n_frames). A frame whose slope is zero costs nothing.
    """
    frames = np.empty(paths.shape[1], np.uint64)
    for label in range(len(weights)):
        n_frames = 0
        for frame in range(len(frames)):
            frames[n_frames] = frame
            n_frames += slopes[label, frame] != 0
        if n_frames == 0:
            continue
        inputs = np.empty((len(windows), n_frames), windows.dtype)
        states, own_slopes = np.empty(n_frames, np.intp), np.empty((1, n_frames), windows.dtype)
        for column in range(n_frames):
            states[column] = paths[label, frames[column]]
            own_slopes[0, column] = slopes[label, frames[column]]
        for row in range(len(windows)):
            for column in range(n_frames):
                inputs[row, column] = windows[row, frames[column]]

        layers, activation = unpack(weights[label], architecture), architecture.activation
        hidden, responses = forward(layers, activation, inputs, states)
        activate(responses, output)
        through_activation(own_slopes, responses, output)
        own_gradient = unpack(gradient[label], architecture)
        backward(layers, activation, inputs, states, hidden, own_slopes, own_gradient)
