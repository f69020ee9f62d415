"""What goes into a file comes out the same."""

import json
import pickle
import re
import zipfile
from pathlib import Path
from pkgutil import resolve_name

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_array_equal
from persistence.write_fixtures import KINDS, QUICK, fitted, labelled_tables, outputs_of
from sklearn import config_context, ensemble, model_selection, multiclass
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sk_hidden import HMMClassifier, load, save
from sk_hidden._persistence.scikit_learn import PATHS
from sk_hidden._persistence.tree import decode, encode
from sk_hidden.datasets import make_sequences
from sk_hidden.model_selection import wlrm_scorer
from sk_hidden.preprocessing import Deltas, FrameWise


@pytest.fixture
def reloaded(tmp_path):
    def save_and_load(model):
        save(model, tmp_path / "model.skh")
        return load(str(tmp_path / "model.skh"))

    return save_and_load


@pytest.mark.parametrize("kind", KINDS)
def test_outputs_are_identical(kind, reloaded):
    model, X, expected = fitted(kind)
    twin = reloaded(model)
    assert type(twin) is type(model)
    assert outputs_of(twin, X) == expected
    if isinstance(model, BaseEstimator):
        assert repr(clone(twin)) == repr(model)


@pytest.mark.parametrize("kind", KINDS)
def test_saving_a_loaded_model_gives_the_same_document(kind, reloaded):
    model = fitted(kind)[0]
    assert encode(reloaded(model))[0] == encode(model)[0]


@pytest.mark.parametrize("kind", KINDS)
def test_pickle_and_joblib_work_too(kind, tmp_path):
    model, X, expected = fitted(kind)
    assert outputs_of(pickle.loads(pickle.dumps(model)), X) == expected
    joblib.dump(model, tmp_path / "model")
    assert outputs_of(joblib.load(tmp_path / "model"), X) == expected


@pytest.mark.parametrize("kind", KINDS)
def test_skops_works_too(kind):
    skops = pytest.importorskip("skops.io")
    model, X, expected = fitted(kind)
    data = skops.dumps(model)
    twin = skops.loads(data, trusted=skops.get_untrusted_types(data=data))
    assert outputs_of(twin, X) == expected


