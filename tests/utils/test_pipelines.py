import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

from sk_hidden import HMMClassifier, align, class_scores, stream
from sk_hidden.datasets import make_sequences
from sk_hidden.model_selection import wlrm_scorer
from sk_hidden.preprocessing import Deltas


@pytest.mark.parametrize(
    "freeze",
    [FrozenEstimator, lambda pipeline: make_pipeline(*map(FrozenEstimator, pipeline))],
    ids=["whole", "each step"],
)
def test_a_frozen_model_is_seen_through(freeze):
    X, y = make_sequences(20, random_state=0)
    model = make_pipeline(Deltas(), HMMClassifier(2)).fit(X, y)
    frozen = freeze(model)
    assert_array_equal(class_scores(frozen, X), class_scores(model, X))
    assert_array_equal(align(frozen, X)[0], align(model, X)[0])
    assert wlrm_scorer(frozen, X, y) == wlrm_scorer(model, X, y)
    live = stream(frozen)
    live.update(X[0])
    assert_allclose(live.finish(), model.predict_proba(X[:1])[0], atol=1e-3)
