"""From the folds' results to the table that is searched, and to ``cv_results_``."""

from __future__ import annotations

from statistics import mode
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from .._engine.wlrm import Saturation
from .._utils.typing import Array, Floats, Integers
from ._folds import Result
from ._structures import Structure
from ._table import ScoreTable


class Results(NamedTuple):
    by_fold: list[list[Result]]  # each with one for every structure
    labels: list[Integers]  # of each fold's test sequences
    weights: list[Floats]

    def of_structures(self, structures: Integers) -> Results:
        return self._replace(by_fold=[[fold[s] for s in structures] for fold in self.by_fold])

    def like(self, home: int) -> Integers:
        """Return the structures that chose the same topology as this one, so that they can mix."""
        by_structure = zip(*self.by_fold, strict=True)
        topologies = np.array([mode(r.decisions.topology for r in own) for own in by_structure])
        return np.flatnonzero(topologies == topologies[home])

    def table(self) -> ScoreTable:
        lengths = np.concatenate([fold[0].decisions.lengths for fold in self.by_fold])
        fewest = np.max([[r.decisions.fewest_frames for r in fold] for fold in self.by_fold], 0)
        if not ((fewest.min() <= lengths) & (lengths < fewest.max())).any():
            fewest[:] = 1  # every structure treats each sequence alike

        def columns(fold: list[Result]) -> Floats:
            tables = [result.decisions for result in fold]
            free = [each.free_scores + each.biases for each in tables if fewest.max() > 1]
            return np.array([each.scores + each.biases for each in tables] + free)

        blocks = zip(map(columns, self.by_fold), self.labels, self.weights, strict=True)
        return ScoreTable.from_blocks(blocks)._replace(lengths=lengths, fewest_frames=fewest)

    def own_scores(self) -> Floats:
        """Return how well each structure fits each sequence, (n_sequences, n_structures)."""
        return np.concatenate(
            [
                np.column_stack([r.decisions.scores[np.arange(len(own)), own] for r in fold])
                for fold, own in zip(self.by_fold, self.labels, strict=True)
            ]
        )

    def describe(
        self, structures: list[Structure], table: ScoreTable, saturation: Saturation
    ) -> dict[str, Array]:
        """Return a row for each common structure, in the manner of ``GridSearchCV``."""
        values = saturation.weigh(table.margins(table.common))
        folds = np.repeat(np.arange(len(self.labels)), list(map(len, self.labels)))
        totals = np.array([np.bincount(folds, table.weights * column) for column in values.T]).T
        with np.errstate(invalid="ignore"):  # a fold of no weight has no score
            by_fold = totals / np.bincount(folds, table.weights)[:, None]
        fitness = totals.sum(axis=0)
        times = {
            name: np.array([[getattr(result, name) for result in fold] for fold in self.by_fold])
            for name in ("fit_time", "score_time")
        }
        return {
            **{
                f"param_{name}": np.fromiter((row[name] for row in structures), dtype=object)
                for name in structures[0]
            },
            "fitness": fitness,
            "accuracy": table.accuracy(table.common),
            **{f"split{index}_test_score": scores for index, scores in enumerate(by_fold)},
            "mean_test_score": fitness / table.weights.sum(),
            "std_test_score": np.nanstd(by_fold, axis=0),
            "rank_test_score": rankdata(-fitness, method="min"),
            **{f"mean_{name}": seconds.mean(axis=0) for name, seconds in times.items()},
            **{f"std_{name}": seconds.std(axis=0) for name, seconds in times.items()},
        }
