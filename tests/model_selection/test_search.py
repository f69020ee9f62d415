from itertools import product

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.signal import lfilter
from sklearn.base import BaseEstimator, clone
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    ShuffleSplit,
    cross_validate,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from sk_hidden import (
    GMMHMMClassifier,
    HCDMClassifier,
    HCLPClassifier,
    HCNNClassifier,
    HMMClassifier,
    PHMMClassifier,
    Sequences,
)
from sk_hidden.datasets import make_sequences
from sk_hidden.model_selection import GeneticStructureSearchCV, wlrm_scorer
from sk_hidden.preprocessing import Deltas, FrameWise, SequenceScaler

LAGS = {"one": 1, "three": 3, "two": 2}
MODEL = PHMMClassifier(
    n_states=1, n_mix=1, conditioning=1.0, topology="linear", criterion="likelihood"
)
GRID = {"lag": [1, 2, 3]}


def echoes(n_per_class=30, n_frames=30, strength=0.5):
    """Noise that echoes itself after a lag that depends on the class."""
    rng = np.random.default_rng(0)
    y = np.tile(list(LAGS), n_per_class)
    feedback = [[1, *[0] * (LAGS[label] - 1), -strength] for label in y]
    return [lfilter([1], taps, rng.normal(size=n_frames))[:, None] for taps in feedback], y


def search(estimator=MODEL, grid=GRID, **options):
    defaults = {"cv": 3, "n_generations": 20, "random_state": 0}
    return GeneticStructureSearchCV(estimator, grid, **defaults | options)


@pytest.fixture(scope="module")
def fitted():
    return search().fit(*echoes())


def test_recovers_planted_lags(fitted):
    assert fitted.best_params_ == {"lag": LAGS}
    assert fitted.best_estimator_.lag_.tolist() == list(LAGS.values())


def test_recovers_lags_where_the_means_already_tell_classes_apart():
    lags, found = [1, 2, 4, 6], []
    for seed in range(10):
        X, y = make_sequences(
            80, n_classes=4, lag=lags, correlation=0.7, length=50, random_state=seed
        )
        fitted = search(PHMMClassifier(3, n_mix=1), {"lag": lags}).fit(X, y)
        found.append(list(fitted.best_params_["lag"].values()))
    assert np.mean(np.equal(found, lags)) >= 0.9


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (PHMMClassifier(criterion="likelihood"), {"lag": [1, 3], "n_states": [1, 3]}),
        (GMMHMMClassifier(n_mix=1, max_iter=2, tol=0, random_state=0), {"n_states": [1, 2, 3]}),
        (HCLPClassifier(2), {"order": [1, 2, 3]}),
        (HCNNClassifier(2, random_state=0), {"order": [1, 2, 3]}),
    ],
)
def test_the_table_decides_as_predict_does(model, grid):
    X, y = echoes(12)
    found = search(model, grid, share_fits=False, refit=False).fit(X, y)
    expected = GridSearchCV(model, grid, cv=3, refit=False).fit(X, y).cv_results_["mean_test_score"]
    np.testing.assert_allclose(found.cv_results_["accuracy"], expected)


