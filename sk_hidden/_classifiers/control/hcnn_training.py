"""Training the HCNN: segmentation and back-propagation in turn, each class by itself."""

from __future__ import annotations

from dataclasses import replace
from operator import add
from typing import NamedTuple

import numpy as np

from ..._data.sequences import Chunk
from ..._engine.accumulator import Guide
from ..._engine.workers import Batch, Task, Workers
from ..._tables.errors import scatter_by_state
from ..._tables.network import Adam, back_propagate, draw_noise
from ..._tables.windows import Blur, WindowTable
from ..._utils.ragged import by_class
from ..._utils.typing import Floats
from ...trellis._passes import NO_ARC_SCORES, best_paths

FRAMES_PER_STEP = 32
LEAST_STEPS_PER_PASS = 128  # so a small class sees its frames several times


class Minibatch(NamedTuple):
    """What a class takes to one of its batches."""

    table: WindowTable  # of this class alone
    adam: Adam
    rate: float
    blur: Blur
    least_steps: int
    seed: tuple[int, ...]
    guide: Guide | None


class Learned(NamedTuple):
    adam: Adam
    score: float  # of the batch's best paths, before the steps
    scatters: Floats  # (n_states, n_features, n_features), of the errors during the steps
    counts: Floats  # (n_states,)


def learn(chunk: Chunk, batch: Batch, minibatch: Minibatch) -> Learned:
    """Segment a batch, then take steps on its frames in a random order."""
    table, (predictor,) = minibatch.table, minibatch.table.members
    if minibatch.guide is None:
        assert not isinstance(batch.graph, list)
        paths = best_paths(batch.graph, table.score(chunk), NO_ARC_SCORES, chunk.offsets, True)
        score, path = float(paths.scores.sum()), paths.nodes
    else:
        score, path = 0.0, minibatch.guide(chunk, batch)

    rng, n_frames = np.random.default_rng(minibatch.seed), len(path)
    n_steps = max(minibatch.least_steps, -(-n_frames // FRAMES_PER_STEP))
    frames = (rng.permutation(n_steps * FRAMES_PER_STEP) % n_frames).reshape(n_steps, -1)
    states, weights = path[frames], table.frame_weights(chunk)[frames]
    noise = draw_noise(rng, 1.0)
    adam = Adam(*map(np.copy, minibatch.adam))  # a task that is run again must start afresh
    errors = back_propagate(
        adam,
        predictor.architecture,
        chunk,
        predictor.lags,
        table.padding,
        frames,
        states,
        weights.astype(np.float32),
        predictor.measure.feature_weights.astype(np.float32),
        noise * np.float32(minibatch.blur.past**0.5),
        noise[::-1] * np.float32(minibatch.blur.offset**0.5),
        rng.random(n_steps),
        minibatch.rate,
    ).reshape(frames.size, -1)
    states, weights = states.ravel(), weights.ravel() * n_frames / frames.size
    scatters = scatter_by_state(errors.T, weights, states, predictor.n_states)
    counts = np.bincount(states, weights, predictor.n_states).astype(float)
    return Learned(adam, score, scatters, counts)


class Trainer:
    """The networks of all classes, between passes.

    Every class draws from the same seed, so that none depends on which others there are.
    """

    def __init__(self, table: WindowTable, workers: Workers, blurs: list[Blur], seed: int) -> None:
        self.table, self._workers, self._blurs, self._seed = table, workers, blurs, seed
        self._adams = [Adam.start(member.weights) for member in table.members]
        self._batches = by_class(np.array([batch.group for batch in workers.batches]))
        self._n_passes = 0

    def make_pass(self, rates: dict[int, float], guide: Guide | None = None) -> dict[int, float]:
        """Train these classes, each at its own rate; return the total scores that they had."""
        sums = dict.fromkeys(rates, (0.0, 0.0, 0.0))
        # A class takes its batches one after another, so a round has one from each class.
        for turn in range(max(len(self._batches[label]) for label in rates)):
            labels = [label for label in rates if turn < len(self._batches[label])]
            tasks = [self._task(label, turn, rates[label], guide) for label in labels]
            for label, learned in zip(labels, self._workers.map(learn, tasks), strict=True):
                self._adams[label] = learned.adam
                sums[label] = tuple(map(add, sums[label], learned[1:]))

        members = list(self.table.members)
        for label, (_, scatters, counts) in sums.items():
            members[label] = replace(
                members[label],
                weights=self._adams[label].weights.astype(float),
                measure=members[label].measure.update(scatters, counts),
            )
        self.table, self._n_passes = replace(self.table, members=members), self._n_passes + 1
        return {label: score for label, (score, _, _) in sums.items()}

    def _task(self, label: int, turn: int, rate: float, guide: Guide | None) -> Task:
        minibatch = Minibatch(
            replace(self.table, members=[self.table.members[label]]),
            self._adams[label],
            rate,
            self._blurs[label],
            LEAST_STEPS_PER_PASS if turn == 0 else 1,
            (self._seed, self._n_passes, turn),
            guide,
        )
        return int(self._batches[label][turn]), (minibatch,)
