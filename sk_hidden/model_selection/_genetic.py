"""The genetic algorithm. A gene is the index of one class's structure."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from .._utils.typing import Floats, Integers

_JUMP = 3  # how many genes of a repeated individual are redrawn, on average


@dataclass(frozen=True)
class GeneticAlgorithm:
    """Roulette selection, uniform crossover, mutation, and an elite that survives unchanged.

    A child that repeats an earlier individual mutates in a few more genes. Without that, a
    population of short chromosomes is soon all copies of one local optimum.
    """

    population_size: int
    n_generations: int
    crossover_rate: float
    mutation_rate: float
    n_elite: int

    def evolve(
        self, fitness_of: Callable[[Integers], Floats], common: Integers, rng: np.random.Generator
    ) -> Iterator[tuple[Integers, Floats]]:
        """Yield the population and its fitness: the founders, then each later generation.

        The founders are all of ``common``, (n_structures, n_classes), and random individuals.
        """
        n_structures, n_classes = common.shape
        n_random = max(0, self.population_size - n_structures)
        population = np.vstack([common, rng.integers(n_structures, size=(n_random, n_classes))])
        population = population.astype(np.min_scalar_type(n_structures))
        known: dict[bytes, float] = {}
        for _ in range(self.n_generations + 1):
            keys = [individual.tobytes() for individual in population]
            if new := {key: index for index, key in enumerate(keys) if key not in known}:
                known.update(zip(new, fitness_of(population[list(new.values())]), strict=True))
            fitness = np.array([known[key] for key in keys])
            yield population, fitness

            children = self._breed(population, fitness, rng)
            rates = np.full((len(children), 1), float(self.mutation_rate))
            if self.mutation_rate > 0:
                rates[[child.tobytes() in known for child in children]] += _JUMP / n_classes
            mutates = rng.random(children.shape) < rates
            children[mutates] = rng.integers(n_structures, size=mutates.sum())
            elite = population[np.argsort(-fitness, kind="stable")[: self.n_elite]]
            population = np.concatenate([elite, children])

    def _breed(self, population: Integers, fitness: Floats, rng: np.random.Generator) -> Integers:
        n_children = self.population_size - self.n_elite
        n_pairs = (n_children + 1) // 2
        parents = population[spin_roulette(fitness, (2, n_pairs), rng)]
        crosses = rng.random((n_pairs, 1)) < self.crossover_rate
        swaps = crosses & (rng.random(parents.shape[1:]) < 0.5)
        return np.concatenate(np.where(swaps, parents[::-1], parents))[:n_children]


def spin_roulette(fitness: Floats, shape: tuple[int, ...], rng: np.random.Generator) -> Integers:
    """Draw individuals in proportion to their lead over the worst, as fitness can be negative."""
    edges = (fitness - fitness.min()).cumsum()
    if edges[-1] == 0:
        return rng.integers(len(fitness), size=shape)
    return edges.searchsorted(rng.random(shape) * edges[-1], "right")
