"""The HMM and the PHMM, against SciPy, hmmlearn and data drawn from known models."""

from itertools import pairwise, product

import numpy as np
import pytest
from hmmlearn.hmm import GMMHMM, GaussianHMM
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import block_diag
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal, norm

from sk_hidden import GMMHMMClassifier, HMMClassifier, PHMMClassifier
from sk_hidden._engine import class_models as _class_models
from sk_hidden.datasets import load_japanese_vowels, make_sequences
from sk_hidden.trellis import Graph, viterbi

KINDS = ["diag", "full", "tied", "spherical"]
LIKELIHOOD = {"criterion": "likelihood"}
NO_PRIORS = {"shrinkage": 0, "reg_covar": 0}


def pair_gaussians(models, state):
    """A state's weights, and its means and covariances over (past, present) in users' units."""
    emissions, (center, scale, *_) = models.model.emissions, models.scaling
    n_blocks, size = emissions.means.shape[1:]
    order = np.arange(n_blocks * size).reshape(n_blocks, 2, -1).transpose(1, 0, 2).ravel()
    center, scale = np.tile(center, 2), np.tile(scale, 2)
    for component in np.flatnonzero(emissions.owners == state):
        covariance = block_diag(*emissions.covariances[component])[np.ix_(order, order)]
        mean = emissions.means[component].ravel()[order] * scale + center
        yield emissions.log_weights[component], mean, covariance * np.outer(scale, scale)


def equation_1(classifier, label, x):
    models = classifier._models.take(np.array([label]))
    (topology,), arcs, starts = models.topologies, models.model.transitions, models.model.starts
    lag, keep, width = classifier.lag_[label], classifier.conditioning, x.shape[1]

    def density(state, values, part):
        return logsumexp(
            [
                weight + multivariate_normal(mean[part], covariance[part, part]).logpdf(values)
                for weight, mean, covariance in pair_gaussians(models, state)
            ]
        )

    def emission(t, state):
        if t < lag:
            return (2 - keep) * density(state, x[t], slice(width, None))
        pair = density(state, np.r_[x[t - lag], x[t]], slice(None))
        return pair - keep * density(state, x[t - lag], slice(width))

    def leaving(t):
        """log Pr(s[t + 1] | s[t], x[t - 1])."""
        weights = np.full((topology.n_states,) * 2, -np.inf)
        weights[topology.sources, topology.targets] = arcs.log_probabilities
        if t > 0 and classifier.transitions == "observed":
            scaled = (x[t - 1] - models.scaling.center) / models.scaling.scale
            densities = norm(arcs.means, np.sqrt(arcs.variances)).logpdf(scaled).sum(axis=1)
            weights[topology.sources, topology.targets] += densities
        return weights - logsumexp(weights, axis=1, keepdims=True)

    states, times = range(topology.n_states), range(len(x))
    frames = np.array([[emission(t, state) for state in states] for t in times])
    steps = [leaving(t) for t in times]
    return logsumexp(
        [
            starts.log_probabilities[path[0]]
            + frames[times, path].sum()
            + sum(steps[t][pair] for t, pair in enumerate(pairwise(path)))
            for path in product(states, repeat=len(x))
            if path[-1] == states[-1] or classifier.topology == "ergodic"
        ]
    )


@pytest.mark.parametrize("covariance_type", KINDS)
@pytest.mark.parametrize(
    ("topology", "transitions", "conditioning"),
    [("linear", "observed", 1.0), ("left-right", "fixed", 0.0), ("ergodic", "observed", 0.4)],
)
def test_scores_equal_equation_1(covariance_type, topology, transitions, conditioning):
    X, y = make_sequences(20, separation=1, correlation=0.6, random_state=0)
    X = [x * [3, 0.2] + 7 for x in X]
    model = PHMMClassifier(
        [3, 2],
        n_mix=[1, 3],
        lag=[1, 3],
        covariance_type=covariance_type,
        topology=topology,
        transitions=transitions,
        conditioning=conditioning,
        compress=False,
    ).fit(X, y)
    x = X[0][::4][:6]
    assert_allclose(model.class_scores([x])[0], [equation_1(model, label, x) for label in (0, 1)])


