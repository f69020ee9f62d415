"""Every classifier, inside stock scikit-learn."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import sk_hidden
from sk_hidden import PHMMClassifier, Sequences, align, class_scores
from sk_hidden.datasets import make_sequences

NAMES = [name for name in sk_hidden.__all__ if name.endswith("Classifier")]
# hmmlearn pays for each sequence, and the checks bring hundreds of one frame.
QUICK = {"GMMHMMClassifier": {"max_iter": 1, "tol": 0}}
ESTIMATORS = [getattr(sk_hidden, name)(**QUICK.get(name, {})) for name in NAMES]


@pytest.mark.filterwarnings("ignore:X is a plain 2-D table")
@parametrize_with_checks([*ESTIMATORS, PHMMClassifier.paper()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def data():
    X, y = make_sequences(24, length=(10, 20), separation=3, random_state=0)
    return X, np.array(["no", "yes"])[y]


def doubled(X):
    return [2 * x for x in X]


def test_pipeline_in_a_grid_search(Classifier, data):
    X, y = data
    pipeline = make_pipeline(FunctionTransformer(doubled), Classifier())
    grid = {f"{Classifier.__name__.lower()}__n_states": [2, 3]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, y)
    assert search.best_score_ > 0.9
    classifier = search.best_estimator_[-1]
    assert_array_equal(class_scores(search, X), classifier.class_scores(doubled(X)))
    assert_array_equal(align(search, X)[3], classifier.align(doubled(X))[3])


def test_cross_validation(Classifier, data):
    assert cross_val_score(Classifier(), *data, cv=2, scoring="roc_auc").min() > 0.9
    by_class = Classifier(n_states=[2, 3])
    assert cross_val_predict(by_class, *data, cv=2, method="predict_proba").shape == (24, 2)


def test_meta_estimators(Classifier, data):
    voters = [("a", Classifier()), ("b", PHMMClassifier(lag=[1, 2]))]
    assert VotingClassifier(voters, voting="soft").fit(*data).score(*data) > 0.9
    assert CalibratedClassifierCV(Classifier(), cv=2).fit(*data).score(*data) > 0.9


def test_clone_and_pickle(Classifier, data):
    model = Classifier(n_states={"no": 2, "yes": 3}, random_state=0).fit(*data)
    assert_array_equal(model.n_states_, [2, 3])
    for twin in (pickle.loads(pickle.dumps(model)), clone(model).fit(*data)):
        assert_array_equal(twin.predict_proba(data[0]), model.predict_proba(data[0]))


def test_predictions_agree_with_each_other(StateClassifier, data):
    X, y = data
    model = StateClassifier().fit(X, y)
    proba, scores = model.predict_proba(X), model.class_scores(X)
    assert_allclose(proba.sum(axis=1), 1)
    assert_array_equal(model.predict(X), model.classes_[proba.argmax(axis=1)])
    assert_array_equal(model.decision_function(X) > 0, scores[:, 1] > scores[:, 0])
    assert_allclose(model.score_samples(X), scores.max(axis=1) / [len(x) for x in X])
    for x, path in zip(X, model.align(X, y[::-1]), strict=True):
        assert len(path) == len(x)
        assert path[0] == 0
        assert set(np.diff(path)) <= {0, 1}
        assert path[-1] == model.n_states_[0] - 1


def test_segments_keep_their_past_through_cross_validation():
    # The label is written only in the frame before each segment.
    rng = np.random.default_rng(0)
    y = np.arange(120) % 2
    before = rng.normal(size=120)
    pairs = np.column_stack([before, before * (2 * y - 1)])[..., None]
    segments = Sequences.from_arrays(pairs).cut(np.arange(120), [1] * 120, [2] * 120)
    model = PHMMClassifier(lag=1, conditioning=1.0)
    assert cross_val_score(model, segments, y).mean() > 0.85
    assert cross_val_score(model, list(segments), y).mean() < 0.7
