"""HiddenMarkovModel against hmmlearn, SciPy, enumeration and the models that drew the data."""

import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hmmlearn.hmm import GMMHMM, CategoricalHMM, GaussianHMM, PoissonHMM
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline

from sk_hidden import HiddenMarkovModel, load, save, stream
from sk_hidden.preprocessing import SequenceScaler

STARTS = np.array([0.6, 0.3, 0.1])
MATRIX = np.array([[0.9, 0.07, 0.03], [0.1, 0.85, 0.05], [0.02, 0.08, 0.9]])
MEANS = np.array([[100.0, 0.1], [104.0, 0.3], [109.0, 0.0]])
COVARIANCES = np.array([[[1, 0.05], [0.05, 0.01]], [[2, 0], [0, 0.02]], [[1, -0.1], [-0.1, 0.04]]])
STATES = {
    "gaussian": {"means": MEANS, "covariances": COVARIANCES},
    "mixture": {
        "weights": [[0.3, 0.7]] * 3,
        "means": np.stack([MEANS, MEANS + 1], axis=1),
        "covariances": np.ones((3, 2, 2)),
    },
    "poisson": {"rates": [1.0, 7.0, 20.0]},
    "categorical": {"symbol_probabilities": np.eye(3, 4) * 0.8 + 0.05},
}


def known(family="gaussian", **parameters):
    return HiddenMarkovModel.from_parameters(STARTS, MATRIX, **STATES[family], **parameters)


def autoregression(seed, n_frames):
    rng = np.random.default_rng(seed)
    states, x = (rng.random(n_frames) < 0.02).cumsum() % 2, rng.normal(size=n_frames)
    for time in range(1, n_frames):
        x[time] += (0.9, -0.6)[states[time]] * x[time - 1]
    return 50 + 3 * x, states


@pytest.mark.parametrize(
    ("family", "peer_class"),
    list(zip(STATES, [GaussianHMM, GMMHMM, PoissonHMM, CategoricalHMM], strict=True)),
)
def test_inference_agrees_with_hmmlearn_both_ways(family, peer_class):
    model = known(family)
    peer, (x, _) = model.to_hmmlearn(), model.sample(200, random_state=0)
    assert type(peer) is peer_class
    assert_allclose(peer.transmat_, MATRIX)
    for ours in model, HiddenMarkovModel.from_hmmlearn(peer):
        assert_allclose(ours.log_likelihood(x), peer.score(x))
        assert_allclose(ours.predict_proba(x), peer.predict_proba(x), atol=1e-9)
        assert_array_equal(ours.predict(x), peer.predict(x))
        assert_allclose(ours.frame_scores(x)[:50].sum(), peer.score(x[:50]))
        assert_allclose(ours.stationary_probabilities_, peer.get_stationary_distribution())
        if family == "mixture":  # hmmlearn counts the weights of only one state
            assert ours.n_parameters_ == 2 + 6 + 3 + 12 + 12
        else:
            assert_allclose([ours.aic(x), ours.bic(x)], [peer.aic(x), peer.bic(x)])


def test_gaps_are_marginalised_as_enumeration_says():
    means, deviations = np.array([[0, 50], [3, 80], [9, 20]]), np.array([[1, 30], [2, 9], [3, 20]])
    model = HiddenMarkovModel.from_parameters(
        STARTS, MATRIX, means=means, covariances=deviations**2
    )
    x = np.array([[1, np.nan], [np.nan, np.nan], [4, 70], [np.nan, 30], [np.nan, np.nan]])
    scores = np.nansum(norm.logpdf(x[:, None], means, deviations), axis=2)
    posteriors = np.zeros((5, 3))
    for path in map(np.array, itertools.product(range(3), repeat=5)):
        chain = STARTS[path[0]] * MATRIX[path[:-1], path[1:]].prod()
        posteriors[range(5), path] += chain * np.exp(scores[range(5), path].sum())
    total = posteriors[0].sum()
    assert_allclose(model.state_scores(x), scores, atol=1e-9)
    assert_allclose(model.log_likelihood(x), np.log(total))
    assert_allclose(model.frame_scores(x).sum(), np.log(total))
    assert_allclose(model.predict_proba(x), posteriors / total)
    assert_allclose(model.forecast(x).mean[0], posteriors[-1] / total @ MATRIX @ means)


