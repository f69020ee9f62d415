"""Class-discriminative learning: all the HCDM's networks take each step together."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.special import expit

from ..._data.sequences import Chunk
from ..._data.survey import TrainingSet
from ..._engine.accumulator import Guide
from ..._engine.class_models import ClassModels
from ..._engine.model import Model
from ..._engine.workers import Batch
from ..._tables.network import (
    Adam,
    MapperEmissions,
    add_noise,
    add_response_gradient,
    descend,
    draw_noise,
    respond_all,
)
from ..._tables.windows import blocks
from ..._utils.ragged import by_class
from ..._utils.typing import Array, Floats, Integers
from ...trellis._passes import NO_ARC_SCORES, best_paths
from .hcdm_objectives import LogLoss, Ratio

# The first four were chosen by cross-validation on the training parts of the benchmark sets.
SEQUENCES_PER_STEP = 4, 16  # the fewest and the most
STEPS_PER_PASS = 32  # a small set is swept again to make these, if its sequences are short
OFFSET_NOISE = 0.6  # drawn once for a sequence, as a share of the noise that each frame gets
CONTRAST = 4.0  # the weight of telling states apart, on the first segmentation
_FRAMES_TO_SWEEP_AGAIN = 2**15
_FRAMES_PER_CHUNK = 1024


class Trainer:
    """The networks of all classes, between passes."""

    def __init__(
        self,
        models: ClassModels[MapperEmissions],
        data: TrainingSet,
        objective: LogLoss | Ratio,
        noise: float,
        seed: int,
    ) -> None:
        self._models, self._data, self._objective = models, data, objective
        self._table = models.model.emissions
        self._adam = Adam.start(np.array([member.weights for member in self._table.members]))
        self._weights = self._adam.weights.reshape(data.n_classes, -1)
        self._order_rng, self._rng = np.random.default_rng(seed).spawn(2)
        self._noise, self._noise_pool = noise, draw_noise(self._rng, noise)
        self._same_graph = by_class(np.diff(models.first_state))
        self._class_batches = [
            Batch(data.sequences, data.weights, graph, *models.columns(label), label)
            for label, graph in enumerate(models.graphs)
        ]

    @property
    def models(self) -> ClassModels[MapperEmissions]:
        pairs = zip(self._table.members, self._weights.astype(float), strict=True)
        members = [member._replace(weights=weights) for member, weights in pairs]
        return replace(self._models, model=Model("viterbi", replace(self._table, members=members)))

    def make_pass(self, rate: float, guide: Guide | None = None) -> float:
        """Step through the sequences in a random order; return the loss on the way."""
        gradient, losses = np.zeros_like(self._weights), []
        for sweep in self.sweeps():
            for chosen in sweep:
                sequences = self._data.sequences[chosen]
                for part in sequences.batches(_FRAMES_PER_CHUNK):
                    chunk = self._models.scaling.pack(sequences[part], self._table.history)
                    self.add_gradient(self._weights, chunk, chosen[part], gradient, guide)
                gradient *= len(sweep)  # an estimate of the whole set's
                descend(self._adam, gradient.ravel(), rate)
            losses.append(self._objective.loss)
        return float(np.mean(losses))

    def sweeps(self) -> Iterator[list[Integers]]:
        """Yield the sequences of each step, for each time that a pass goes through the set."""
        lengths = self._data.sequences.lengths
        size = np.clip(len(lengths) // STEPS_PER_PASS, *SEQUENCES_PER_STEP)
        n_steps = -(-len(lengths) // size)
        n_sweeps = min(STEPS_PER_PASS / n_steps, _FRAMES_TO_SWEEP_AGAIN / lengths.sum())
        for _ in range(int(np.ceil(n_sweeps))):
            yield np.array_split(self._order_rng.permutation(len(lengths)), n_steps)

    def add_gradient(
        self,
        weights: Array,
        chunk: Chunk,
        sequences: Integers,
        gradient: Array,
        guide: Guide | None = None,
    ) -> None:
        """Segment a chunk of these sequences by every class, and add its part of the gradient."""
        mapper, lengths, n_frames = self._table.members[0], chunk.lengths, len(chunk.rows)
        networks = weights, mapper.architecture, mapper.output
        windows = list(self._noisy_windows(chunk, weights.dtype.type))
        responses = np.empty((len(weights), n_frames, mapper.architecture.n_states))
        for block, inputs in windows:
            respond_all(*networks, inputs, responses, block.start)
        if guide is None:
            paths = self._best_paths(responses, chunk)
        else:
            paths = np.array([guide(chunk, batch) for batch in self._class_batches])

        rows = np.arange(0, responses.size, responses.shape[2]).reshape(paths.shape)
        means = np.add.reduceat(responses.take(rows + paths), chunk.offsets[:-1], axis=1) / lengths
        slopes = (self._objective.slopes(sequences, means.T).T / lengths).repeat(lengths, axis=1)
        terms = [(paths, slopes)]
        if guide is not None and isinstance(self._objective, LogLoss):
            labels = self._data.labels[sequences].repeat(lengths)
            shares = (self._objective.weights[sequences] / lengths).repeat(lengths)
            rivals, pushes = self._contrast_states(responses, paths, labels)
            terms = [(paths, slopes - shares * pushes), (rivals, shares * pushes)]
        for (block, inputs), (states, by_response) in product(windows, terms):
            along = states[:, block].copy(), by_response[:, block].copy()
            add_response_gradient(*networks, inputs, *along, gradient)

    def _contrast_states(
        self, responses: Floats, paths: Integers, labels: Integers
    ) -> tuple[Integers, Floats]:
        """Return each frame's best wrong state in its own class, and how hard to push it down.

        Telling classes apart doesn't by itself make a state stand for one part of a sequence.
        """
        frames, n_states = np.arange(len(labels)), np.diff(self._models.first_state)
        states, own = paths[labels, frames], responses[labels, frames]
        wanted = own[frames, states]
        own[frames, states] = -np.inf
        own[np.arange(own.shape[1]) >= n_states[labels, None]] = -np.inf
        rivals, pushes = np.zeros_like(paths), np.zeros(paths.shape)
        rivals[labels, frames] = own.argmax(axis=1)
        pushes[labels, frames] = CONTRAST * expit(own.max(axis=1) - wanted)
        return rivals, pushes

    def _noisy_windows(self, chunk: Chunk, dtype: type) -> Iterator[tuple[slice, Array]]:
        lengths, n_features = chunk.lengths, chunk.buffer.shape[1]
        frames, owners = np.arange(len(chunk.rows)), np.arange(len(lengths)).repeat(lengths)
        # A speaker, a microphone or a starting point moves a whole sequence alike.
        offsets = self._rng.normal(0, OFFSET_NOISE * self._noise, (n_features, len(lengths)))
        for block in blocks(len(frames)):
            windows = self._table.windows(chunk, frames[block], self._table.members[0].lags, dtype)
            add_noise(windows, self._noise_pool, self._rng.random())
            windows[:n_features] += offsets[:, owners[block]]
            windows[n_features] = 1
            yield block, windows

    def _best_paths(self, responses: Floats, chunk: Chunk) -> Integers:
        """Lay classes that have the same graph end to end, as if they were more sequences."""
        n_classes, n_frames, n_states = responses.shape
        paths = np.empty((n_classes, n_frames), np.intp)
        for labels in self._same_graph:
            starts = np.arange(len(labels))[:, None] * n_frames + chunk.offsets[:-1]
            offsets = np.append(starts, len(labels) * n_frames)
            scores = responses if len(labels) == n_classes else responses[labels]
            graph = self._models.graphs[labels[0]]
            found = best_paths(graph, scores.reshape(-1, n_states), NO_ARC_SCORES, offsets, True)
            paths[labels] = found.nodes.reshape(len(labels), n_frames)
        return paths