def test_the_table_has_the_priors_and_the_lengths():
    rng = np.random.default_rng(0)
    y = np.array([0, 0, 0, 1] * 30)
    X = [rng.normal(size=(rng.integers(10, 20) + 6 * label, 1)) for label in y]
    found = search(share_fits=False).fit(X, y)
    expected = GridSearchCV(MODEL, GRID, cv=3).fit(X, y).cv_results_["mean_test_score"]
    np.testing.assert_allclose(found.cv_results_["accuracy"], expected, atol=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_a_sequence_too_short_for_one_class_is_scored_as_predict_scores_it(seed):
    X, y = make_sequences(150, n_classes=3, length=(4, 16), separation=1.0, random_state=seed)
    model, everything = HMMClassifier(n_mix=1, topology="linear"), np.arange(150)
    found = search(model, {"n_states": [3, 12]}, cv=[(everything, everything)])
    data = found._check_data(X, y, {})
    candidates = [clone(model).set_params(n_states=size) for size in (3, 12)]
    table = found._score_folds(candidates, data, found.cv).table()
    for genes in product([0, 1], repeat=3):
        mixed = clone(model).set_params(n_states=[(3, 12)[gene] for gene in genes]).fit(X, y)
        is_right = table.margins(np.array([genes]))[:, 0] > 0
        # A real fit of mixed structures finds its own offsets, which moves a few close calls.
        assert np.mean(is_right != (mixed.predict(X) == y)) < 0.08


def test_shared_fits_come_close_to_separate_ones():
    X, y = echoes()
    grid = {"lag": [1, 3], "n_states": [1, 3], "n_mix": [1, 2]}
    shared, apart = (search(grid=grid, share_fits=share).fit(X, y) for share in (True, False))
    np.testing.assert_allclose(*(s.cv_results_["accuracy"] for s in (shared, apart)), atol=0.1)


@pytest.mark.parametrize("n_states", [1, 6])
def test_shared_fits_find_nothing_in_random_labels(n_states):
    X = list(np.random.default_rng(0).normal(size=(300, 12, 3)))
    found = search(PHMMClassifier(n_states, n_mix=2, topology="linear"), refit=False)
    assert found.fit(X, np.arange(300) % 2).cv_results_["accuracy"].mean() < 0.58


@pytest.fixture
def n_fits(monkeypatch):
    calls, start = [], PHMMClassifier._start_afresh

    def counted(*arguments):
        calls.append(None)
        return start(*arguments)

    monkeypatch.setattr(PHMMClassifier, "_start_afresh", counted)
    return lambda: len(calls)


@pytest.mark.parametrize(
    ("steps", "cv", "expected"),
    [
        ([], 3, 3),
        ([Deltas(), SequenceScaler()], 3, 3),
        ([], ShuffleSplit(3, random_state=0), 9),
        ([Deltas(), FrameWise(PCA(1))], 3, 9),
    ],
)
def test_folds_share_a_fit_where_that_is_sound(steps, cv, expected, n_fits):
    grid = {"phmmclassifier__lag": [1, 2, 3]}
    search(make_pipeline(*steps, MODEL), grid, cv=cv, refit=False).fit(*echoes(6))
    assert n_fits() == expected


def test_a_transformer_that_learns_sees_only_each_folds_training_part():
    sizes = []

    class Spy(BaseEstimator):
        def fit(self, X, y):
            sizes.append(len(X))
            return self

        def transform(self, X):
            return X

    search(Pipeline([("spy", Spy()), ("model", MODEL)]), {"model__lag": [1, 2]}).fit(*echoes(6))
    assert sizes == [12, 12, 12, 18]


def test_on_noise_no_class_earns_a_departure():
    X, y = echoes(strength=0)
    cautious, greedy = (search(local_search=local).fit(X, y) for local in (True, False))
    assert len(set(cautious.best_params_["lag"].values())) == 1
    assert greedy.best_score_ > cautious.best_score_


@pytest.mark.parametrize("local_search", [True, False])
def test_never_below_the_best_common_structure(local_search):
    found = search(population_size=2, n_elite=0, mutation_rate=1, local_search=local_search)
    found.fit(*echoes(6, strength=0.1))
    assert found.best_score_ >= found.cv_results_["fitness"].max()


def test_results_and_history_are_tables(fitted):
    X, y = echoes()
    results, history = pd.DataFrame(fitted.cv_results_), pd.DataFrame(fitted.history_)
    assert results["param_lag"].tolist() == [1, 2, 3]
    splits = results.filter(like="split")
    np.testing.assert_allclose(splits.mean(axis=1), results["mean_test_score"])
    assert results["rank_test_score"][fitted.best_index_] == 1
    assert (results.filter(like="_time") >= 0).sum().tolist() == [3] * 4
    assert fitted.refit_time_ > 0
    assert fitted.scorer_(fitted, X, y) == wlrm_scorer(fitted.best_estimator_, X, y)
    assert history["generation"].tolist() == list(range(21))
    assert (history["best_fitness"] >= history["mean_fitness"]).all()
    assert history["best_individual"].iloc[-1].tolist() == [0, 2, 1]
    assert history["accuracy"].iloc[-1] > results["accuracy"].max()


def test_methods_are_the_best_estimators(fitted):
    X, y = echoes(2)
    for name in "predict_proba", "decision_function", "class_scores", "score_samples", "align":
        ours, theirs = (getattr(model, name)(X) for model in (fitted, fitted.best_estimator_))
        np.testing.assert_array_equal(ours, theirs)
    assert fitted.score(X, y) == fitted.best_estimator_.score(X, y)


def test_without_refit_there_is_no_model():
    found = search(refit=False).fit(*echoes())
    assert found.best_params_ == {"lag": LAGS}
    assert not hasattr(found, "predict")
    assert not hasattr(found, "best_estimator_")


def test_searches_the_last_step_of_a_pipeline():
    X, y = echoes()
    first_column = FunctionTransformer(lambda X: [x[:, :1] for x in X])
    pipeline = Pipeline([("first", first_column), ("model", MODEL)])
    wide = [np.hstack([x, x[::-1]]) for x in X]
    found = search(pipeline, {"model__lag": [1, 2, 3]})
    found.fit(wide, y, model__sample_weight=np.full(len(y), 2))
    assert found.best_params_ == {"model__lag": LAGS}
    assert found.best_score_ > len(y) * found.saturation_.a
    assert len(found.align(wide, y)) == len(y)


def test_views_keep_their_past():
    X, y = echoes(60, n_frames=4, strength=0.95)
    last_frames = Sequences.from_arrays(X).cut(np.arange(180), [3] * 180, [4] * 180)
    found = search().fit(last_frames, y)
    assert np.ptp(found.cv_results_["fitness"]) > 1  # with no past, all lags would tie


def test_a_weight_is_a_repeat():
    X, y = echoes(6)
    weights = np.arange(18) // 3 % 3
    weighted = search(cv="train").fit(X, y, sample_weight=weights)
    repeated = search(cv="train").fit(np.repeat(X, weights, axis=0), y.repeat(weights))
    assert weighted.best_score_ == pytest.approx(repeated.best_score_)


def test_uniform_priors_make_each_class_count_alike():
    X, y = echoes(12)
    keep = (y == "one") | (np.arange(36) < 12)
    X, y = np.array(X)[keep], y[keep]
    model = clone(MODEL).set_params(priors="uniform", lag=1)
    found = search(model, cv="train").fit(X, y)
    right = model.fit(X, y).predict(X) == y
    balanced = np.mean([right[y == label].mean() for label in LAGS])
    assert found.cv_results_["accuracy"][0] == pytest.approx(balanced)
    assert balanced != pytest.approx(right.mean())


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_the_splitter(routing):
    X, y = echoes()
    groups = np.arange(90) // 18
    splits = list(GroupKFold(3).split(X, y, groups))
    with sklearn.config_context(enable_metadata_routing=routing):
        by_group = search(cv=GroupKFold(3)).fit(X, y, groups=groups)
    assert by_group.best_score_ == search(cv=splits).fit(X, y).best_score_


@pytest.mark.parametrize("name", ["sample_weight", "trust"])
@pytest.mark.parametrize("is_nested", [False, True])
def test_routed_weights_weigh_the_fitness(name, is_nested):
    X, y = echoes(9)
    weights = 1.0 + np.arange(27) % 4
    expected = search().fit(X, y, sample_weight=weights).cv_results_["fitness"]
    with sklearn.config_context(enable_metadata_routing=True):
        model = clone(MODEL).set_fit_request(sample_weight=name == "sample_weight" or name)
        inner = Pipeline([("inner", model)]) if is_nested else model
        grid = {"model__inner__lag" if is_nested else "model__lag": GRID["lag"]}
        pipeline = Pipeline([("skip", "passthrough"), ("model", inner)])
        found = search(pipeline, grid).fit(X, y, **{name: weights})
    np.testing.assert_array_equal(found.cv_results_["fitness"], expected)


@pytest.mark.parametrize("weighs_the_score", [False, True])
def test_routed_weights_reach_a_nested_search(weighs_the_score):
    if weighs_the_score and sklearn.__version__.startswith("1.7."):
        pytest.skip("this scikit-learn routes nothing through a meta-estimator's own score")
    (X, y), weights = echoes(12), 1.0 + np.arange(36) % 4
    with sklearn.config_context(enable_metadata_routing=True):
        model = clone(MODEL).set_fit_request(sample_weight=True)
        inner = search(model.set_score_request(sample_weight=weighs_the_score))
        options = {"cv": 2, "return_estimator": True, "return_indices": True}
        found = cross_validate(inner, X, y, params={"sample_weight": weights}, **options)
    test = found["indices"]["test"][0]
    is_right = found["estimator"][0].predict([X[row] for row in test]) == y[test]
    expected = np.average(is_right, weights=weights[test] if weighs_the_score else None)
    assert found["test_score"][0] == pytest.approx(expected)


def test_routed_groups_reach_a_nested_search():
    with sklearn.config_context(enable_metadata_routing=True):
        inner, params = search(cv=GroupKFold(2)), {"groups": np.arange(90) // 18}
        scores = cross_validate(inner, *echoes(), cv=GroupKFold(2), params=params)
    assert scores["test_score"].min() > 0.7


@pytest.mark.parametrize("cv", [KFold(3), ShuffleSplit(4, test_size=0.5, random_state=0)])
def test_a_fold_may_lack_a_class(cv):
    X, y = echoes()
    y[0] = "odd"
    found = search(cv=cv).fit(X, y)
    assert np.isfinite(found.best_score_)
    assert found.best_params_["lag"].items() > LAGS.items()


def test_grids_that_differ_in_their_parameters_are_filled_in():
    found = search(grid=[{"lag": np.array([2])}, {"n_states": [2]}]).fit(*echoes(6))
    assert found.cv_results_["params"] == [
        {"lag": 2, "n_states": 1},
        {"lag": "auto", "n_states": 2},
    ]


def test_structure_is_chosen_by_likelihood_and_the_winner_refined(fitted):
    X, y = echoes()
    found = search(clone(MODEL).set_params(criterion="wlrm")).fit(X, y)
    assert found.best_score_ == fitted.best_score_
    assert not np.allclose(found.class_scores(X), fitted.class_scores(X))


def test_the_same_seed_gives_the_same_search_on_any_workers(fitted):
    with joblib.parallel_config(backend="threading"):
        again = search(n_jobs=2).fit(*echoes())
    np.testing.assert_array_equal(again.history_["mean_fitness"], fitted.history_["mean_fitness"])


class CountedList(list):
    n_pickles = 0

    def __reduce__(self):
        CountedList.n_pickles += 1
        return list, (list(self),)


def test_dask_is_sent_the_frames_once(fitted):
    distributed = pytest.importorskip("distributed")
    X, y = echoes()
    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "n_workers": 1}
    with distributed.Client(dashboard_address=None, **options), joblib.parallel_config("dask"):
        found = search(n_jobs=2).fit(CountedList(X), y)
    assert found.best_score_ == fitted.best_score_
    assert CountedList.n_pickles == 1


def test_the_scorer_serves_grid_search():
    X, y = echoes()
    grid = GridSearchCV(MODEL, {"lag": [7, LAGS, 1]}, scoring=wlrm_scorer, cv=3).fit(X, y)
    assert grid.cv_results_["rank_test_score"].tolist() == [3, 1, 2]


def test_shows_progress(capsys):
    search(verbose=1).fit(*echoes(3))
    bars = capsys.readouterr().err
    assert "3/3" in bars
    assert "21/21" in bars


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": {"covariance_type": ["diag"]}}, "covariance_type.*can differ by class"),
        ({"estimator": Pipeline([("model", MODEL)])}, "model__lag"),
        ({"estimator": HCDMClassifier(), "grid": {"n_states": [2]}}, "classes together"),
        ({"estimator": LogisticRegression()}, "not LogisticRegression"),
        ({"grid": {}}, "empty"),
        ({"grid": {"lag": [LAGS]}}, "single value"),
        ({"grid": {"lag": [1, -1]}}, "lag"),
        ({"saturation": (1, 0)}, "saturation"),
        ({"n_elite": 100}, "n_elite"),
        ({"cv": []}, "no splits"),
    ],
)
def test_refuses_and_stays_unfitted(options, message):
    X, y = echoes(3)
    refused = search(**options)
    with pytest.raises(ValueError, match=message):
        refused.fit(X, y)
    with pytest.raises(NotFittedError):
        refused.predict(X)