def test_one_pass_from_known_values_is_hmmlearns():
    x, _ = known().sample(300, random_state=1)
    peer = known().to_hmmlearn().set_params(n_iter=1, covars_prior=0).fit(x, [100, 200])
    model = known(max_iter=1, tol=0, shrinkage=0, reg_covar=0).fit([x[:100], x[100:]])
    assert_allclose(model.transition_matrix_, peer.transmat_, atol=1e-7)
    assert_allclose(model.start_probabilities_, peer.startprob_, atol=1e-7)
    assert_allclose(model.means_, peer.means_, atol=1e-7)
    assert_allclose(model.covariances_, peer.covars_, atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("family", ["gaussian", "poisson", "categorical"])
def test_defaults_recover_the_model_in_a_stable_order(family, seed):
    truth = known(family)
    x, states = truth.sample(1500, random_state=seed)
    model = HiddenMarkovModel(emissions=family).fit(x)
    assert model.n_states_ == 3 == np.argmin(model.bics_) + 1
    assert model.log_likelihood(x) >= truth.log_likelihood(x)
    assert_allclose(model.transition_matrix_, MATRIX, atol=0.08)
    assert (model.predict(x) == states).mean() > 0.85
    assert_allclose(model.bics_[2], model.bic(x))


def test_mixtures_gaps_and_mixed_columns_are_fitted():
    truth = known("mixture")
    x, states = truth.sample(1500, random_state=0)
    assert HiddenMarkovModel(3, n_mix=2).fit(x).log_likelihood(x) > truth.log_likelihood(x)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"level": x[:, 0], "calls": rng.poisson(1 + 5 * states)})
    table = table.assign(sky=np.array(["sun", "sun", "rain"])[states])
    table = table.mask(rng.random(table.shape) < 0.2)
    model = HiddenMarkovModel(3, emissions={"calls": "poisson"}).fit(table)
    assert model.emissions_ == ["gaussian", "poisson", "categorical"]
    assert_allclose(model.rates_[:, 0], [1, 6, 11], atol=0.5)
    assert_allclose(
        model.symbol_probabilities_[:, list(model.symbols_).index("rain")], [0, 0, 1], atol=0.02
    )
    assert (model.predict(table) == states).mean() > 0.95
    assert_allclose(model.forecast(table, 4).mean[:, 2:].sum(axis=1), 1)


def test_results_ignore_units_and_the_global_generator():
    x, _ = known().sample(400, random_state=0)
    first, second = HiddenMarkovModel(3).fit(x), HiddenMarkovModel(3).fit(x)
    assert_array_equal(first.means_, second.means_)
    moved = HiddenMarkovModel(3).fit(x * [1e-4, 1e3] + [0, 1e8])
    assert_allclose(moved.means_, first.means_ * [1e-4, 1e3] + [0, 1e8])
    assert_allclose(moved.transition_matrix_, first.transition_matrix_, atol=1e-4)


def test_regimes_that_differ_only_in_spread_or_in_dynamics():
    rng = np.random.default_rng(0)
    x = rng.normal(0, np.tile(np.repeat([1, 3], 100), 5))
    assert_allclose(np.sort(HiddenMarkovModel().fit(x).covariances_.ravel()), [1, 9], rtol=0.2)
    x, _ = autoregression(0, 3000)
    model = HiddenMarkovModel(lag=1).fit(x)
    assert_allclose(np.sort(model.lag_coefficients_.ravel()), [-0.6, 0.9], atol=0.06)
    assert model.n_parameters_ == 1 + 2 + 2 * 3


def test_rounded_values_do_not_become_states():
    x = np.random.default_rng(0).normal(np.tile(np.repeat([0, 6], 100), 10)).round()
    assert_allclose(HiddenMarkovModel().fit(x).means_[:, 0], [0, 6], atol=0.2)


