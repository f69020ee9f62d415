"""What every table must do. A family joins by being registered, and by a formula in ``NAIVE``."""

import pickle
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import logsumexp

from sk_hidden import HCDMClassifier, HCLPClassifier, HCNNClassifier, PHMMClassifier, Sequences
from sk_hidden._engine.recall import recalled
from sk_hidden._tables.categorical import CategoricalEmissions
from sk_hidden._tables.families import FAMILIES
from sk_hidden._tables.gaussian import GaussianEmissions
from sk_hidden._tables.linear import LinearEmissions
from sk_hidden._tables.poisson import PoissonEmissions
from sk_hidden._tables.product import ProductEmissions
from sk_hidden._tables.protocol import MixtureTable

SHAPE = {"n_states": [2, 3, 2], "topology": "linear", "max_iter": 2, "tol": 0, "random_state": 0}
GENERATIVE = {**SHAPE, "n_mix": 2, "lag": [1, 2, 3], "conditioning": 0.7, "criterion": "likelihood"}
# The number of features in the data, and the classifier that makes the table.
CASES = {
    **{
        name: (2 if family.is_joint else 1, PHMMClassifier(emissions=name, **GENERATIVE))
        for name, family in FAMILIES.items()
    },
    "mixed": (2 * len(FAMILIES), PHMMClassifier(emissions=2 * list(FAMILIES), **GENERATIVE)),
    "linear": (2, HCLPClassifier(**SHAPE)),
    "predictor": (2, HCNNClassifier(hidden_units=3, **SHAPE)),
    "mapper": (2, HCDMClassifier(hidden_units=3, **SHAPE)),
}
EMISSIONS = [*FAMILIES, "mixed"]
every_table = pytest.mark.parametrize("name", CASES)
trainable = pytest.mark.parametrize("name", [*EMISSIONS, "linear"])
generative = pytest.mark.parametrize("name", EMISSIONS)


@cache
def fitted(name):
    """Return class models, and the training sequences as their tables see them."""
    n_features, classifier = CASES[name]
    rng, y = np.random.default_rng(0), np.arange(18) % 3
    if FAMILIES[name if name in FAMILIES else "gaussian"].reads == "real" and name != "mixed":
        X = [rng.normal(label, size=(rng.integers(9, 20), n_features)) for label in y]
    else:
        X = [rng.poisson(2 + label, (rng.integers(9, 20), n_features)) for label in y]
    models = classifier.fit(X, y)._models
    scaled = [models.scaling.pack(classifier._check_input([x])).buffer for x in X]
    return models, Sequences.from_arrays(scaled)


def score(table, sequences, states):
    return table.scorer(np.asarray(states)).score(sequences.pack(table.history))


def gather(table, sequences, states, posteriors):
    chunk, scorer = sequences.pack(table.history), table.scorer(states)
    statistics = table.empty_statistics()
    statistics[scorer.rows] += scorer.gather(chunk, scorer.evaluate(chunk)[1], posteriors)
    return statistics


def naive_gaussian(table, state, x):
    def log_density(values, part):
        own = table.owners == state
        densities = [
            stats.multivariate_normal.logpdf(values, mean[0, part], covariance[0, part, part])
            for mean, covariance in zip(table.means[own], table.covariances[own], strict=True)
        ]
        return logsumexp(table.log_weights[own] + densities)

    lag, then, now = table.lags[state], slice(table.width), slice(table.width, None)
    if len(x) <= lag:
        return (2 - table.conditioning) * log_density(x[-1], now)
    pair = log_density(np.r_[x[-1 - lag], x[-1]], slice(None))
    return pair - table.conditioning * log_density(x[-1 - lag], then)


def naive_categorical(table, state, x):
    owner = table.first_state.searchsorted(state, "right") - 1
    block, place = table.blocks[owner], state - table.first_state[owner]
    grams = [()]
    for key in block.grams.keys[1:].tolist():
        grams.append((*grams[key >> 32], key % 2**32))

    def log_probability(gram):
        if gram in grams:
            return block.log_probabilities[grams.index(gram), place]
        backoff = block.log_backoffs[grams.index(gram[:-1]), place] if gram[:-1] in grams else 0
        return backoff + (log_probability(gram[1:]) if gram[1:] else table.log_base[gram[0]])

    return log_probability(tuple(x[-1 - table.lags[state] :, 0].astype(int).tolist()))


def naive_linear(table, state, x):
    owner = table.first_state.searchsorted(state, "right") - 1
    member, place = table.members[owner], state - table.first_state[owner]
    start = x[0] if table.padding is None else table.padding
    past = [x[-1 - lag] if lag < len(x) else start for lag in member.lags]
    error = x[-1] - member.weights[place] @ np.concatenate([[1.0], *past])
    measure = member.measure
    return -np.sum((measure.transforms[place] @ error) ** 2) - measure.penalties[place]


def naive(table, state, x):
    """Score the last frame of ``x`` in one state."""
    return NAIVE[type(table)](table, state, x)


# The networks' formulas are checked with their gradients, in the tests of their classifiers.
NAIVE = {
    GaussianEmissions: naive_gaussian,
    CategoricalEmissions: naive_categorical,
    PoissonEmissions: lambda table, state, x: stats.poisson.logpmf(x[-1], table.rates[state]).sum(),
    ProductEmissions: lambda table, state, x: sum(
        naive(factor, state, x[:, features]) for features, factor in table.factors
    ),
    LinearEmissions: naive_linear,
}


