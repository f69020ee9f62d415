"""Other libraries' containers, and the errors for wrong ones."""

from collections import deque

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline, make_union

from sk_hidden import HMMClassifier, split_sequences, stream
from sk_hidden.datasets import make_sequences
from sk_hidden.preprocessing import Deltas, SequenceScaler, TrimSilence

pytestmark = pytest.mark.filterwarnings("error")
X, y = make_sequences(10, length=(8, 14), random_state=0)


def columns(x, names="ab"):
    return {name: x[:, "ab".index(name)] for name in names}


LAYOUTS = {
    "polars tables": lambda: [pl.DataFrame(columns(x)) for x in X],
    "arrow tables": lambda: [pa.table(columns(x)) for x in X],
    "arrow lists": lambda: pa.array([x.tolist() for x in X]),
    "chunked arrow lists": lambda: pa.chunked_array([[x.tolist()] for x in X]),
    "polars lists": lambda: pl.Series([x.tolist() for x in X]),
    "nested pandas": lambda: pd.DataFrame([columns(x) for x in X]),
    "nested arrow": lambda: pa.Table.from_pylist([columns(x) for x in X]),
    "nested polars": lambda: pl.DataFrame({n: [columns(x)[n].tolist() for x in X] for n in "ab"}),
    "one column of arrays": lambda: pd.Series(X).to_frame("clip"),
    "deque": lambda: deque(X),
    "nullable": lambda: [pd.DataFrame(columns(x), dtype="Float64") for x in X],
}


@pytest.mark.parametrize("make", LAYOUTS.values(), ids=LAYOUTS)
def test_containers_give_the_same_result(make):
    expected = HMMClassifier().fit(X, y).class_scores(X)
    assert_allclose(HMMClassifier().fit(make(), y).class_scores(make()), expected)


@pytest.mark.parametrize("table", [pl.DataFrame, pa.table])
def test_reordered_columns_are_refused(table):
    model = HMMClassifier().fit([table(columns(x)) for x in X], y)
    assert model.feature_names_in_.tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="same order"):
        model.predict([table(columns(X[0], "ba"))])


@pytest.mark.parametrize("column", [pa.array, pl.Series, lambda y: pa.chunked_array([y])])
def test_labels_in_other_containers(column):
    names = np.array(["no", "yes"])[y].tolist()
    assert HMMClassifier().fit(X, column(names)).classes_.tolist() == ["no", "yes"]


def test_equally_long_lists_are_series():
    rows = [x[:8, 0].tolist() for x in X]
    for layout in (rows, pl.Series(rows, dtype=pl.Array(pl.Float64, 8))):
        model = HMMClassifier().fit(layout, y)
        assert model.n_features_in_ == 1
        assert len(model.predict([x[:, 0].tolist() for x in X])) == 10


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([np.zeros(len(x)) for x in X], "SequenceTagger"),
        (np.zeros((10, 8)), "SequenceTagger"),
        (np.zeros(sum(map(len, X))), "SequenceTagger"),
        (["a"] * 9 + [np.nan], "missing labels: entry 9"),
        (pd.Series(["a"] * 9 + [None], dtype="string"), "missing labels: entry 9"),
        (pa.array([1] * 9 + [None]), "missing labels: entry 9"),
        (dict(enumerate(y)), "not dict"),
        (iter(y), "list of labels"),
    ],
)
def test_wrong_labels_are_explained(labels, message):
    with pytest.raises(ValueError, match=message):
        HMMClassifier().fit(X, labels)