@pytest.mark.parametrize("length", [50, 7000])
def test_a_chain_finds_its_change_points(length):
    states = np.repeat([0, 1, 2], [length, 4 * length, length // 2])
    x = np.random.default_rng(0).normal(np.array([5.0, 0, 5])[states], 0.5)
    assert_array_equal(HiddenMarkovModel(3, topology="linear").fit(x).predict(x), states)


def test_a_long_series_is_fitted_in_bounded_memory():
    truth = known()
    x, states = truth.sample(1_000_000, random_state=0)
    HiddenMarkovModel(3, n_init=1).fit(x[:70_000])  # compiles
    tracemalloc.start()
    model = HiddenMarkovModel(3, n_init=1).fit(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * x.nbytes
    assert model.log_likelihood(x) > truth.log_likelihood(x)
    assert model.start_probabilities_.argmax() == states[0]


@pytest.mark.parametrize(
    ("family", "name"),
    [("gaussian", "transition_matrix"), ("gaussian", "start_probabilities")]
    + [(family, name) for family, values in STATES.items() for name in values],
)
def test_fixed_values_stay_and_the_rest_is_learnt(family, name):
    before = known(family, fixed=[name], max_iter=20, tol=0)
    x, _ = before.sample(200, random_state=0)
    after = clone(before).fit(x)
    assert_allclose(getattr(after, f"{name}_"), getattr(before, f"{name}_"), atol=1e-12)
    assert after.log_likelihood(x) > before.log_likelihood(x)
    assert after.n_parameters_ < known(family).n_parameters_


def test_partial_knowledge():
    x, states = known().sample(2000, random_state=0)
    model = HiddenMarkovModel.from_parameters(transition_matrix=MATRIX, fixed="transition_matrix")
    assert_allclose(model.fit(x).transition_matrix_, MATRIX)
    assert (model.predict(x) == states).mean() > 0.95
    centred = HiddenMarkovModel.from_parameters(means=[90.0], fixed=["means"]).fit(x[:, 0])
    assert_allclose(centred.covariances_.item(), np.square(x[:, 0] - 90).mean(), rtol=1e-5)
    dice = HiddenMarkovModel.from_parameters(
        symbol_probabilities=[[0.1, 0.1, 0.8], [0.8, 0.1, 0.1]], symbols="cba"
    )
    assert_array_equal(dice.fit("aaaaaccccc").predict("aacc"), [0, 0, 1, 1])


@pytest.mark.parametrize("family", [*STATES, "lag"])
def test_forecasts_are_the_moments_of_samples(family):
    model = (
        HiddenMarkovModel(2, lag=1).fit(autoregression(1, 2000)[0])
        if family == "lag"
        else known(family)
    )
    x, _ = model.sample(4000 if family == "lag" else 40_000, random_state=0)
    # A forecast's errors have no bias, and the size that it says they will have.
    origins = np.arange(20, len(x) - 3, len(x) // (60 if family == "lag" else 1000))
    means, deviations = np.stack(model.forecast([x[t - 20 : t] for t in origins], 3), axis=1)
    actual = x[origins[:, None] + np.arange(3)]
    errors = ((actual == np.arange(4) if family == "categorical" else actual) - means) / deviations
    assert np.abs(errors.mean(axis=0)).max() < 4 / np.sqrt(len(origins))
    assert_allclose(errors.std(), 1, atol=4 / np.sqrt(len(origins)))


def test_frame_scores_find_a_planted_anomaly():
    x, _ = known().sample(20_000, random_state=0)
    x[7000:7012] = [104, -0.6]
    scores = HiddenMarkovModel(3).fit(x).frame_scores(x)
    assert np.convolve(scores, np.ones(12), "valid").argmin() == 7000


def test_a_stream_gives_the_filtered_state():
    x, _ = autoregression(0, 300)
    model = make_pipeline(SequenceScaler(), HiddenMarkovModel(2, lag=2)).fit([x])
    live = stream(model)
    assert_allclose(live.update([]), model[-1].start_probabilities_)
    for start, stop in itertools.pairwise([0, 1, 2, 40, 41]):
        assert_allclose(
            live.update(x[start:stop]), model.predict_proba([x[:stop]])[0][-1], atol=1e-9
        )
    live = stream(alone := known("poisson"))
    before = live.update([3, 9])
    assert_allclose(live.frame_scores, alone.frame_scores([3, 9]))
    assert_allclose(live.update(np.nan), before @ MATRIX)
    assert_allclose(stream(known("categorical", symbols="ACGT")).update("GG").argmax(), 2)


def test_results_come_back_in_the_form_of_the_input():
    x = known("poisson").sample(60, random_state=0)[0][:, 0]
    model = HiddenMarkovModel(2, emissions="poisson").fit(x)
    expected = model.predict(x)
    for single in x[:, None], x.tolist(), x[:, None].tolist(), pd.Series(x, index=x):
        assert_array_equal(model.predict(single), expected, strict=True)
    padded = np.append(x, [np.nan] * 3)[None, :, None]
    for many in [x], (x.tolist(),), padded, pd.Series([x]):
        (path,) = model.predict(many)
        assert_array_equal(path, expected)
    assert model.score_samples([x, x[:9]]).shape == (2,)
    for text in "aabbab", list("aabbab"), np.array(["up", "up", "no", "no", "up", "no"]):
        assert HiddenMarkovModel(2).fit(text).predict_proba(text).shape == (6, 2)


def test_a_search_prefers_the_true_size():
    x, _ = known().sample(600, random_state=0)
    search = GridSearchCV(HiddenMarkovModel(), {"n_states": [1, 2, 3]}, cv=KFold(2))
    for X in x, np.split(x, 6):
        assert search.fit(X).best_params_ == {"n_states": 3}


@pytest.mark.parametrize("family", STATES)
def test_saved_models_score_alike(family, tmp_path):
    model = known(family, max_iter=2, tol=0)
    x, _ = model.sample(50, random_state=0)
    for fitted in (
        model,
        clone(model).fit(x),
        HiddenMarkovModel(2, lag=1, emissions=model.emissions).fit(x),
    ):
        save(fitted, tmp_path / "model.skh")
        assert load(tmp_path / "model.skh").log_likelihood(x) == fitted.log_likelihood(x)


def test_warm_start_carries_on():
    x, _ = known().sample(300, random_state=0)
    with pytest.warns(ConvergenceWarning):
        model = HiddenMarkovModel(4, max_iter=2, warm_start=True).fit(x)
    score = model.score(x)
    assert_allclose(-model.set_params(max_iter=1000).fit(x).loss_curve_[0], score)
    assert model.converged_


@pytest.mark.parametrize("x", [[1.0], [2.0] * 30, [0.0, 1.0], np.eye(3, 60), [[1.0, np.nan]] * 9])
@pytest.mark.parametrize("parameters", [{}, {"n_states": 4, "n_mix": 2, "lag": 3}])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
def test_degenerate_data_gives_a_finite_model(x, parameters):
    model = HiddenMarkovModel(**parameters).fit(x)
    assert np.isfinite(model.frame_scores(x)).all()
    assert np.isfinite(model.forecast(x, 2)).all()
    assert_allclose(model.transition_matrix_.sum(axis=1), 1)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: HiddenMarkovModel(fixed=["means"]).fit([1.0, 2.0]), "fixed names"),
        (lambda: HiddenMarkovModel(10**7).fit([1.0, 2.0]), "n_states"),
        (lambda: HiddenMarkovModel().fit(np.zeros((9, 1)), [4, 5]), "split_sequences"),
        (lambda: HiddenMarkovModel(init={"mean": [1]}).fit([1.0]), "not a parameter"),
        (lambda: HiddenMarkovModel(init={"rates": [1, 2]}).fit([1.0]), "1 poisson features"),
        (lambda: HiddenMarkovModel.from_parameters([0.5, 0.2]), "add up to one"),
        (lambda: HiddenMarkovModel.from_parameters([1, 0], MATRIX), "number of states"),
        (lambda: HiddenMarkovModel.from_parameters(means=MEANS, covariances=-MEANS), "definite"),
        (lambda: HiddenMarkovModel.from_parameters(means=MEANS, covariances=MATRIX), "shape"),
        (lambda: known(lag=1), "With a lag"),
        (lambda: known(n_states=2), "n_states is 2"),
        (lambda: known().forecast(MEANS, 0), "n_frames"),
        (lambda: known().predict(MATRIX), "3 features"),
        (lambda: stream(known(), delay=3), "SequenceTagger"),
    ],
)
def test_refusals_name_their_cause(action, message):
    with pytest.raises(ValueError, match=message):
        action()