@trainable
def test_scores_follow_the_naive_formula(name):
    models, sequences = fitted(name)
    table, states, two = models.model.emissions, range(7), sequences[:2].cut([0, 1], [0, 0], [7, 7])
    expected = [
        [naive(table, state, x[: time + 1]) for state in states] for x in two for time in range(7)
    ]
    assert_allclose(score(table, two, states), expected, rtol=1e-9)


@every_table
def test_a_stretch_scores_as_it_does_within_its_sequence(name):
    models, sequences = fitted(name)
    table, states = models.model.emissions, range(7)
    stretches = sequences.cut([0, 0], [1, 6], [6, 9])
    assert_allclose(score(table, stretches, states), score(table, sequences[:1], states)[1:9])


@every_table
def test_take_and_concatenate_move_columns(name):
    models, sequences = fitted(name)
    table, classes = models.model.emissions, [models.columns(label)[0] for label in (2, 0, 1, 1)]
    states = np.concatenate(classes)
    expected = score(table, sequences, range(7))[:, states]
    joined = table.concatenate([table.take(own) for own in classes])
    for moved in (table.take(states), joined, pickle.loads(pickle.dumps(joined))):
        assert_allclose(score(moved, sequences, range(len(states))), expected)
    assert_allclose(score(table, sequences, states[:7]), expected[:, :7])


@trainable
def test_statistics_are_linear_in_soft_and_negative_weights(name):
    models, sequences = fitted(name)
    table, (states, _), sequence = models.model.emissions, models.columns(1), sequences[1:2]
    weights = np.random.default_rng(1).normal(size=(sequence.lengths[0], len(states)))
    single_cells = np.eye(weights.size).reshape(-1, *weights.shape)
    expected = sum(
        weight * gather(table, sequence, states, cell)
        for weight, cell in zip(weights.ravel(), single_cells, strict=True)
    )
    assert np.abs(expected).max() > 0.1
    assert_allclose(gather(table, sequence, states, weights), expected, atol=1e-9)


@trainable
def test_the_total_less_a_fold_trains_the_table_of_the_rest(name):
    models, sequences = fitted(name)
    table, rng = models.model.emissions, np.random.default_rng(2)
    total, fold, rest = (table.empty_statistics() for _ in range(3))
    for label in range(3):
        own, (states, _) = sequences[label::3], models.columns(label)
        posteriors, edge = rng.dirichlet(np.ones(len(states)), own.lengths.sum()), own.lengths[0]
        total += gather(table, own, states, posteriors)
        fold += gather(table, own[:1], states, posteriors[:edge])
        rest += gather(table, own[1:], states, posteriors[edge:])
    by_subtraction, direct, whole = (
        score(table.update(sums), sequences, range(7)) for sums in (total - fold, rest, total)
    )
    assert_allclose(by_subtraction, direct, rtol=1e-6)
    assert not np.allclose(by_subtraction, whole)


# Statistics have no row for an unlisted gram, so a sparse table has a test of its own.
@pytest.mark.parametrize(
    "name", [name for name, family in FAMILIES.items() if not hasattr(family.table, "covering")]
)
def test_a_table_is_what_its_recalled_statistics_train(name):
    models, sequences = fitted(name)
    table, states = models.model.emissions, range(7)
    again = table.update(recalled(models, np.full(3, 1e9), 10.0)["emissions"])
    before, after = (score(own, sequences, states)[:, 2:5] for own in (table, again))
    is_own = np.repeat(np.arange(len(sequences)) % 3 == 1, sequences.lengths)
    assert_allclose(after[is_own], before[is_own], rtol=1e-3)


@generative
def test_states_that_got_no_frames_still_score(name):
    models, sequences = fitted(name)
    table = models.model.emissions
    assert np.isfinite(score(table.update(table.empty_statistics()), sequences, range(7))).all()


@generative
def test_a_state_prefers_its_own_draws(name):
    models, sequences = fitted(name)
    table, rng, frames = models.model.emissions, np.random.RandomState(0), {}
    for state in (0, 6):
        x = frames[state] = np.zeros((200, sequences.n_features))
        for time in range(len(x)):
            x[time] = table.draw(state, x[None, :time], rng)[0]
    drawn = Sequences.from_arrays(frames.values())
    totals = score(table, drawn, [0, 6]).reshape(2, -1, 2).sum(axis=1)
    assert_array_equal(totals.argmax(axis=1), [0, 1])


@generative
def test_every_frame_has_a_point_that_only_its_sequence_sets(name):
    models, sequences = fitted(name)
    embed = models.model.emissions.embed
    apart = np.vstack([embed(sequences[index : index + 1].pack()) for index in range(3)])
    assert len(apart) == sequences[:3].lengths.sum()
    assert_allclose(embed(sequences[:3].pack()), apart)


@generative
def test_the_jacobian_gives_scores_in_the_users_units(name):
    models, _ = fitted(name)
    table, scale = models.model.emissions, models.scaling.scale
    kinds = [FAMILIES[family].reads for family in CASES[name][1].emissions_]
    assert_array_equal(scale != 1, np.equal(kinds, "real"))
    frames_per_score = 2 - CASES["gaussian"][1].conditioning
    assert_allclose(table.log_jacobian(scale), -frames_per_score * np.log(scale).sum())


@generative
def test_only_mixtures_grow(name):
    models, sequences = fitted(name)
    table, states = models.model.emissions, np.arange(7)
    assert isinstance(table, MixtureTable) == (name in ("gaussian", "mixed"))
    if isinstance(table, MixtureTable):
        statistics = gather(table, sequences, states, np.ones((sequences.lengths.sum(), 7)))
        grown, rows = table.grown(statistics, np.ones(len(statistics), bool), np.full(7, 3))
        assert len(grown.empty_statistics()) == len(rows) > len(statistics)
