"""Every reference's margin over every rival, under any choice of structures."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from ..._engine.wlrm import Saturation
from ..._utils.ragged import offsets_of
from ..._utils.typing import Floats, Integers

_MAX_SWEEPS = 10


class MarginTable(NamedTuple):
    """A path's score is a sum over its units, so a margin is a sum over the genes.

    A *gene* is the structure of some units that choose together. An *individual* holds one for
    each, and a *population* is an array of shape (n_individuals, n_genes).
    """

    terms: csr_array  # (n_rivals, n_genes * n_structures)
    constants: Floats  # (n_rivals,): the part that comes from the arcs and the words
    n_rivals: Integers  # (n_utterances,): at least one

    @classmethod
    def concatenate(cls, tables: Sequence[MarginTable]) -> MarginTable:
        terms, constants, n_rivals = zip(*tables, strict=True)
        return cls(vstack(terms, format="csr"), np.concatenate(constants), np.concatenate(n_rivals))

    def margins(self, population: Integers) -> Floats:
        """Return each utterance's margin over its best rival, (n_utterances, n_individuals)."""
        n_individuals, n_genes = population.shape
        chosen = np.zeros((n_genes, self.terms.shape[1] // n_genes, n_individuals))
        chosen[np.arange(n_genes), population, np.arange(n_individuals)[:, None]] = 1.0
        margins = self.terms @ chosen.reshape(-1, n_individuals) + self.constants[:, None]
        return np.minimum.reduceat(margins, offsets_of(self.n_rivals)[:-1])

    def fitness(self, population: Integers, saturation: Saturation) -> Floats:
        """Return each individual's sum of weighted likelihood ratios."""
        return saturation.weigh(self.margins(population)).sum(axis=0)

    def settle(
        self,
        individual: Integers,
        home: Integers,
        groups: list[Integers],
        saturation: Saturation,
        min_evidence: float,
    ) -> Integers:
        """Give each group of genes in turn its best structure, with the others held still.

        A gain that rests on one or two utterances is luck, so a group leaves the structure that
        it has in ``home`` only for a gain of ``min_evidence`` standard errors.
        """
        individual, n_structures = individual.copy(), self.terms.shape[1] // len(individual)
        for _ in range(_MAX_SWEEPS):
            before = individual.copy()
            for genes in groups:
                variants = np.tile(individual, (n_structures, 1))
                variants[:, genes] = np.arange(n_structures)[:, None]
                values = saturation.weigh(self.margins(variants))
                gains = values - values[:, [home[genes[0]]]]
                totals, errors = gains.sum(axis=0), np.linalg.norm(gains, axis=0)
                earned = totals * (totals > min_evidence * errors)
                individual[genes] = earned.argmax() if earned.any() else home[genes]
            if np.array_equal(individual, before):
                break
        return individual