TIMED = {"a": [0.5, 0.2], "t": np.arange(2).astype("datetime64[ms]")}


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (dict(enumerate(X)), "not dict"),
        (np.arange(10.0), "one list of numbers"),
        ([1.0, *X[1:]], "Sequence 0 is 1.0"),
        (pd.DataFrame(), "no sequences"),
        (pd.DataFrame({"id": y, "a": 0.0}).groupby("id"), "from_dataframe"),
        (list(pd.DataFrame({"id": range(10), "a": 0.0}).groupby("id")), "pair"),
        ([*X[:9], None], "Sequence 9 is None"),
        ([*X[:9], [[1, 2], [3]]], "Sequence 9 has frames of different widths"),
        ([pd.DataFrame({"a": [1.0], "t": pd.Timestamp(0)})] * 10, "feature 't'"),
        ([pl.DataFrame(TIMED)] * 10, "feature 't'"),
        ([pa.table(TIMED)] * 10, "feature 't'"),
        ([[1, 2]] * 9 + [[1, [2, 3]]], "Sequence 9 has frames of different widths"),
        (pd.DataFrame({"a": [[[1], [1, 2]]] * 10}), "Sequence 0 has frames of different widths"),
        (pd.DataFrame({"clip": [x[:, 0] for x in X], "label": y}), "column 'label'"),
        (pd.DataFrame({"a": [[1, 2]] * 10, "b": [[1]] * 10}), "different lengths"),
        ([pd.DataFrame(x, columns=["a", "a"]) for x in X], "twice"),
        ([pd.DataFrame({"a": [1, 2], "b": [np.inf, 1]})] * 10, "feature 'b'"),
    ],
)
def test_wrong_sequences_are_explained(wrong, message):
    with pytest.raises(ValueError, match=message):
        HMMClassifier().fit(wrong, y)


@pytest.mark.parametrize("Table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_stacked_table_keeps_its_names(Table):
    stacked = Table(dict(zip("ab", np.vstack(X).T, strict=True)))
    tables = split_sequences(stacked, list(map(len, X)))
    assert_array_equal(np.asarray(tables[3]), X[3])
    assert Deltas().fit(tables).feature_names_in_.tolist() == ["a", "b"]


def test_a_list_of_sequences_in_the_wrong_place():
    with pytest.raises(ValueError, match="need no splitting"):
        split_sequences(X, list(map(len, X)))
    with pytest.raises(ValueError, match="a frame of numbers"):
        stream(HMMClassifier().fit(X, y)).update(X)


def test_a_union_joins_features():
    union = make_union(Deltas(), SequenceScaler())
    joined = union.fit_transform(X)
    assert_array_equal(joined[3][:, :4], Deltas().fit_transform(X)[3])
    assert_array_equal(joined[3][:, 4:], SequenceScaler().fit_transform(X)[3])
    assert make_pipeline(union, HMMClassifier()).fit(X, y)[-1].n_features_in_ == 6
    with pytest.raises(ValueError, match="branches of the union"):
        make_union(Deltas(), TrimSilence(0.1, margin=0)).fit_transform(X)


@pytest.mark.parametrize("weights", [None, {"deltas": 0.5}])
def test_a_union_with_pandas_output(weights):
    union = make_union(Deltas(), SequenceScaler()).set_params(transformer_weights=weights)
    model = make_pipeline(union, HMMClassifier(random_state=0))
    expected = model.fit(X, y).predict_proba(X)
    assert_allclose(model.set_output(transform="pandas").fit(X, y).predict_proba(X), expected)
    assert_array_equal(model[-1].feature_names_in_, union.get_feature_names_out())


def test_a_union_weighs_its_branches():
    union = make_union(Deltas(), SequenceScaler())
    plain = union.fit_transform(X)[0]
    weighed = union.set_params(transformer_weights={"deltas": 0.5}).fit_transform(X)[0]
    assert_allclose(weighed, plain * [0.5, 0.5, 0.5, 0.5, 1, 1])
    with pytest.raises(ValueError, match="as floats"):
        union.set_params(transformer_weights={"deltas": 2}).fit_transform(X)


def test_numbers_held_as_objects_are_labels():
    assert HMMClassifier().fit(X, pd.Series(y, dtype=object)).classes_.tolist() == [0, 1]


def test_numpy_otherwise_sees_a_plain_list():
    out = Deltas().fit_transform([x[:8] for x in X])
    assert np.shape(out) == (10, 8, 4)
    assert np.concatenate(out, axis=1).shape == np.hstack(out).shape == (8, 40)
    assert np.concatenate([out, out]).shape == (20, 8, 4)
