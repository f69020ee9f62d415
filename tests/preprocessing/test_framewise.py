import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, KBinsDiscretizer

from sk_hidden.preprocessing import Deltas, FrameWise


@pytest.fixture
def X():
    rng = np.random.default_rng(0)
    return [rng.normal(index, size=(10 + index, 3)) for index in range(4)]


@pytest.mark.parametrize("transformer", [PCA(2), LinearDiscriminantAnalysis()], ids=repr)
def test_equals_the_transformer_on_stacked_frames(transformer, X):
    y = ["a", "b", "c", "a"]
    expected = clone(transformer).fit_transform(np.vstack(X), np.repeat(y, [10, 11, 12, 13]))
    assert_allclose(np.vstack(FrameWise(transformer).fit_transform(X, y)), expected, atol=1e-9)


def test_transcripts_are_not_labels(X):
    transcripts = [["a"], ["a", "b"], ["c"], ["b"]]
    assert FrameWise(PCA(2)).fit_transform(X, transcripts)[0].shape == (10, 2)


def test_columns_are_chosen_by_name_after_another_step(X):
    tables = [pd.DataFrame(x, columns=["a", "b", "c"]) for x in X]
    columns = make_column_transformer(
        ("passthrough", ["c", "delta_a"]), verbose_feature_names_out=False
    )
    output = make_pipeline(Deltas(), FrameWise(columns)).fit_transform(tables)[1]
    assert list(output) == ["c", "delta_a"]
    assert_allclose(output["c"], X[1][:, 2])


def test_an_imputer_inside_a_pipeline_gets_its_nan(X):
    X[0][3, 1] = np.nan
    outputs = FrameWise(make_pipeline(SimpleImputer())).fit_transform(X)
    assert outputs[0][3, 1] == pytest.approx(np.nanmean(np.vstack(X)[:, 1]))


def test_sparse_output_is_made_dense(X):
    output = FrameWise(KBinsDiscretizer(2, strategy="uniform")).fit_transform(X)[0]
    assert output.sum(axis=1).tolist() == [3] * 10


def test_a_function_without_names_gets_some(X):
    tables = [pd.DataFrame(x, columns=["a", "b", "c"]) for x in X]
    magnitude = FunctionTransformer(np.linalg.norm, kw_args={"axis": 1})
    output = FrameWise(magnitude).fit_transform(tables)[0]
    assert_allclose(output["framewise0"], np.sqrt((X[0] ** 2).sum(axis=1)))


def test_labels_are_counted(X):
    with pytest.raises(ValueError, match="3 labels for 4 sequences"):
        FrameWise(PCA()).fit(X, [0, 1, 0])


def test_dropping_rows_is_refused(X):
    with pytest.raises(ValueError, match="one row for each frame"):
        FrameWise(FunctionTransformer(np.diff, kw_args={"axis": 0})).fit_transform(X)


def test_a_transformer_that_refuses_nan_gets_the_complete_frames(X):
    X[0][0, 1] = np.nan
    output = np.vstack(FrameWise(make_pipeline(PCA(2))).fit_transform(X))
    assert np.isnan(output[0]).all()
    assert_allclose(output[1:], PCA(2).fit_transform(np.vstack(X)[1:]), atol=1e-9)
    for x in X[1:]:
        x[:, 0] = np.nan
    with pytest.raises(ValueError, match="too many to leave out"):
        FrameWise(PCA(2)).fit(X)


def test_labels_by_frame_reach_a_supervised_transformer(X):
    y = [np.arange(len(x)) % 2 for x in X]
    expected = LinearDiscriminantAnalysis().fit_transform(np.vstack(X), np.concatenate(y))
    assert_allclose(
        np.vstack(FrameWise(LinearDiscriminantAnalysis()).fit_transform(X, y)), expected
    )