def random_hmm(kind, n_mix, seed):
    rng = np.random.default_rng(seed)
    shape = (3, n_mix) if n_mix else (3,)
    roots = rng.normal(size=(*shape, 2, 4))
    full = roots @ roots.mT
    hmm = GMMHMM(3, n_mix, covariance_type=kind) if n_mix else GaussianHMM(3, kind, covars_prior=0)
    hmm.n_features, hmm.init_params, hmm.n_iter = 2, "", 1
    hmm.startprob_, hmm.transmat_ = rng.dirichlet([2] * 3), rng.dirichlet([2] * 3, size=3)
    hmm.means_ = 10 + rng.normal(size=(*shape, 2)) * [1, 3]
    tied = full[..., 0, :, :]
    by_kind = {
        "full": full,
        "tied": tied,
        "diag": full.diagonal(0, -2, -1),
        "spherical": full[..., 0, 0],
    }
    hmm.covars_ = by_kind[kind]
    if n_mix:
        hmm.weights_ = rng.dirichlet([2] * n_mix, size=3)
    return hmm


def drawn_from(hmm):
    return [hmm.sample(length, random_state=length)[0] for length in range(20, 30)]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n_mix", [0, 2])
def test_scores_equal_hmmlearn_there_and_back(kind, n_mix):
    hmms = {"b": random_hmm(kind, n_mix, 0), "a": random_hmm(kind, n_mix, 1)}
    X = drawn_from(random_hmm("full", 0, 2))
    expected = [[hmms[label].score(x) for label in "ab"] for x in X]
    model = HMMClassifier.from_hmmlearn(hmms)
    assert_allclose(model.class_scores(X), expected)
    assert_allclose(model.predict_proba(X), softmax(expected, axis=1))
    assert_array_equal(model.align(X[:1], ["b"])[0], hmms["b"].predict(X[0]))
    exported = model.to_hmmlearn()
    assert_allclose([[exported[label].score(x) for label in "ab"] for x in X], expected)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("Model", [HMMClassifier, GMMHMMClassifier])
def test_fitted_models_score_the_same_in_hmmlearn(Model, kind):
    X, y = make_sequences(8, length=12, random_state=0)
    X = [x * [100, 0.1] + 5 for x in X]
    model = Model(3, n_mix=[1, 3], covariance_type=kind, end_state="any").fit(X, y)
    hmms = model.estimators_ if Model is GMMHMMClassifier else model.to_hmmlearn().values()
    assert_allclose(model.class_scores(X), [[hmm.score(x) for hmm in hmms] for x in X])


def one_step(hmm, X):
    model = HMMClassifier.from_hmmlearn({0: hmm}, max_iter=1, tol=0, warm_start=True, **NO_PRIORS)
    return model.fit(X, [0] * len(X)).to_hmmlearn()[0]


@pytest.mark.parametrize("kind", KINDS)
def test_one_step_equals_hmmlearns(kind):
    hmm, X = random_hmm(kind, 0, 0), drawn_from(random_hmm("full", 0, 0))
    ours = one_step(hmm, X)
    hmm.fit(np.vstack(X), [len(x) for x in X])
    for name in ("startprob_", "transmat_", "means_"):
        assert_allclose(getattr(ours, name), getattr(hmm, name), atol=1e-8)
    assert_allclose(ours.score(X[0]), hmm.score(X[0]))


def test_one_step_of_mixtures_written_out():
    hmm = random_hmm("full", 2, 0)
    X = drawn_from(hmm)
    frames, ours = np.vstack(X), one_step(hmm, X)
    posteriors = hmm.predict_proba(frames, [len(x) for x in X])
    for state in range(3):
        parts = zip(hmm.weights_[state], hmm.means_[state], hmm.covars_[state], strict=True)
        densities = np.array([w * multivariate_normal(m, c).pdf(frames) for w, m, c in parts])
        shares = posteriors[:, state] * densities / densities.sum(axis=0)
        assert_allclose(ours.weights_[state], shares.sum(axis=1) / shares.sum())
        for index, share in enumerate(shares):
            assert_allclose(ours.means_[state, index], np.average(frames, axis=0, weights=share))
            expected = np.cov(frames.T, aweights=share, bias=True)
            assert_allclose(ours.covars_[state, index], expected, atol=1e-7)


@pytest.mark.parametrize("kind", KINDS)
def test_the_likelihood_climbs(kind):
    X, y = make_sequences(30, separation=1, random_state=0)
    model = HMMClassifier(4, n_mix=2, covariance_type=kind, max_iter=15, tol=0, **NO_PRIORS)
    curve = model.fit(X, y).loss_curve_
    assert len(curve) == 15
    assert (np.diff(curve) < 1e-9).all()


