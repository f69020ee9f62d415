import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sk_hidden import HMMClassifier, SequenceTagger
from sk_hidden.metrics import permutation_importance

RNG = np.random.default_rng(0)
Y = np.arange(80) % 2
X = [RNG.normal([0, 3 * label, 0], size=(RNG.integers(5, 20), 3)) for label in Y]


def test_only_the_telling_feature_matters_in_any_layout():
    model, before = HMMClassifier(2).fit(X[:40], Y[:40]), [x.copy() for x in X]
    found = permutation_importance(model, X[40:], Y[40:], random_state=0)
    assert_allclose(found.importances_mean, [0, 0.5, 0], atol=0.1)
    assert all(map(np.array_equal, X, before))
    padded = np.stack([np.pad(x, [(0, 20 - len(x)), (0, 0)], constant_values=np.nan) for x in X])
    again = permutation_importance(model, padded[40:], Y[40:], random_state=0)
    assert_array_equal(again.importances, found.importances)


def test_tables_keep_their_names_and_their_text():
    tables = [
        pd.DataFrame({"noise": x[:, 0], "word": np.where(x[:, 1] > 1.5, "up", "no")}) for x in X
    ]
    model = HMMClassifier(2).fit(tables[:40], Y[:40])
    found = permutation_importance(model, tables[40:], Y[40:], scoring="roc_auc", random_state=0)
    assert list(found.feature_names) == ["noise", "word"]
    assert_allclose(found.importances_mean, [0, 0.5], atol=0.12)


def test_a_lone_recording_borrows_from_itself():
    x, y = np.vstack(X), Y.repeat(list(map(len, X)))
    tagger = SequenceTagger(context=0).fit(x[:500], y[:500])
    found = permutation_importance(tagger, x[500:], y[500:], n_repeats=20, random_state=0)
    assert_allclose(found.importances_mean, [0, 0.5, 0], atol=0.2)


def test_text_has_no_features_to_shuffle():
    model = HMMClassifier(1).fit(["aab", "bba"], [0, 1])
    with pytest.raises(ValueError, match="no features to shuffle"):
        permutation_importance(model, ["aab", "bba"], [0, 1])
