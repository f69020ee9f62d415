"""Training and decoding on awkward frames, and the stages that follow the likelihood."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sk_hidden
from sk_hidden import HMMClassifier, PHMMClassifier, Sequences
from sk_hidden.datasets import load_japanese_vowels
from sk_hidden.recognition import ContinuousRecognizer, search_unit_structures
from sk_hidden.recognition.training._semi_tied import fit_rotation


def connected(clips, labels, seed):
    groups = np.array_split(np.random.default_rng(seed).permutation(len(clips)), len(clips) // 3)
    return [np.vstack([clips[i] for i in own]) for own in groups], [labels[own] for own in groups]


CLIPS, LABELS = load_japanese_vowels(return_X_y=True)
X, Y = connected(CLIPS[::2], LABELS[::2], seed=0)
X_TEST, Y_TEST = connected(CLIPS[1::2], LABELS[1::2], seed=1)


def fit(utterances):
    return ContinuousRecognizer(PHMMClassifier(), silence=False).fit(utterances, Y)


@pytest.fixture(scope="module")
def fitted():
    return fit(X)


@pytest.fixture(scope="module")
def clean(fitted):
    return fitted.score(X_TEST, Y_TEST)


def with_cell(utterances, value):
    spoiled = [x.copy() for x in utterances]
    for x in spoiled:
        x[len(x) // 2, 0] = value
    return spoiled


def test_the_default_beam_loses_nothing(fitted, clean):
    assert clean > 0.9
    heard, beam = fitted.predict(X_TEST), fitted.beam_
    assert fitted.set_params(beam=None).predict(X_TEST) == heard
    assert fitted.set_params(beam="auto").beam_ == beam < np.inf


@pytest.mark.parametrize("value", [-9999.0, np.nan])
def test_one_bad_cell_decides_nothing(fitted, clean, value):
    assert fitted.score(with_cell(X_TEST, value), Y_TEST) >= clean - 0.03
    assert fit(with_cell(X[:9], value) + X[9:]).score(X_TEST, Y_TEST) >= clean - 0.03


def test_a_dead_column_leaves_the_others_their_say(fitted, clean):
    dead = [np.where(np.arange(12) == 5, np.nan, x) for x in X_TEST]
    assert fitted.score(dead, Y_TEST) >= clean - 0.06


@pytest.mark.parametrize(
    "column",
    [
        lambda x, rng: np.tile(np.eye(3)[rng.integers(3)], (len(x), 1)),
        lambda x, rng: 2.5 * x[:, :4] - 1,
        lambda x, rng: rng.random((len(x), 1)) < 0.003,
        lambda x, rng: np.full((len(x), 1), 7.0),
    ],
    ids=["one-hot", "copies", "marker", "constant"],
)
def test_columns_that_say_nothing(clean, column):
    rng = np.random.default_rng(0)
    train, test = ([np.c_[x, column(x, rng)] for x in part] for part in (X, X_TEST))
    assert fit(train).score(test, Y_TEST) >= clean - 0.05


def test_padding_is_dropped_and_times_still_count_it(fitted):
    padded = fitted.align([np.pad(X_TEST[0], ((20, 9), (0, 0)))])[0].words
    plain = fitted.align(X_TEST[:1])[0].words
    assert padded == [(word, start + 20, end + 20) for word, start, end in plain]


def test_a_file_keeps_the_rotation_and_the_scales(fitted, tmp_path):
    sk_hidden.save(fitted, tmp_path / "model")
    loaded = sk_hidden.load(tmp_path / "model")
    assert loaded.predict_n_best(X_TEST[:9]) == fitted.predict_n_best(X_TEST[:9])


def test_n_best_lists_and_confidences_agree_with_predict(fitted):
    heard = fitted.predict(X_TEST)
    assert [own[0] for own in fitted.predict_n_best(X_TEST, 3)] == [(words, 0) for words in heard]
    confidences = fitted.predict_confidence(X_TEST)
    assert list(map(len, confidences)) == list(map(len, heard))
    with pytest.raises(ValueError, match="n_best"):
        fitted.predict_n_best(X_TEST, 0)


def test_wrong_sentences_have_less_confidence(fitted):
    rng = np.random.default_rng(0)
    noisy = [rng.normal(x, 0.1) for x in X_TEST * 4]  # so that there are many errors to count
    lowest = np.array([own.min() for own in fitted.predict_confidence(noisy)])
    pairs = zip(fitted.predict(noisy), Y_TEST * 4, strict=True)
    is_right = np.array([words == list(said) for words, said in pairs])
    assert lowest[is_right].mean() > lowest[~is_right].mean() + 0.1


@pytest.mark.parametrize("emissions", ["categorical", "poisson"])
@pytest.mark.parametrize("Estimator", [HMMClassifier, PHMMClassifier])
def test_symbols_and_counts(Estimator, emissions):
    rng = np.random.default_rng(0)
    levels = {"low": [5, 15], "high": [60, 35]}

    def perform(words):
        counts = rng.poisson(np.repeat([0.2, *np.ravel([levels[w] for w in words]), 0.2], 6))
        return (
            counts
            if emissions == "poisson"
            else "".join("abcde"[i] for i in np.digitize(counts, [2, 10, 25, 47]))
        )

    y = rng.choice(list(levels), (60, 3)).tolist()
    utterances = list(map(perform, y))
    model = ContinuousRecognizer(Estimator(emissions=emissions)).fit(utterances[:40], y[:40])
    assert model.score(utterances[40:], y[40:]) > 0.9


def test_the_rotation_finds_axes_that_all_states_share():
    rng = np.random.default_rng(0)
    mixer, states = rng.normal(size=(4, 4)), np.arange(6).repeat(2000)
    frames = rng.normal(size=(len(states), 4)) * rng.uniform(0.3, 3, (6, 4))[states] @ mixer
    unmixed = np.abs(
        mixer @ fit_rotation(Sequences.from_arrays([frames]), [states], np.arange(4)).matrix
    )
    assert_allclose(unmixed.max(axis=0) / np.linalg.norm(unmixed, axis=0), 1, atol=0.01)


def test_wlrm_mends_what_the_wrong_model_gets_wrong():
    """The words differ across the long axis of their noise, which diagonal Gaussians can't see."""

    def corpus(rng):
        y = rng.choice(["a", "b"], (150, 1)).tolist()
        rest = np.full((5, 2), [9.0, -9.0])
        words = [rng.normal(0, 1.5) + np.tile([0.8 * (said == ["a"]), 0], (6, 1)) for said in y]
        return [rng.normal(np.vstack([rest, word, rest]), 0.5) for word in words], y

    gains = []
    for rng in map(np.random.default_rng, range(3)):
        train, test = corpus(rng), corpus(rng)
        plain, refined = (
            ContinuousRecognizer(HMMClassifier(1, n_mix=1, covariance_type="diag", criterion=name))
            .fit(*train)
            .score(*test)
            for name in ("likelihood", "wlrm")
        )
        gains.append(refined - plain)
    assert np.mean(gains) > 0.03


def test_a_search_with_nothing_to_find_keeps_a_common_structure(fitted):
    searched, search = search_unit_structures(fitted, X, Y, {"lag": [2, 3]}, random_state=0)
    assert len(set(searched.estimator.lag.values())) == 1
    assert search.best_score_ == search.cv_results_["mean_test_score"].max()
    with pytest.raises(ValueError, match="candidates for some of"):
        search_unit_structures(fitted, X, Y, {"tol": [0.1]})
