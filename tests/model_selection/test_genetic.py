from functools import partial
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sk_hidden._engine.wlrm import Saturation
from sk_hidden.model_selection._genetic import GeneticAlgorithm, spin_roulette
from sk_hidden.model_selection._table import ScoreTable

PAPER = {
    "population_size": 100,
    "n_generations": 300,
    "crossover_rate": 0.8,
    "mutation_rate": 0.001,
    "n_elite": 1,
}
LIMITS = Saturation(1.0, 2.0)


def simulate(seed, n_structures, n_classes, n=60):
    rng = np.random.default_rng(seed)
    labels = rng.integers(n_classes, size=n)
    scores = rng.normal(size=(n_structures, n, n_classes)) + 2 * rng.normal(size=(n, n_classes))
    scores[:, np.arange(n), labels] += 1
    return scores, labels, rng.integers(1, 4, n).astype(float)


def plain_margins(scores, labels, individual):
    chosen = scores[individual, :, np.arange(len(individual))].T
    pairs = zip(chosen, labels, strict=True)
    return np.array([row[label] - np.delete(row, label).max() for row, label in pairs])


def evolve(table, seed=0, **changes):
    algorithm = GeneticAlgorithm(**PAPER | changes)
    fitness_of = partial(table.fitness, saturation=LIMITS)
    return list(algorithm.evolve(fitness_of, table.common, np.random.default_rng(seed)))


@given(st.integers(0, 99), st.integers(1, 4), st.integers(2, 7), st.booleans())
def test_dropping_rivals_changes_no_margin(seed, n_structures, n_classes, with_ties):
    scores, labels, weights = simulate(seed, n_structures, n_classes, n=20)
    scores = scores.round() if with_ties else scores
    halves = slice(7), slice(7, None)
    table = ScoreTable.from_blocks((scores[:, h], labels[h], weights[h]) for h in halves)
    population = np.random.default_rng(seed).integers(n_structures, size=(3, n_classes))
    margins = np.array([plain_margins(scores, labels, individual) for individual in population])
    np.testing.assert_allclose(table.margins(population).T, margins)
    limits = np.where(margins > 0, *LIMITS)
    weighted = 2 * limits / (1 + np.exp(-2 * margins / limits)) - limits
    np.testing.assert_allclose(table.fitness(population, LIMITS), weighted @ weights, atol=1e-9)


def test_a_class_touches_only_its_rows():
    table = ScoreTable.from_blocks([simulate(0, 2, 12)])
    for label in range(12):
        before, after = table.margins(np.array([np.zeros(12), np.arange(12) == label])).T
        assert set(np.flatnonzero(before != after)) <= set(table.rows_of(label))
        assert len(table.rows_of(label)) < 40


def test_fitness_adds_up_over_blocks():
    scores, labels, weights = simulate(0, 3, 4, n=500)
    table = ScoreTable.from_blocks([(scores, labels, weights)])
    population = np.random.default_rng(0).integers(3, size=(100, 4))
    expected = weights @ LIMITS.weigh(table.margins(population))
    np.testing.assert_allclose(table.fitness(population, LIMITS), expected)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("n_structures", "n_classes"), [(3, 4), (4, 6), (2, 12)])
def test_finds_the_enumerated_optimum(seed, n_structures, n_classes):
    table = ScoreTable.from_blocks([simulate(seed, n_structures, n_classes)])
    everyone = np.array(list(product(range(n_structures), repeat=n_classes)))
    _, fitness = evolve(table, seed)[-1]
    assert fitness.max() == pytest.approx(table.fitness(everyone, LIMITS).max())


@pytest.mark.parametrize("population_size", [3, 20])
def test_founders_hold_every_common_structure_and_the_elite_survives(population_size):
    table = ScoreTable.from_blocks([simulate(0, 5, 9)])
    generations = evolve(table, population_size=population_size, n_generations=30)
    assert len(generations) == 31
    assert generations[0][0][:5].tolist() == [[structure] * 9 for structure in range(5)]
    assert len(generations[-1][0]) == population_size
    assert (np.diff([fitness.max() for _, fitness in generations]) >= 0).all()


@pytest.mark.parametrize("crossover_rate", [0, 1])
def test_without_mutation_only_crossover_makes_anything_new(crossover_rate):
    table = ScoreTable.from_blocks([simulate(0, 5, 9)])
    (founders, _), (children, _) = evolve(
        table, n_generations=1, mutation_rate=0, crossover_rate=crossover_rate
    )
    new = set(map(tuple, children)) - set(map(tuple, founders))
    assert len(new) > 80 if crossover_rate else not new


def test_roulette_follows_negative_fitness():
    rng = np.random.default_rng(0)
    drawn = spin_roulette(np.array([-7.0, -10, -9]), (20_000,), rng)
    np.testing.assert_allclose(np.bincount(drawn) / 20_000, [0.75, 0, 0.25], atol=0.01)
    assert set(spin_roulette(np.full(3, -1.0), (50,), rng)) == {0, 1, 2}
