"""Training the HCNN: segmentation and back-propagation in turn, each class by itself."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._data.sequences import Chunk
from ..._engine.accumulator import Guide
from ..._engine.workers import Batch, Task, Workers
from ..._tables.errors import scatter_by_state
from ..._tables.network import Adam, NetworkPredictor, back_propagate, draw_noise
from ..._tables.windows import Blur, WindowTable
from ..._utils.ragged import by_class
from ..._utils.typing import Floats
from ...trellis._passes import NO_ARC_SCORES, best_paths

Networks = WindowTable[NetworkPredictor]

# Chosen by cross-validation on the training parts of the benchmark sets.
FRAMES_PER_STEP = 32
LEAST_STEPS_PER_PASS = 128  # so a small class sees its frames several times


class StepPlan(NamedTuple):
    """One class's network and optimiser, with the settings for its steps on one batch."""

    table: Networks  # of this class alone
    adam: Adam
    rate: float
    blur: Blur
    least_steps: int
    seed: tuple[int, ...]
    guide: Guide | None


class BatchResult(NamedTuple):
    """What the steps on one batch left."""

    adam: Adam
    score: float  # of the batch's best paths, before the steps
    scatters: Floats  # (n_states, n_blocks, width, width), of the errors during the steps
    counts: Floats  # (n_states,)

    def after(self, earlier: BatchResult) -> BatchResult:
        """Return the result of the earlier batches and this one together."""
        scatters, counts = earlier.scatters + self.scatters, earlier.counts + self.counts
        return BatchResult(self.adam, earlier.score + self.score, scatters, counts)


def train_batch(chunk: Chunk, batch: Batch, plan: StepPlan) -> BatchResult:
    """Segment a batch, then take steps on its frames in a random order."""
    table, (predictor,) = plan.table, plan.table.members
    if plan.guide is None:
        assert not isinstance(batch.graph, list)
        paths = best_paths(batch.graph, table.score(chunk), NO_ARC_SCORES, chunk.offsets, True)
        score, path = float(paths.scores.sum()), paths.nodes
    else:
        score, path = 0.0, plan.guide(chunk, batch)

    rng, n_frames = np.random.default_rng(plan.seed), len(path)
    n_steps = max(plan.least_steps, -(-n_frames // FRAMES_PER_STEP))
    frames = (rng.permutation(n_steps * FRAMES_PER_STEP) % n_frames).reshape(n_steps, -1)
    states, weights = path[frames], table.frame_weights(chunk)[frames]
    noise = draw_noise(rng, 1.0)
    adam = Adam(*map(np.copy, plan.adam))  # a task that is run again must start afresh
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
        noise,
        np.sqrt(np.broadcast_to(plan.blur.past, chunk.buffer.shape[1]), dtype=np.float32),
        noise[::-1] * np.float32(plan.blur.offset**0.5),
        rng.random(n_steps),
        plan.rate,
    ).reshape(frames.size, -1)
    posteriors = np.zeros((frames.size, predictor.n_states))
    posteriors[np.arange(frames.size), states.ravel()] = weights.ravel() * n_frames / frames.size
    blocks = errors.T.reshape(-1, predictor.measure.width, frames.size)
    scatters, counts = scatter_by_state(blocks, posteriors), posteriors.sum(axis=0)
    return BatchResult(adam, score, scatters, counts)


class Trainer:
    """The networks of all classes, between passes.

    Every class draws from the same seed, so that none depends on which others there are.
    """

    def __init__(self, table: Networks, workers: Workers, blurs: list[Blur], seed: int) -> None:
        self.table, self._workers, self._blurs, self._seed = table, workers, blurs, seed
        self._adams = [Adam.start(member.weights) for member in table.members]
        self._batches = by_class(np.array([batch.group for batch in workers.batches]))
        self._n_passes = 0

    def make_pass(self, rates: dict[int, float], guide: Guide | None = None) -> dict[int, float]:
        """Train these classes, each at its own rate; return the total scores that they had."""
        totals: dict[int, BatchResult] = {}
        # A class takes its batches one after another, so a round has one from each class.
        for turn in range(max(len(self._batches[label]) for label in rates)):
            labels = [label for label in rates if turn < len(self._batches[label])]
            tasks = [self._task(label, turn, rates[label], guide) for label in labels]
            for label, result in zip(labels, self._workers.map(train_batch, tasks), strict=True):
                self._adams[label] = result.adam
                totals[label] = result.after(totals[label]) if turn else result

        members = list(self.table.members)
        for label, total in totals.items():
            members[label] = replace(
                members[label],
                weights=self._adams[label].weights.astype(float),
                measure=members[label].measure.update(total.scatters, total.counts),
            )
        self.table, self._n_passes = replace(self.table, members=members), self._n_passes + 1
        return {label: total.score for label, total in totals.items()}

    def _task(self, label: int, turn: int, rate: float, guide: Guide | None) -> Task:
        plan = StepPlan(
            replace(self.table, members=[self.table.members[label]]),
            self._adams[label],
            rate,
            self._blurs[label],
            LEAST_STEPS_PER_PASS if turn == 0 else 1,
            (self._seed, self._n_passes, turn),
            guide,
        )
        return int(self._batches[label][turn]), (plan,)