def test_a_bad_sequence_is_named_by_its_place_in_all_the_data():
    X, y = echoes(6)
    X[13][2] = np.inf
    with pytest.raises(ValueError, match="Sequence 13 contains infinity"):
        search().fit(X, y)


@pytest.mark.filterwarnings("ignore:X is a plain 2-D table")
@parametrize_with_checks([search(HMMClassifier(), {"n_mix": [1, 2]}, cv=2, n_generations=2)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_splits_may_be_masks():
    X, y = echoes(6)
    mask = np.arange(len(y)) < 12
    by_mask, by_index = (
        GeneticStructureSearchCV(MODEL, GRID, cv=[split], n_generations=1).fit(X, y)
        for split in [(mask, ~mask), (np.arange(12), np.arange(12, 18))]
    )
    assert by_mask.cv_results_["fitness"].tolist() == by_index.cv_results_["fitness"].tolist()


@pytest.mark.filterwarnings("ignore:The least populated class")
def test_lists_in_class_order_survive_a_fold_that_lacks_a_class():
    X, y = make_sequences(13, random_state=0)
    y[-1] = 2
    estimator = HMMClassifier(n_mix=[1, 2, 1], priors=[0.4, 0.4, 0.2])
    search = GeneticStructureSearchCV(estimator, {"n_states": [2, 3]}, cv=2, n_generations=2)
    assert list(search.fit(X, y).best_estimator_.class_prior_) == [0.4, 0.4, 0.2]
