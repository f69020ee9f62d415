"""The genetic algorithm at the paper's size, against scoring each individual with NumPy.

NumPy would need most of an hour, so it scores a sample of the individuals that the algorithm
scored, and its time is scaled up to their number.
"""

import resource

import numpy as np
from _common import report, timed

from sk_hidden._engine.wlrm import Saturation
from sk_hidden.model_selection._genetic import GeneticAlgorithm
from sk_hidden.model_selection._table import ScoreTable

N_CLASSES, N_STRUCTURES, N_SEQUENCES, N_CLOSE, N_FOLDS = 392, 6, 50_000, 4, 5
SATURATION = Saturation(70.0, 70.0)

rng = np.random.default_rng(0)
labels = rng.integers(N_CLASSES, size=N_SEQUENCES)
rows = np.arange(N_SEQUENCES)
close = (np.arange(N_CLASSES)[:, None] + rng.integers(1, N_CLASSES, (N_CLASSES, N_CLOSE)))[labels]
scores = rng.normal(0, 10, (N_STRUCTURES, N_SEQUENCES, N_CLASSES))
scores += rng.normal(-300, 40, (N_SEQUENCES, N_CLASSES))
scores[:, rows[:, None], close % N_CLASSES] += 220
scores[:, rows, labels] += 300 + rng.normal(0, 5, (N_STRUCTURES, N_CLASSES))[:, labels]
scored = []


def search():
    folds = [slice(fold[0], fold[-1] + 1) for fold in np.split(rows, N_FOLDS)]
    table = ScoreTable.from_blocks(
        (scores[:, fold], labels[fold], np.ones(len(labels[fold]))) for fold in folds
    )

    def fitness_of(population):
        fitness = table.fitness(population, SATURATION)
        scored.extend(zip(population, fitness, strict=True))
        return fitness

    algorithm = GeneticAlgorithm(100, 300, 0.8, 0.001, 1)
    return [fitness.max() for _, fitness in algorithm.evolve(fitness_of, table.common, rng)]


def numpy_fitness(individual):
    chosen = by_class[individual, np.arange(N_CLASSES)]
    own = chosen[labels, rows]
    chosen[labels, rows] = -np.inf
    margins = own - chosen.max(axis=0)
    limits = np.where(margins > 0, *SATURATION)
    return np.sum(2 * limits / (1 + np.exp(-2 * margins / limits)) - limits)


ours, best = timed(search, repeats=1)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20

by_class = np.ascontiguousarray(scores.transpose(0, 2, 1))  # the layout that suits NumPy best
individuals, fitness = zip(*scored[:: len(scored) // 40], strict=True)
theirs, expected = timed(lambda: [numpy_fitness(individual) for individual in individuals], 2)
np.testing.assert_allclose(fitness, expected, rtol=1e-10)

note = f"same fitness; peak {peak:.2f} GiB, of which the scores are {scores.nbytes / 2**30:.2f}"
report(f"{len(scored)} individuals", ours, theirs * len(scored) / len(individuals), "NumPy", note)
print(f"best fitness: {best[0]:.0f} among the founders, {best[-1]:.0f} at the end")