def test_a_conditional_score_that_falls_keeps_its_best():
    X, y = make_sequences(10, n_classes=1, correlation=0.9, separation=1, random_state=0)
    model = PHMMClassifier.paper(n_states=3, n_mix=1, lag=1, max_iter=40, tol=0).fit(X, y)
    assert model.loss_curve_[-1] > min(model.loss_curve_) + 1e-4
    loss = -model.class_scores(X).sum() / sum(map(len, X))
    assert_allclose(loss, min(model.loss_curve_[1:]), atol=1e-7)


def true_paths(truth, lag, correlation):
    """The best paths under the model that drew the data, which no fit can be expected to beat."""
    X, means = np.array(truth.data)[:, :, None], truth.means[0]
    pull = np.where(np.arange(X.shape[1]) >= lag, correlation, 0)[:, None, None]
    errors = X - means - pull * (np.roll(X, lag, axis=1) - means)
    scores = -np.sum(errors**2 / (1 - pull**2), axis=-1).reshape(-1, 3) / 2
    graph = Graph.from_matrix(truth.transitions, [1, 0, 0], [0, 0, 1])
    return viterbi(scores, graph, [X.shape[1]] * len(X)).nodes.reshape(X.shape[:2])


@pytest.mark.parametrize("kind", ["diag", "full"])
def test_a_known_phmm_is_recovered(kind):
    def is_recovered(seed):
        drawing = {"length": 90, "separation": 4, "lag": 2, "correlation": 0.6}
        truth = make_sequences(150, n_classes=1, return_X_y=False, random_state=seed, **drawing)
        model = PHMMClassifier(3, n_mix=1, lag=2, conditioning=1.0, covariance_type=kind)
        found = np.mean(
            np.array(model.fit(truth.data, truth.target).align(truth.data)) == truth.states
        )
        holds = [found > np.mean(true_paths(truth, 2, 0.6) == truth.states) - 0.03]
        for state, center in enumerate(truth.means[0]):
            ((_, mean, covariance),) = pair_gaussians(model._models, state)
            slope = covariance[2:, :2] @ np.linalg.inv(covariance[:2, :2])
            holds.append(np.allclose(slope, 0.6 * np.eye(2), atol=0.06))
            holds.append(np.allclose(mean[2:] + slope @ (center - mean[:2]), center, atol=0.1))
        return all(holds)

    assert sum(map(is_recovered, range(20))) >= 19


def test_observed_transitions_beat_fixed_ones_on_data_drawn_with_them():
    rng = np.random.default_rng(0)

    def draw(label):
        # The class sets which sign of the second feature, two frames back, flips the state.
        x, state = rng.normal(size=(40, 2)), rng.integers(2)
        for t in range(40):
            is_urged = t > 1 and (x[t - 2, 1] > 0) == label
            state ^= rng.random() < (0.8 if is_urged else 0.05)
            x[t, 0] += 6 * state
        return x

    y = np.arange(160) % 2
    X = [draw(label) for label in y]
    fixed, observed = (
        PHMMClassifier(2, n_mix=1, lag=1, topology="ergodic", transitions=transitions)
        .fit(X[:60], y[:60])
        .score(X[60:], y[60:])
        for transitions in ("fixed", "observed")
    )
    assert fixed < 0.7 < 0.95 < observed


@pytest.mark.parametrize("conditioning", [0.0, 0.5, 1.0])
def test_on_white_noise_no_lag_wins(conditioning):
    rng = np.random.default_rng(0)
    X = list(rng.normal(5, 3, size=(600, 12, 2)))
    model = PHMMClassifier(1, n_mix=1, lag=[1, 4, 9], conditioning=conditioning, **LIKELIHOOD)
    model.fit(X * 3, np.arange(3).repeat(600))
    means = model.class_scores(rng.normal(5, 3, size=(3000, 12, 2))).mean(axis=0)
    assert np.ptp(means) < 0.15


@pytest.mark.parametrize("topology", ["linear", "ergodic"])
def test_a_class_does_not_depend_on_the_structure_of_others(topology):
    X, y = make_sequences(
        30, n_classes=3, separation=1, correlation=0.5, length=(3, 30), random_state=0
    )
    options = [{"n_states": 2, "n_mix": 5, "lag": 1}, {"n_states": 6, "n_mix": 1, "lag": 3}]
    options.append({"n_states": 3, "n_mix": 2, "lag": 2})
    mixed = {name: [option[name] for option in options] for name in options[0]}
    scores = [
        PHMMClassifier(topology=topology, transitions="observed", **structure, **LIKELIHOOD)
        .fit(X, y)
        .class_scores(X)
        for structure in [*options, mixed]
    ]
    assert_allclose(scores[-1].T, [scores[label][:, label] for label in range(3)])


