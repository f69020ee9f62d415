"""Carrying on from a fitted model, and adding classes to one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import log_loss

from sk_hidden import HCDMClassifier, HCLPClassifier, HCNNClassifier, HMMClassifier, PHMMClassifier
from sk_hidden.datasets import make_sequences

QUICK = {"n_states": 3, "max_iter": 3, "tol": 0, "random_state": 0, "warm_start": True}
X, y = make_sequences(48, n_classes=4, n_features=3, random_state=0)
X, y = np.fromiter(X, dtype=object), np.array(["a", "bb", "c", "d"])[y]
OLD = y != "bb"


@pytest.fixture
def model(StateClassifier):
    """A model whose classes train independently."""
    if StateClassifier is HCDMClassifier:
        pytest.skip("its classes train together")
    by_likelihood = (
        {"criterion": "likelihood"} if "criterion" in StateClassifier().get_params() else {}
    )
    return StateClassifier(**QUICK, **by_likelihood)


def test_the_first_fit_is_an_ordinary_one(StateClassifier):
    warm = StateClassifier(**QUICK).fit(X, y)
    cold = clone(warm).set_params(warm_start=False).fit(X, y)
    assert_array_equal(warm.predict_log_proba(X), cold.predict_log_proba(X))


def test_a_second_fit_carries_on_only_if_asked(model):
    first = model.fit(X, y).loss_curve_
    second = model.fit(X, y).loss_curve_
    assert abs(second[0] - first[-1]) < abs(second[0] - first[0])
    assert model.n_iter_ == len(second) <= QUICK["max_iter"]
    assert model.set_params(warm_start=False).fit(X, y).loss_curve_ == first


def test_two_short_fits_of_an_hmm_equal_one_long_one():
    short = HMMClassifier(**QUICK, n_mix=2, criterion="likelihood")
    long = clone(short).set_params(max_iter=6).fit(X, y)
    assert_allclose(short.fit(X, y).fit(X, y).class_scores(X), long.class_scores(X), rtol=1e-9)


def test_adding_a_class_leaves_the_others_as_they_were(model):
    before = model.fit(X[OLD], y[OLD]).class_scores(X)
    model.fit(X[~OLD], y[~OLD])
    assert model.classes_.tolist() == ["a", "bb", "c", "d"]
    assert_allclose(model.class_scores(X)[:, [0, 2, 3]], before, rtol=1e-12)
    assert_allclose(model.class_prior_, 0.25)
    assert (model.predict(X[~OLD]) == "bb").mean() > 0.9
    assert model.score(X, y) > 0.9


def test_classes_can_be_added_one_at_a_time(model):
    for label in ["c", "a", "d", "bb"]:
        model.fit(X[y == label], y[y == label])
    assert model.score(X, y) > 0.9
    assert np.median(model.predict_proba(X).max(axis=1)) > 0.6


def test_known_new_and_absent_classes_in_one_fit(model):
    before = model.fit(X[OLD], y[OLD]).class_scores(X)
    given = np.isin(y, ["bb", "d"])
    after = model.fit(X[given], y[given]).class_scores(X)
    assert_allclose(after[:, [0, 2]], before[:, :2], rtol=1e-12)
    assert not np.allclose(after[:, 3], before[:, 2], rtol=1e-9)
    assert model.score(X, y) > 0.9


def test_a_new_class_gets_its_own_structure_and_the_rest_keep_theirs(model):
    model.fit(X[OLD], y[OLD]).set_params(n_states={"a": 5, "bb": 2, "c": 5, "d": 5})
    assert model.fit(X, y).n_states_.tolist() == [3, 2, 3, 3]


def test_a_new_class_in_a_model_of_automatic_structure(model):
    model.set_params(n_states="auto").fit(X[OLD], y[OLD]).fit(X[~OLD][:3], y[~OLD][:3])
    assert model.score(X, y) > 0.9


def test_a_new_class_far_outside_the_first_range(model):
    """Its frames must not all be clipped to one edge, or two such classes would be alike."""
    if isinstance(model, HCNNClassifier):
        pytest.skip("a network takes too many small steps to get that far")
    model.fit(X[OLD], y[OLD])
    far, farther = X[~OLD] + 1e3, X[~OLD] + 2e3
    model.fit(far, ["far"] * len(far)).fit(farther, ["farther"] * len(far))
    assert model.score([*far, *farther], np.repeat(["far", "farther"], len(far))) > 0.9


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("covariance_type", "full"),
        ("transitions", "fixed"),
        ("conditioning", 0.3),
        ("end_state", "any"),
        ("reg_covar", 0.1),
    ],
)
def test_a_setting_that_all_classes_share_cannot_change(name, value):
    model = PHMMClassifier(**QUICK, transitions="observed").fit(X[OLD], y[OLD])
    with pytest.raises(ValueError, match=f"{name} must stay"):
        model.set_params(**{name: value}).fit(X[~OLD], y[~OLD])


def test_a_new_class_may_have_a_longer_lag():
    model = PHMMClassifier(**QUICK, lag=1, criterion="likelihood").fit(X[OLD], y[OLD])
    before = model.class_scores(X)
    model.set_params(lag=4).fit(X[~OLD], y[~OLD])
    assert model.lag_.tolist() == [1, 4, 1, 1]
    assert_allclose(model.class_scores(X)[:, [0, 2, 3]], before, rtol=1e-12)


def test_classes_that_train_together_cannot_be_added():
    model = HCDMClassifier(**QUICK).fit(X[OLD], y[OLD])
    with pytest.raises(ValueError, match="train together"):
        model.fit(X, y)


@pytest.mark.parametrize(
    ("X_next", "y_next", "message"),
    [([x[:, :2] for x in X], y, "features"), (X, np.arange(48) % 4, "same type")],
    ids=["width", "labels"],
)
def test_a_refused_fit_leaves_the_model_whole(StateClassifier, X_next, y_next, message):
    model = StateClassifier(**QUICK).fit(X, y)
    before = model.predict_log_proba(X)
    with pytest.raises(ValueError, match=message):
        model.fit(X_next, y_next)
    assert_array_equal(model.predict_log_proba(X), before)


def test_two_more_sequences_cut_no_prior(model):
    model.fit(X, y).fit(X[y == "a"][:2], ["a", "a"])
    assert_allclose(model.class_prior_, 0.25)


@pytest.mark.parametrize("Model", [HMMClassifier, PHMMClassifier])
def test_two_more_sequences_erase_no_class(Model):
    X, y = make_sequences(300, n_classes=3, n_features=4, separation=0.5, random_state=0)
    model = Model(warm_start=True).fit(X[:120], y[:120])
    before = log_loss(y[150:], model.predict_proba(X[150:]))
    model.fit([X[120], X[123]], [0, 0])
    assert log_loss(y[150:], model.predict_proba(X[150:])) < before + 0.05


@pytest.mark.parametrize("Model", [HMMClassifier, PHMMClassifier, HCLPClassifier])
def test_a_feature_that_starts_to_vary_has_no_units(Model):
    def probabilities(unit):
        rng = np.random.default_rng(0)
        spreads = unit * ~OLD
        wider = [np.c_[x, rng.normal(0, s, len(x))] for x, s in zip(X, spreads, strict=True)]
        wider, model = np.fromiter(wider, dtype=object), Model(**QUICK)
        return model.fit(wider[OLD], y[OLD]).fit(wider[~OLD], y[~OLD]).predict_proba(wider)

    assert_allclose(probabilities(1e-6), probabilities(1e3), atol=1e-3)


def test_classes_added_one_at_a_time_are_as_well_calibrated():
    X, y = make_sequences(300, n_classes=5, n_features=3, separation=0.5, random_state=0)
    X, model = np.fromiter(X, dtype=object), HMMClassifier(warm_start=True)
    for label in range(5):
        model.fit(X[label:150:5], y[label:150:5])
    added, whole = (
        log_loss(y[150:], fitted.predict_proba(X[150:]))
        for fitted in (model, HMMClassifier().fit(X[:150], y[:150]))
    )
    assert added < 1.3 * whole + 0.02
