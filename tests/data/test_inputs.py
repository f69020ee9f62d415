"""Inputs that users bring, and the right result, for every classifier."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning, DataConversionWarning, NotFittedError
from sklearn.metrics import recall_score

from sk_hidden import GMMHMMClassifier, HMMClassifier, split_sequences
from sk_hidden.datasets import make_sequences

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def data():
    return make_sequences(20, length=(12, 20), separation=3, random_state=0)


@pytest.fixture
def fitted(Classifier, data):
    return Classifier(random_state=0).fit(*data)


def sized(Classifier, **parameters):
    """The classifier, with those of the parameters that it has."""
    known = Classifier().get_params()
    return Classifier(**{k: v for k, v in parameters.items() if k in known}, random_state=0)


def assert_sound(model, X):
    assert np.isfinite(model.class_scores(X)).all()
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize("seed", range(4))
def test_clean_chains_are_recovered(Classifier, seed):
    rng = np.random.default_rng(seed)
    states = [np.arange(5).repeat(rng.integers(6, 13, size=5)) for _ in range(60)]
    y, means = np.arange(60) % 2, [4 * np.eye(5), 4 * np.eye(5)[::-1]]
    X = [means[k][s] + 0.5 * rng.normal(size=(len(s), 5)) for k, s in zip(y, states, strict=True)]
    model = Classifier(n_states=5, random_state=seed).fit(X, y)
    assert model.score(X, y) == 1
    assert np.mean(np.concatenate(model.align(X, y)) == np.concatenate(states)) > 0.85


@pytest.mark.parametrize("topology", ["linear", "left-right", "ergodic"])
def test_more_structure_than_data(Classifier, data, topology):
    X, y = [*data[0][:6], np.full((3, 2), 9.0)], [*data[1][:6], 2]
    model = sized(Classifier, n_states=25, n_mix=8, topology=topology).fit(X, y)
    assert_sound(model, data[0])
    assert model.n_states_[2] <= 3
    assert_array_equal(model.predict(X[:6]), y[:6])


def test_short_sequences(Classifier, data):
    X, y = data
    X = [x[: 1 + index] if index < 6 else x for index, x in enumerate(X)]
    model = sized(Classifier, n_states=8, lag=5, order=3).fit(X, y)
    assert_sound(model, X)
    assert [len(path) for path in model.align(X)] == [len(x) for x in X]
    assert model.score(X, y) >= 0.85


def test_a_short_sequence_favours_no_class(Classifier):
    rng = np.random.default_rng(0)
    X = list(rng.normal(size=(40, 24, 2)))
    model = Classifier(n_states=[2, 8], topology="linear", random_state=0)
    model.fit(X + X, [0] * 40 + [1] * 40)
    assert 0.35 < model.predict_proba(rng.normal(size=(200, 3, 2)))[:, 0].mean() < 0.65


DEGENERATE = {
    "zero runs": lambda x: np.vstack([np.zeros((8, 2)), x, np.zeros((8, 2))]),
    "constant": lambda x: np.column_stack([x, np.full(len(x), 0.1)]),
    "repeated": lambda x: np.column_stack([x, x]),
    "integers": lambda x: x.round().astype(np.int8),
    "wide": lambda x: np.tile(x, 15),
}


@pytest.mark.parametrize("change", DEGENERATE.values(), ids=DEGENERATE)
def test_degenerate_features(Classifier, data, change):
    X, y = [change(x) for x in data[0]], data[1]
    model = Classifier(random_state=0).fit(X, y)
    assert_sound(model, X)
    assert model.score(X, y) >= 0.95


def test_nothing_but_zeros(Classifier):
    X = np.zeros((6, 10, 2))
    assert_sound(Classifier().fit(X, [0, 1] * 3), X + 1)


UNITS = {
    "tiny": lambda x: x * 1e-4,
    "offset": lambda x: x + 1e8,
    "mixed": lambda x: x * [1e-6, 1e6],
    "float32": lambda x: x.astype(np.float32),
}


def test_units_do_not_matter(Classifier):
    X, y = make_sequences(80, n_classes=3, separation=0.5, length=(10, 16), random_state=1)
    expected = Classifier(random_state=0).fit(X[:30], y[:30]).predict_proba(X[30:])
    for name, change in UNITS.items():
        changed = [change(x) for x in X]
        proba = Classifier(random_state=0).fit(changed[:30], y[:30]).predict_proba(changed[30:])
        assert_allclose(proba, expected, atol=0.02, err_msg=name)


def test_a_rare_class_is_found(Classifier):
    """Three sequences against 150. On some seeds the classes overlap, so the claim is a mean."""
    train, recalls = [*range(0, 300, 2), 1, 3, 5], {"empirical": [], "uniform": []}
    for seed in range(2 if Classifier is GMMHMMClassifier else 6):  # hmmlearn is slow
        X, y = make_sequences(500, separation=1.5, length=(10, 14), random_state=seed)
        for priors, found in recalls.items():
            model = Classifier(priors=priors, random_state=0).fit([X[i] for i in train], y[train])
            found.append(recall_score(y[300:], model.predict(X[300:]), average=None))
    assert np.mean(recalls["empirical"], axis=0).min() >= 0.75
    assert np.mean(recalls["uniform"], axis=0).min() >= 0.9


def test_cycles_with_a_random_phase(Classifier):
    y, time = np.arange(60) % 2, np.arange(60)
    for rng in map(np.random.default_rng, range(3 if Classifier is GMMHMMClassifier else 8)):
        angles = [time * (0.35, 0.6)[label] + rng.uniform(0, 7) for label in y]
        X = [np.c_[np.sin(a), np.cos(a)] + 0.1 * rng.normal(size=(60, 2)) for a in angles]
        assert Classifier(random_state=0).fit(X[:30], y[:30]).score(X[30:], y[30:]) >= 0.9


@pytest.mark.parametrize("size", [1e6, 1e300])
def test_one_huge_outlier(Classifier, data, fitted, size):
    X, y = data
    spoiled = [x.copy() for x in X]
    spoiled[0][5] = size
    assert_sound(fitted, spoiled)
    assert Classifier(random_state=0).fit(spoiled, y).score(X, y) >= 0.9


def test_a_million_frames(data, fitted):
    long = data[0][1].repeat(10**6 // len(data[0][1]) + 1, axis=0)
    assert_sound(fitted, [long])


@pytest.mark.parametrize("random_state", [0, None])
def test_randomness_is_contained(Classifier, data, random_state):
    before = np.random.get_state()[1:3]  # noqa: NPY002
    first, second = (
        Classifier(n_jobs=n_jobs, random_state=random_state).fit(*data).predict_log_proba(data[0])
        for n_jobs in (1, 2)
    )
    np.testing.assert_equal(np.random.get_state()[1:3], before)  # noqa: NPY002
    if random_state is not None:
        assert_array_equal(first, second)


def test_running_out_of_iterations(Classifier, data, fitted):
    assert fitted.converged_
    with pytest.warns(ConvergenceWarning):
        model = Classifier(max_iter=1, tol=1e-9).fit(*data)
    assert not model.converged_
    assert model.n_iter_ == 1


@pytest.mark.parametrize("names", [[200, 300], ["b", "a"], [False, True]])
def test_labels_come_back_as_given(Classifier, data, names):
    y = np.array(names)[data[1]]
    predicted = Classifier(random_state=0).fit(data[0], y).predict(data[0])
    assert predicted.dtype == y.dtype
    assert_array_equal(predicted, y)


def test_categorical_labels(Classifier, data):
    y = pd.Categorical.from_codes(data[1], ["up", "down", "unused"])
    assert list(Classifier(random_state=0).fit(data[0], y).predict(data[0])) == list(y)


def test_every_layout_gives_the_same_result(Classifier, tmp_path):
    X, y = make_sequences(10, length=12, random_state=0)
    cube = np.array(X)
    np.save(tmp_path / "cube.npy", cube)
    layouts = [
        tuple(X),
        np.fromiter(X, dtype=object),
        pd.Series(X, index=np.arange(10)[::-1]),
        cube.tolist(),
        cube,
        np.load(tmp_path / "cube.npy", mmap_mode="r"),
        np.asfortranarray(cube),
        np.pad(cube, [(0, 0), (0, 3), (0, 0)], constant_values=np.nan),
        split_sequences(np.vstack(X), [12] * 10),
    ]
    expected = Classifier(random_state=0).fit(X, y).class_scores(X)
    for layout in layouts:
        assert_array_equal(Classifier(random_state=0).fit(layout, y).class_scores(layout), expected)
    assert_array_equal(cube, make_sequences(10, length=12, random_state=0)[0])
    assert_array_equal(X, cube)


def test_dataframes(Classifier, data):
    X, y = [pd.DataFrame(x, columns=["left", "right"]) for x in data[0]], data[1]
    model = Classifier(random_state=0).fit(X, y)
    assert list(model.feature_names_in_) == ["left", "right"]
    assert model.score(X, y) == 1
    with pytest.raises(ValueError, match="same order"):
        model.predict([X[0][["right", "left"]]])
    with pytest.raises(ValueError, match=r"(?s)other.*right"):
        model.predict([X[0].rename(columns={"right": "other"})])
    with pytest.raises(ValueError, match=r"Sequence 1 has the columns \['right', 'left'\]"):
        model.predict([X[0], X[1][["right", "left"]]])


@pytest.mark.parametrize("length", [12, (10, 15)])
def test_one_dimensional_arrays_are_univariate(Classifier, length):
    X, y = make_sequences(10, n_features=1, length=length, random_state=0)
    flat = [x[:, 0] for x in X]
    expected = Classifier(random_state=0).fit(X, y).class_scores(X)
    assert_array_equal(Classifier(random_state=0).fit(flat, y).class_scores(flat), expected)


def test_a_table_is_one_frame_sequences(Classifier):
    y = np.arange(20) % 2
    table = np.random.default_rng(0).normal(size=(20, 3)) + 5 * y[:, None]
    with pytest.warns(DataConversionWarning, match=r"X\[\.\.\., None\]"):
        model = Classifier(random_state=0).fit(table, y)
    assert_array_equal(model.class_scores(table), model.class_scores(table[:, None]))


def test_mistaken_layouts_are_named(Classifier, data, fitted):
    X, y = data
    with pytest.raises(ValueError, match="wrap it in a list"):
        fitted.predict(X[0])
    with pytest.raises(ValueError, match=r"split_sequences\(X, lengths\)"):
        Classifier().fit(np.vstack(X), y)
    with pytest.raises(ValueError, match="transpose each sequence"):
        Classifier().fit([x.T for x in X], y)
    with pytest.raises(ValueError, match="transpose each sequence"):
        fitted.predict([x.T for x in X])
    with pytest.warns(DataConversionWarning, match="transpose each sequence"):
        Classifier().fit([x.T for x in make_sequences(4, length=30, random_state=0)[0]], y[:4])


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (np.array([[0, np.inf]]), "infinity"),
        (np.empty((0, 2)), "empty"),
        (np.zeros((5, 3)), "3 features"),
        (np.array([["a", "b"]]), "real numbers"),
        (np.ones((4, 2), dtype=complex), "real numbers"),
        ("clip.wav", "MFCC"),
    ],
)
def test_a_bad_sequence_is_named(Classifier, data, fitted, bad, message):
    X = [*data[0][:7], bad, *data[0][8:]]
    for call in (lambda: Classifier().fit(X, data[1]), lambda: fitted.predict(X)):
        with pytest.raises(ValueError, match=f"Sequence 7 .*{message}"):
            call()


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_states": 0}, "n_states"),
        ({"n_states": {0: 3}}, "n_states has no entry for the label 1"),
        ({"n_states": [3]}, "n_states has 1 entries"),
        ({"n_states": [3, 2.5]}, "n_states must be whole"),
        ({"n_states": 10**7}, "limit is 10000"),
        ({"topology": "ring"}, "topology"),
        ({"topology": np.ones((2, 3), dtype=bool)}, "topology"),
        ({"topology": np.eye(2, k=1, dtype=bool)}, "No arc leaves state 1"),
        ({"topology": np.ones((2, 2), dtype=bool), "n_states": 3}, "n_states differs"),
        ({"priors": [1, 2, 3]}, "priors"),
    ],
)
def test_a_bad_parameter_is_named(Classifier, data, parameters, message):
    with pytest.raises(ValueError, match=message):
        Classifier(**parameters).fit(*data)


def test_an_interrupted_fit_leaves_nothing_half_done(Classifier, data, fitted, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    expected, fresh = fitted.predict_proba(data[0]), Classifier()
    monkeypatch.setattr("sk_hidden._classifiers.calibration.Calibration.fit", interrupt)
    for model in (fresh, fitted):
        with pytest.raises(KeyboardInterrupt):
            model.fit([x[:, :1] for x in data[0]], data[1] + 5)
    with pytest.raises(NotFittedError):
        fresh.predict(data[0])
    assert_array_equal(fitted.classes_, [0, 1])
    assert_array_equal(fitted.predict_proba(data[0]), expected)


def test_a_spike_in_a_small_class_spares_the_others(Classifier, data):
    X, y = data
    few = [x + 10 for x in X[:2]]
    few[0][3] = 1e12
    assert Classifier(random_state=0).fit([*X, *few], [*y, 2, 2]).score(X, y) >= 0.9


def test_masked_padding(data, fitted):
    padded = np.array([np.pad(x, [(0, 20 - len(x)), (0, 0)], constant_values=-9) for x in data[0]])
    masked = np.ma.masked_equal(padded, -9)
    assert_array_equal(fitted.class_scores(masked), fitted.class_scores(data[0]))


def test_cyclic_classes_beside_an_ordered_one():
    rng, time = np.random.default_rng(1), np.arange(60)
    X = [np.sin(time * pace + rng.uniform(0, 7)) for pace in (0.35, 0.6) for _ in range(15)]
    X += [time / 30 + 0.1 * rng.normal(size=60) for _ in range(15)]
    model = HMMClassifier().fit(X, np.arange(3).repeat(15))
    assert (np.diff(model.align(X)[0]) < 0).any()


def test_weights_that_add_up_to_one(data):
    expected = HMMClassifier().fit(*data).predict_log_proba(data[0])
    assert_allclose(HMMClassifier().fit(*data, [1 / 20] * 20).predict_log_proba(data[0]), expected)


@pytest.mark.parametrize("priors", [{1: 0.9, 0: 0.1}, pd.Series({1: 0.9, 0: 0.1}), [1, 9]])
def test_priors_by_label(data, priors):
    assert_allclose(HMMClassifier(priors=priors).fit(*data).class_prior_, [0.1, 0.9])


def test_nullable_labels(data):
    y = pd.Series(data[1] + 2**60, dtype="Int64")
    assert HMMClassifier().fit(data[0], y).predict(data[0]).tolist() == y.tolist()


def test_plain_lists_of_numbers_that_happen_to_be_of_one_length(data):
    X = [x[:, 0].tolist() for x in data[0]]
    model = HMMClassifier().fit(X, data[1])
    assert_allclose(model.class_scores(X[:1]), model.class_scores(X)[:1])