@pytest.mark.parametrize("topology", ["linear", "ergodic"])
@pytest.mark.parametrize("n_sequences", [20, 400])
def test_weights_equal_repeats(topology, n_sequences):
    X, y = make_sequences(n_sequences, separation=0.5, length=(6, 14), random_state=0)
    weights = np.random.default_rng(0).integers(4, size=n_sequences)
    repeats = np.arange(n_sequences).repeat(weights)[::-1]
    model = PHMMClassifier(n_mix=3, topology=topology, transitions="observed")
    expected = model.fit([X[index] for index in repeats], y[repeats]).predict_log_proba(X)
    assert_allclose(model.fit(X, y, weights).predict_log_proba(X), expected, atol=1e-6)


def test_chunk_edges_do_not_change_scores(monkeypatch):
    X, y = make_sequences(6, length=(300, 900), correlation=0.5, random_state=0)
    model = PHMMClassifier.paper(n_states=3).fit(X, y)
    expected = model.class_scores(X)
    monkeypatch.setattr(_class_models, "_SCORES_PER_CHUNK", 1)
    assert_allclose(model.class_scores(X), expected)


@pytest.mark.parametrize("kind", ["diag", "full"])
def test_samples_follow_the_model(kind):
    X, y = make_sequences(
        20, n_states=1, length=200, lag=3, correlation=[0.8, -0.5], random_state=0
    )
    X = [10 * x + 3 for x in X]
    model = PHMMClassifier(2, n_mix=2, lag=3, covariance_type=kind, transitions="observed").fit(
        X, y
    )
    frames, states = model.sample(1, 1500, random_state=0)
    assert set(states) == {0, 1}
    assert_allclose(frames.mean(axis=0), np.vstack(X[1::2]).mean(axis=0), atol=1)
    assert_allclose(frames.std(axis=0), 10, atol=1)
    assert_allclose(np.corrcoef(frames[3:, 0], frames[:-3, 0])[0, 1], -0.5, atol=0.08)
    assert_array_equal(model.sample(1, 9, random_state=0)[0], frames[:9])


def test_a_mask_allows_only_its_arcs():
    ring = np.eye(3, dtype=bool) | np.roll(np.eye(3, dtype=bool), 1, axis=1)
    X, y = make_sequences(10, topology="ergodic", random_state=0)
    model = HMMClassifier(topology=ring).fit(X, y)
    assert_array_equal(model.to_hmmlearn()[0].transmat_ > 0, ring)
    assert all(ring[path[:-1], path[1:]].all() for path in model.align(X))


def test_a_class_can_join_imported_models():
    hmms = {0: random_hmm("diag", 0, 0), 1: random_hmm("diag", 0, 1)}
    model = HMMClassifier.from_hmmlearn(hmms, warm_start=True)
    X = [x + 9 for x in drawn_from(hmms[0])]
    assert model.fit(X, [2] * len(X)).score(X, [2] * len(X)) == 1
    assert_allclose(model.class_scores(X[:1])[0, 0], hmms[0].score(X[0]))
    assert_allclose(model.class_prior_, 1 / 3)


def test_a_broken_hmmlearn_model_is_named():
    hmm = random_hmm("diag", 0, 0)
    hmm.means_[0] = np.nan
    with pytest.raises(ValueError, match="'bad' has parameters that are NaN"):
        HMMClassifier.from_hmmlearn({"bad": hmm})
    with pytest.raises(ValueError, match="'new' is not fitted"):
        HMMClassifier.from_hmmlearn({"new": GaussianHMM()})


def test_too_many_parameters_are_refused():
    X = np.zeros((2, 400, 300))
    with pytest.raises(ValueError, match="the limit is"):
        PHMMClassifier(100, n_mix=64, covariance_type="full").fit(X, [0, 1])


def test_japanese_vowels():
    model = PHMMClassifier().fit(*load_japanese_vowels(split="train", return_X_y=True))
    assert model.score(*load_japanese_vowels(split="test", return_X_y=True)) >= 0.985


@pytest.mark.parametrize(
    ("model", "name", "least"),
    [
        (HMMClassifier(4, n_mix=7, covariance_type="diag"), "an4_letters", 0.895),
        (PHMMClassifier(), "an4_letters", 0.92),
        (PHMMClassifier(), "arabic_digits", 0.985),
    ],
)
def test_real_speech(model, name, least, load_split):
    X, y, X_test, y_test = load_split(name)
    assert model.fit(X, y).score(X_test, y_test) >= least
