from itertools import product

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.signal import lfilter
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    ShuffleSplit,
    StratifiedKFold,
    cross_validate,
)
from sklearn.pipeline import Pipeline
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
    class_scores,
)
from sk_hidden.datasets import make_sequences
from sk_hidden.model_selection import GeneticStructureSearchCV, wlrm_score, wlrm_scorer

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


def held_out_fitness(model, X, y, saturation):
    total = 0
    for train, test in StratifiedKFold(3).split(X, y):
        fitted = clone(model).fit([X[i] for i in train], y[train])
        scores = class_scores(fitted, [X[i] for i in test])
        total += wlrm_score(y[test], scores, saturation=saturation)
    return total


@pytest.fixture(scope="module")
def fitted():
    return search().fit(*echoes())


def test_recovers_planted_lags(fitted):
    assert fitted.best_params_ == {"lag": LAGS}
    assert fitted.best_estimator_.lag_.tolist() == list(LAGS.values())


@pytest.mark.parametrize("seed", range(3))
def test_recovers_lags_where_the_means_already_tell_classes_apart(seed):
    lags = [1, 2, 4, 6]
    X, y = make_sequences(80, n_classes=4, lag=lags, correlation=0.7, length=50, random_state=seed)
    found = search(PHMMClassifier(3, n_mix=1), {"lag": lags}).fit(X, y)
    assert list(found.best_params_["lag"].values()) == lags


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (PHMMClassifier(criterion="likelihood"), {"lag": [1, 3], "n_states": [1, 3]}),
        (GMMHMMClassifier(n_mix=1, max_iter=2, tol=0, random_state=0), {"n_states": [1, 2, 3]}),
        (HCLPClassifier(2), {"order": [1, 2, 3]}),
        (HCNNClassifier(2, random_state=0), {"order": [1, 2, 3]}),
    ],
)
def test_other_models_score_the_same_in_a_mixture_of_structures(model, grid):
    X, y = echoes(9)
    found = search(model, grid, local_search=False).fit(X, y)
    assert found.best_score_ > found.cv_results_["fitness"].max()
    winner = clone(model).set_params(**found.best_params_)
    assert found.best_score_ == pytest.approx(held_out_fitness(winner, X, y, found.saturation_))


def test_the_best_score_is_that_of_real_fits_with_mixed_structures():
    X, y = echoes()
    grid = {"lag": [1, 3], "n_states": [1, 3], "n_mix": [1, 2]}
    found = search(grid=grid, min_evidence=0).fit(X, y)
    assert len(set(found.best_params_["lag"].values())) > 1
    winner = clone(MODEL).set_params(**found.best_params_)
    assert found.best_score_ == pytest.approx(held_out_fitness(winner, X, y, found.saturation_))


def test_finds_the_optimum_of_all_real_fits():
    X, y = echoes(8, strength=0.2)
    found = search(cv="train", saturation=(1, 2), local_search=False).fit(X, y)
    models = [clone(MODEL).set_params(lag=lags).fit(X, y) for lags in product([1, 2, 3], repeat=3)]
    scores = [wlrm_score(y, model.class_scores(X), saturation=(1, 2)) for model in models]
    assert found.best_score_ == pytest.approx(max(scores))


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
    for row in results.itertuples():
        model = clone(MODEL).set_params(**row.params)
        assert row.fitness == pytest.approx(held_out_fitness(model, X, y, fitted.saturation_))
    splits = results.filter(like="split")
    np.testing.assert_allclose(splits.mean(axis=1), results["mean_test_score"])
    grid = GridSearchCV(MODEL, GRID, cv=3).fit(X, y)
    np.testing.assert_allclose(results["accuracy"], grid.cv_results_["mean_test_score"])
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
    assert "9/9" in bars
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
    X[13][2] = np.nan
    with pytest.raises(ValueError, match="Sequence 13 contains NaN"):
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
