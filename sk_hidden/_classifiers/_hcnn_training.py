"""Training the HCNN: segmentation and back-propagation in turn, each class by itself."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._emissions._errors import scatter_by_state
from .._emissions._windows import WindowTable
from .._emissions.network import Adam
from .._emissions.network._perceptron import draw_noise
from .._emissions.network._predictor import back_propagate
from .._sequences import Chunk
from .._survey import by_class
from .._training import Guide
from .._typing import Floats
from .._workers import Batch, Workers
from ..trellis._passes import NO_ARC_SCORES, best_paths

T = {"batch": 32, "steps": 128, "decay": 0.0}


class Lesson(NamedTuple):
    """What a class takes to one of its batches."""

    table: WindowTable  # of this class alone
    adam: Adam
    rate: float
    noise: float
    least_steps: int
    seed: tuple[int, ...]
    guide: Guide | None


class Learned(NamedTuple):
    adam: Adam
    score: float  # of the batch's best paths, before the steps
    scatters: Floats  # (n_states, n_features, n_features), of the errors during the steps
    counts: Floats  # (n_states,)


def learn(chunk: Chunk, batch: Batch, lesson: Lesson) -> Learned:
    """Segment a batch, then take steps on its frames in a random order."""
    table, (predictor,) = lesson.table, lesson.table.members
    if lesson.guide is None:
        paths = best_paths(batch.graph, table.score(chunk), NO_ARC_SCORES, chunk.offsets, True)
        score, path = paths.scores.sum(), paths.nodes
    else:
        score, path = 0.0, lesson.guide(chunk, batch)

    rng, n_frames = np.random.default_rng(lesson.seed), len(path)
    n_steps = max(lesson.least_steps, -(-n_frames // T["batch"]))
    frames = (rng.permutation(n_steps * T["batch"]) % n_frames).reshape(n_steps, -1)
    states, weights = path[frames], table.frame_weights(chunk)[frames]
    adam = Adam(*map(np.copy, lesson.adam))  # a task that is run again must start afresh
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
        draw_noise(rng, lesson.noise),
        rng.random(n_steps),
        lesson.rate,
        T["decay"],
    )
    states, weights = states.ravel(), weights.ravel() * n_frames / frames.size
    scatters = scatter_by_state(
        errors.reshape(frames.size, -1).T, weights, states, predictor.n_states
    )
    return Learned(adam, float(score), scatters, np.bincount(states, weights, predictor.n_states))


class Trainer:
    """The networks of all classes, between passes."""

    def __init__(self, table: WindowTable, workers: Workers, noise: float, seed: int) -> None:
        self.table, self._workers, self._noise, self._seed = table, workers, noise, seed
        self._adams = [Adam.start(member.weights) for member in table.members]
        self._batches = by_class(np.array([batch.group for batch in workers.batches]))
        self._n_passes = 0

    def make_pass(self, rates: dict[int, float], guide: Guide | None = None) -> dict[int, float]:
        """Train these classes, each at its own rate; return the total scores that they had."""
        members = list(self.table.members)
        found: dict[int, list[Learned]] = {label: [] for label in rates}
        # A class takes its batches in turn, so each round has one batch of every class.
        for turn in range(max(len(self._batches[label]) for label in rates)):
            labels = [label for label in rates if turn < len(self._batches[label])]
            tasks = []
            for label in labels:
                lesson = Lesson(
                    replace(self.table, members=[members[label]]),
                    self._adams[label],
                    rates[label],
                    self._noise,
                    T["steps"] if len(self._batches[label]) == 1 else 1,
                    (self._seed, self._n_passes, turn),
                    guide,
                )
                tasks.append((int(self._batches[label][turn]), (lesson,)))
            for label, learned in zip(labels, self._workers.map(learn, tasks), strict=True):
                self._adams[label] = learned.adam
                found[label].append(learned)
        for label, parts in found.items():
            measure = members[label].measure.update(
                sum(p.scatters for p in parts), sum(p.counts for p in parts)
            )
            members[label] = replace(
                members[label], weights=self._adams[label].weights.astype(float), measure=measure
            )
        self.table, self._n_passes = replace(self.table, members=members), self._n_passes + 1
        return {label: sum(part.score for part in parts) for label, parts in found.items()}
