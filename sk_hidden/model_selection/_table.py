"""Class scores under every structure, cut down to what a search can need."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .._engine.wlrm import Saturation
from .._utils.jit import kernel
from .._utils.typing import Floats, Integers

_MARGINS_PER_BLOCK = 2**14  # so that a block is still in the cache when it is weighed


class ScoreTable(NamedTuple):
    """For each sequence, the scores of its own class and of the classes that could be its rival.

    An *individual* gives each class a structure, and a *population* is an array of shape
    (n_individuals, n_classes).

    If a sequence is too short for one class's structure, all its paths may end anywhere. A table
    that has such sequences has a second column for each structure, with those scores.
    """

    labels: Integers  # (n_sequences,)
    weights: Floats  # (n_sequences,)
    own_scores: Floats  # (n_sequences, n_columns)
    offsets: Integers  # (n_sequences + 1,): where each sequence's rivals start
    rivals: Integers  # (n_entries,)
    rival_scores: Floats  # (n_entries, n_columns)
    n_classes: int
    lengths: Integers  # (n_sequences,)
    fewest_frames: Integers  # (n_structures,): what a sequence needs to reach the last state

    @classmethod
    def from_blocks(cls, blocks: Iterable[tuple[Floats, Integers, Floats]]) -> ScoreTable:
        """Gather ``(scores, labels, weights)``, with scores (n_columns, n_rows, n_classes)."""
        parts = []
        for scores, labels, weights in blocks:
            rows = np.arange(len(labels))
            worst, best = scores.min(axis=0), scores.max(axis=0)
            worst[rows, labels] = best[rows, labels] = -np.inf
            # A class whose best score is below another's worst is never the best rival.
            contends = (best >= worst.max(axis=1, keepdims=True)) & (best > -np.inf)
            sequences, rivals = contends.nonzero()
            own, others = scores[:, rows, labels].T, scores[:, sequences, rivals].T
            parts.append((labels, weights, own, contends.sum(axis=1), rivals, others))
        labels, weights, own, counts, rivals, others = (
            np.ascontiguousarray(np.concatenate(column)) for column in zip(*parts, strict=True)
        )
        offsets = np.concatenate([[0], counts.cumsum()])
        unlimited = np.ones_like(labels), np.ones(len(scores), dtype=np.intp)
        return cls(labels, weights, own, offsets, rivals, others, scores.shape[2], *unlimited)

    @property
    def n_structures(self) -> int:
        return len(self.fewest_frames)

    @property
    def common(self) -> Integers:
        """The population of individuals that give all classes the same structure."""
        return np.arange(self.n_structures)[:, None].repeat(self.n_classes, axis=1)

    def rows_of(self, label: int) -> Integers:
        """Return the sequences whose margin can depend on this class's structure."""
        as_rival = self.offsets.searchsorted(np.flatnonzero(self.rivals == label), "right") - 1
        may_be_short = self.lengths < self.fewest_frames.max()
        return np.union1d(np.flatnonzero((self.labels == label) | may_be_short), as_rival)

    def margins(self, population: Integers, rows: Integers | None = None) -> Floats:
        """Return the margins of all or some sequences, (n_rows, n_individuals)."""
        rows = np.arange(len(self.labels)) if rows is None else rows
        genes = np.asarray(population.T, dtype=np.uint32, order="C")
        out = np.empty((len(rows), len(population)))
        _fill_margins(self, genes, self.fewest_frames[genes].max(axis=0), rows, out)
        return out

    def fitness(self, population: Integers, saturation: Saturation) -> Floats:
        """Return each individual's sum of weighted likelihood ratios."""
        population = np.asarray(population, dtype=np.uint32, order="F")
        rows, total = np.arange(len(self.labels)), np.zeros(len(population))
        step = max(1, _MARGINS_PER_BLOCK // len(population))
        for start in range(0, len(rows), step):
            block = slice(start, start + step)
            total += self.weights[block] @ saturation.weigh(self.margins(population, rows[block]))
        return total

    def accuracy(self, population: Integers) -> Floats:
        """Return the share of sequences in which each individual scores the true class highest."""
        return self.weights @ (self.margins(population) > 0) / self.weights.sum()


@kernel
def _fill_margins(
    table: ScoreTable, genes: Integers, fewest_frames: Integers, rows: Integers, out: Floats
) -> None:
    """Individuals are the inner loop, so a sequence's scores are read once for them all."""
    n_individuals = genes.shape[1]
    best = np.empty(n_individuals)
    shifts, n_structures = np.empty(n_individuals, np.uint32), len(table.fewest_frames)
    for position, row in enumerate(rows):
        for i in range(n_individuals):
            shifts[i] = n_structures if table.lengths[row] < fewest_frames[i] else 0
        best[:] = -np.inf
        for entry in range(table.offsets[row], table.offsets[row + 1]):
            rival = table.rivals[entry]
            for i in range(n_individuals):
                score = table.rival_scores[entry, genes[rival, i] + shifts[i]]
                best[i] = score if score > best[i] else best[i]
        label = table.labels[row]
        for i in range(n_individuals):
            own = table.own_scores[row, genes[label, i] + shifts[i]]
            out[position, i] = own - best[i] if own > -np.inf else own
