"""Reading a fitted classifier."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sk_hidden
from sk_hidden import GMMHMMClassifier, HMMClassifier, PHMMClassifier
from sk_hidden.datasets import make_sequences


def tables():
    X, y = make_sequences(24, n_classes=2, length=(15, 25), random_state=0)
    return [pd.DataFrame(x * [1, 1e3] + [5, 0], columns=["a", "b"]) for x in X], np.array(
        ["no", "yes"]
    )[y]


@pytest.mark.parametrize(
    "classifier",
    [HMMClassifier(n_mix=2), PHMMClassifier(transitions="observed"), GMMHMMClassifier(2, n_mix=1)],
    ids=lambda classifier: type(classifier).__name__,
)
def test_a_class_model_scores_as_its_class(classifier):
    X, y = tables()
    model = classifier.fit(X, y).class_model("yes")
    scores = model.score_samples(X) * list(map(len, X))
    assert_allclose(scores, classifier.class_scores(X)[:, 1])
    assert_array_equal(model.predict(X[1]), classifier.align(X[1:2], ["yes"])[0])
    assert_array_equal(model.feature_names_in_, ["a", "b"])
    assert np.isfinite(model.forecast(X[0], 3)).all()
    with pytest.raises(ValueError, match="not one of classes_"):
        classifier.class_model("maybe")


def test_parameters_are_in_the_users_units():
    X, y = tables()
    classifier = HMMClassifier(1, n_mix=1, shrinkage=0).fit(X, y)
    frames = pd.concat([x for x, label in zip(X, y, strict=True) if label == "no"])
    assert_allclose(classifier.class_model("no").means_[0], frames.mean())
    assert_allclose(classifier.class_model("no").covariances_[0], frames.cov(ddof=0), rtol=1e-5)


@pytest.mark.parametrize(
    "name", [name for name in sk_hidden.__all__ if name.endswith("Classifier")]
)
def test_every_auto_has_a_fitted_twin(name):
    classifier = getattr(sk_hidden, name)().fit(*tables())
    for parameter, value in classifier.get_params().items():
        if isinstance(value, str) and value == "auto":
            assert "auto" not in str(getattr(classifier, f"{parameter}_"))
