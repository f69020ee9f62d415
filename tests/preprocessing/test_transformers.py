"""What holds for every transformer of frames."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from sk_hidden import HMMClassifier, Sequences, load, save
from sk_hidden.preprocessing import Deltas, FrameWise, Interpolate, SequenceScaler, TrimSilence

TRANSFORMERS = [
    Deltas(2),
    Interpolate(),
    SequenceScaler(),
    SequenceScaler(per_sequence=True),
    FrameWise(PCA(1)),
    FrameWise(SimpleImputer()),
    TrimSilence(),
]
pytestmark = pytest.mark.filterwarnings("ignore:X is a plain 2-D table")
each_transformer = pytest.mark.parametrize("transformer", TRANSFORMERS, ids=repr)


@pytest.fixture
def X():
    rng = np.random.default_rng(0)
    return [rng.normal(size=(length, 2)) for length in (9, 1, 14, 3)]


@estimator_checks.parametrize_with_checks(TRANSFORMERS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@each_transformer
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_global_output_transform_pandas,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
    ],
)
def test_scikit_learn_checks_of_names(transformer, check):
    check(type(transformer).__name__, transformer)


@each_transformer
def test_layouts_agree_and_are_left_unchanged(transformer, X):
    expected = clone(transformer).fit_transform(X)
    padded = np.full((len(X), 14, 2), np.nan)
    for row, x in zip(padded, X, strict=True):
        row[: len(x)] = x
    padded.flags.writeable = False
    before = [x.copy() for x in X]
    for layout in (
        tuple(X),
        padded,
        [x.tolist() for x in X],
        [np.asfortranarray(x) for x in X],
        pd.Series(X, index=[3, 0, 2, 1]),
        pd.Series([pd.DataFrame(x, columns=["a", "b"]) for x in padded], index=[3, 0, 2, 1]),
        Sequences.from_arrays(X),
    ):
        for output, wanted in zip(clone(transformer).fit_transform(layout), expected, strict=True):
            assert_allclose(output, wanted, atol=1e-12)
    assert_array_equal(np.vstack(X), np.vstack(before))


@each_transformer
def test_sequences_do_not_affect_each_other(transformer, X):
    fitted = clone(transformer).fit(X)
    many = X * 200  # several batches
    for x, output in zip(X, fitted.transform(many)[-4:], strict=True):
        assert_allclose(output, fitted.transform([x])[0], atol=1e-12)


@each_transformer
def test_dataframes_keep_names_and_index(transformer, X):
    tables = [pd.DataFrame(x, np.arange(len(x)) + 50, ["a", "b"]) for x in X]
    fitted = clone(transformer).fit(tables)
    output = fitted.transform(tables)[0]
    assert list(output.columns) == list(fitted.get_feature_names_out())
    assert output.index.equals(tables[0].index)
    with pytest.raises(ValueError, match="same order"):
        fitted.transform([table[["b", "a"]] for table in tables])


def test_pandas_output_on_request(X):
    names = ["x0", "x1", "delta_x0", "delta_x1"]
    assert list(clone(Deltas().set_output(transform="pandas")).fit_transform(X)[0]) == names
    with config_context(transform_output="pandas"):
        assert list(Deltas().fit_transform(X)[0]) == names


@pytest.mark.parametrize("transformer", [Deltas(2), SequenceScaler(), FrameWise(PCA(1))], ids=repr)
@pytest.mark.parametrize("start", [12, 300])
def test_views_read_their_past_and_pass_it_on(transformer, start):
    recording = np.random.default_rng(0).normal(size=(400, 2))
    stop = start + 20
    fitted = clone(transformer).fit([recording])
    views = fitted.transform(Sequences.from_arrays([recording]).cut([0], [start], [stop]))
    (expected,) = fitted.transform([recording[:stop]])
    assert_allclose(views[0], expected[start:], atol=1e-12)
    assert_allclose(views.pack(10).past(10), expected[start - 10 : -10], atol=1e-12)


def test_a_failed_fit_leaves_nothing_fitted(X):
    reducer = FrameWise(PCA(2))
    with pytest.raises(ValueError, match="n_components"):
        reducer.fit([x[:, :1] for x in X])
    with pytest.raises(NotFittedError):
        reducer.transform(X)


@each_transformer
def test_gaps_stay_where_they_are(transformer, X):
    expected = clone(transformer).fit(X).transform(X)
    gappy = [x.copy() for x in X]
    gappy[2][4, 1] = gappy[2][7] = np.nan
    outputs = clone(transformer).fit(X).transform(gappy)
    assert_allclose(outputs[0], expected[0])
    for output in (outputs[2], clone(transformer).fit_transform(gappy)[2]):
        assert set(np.isnan(output).nonzero()[0]) <= {4, 7}
        assert len(output) == 14


def with_symbols(X):
    return [
        pd.DataFrame({"a": x[:, 0], "key": np.resize([None, *"uvw"], len(x)), "b": x[:, 1]}).assign(
            code=pd.Categorical(np.arange(len(x)) % 3)
        )
        for x in X
    ]


@each_transformer
def test_symbols_pass_unchanged(transformer, X, tmp_path):
    save(clone(transformer).fit(with_symbols(X)), tmp_path / "model")
    fitted, tables = load(tmp_path / "model"), with_symbols(X)
    tables[0].loc[2, "key"] = "unseen"
    expected = clone(transformer).fit_transform(X)
    for output, table, numbers in zip(fitted.transform(tables), tables, expected, strict=True):
        pd.testing.assert_frame_equal(output[["key", "code"]], table[["key", "code"]])
        assert_allclose(output.drop(columns=["key", "code"]), numbers, atol=1e-12)


@each_transformer
def test_symbols_alone_are_refused(transformer):
    with pytest.raises(ValueError, match="transforms numbers"):
        clone(transformer).fit(["ACGT", "GATTACA"])


def test_symbols_reach_the_classifier_in_any_layout(X):
    tables, y = with_symbols(X), [0, 1, 0, 1]
    model = make_pipeline(Interpolate(), Deltas(), HMMClassifier(2))
    expected = clone(model).fit(tables, y).predict_proba(tables)
    arrays = [table.astype({"code": str}).to_numpy() for table in tables]
    for layout in (arrays, Sequences.from_arrays(arrays)):
        assert_allclose(clone(model).fit(layout, y).predict_proba(layout), expected)