@pytest.mark.parametrize(
    "labels",
    [
        np.array([200, 300], dtype=np.uint16),
        np.array([False, True]),
        np.array([1.0, 2.0]),
        np.array(["007", "NaN"]),
        np.array(['"a"\n', "b\0"], dtype=object),
        pd.Series(["x", "y"], dtype="category"),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_keep_their_type(labels, reloaded):
    X = labelled_tables()[0]
    n_states = dict(zip(labels, [1, 2], strict=True))
    model = HMMClassifier(**{**QUICK, "n_states": n_states}).fit(X, labels.repeat(9))
    twin = reloaded(model)
    assert_array_equal(twin.predict(X), model.predict(X), strict=True)
    assert repr(twin.n_states) == repr(n_states)


def test_a_loaded_model_still_checks_feature_names(reloaded):
    model, X, _ = fitted("hmm")
    with pytest.raises(ValueError, match="order"):
        reloaded(model).predict([x.iloc[:, ::-1] for x in X])


def test_a_loaded_model_carries_on(StateClassifier, reloaded):
    X, y = labelled_tables()
    model = StateClassifier(**{**QUICK, "random_state": np.random.RandomState(0)}, warm_start=True)
    twin = reloaded(model.fit(X, y))
    assert outputs_of(twin.fit(X, y), X) == outputs_of(model.fit(X, y), X)


def inner_classes(method):
    paths = (
        path for path in PATHS.values() if not re.search(":(_|Label|.*Classifier|Frozen|Iso)", path)
    )
    return [cls for cls in map(resolve_name, paths) if hasattr(cls, method)]


@pytest.mark.parametrize("cls", inner_classes("fit_transform"))
def test_allowed_transformers(cls, reloaded):
    X, y = labelled_tables()
    columns = [("a", StandardScaler(), ["höhe"]), ("b", "passthrough", slice(1, 2))]
    arguments = {"ColumnTransformer": [columns], "Pipeline": [[("a", StandardScaler())]]}
    step = FrameWise(cls(*arguments.get(cls.__name__, []))).fit(X, y)
    pd.testing.assert_frame_equal(
        reloaded(step).transform(X)[0], step.transform(X)[0], check_exact=True
    )


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
@pytest.mark.parametrize("cls", inner_classes("split"))
def test_allowed_splitters(cls):
    y, groups = np.arange(30) % 2, np.arange(30) // 5
    required = {model_selection.LeavePGroupsOut: [2], model_selection.PredefinedSplit: [groups]}
    splitter = cls(*required.get(cls, []))
    if "Shuffle" in cls.__name__ or "Repeated" in cls.__name__:
        splitter = cls(n_splits=3, random_state=1)
    folds = [
        [test.tolist() for _, test in each.split(y, y, groups)]
        for each in (splitter, through_json(splitter))
    ]
    assert folds[0] == folds[1]


def test_output_and_routing_settings_are_kept(reloaded):
    X, y = labelled_tables()
    X = [x.to_numpy() for x in X]
    step = reloaded(Deltas().set_output(transform="pandas").fit(X))
    assert isinstance(step.transform(X)[0], pd.DataFrame)
    with config_context(enable_metadata_routing=True):
        model = HMMClassifier(**QUICK).set_fit_request(sample_weight="trust").fit(X, y)
    assert reloaded(model).get_metadata_routing().fit.requests == {"sample_weight": "trust"}


def on_tables():
    X, y = make_sequences(30, n_classes=2, length=(9, 9), random_state=1)
    return np.array(X)[:, :, 0], np.array(["no", "yes"])[y]


SMALL, SIZES = HMMClassifier(**QUICK), {"n_states": [1, 2]}


@pytest.mark.parametrize(
    "model",
    [
        CalibratedClassifierCV(SMALL, cv=2),
        CalibratedClassifierCV(SMALL, cv=2, method="isotonic", ensemble=False),
        ensemble.AdaBoostClassifier(SMALL, n_estimators=2),
        ensemble.BaggingClassifier(SMALL, 2, random_state=0),
        ensemble.StackingClassifier([("a", SMALL)], cv=2),
        ensemble.VotingClassifier([("a", SMALL), ("b", "drop")], voting="soft"),
        model_selection.FixedThresholdClassifier(SMALL, threshold=0.3),
        model_selection.GridSearchCV(SMALL, [SIZES, {"n_mix": [1]}], cv=2),
        model_selection.GridSearchCV(SMALL, SIZES, cv=2, scoring=wlrm_scorer),
        model_selection.GridSearchCV(
            SMALL, SIZES, cv=2, scoring=["accuracy", "neg_log_loss"], refit="neg_log_loss"
        ),
        model_selection.RandomizedSearchCV(SMALL, SIZES, n_iter=1, cv=2, scoring="f1_macro"),
        multiclass.OneVsOneClassifier(SMALL),
        multiclass.OneVsRestClassifier(SMALL),
    ],
    ids=lambda model: type(model).__name__,
)
def test_what_scikit_learn_wraps_around_a_classifier(model, reloaded):
    X, y = on_tables()
    twin = reloaded(model.fit(X, y))
    assert outputs_of(twin, X) == outputs_of(model, X)
    assert twin.score(X, y) == model.score(X, y)
    assert {name: type(value) for name, value in vars(twin).items()} == {
        name: type(value) for name, value in vars(model).items()
    }


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("last", [GaussianNB(), MLPClassifier(3, max_iter=5)])
def test_classifiers_of_rows(last, reloaded):
    X, y = on_tables()
    model = ensemble.StackingClassifier([("a", SMALL)], last, cv=2).fit(X, y)
    assert outputs_of(reloaded(model), X) == outputs_of(model, X)


def test_a_users_own_attributes_are_kept(reloaded):
    model = clone(SMALL).fit(*on_tables())
    model.trained_on = {"site": "north"}
    assert reloaded(model).trained_on == {"site": "north"}


def test_a_frozen_classifier_stays_fitted(reloaded):
    X, y = on_tables()
    model = CalibratedClassifierCV(FrozenEstimator(clone(SMALL).fit(X, y))).fit(X, y)
    assert_array_equal(clone(reloaded(model)).fit(X, y).predict_proba(X), model.predict_proba(X))


def test_saving_needs_no_installed_distribution(reloaded, monkeypatch):
    monkeypatch.setattr("importlib.metadata.Distribution.discover", lambda **_: iter([]))
    assert reloaded(fitted("hmm")[0]).n_mix == 2


def test_lexicons_and_language_models_can_stand_alone(reloaded):
    model = fitted("recognizer")[0]
    assert reloaded(model.lexicon)["wave"] == (("A", "C"), ("A", "D"))
    assert reloaded(model.language_model).score("low") == model.language_model.score("low")


def test_the_file_is_json_and_plain_arrays(tmp_path):
    model = fitted("pipeline")[0]
    save(model, tmp_path / "first")
    save(model, tmp_path / "second")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    with zipfile.ZipFile(tmp_path / "first") as archive:
        document, *others = archive.namelist()
        assert json.loads(archive.read(document))["model"]["object"] == "sklearn.Pipeline"
        stored = [np.load(archive.open(name), allow_pickle=False) for name in others]
    assert any(np.array_equal(array, model[-1].class_prior_) for array in stored)


def through_json(value):
    tree, kept = encode(value)
    return decode(json.loads(json.dumps(tree, allow_nan=False)), kept.__getitem__)


KEYS = st.one_of(st.none(), st.booleans(), st.integers(), st.floats(), st.text())
LEAVES = st.one_of(
    KEYS,
    arrays.scalar_dtypes().flatmap(arrays.from_dtype),
    st.text().map(np.str_),
    st.sampled_from([range(1, 9, 2), slice(None, 3), np.dtype("f4"), Path("a/b"), {1}]),
    st.just({"array": 0}),  # a user's dict is never taken for one of the format's
)


@given(
    st.recursive(
        LEAVES,
        lambda inner: st.one_of(
            st.lists(inner, max_size=3),
            st.tuples(inner, inner),
            st.dictionaries(KEYS, inner, max_size=3).filter(lambda d: all(k == k for k in d)),
            st.lists(inner, max_size=3).map(lambda items: np.fromiter(items, dtype=object)),
        ),
        max_leaves=8,
    )
)
def test_any_plain_value_keeps_its_types(value):
    assert repr(through_json(value)) == repr(value)


def test_a_series_keeps_its_index():
    priors = pd.Series([0.25, 0.75], index=["b", "a"])
    pd.testing.assert_series_equal(through_json(priors), priors)


def test_an_imputer_that_marks_the_gaps(tmp_path):
    X, y = labelled_tables()
    X[0].iloc[1, 0] = np.nan
    imputer = FrameWise(SimpleImputer(add_indicator=True))
    model = make_pipeline(imputer, HMMClassifier(**QUICK)).fit(X, y)
    save(model, tmp_path / "model.skh")
    assert outputs_of(load(tmp_path / "model.skh"), X) == outputs_of(model, X)
