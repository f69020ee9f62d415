"""Class-discriminative learning: all the HCDM's networks take each step together."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .._emissions._windows import windows_of
from .._emissions.network import Adam
from .._emissions.network._mapper import add_response_gradient, respond_all
from .._emissions.network._perceptron import add_noise, descend, draw_noise
from .._sequences import Chunk
from .._survey import TrainingSet, by_class
from .._training import Guide, Model
from .._typing import Array, Floats, Integers
from ..trellis._passes import NO_ARC_SCORES, best_paths
from ._class_models import ClassModels

T = {
    "batch": 16, "steps": 32, "decay": 0.0, "sharp": 4.0, "skip": 1e-3, "shift": 0.0, "gain": 0.0, "smooth": 0.0, "least": 4
}
_FRAMES_PER_CHUNK = 1024


class LogLoss:
    """The cross-entropy of a softmax over the classes' mean responses."""

    def __init__(self, labels: Integers, priors: Floats) -> None:
        self._labels, self._log_priors = labels, np.log(np.maximum(priors, 1e-6))
        self._weights = (priors * len(labels) / np.bincount(labels))[labels]
        self._losses = np.zeros(len(labels))

    def slopes(self, sequences: Integers, responses: Floats) -> Floats:
        """Note these sequences' mean responses, and return the loss's derivatives by them."""
        own = np.arange(len(sequences)), self._labels[sequences]
        logits = T["sharp"] * responses + self._log_priors
        logits[own] -= T["smooth"]
        logits -= logits.max(axis=1, keepdims=True)
        odds = np.exp(logits)
        totals = odds.sum(axis=1)
        self._losses[sequences] = np.log(totals) - logits[own]
        slopes = odds / totals[:, None]
        slopes[own] -= 1
        slopes[np.abs(slopes) < T["skip"]] = 0
        return slopes * (T["sharp"] * self._weights[sequences, None] / len(self._labels))

    @property
    def loss(self) -> float:
        return float(self._weights @ self._losses / len(self._labels))


class Ratio:
    """The share of the response to each class that goes to the wrong models, on average."""

    def __init__(self, labels: Integers, priors: Floats) -> None:
        self._labels, self._counts = labels, np.bincount(labels)
        self._latest = np.full((len(labels), len(priors)), 0.5)
        self._means = np.full((len(priors), len(priors)), 0.5)  # [k, j]: model j, on class k

    def slopes(self, sequences: Integers, responses: Floats) -> Floats:
        labels = self._labels[sequences]
        counts = self._counts[labels, None]
        np.add.at(self._means, labels, (responses - self._latest[sequences]) / counts)
        self._latest[sequences] = responses
        totals = self._means[labels].sum(axis=1, keepdims=True) + 1e-12
        is_own = labels[:, None] == np.arange(len(self._counts))
        slopes = self._means[labels, labels][:, None] / totals**2 - is_own / totals
        return slopes / (counts * len(self._counts))

    @property
    def loss(self) -> float:
        return float(1 - np.mean(self._means.diagonal() / (self._means.sum(axis=1) + 1e-12)))


class Trainer:
    """The networks of all classes, between passes."""

    def __init__(
        self,
        models: ClassModels,
        data: TrainingSet,
        objective: LogLoss | Ratio,
        noise: float,
        seed: int,
    ) -> None:
        self._models, self._data, self._objective = models, data, objective
        self._table = models.model.emissions
        self._mapper = self._table.members[0]
        self._adam = Adam.start(np.array([member.weights for member in self._table.members]))
        self._weights = self._adam.weights.reshape(len(models.topologies), -1)
        self._rng = np.random.default_rng(seed)
        self._noise = draw_noise(self._rng, noise)
        self._alike = by_class(np.diff(models.first_state))  # classes that share a graph

    @property
    def models(self) -> ClassModels:
        pairs = zip(self._table.members, self._weights.astype(float), strict=True)
        members = [member._replace(weights=weights) for member, weights in pairs]
        return replace(self._models, model=Model(replace(self._table, members=members)))

    def make_pass(self, rate: float, guide: Guide | None = None) -> float:
        """Step through the sequences in a random order; return the loss on the way."""
        n_sequences, gradient = len(self._data.labels), np.zeros_like(self._weights)
        size = int(np.clip(n_sequences // T["steps"], T["least"], T["batch"]))
        n_steps, losses = -(-n_sequences // size), []
        for _ in range(-(-T["steps"] // n_steps)):
            for chosen in np.array_split(self._rng.permutation(n_sequences), n_steps):
                sequences = self._data.sequences[chosen]
                for part in sequences.batches(_FRAMES_PER_CHUNK):
                    chunk = self._models.scaling.pack(sequences[part], self._table.history)
                    self.add_gradient(chunk, chosen[part], gradient, guide)
                gradient *= n_steps
                descend(self._adam, gradient.ravel(), rate, T["decay"])
            losses.append(self._objective.loss)
        return float(np.mean(losses))

    def add_gradient(
        self, chunk: Chunk, sequences: Integers, gradient: Array, guide: Guide | None
    ) -> None:
        mapper, lengths, frames = self._mapper, chunk.lengths, np.arange(len(chunk.rows))
        n_features = chunk.buffer.shape[1]
        if T["shift"] or T["gain"]:
            draws = self._rng.standard_normal((2, len(lengths), n_features)).repeat(lengths, axis=1)
            chunk.buffer[chunk.rows] = (
                chunk.frames * (1 + T["gain"] * draws[0]) + T["shift"] * draws[1]
            )
        windows = windows_of(chunk, frames, mapper.lags, self._table.padding, gradient.dtype.type)
        add_noise(windows, self._noise, self._rng.random())
        windows[n_features] = 1
        network = self._weights, mapper.architecture, mapper.output, windows
        responses = np.empty((len(gradient), len(frames), mapper.architecture.n_states))
        respond_all(*network, responses)
        paths = self._best_paths(responses, chunk) if guide is None else self._guided(chunk, guide)
        along = np.take_along_axis(responses, paths[..., None], axis=2)[..., 0]
        means = np.add.reduceat(along, chunk.offsets[:-1], axis=1) / lengths
        slopes = self._objective.slopes(sequences, means.T).T / lengths
        add_response_gradient(*network, paths, slopes.repeat(lengths, axis=1), gradient)

    def _best_paths(self, responses: Floats, chunk: Chunk) -> Integers:
        n_classes, n_frames, n_states = responses.shape
        paths = np.empty((n_classes, n_frames), np.intp)
        for labels in self._alike:
            starts = np.arange(len(labels))[:, None] * n_frames + chunk.offsets[:-1]
            offsets = np.append(starts, len(labels) * n_frames)
            scores = (responses if len(labels) == n_classes else responses[labels]).reshape(
                -1, n_states
            )
            found = best_paths(self._models.graphs[labels[0]], scores, NO_ARC_SCORES, offsets, True)
            paths[labels] = found.nodes.reshape(len(labels), n_frames)
        return paths

    def _guided(self, chunk: Chunk, guide: Guide) -> Integers:
        from .._workers import Batch

        return np.array(
            [
                guide(chunk, Batch(None, None, None, np.arange(t.n_states), None, label))
                for label, t in enumerate(self._models.topologies)
            ]
        )
