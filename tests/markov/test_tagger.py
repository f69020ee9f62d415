"""SequenceTagger on recordings whose labels follow a known chain."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from sk_hidden import (
    HCLPClassifier,
    HiddenMarkovModel,
    HMMClassifier,
    PHMMClassifier,
    SequenceTagger,
    load,
    save,
    stream,
)
from sk_hidden._data.sequences import Sequences
from sk_hidden._markov.tagging.blend import Trees
from sk_hidden._markov.tagging.context import Context
from sk_hidden.preprocessing import Deltas

MATRIX = np.array([[0.97, 0.02, 0.01], [0.03, 0.96, 0.01], [0.02, 0.03, 0.95]])
TRUTH = HiddenMarkovModel.from_parameters(
    None, MATRIX, means=[[0, 0], [1.2, 0], [0, 1.2]], covariances=np.ones(3)
)
NAMES = np.array(["lie", "sit", "walk"])


def recordings(seed, n_recordings=4, n_frames=600):
    rng = np.random.RandomState(seed)
    drawn = [TRUTH.sample(n_frames + index, rng) for index in range(n_recordings)]
    return [x for x, _ in drawn], [NAMES[states] for _, states in drawn]


def best_accuracy(X, y):
    return (NAMES[np.vstack(TRUTH.predict_proba(X)).argmax(axis=1)] == np.concatenate(y)).mean()


@pytest.fixture(scope="module")
def tagger():
    return SequenceTagger(context=8).fit(*recordings(0))


@pytest.mark.parametrize(
    "estimator",
    [
        None,
        GaussianNB(),
        DecisionTreeClassifier(min_samples_leaf=30),
        HMMClassifier(2),
        PHMMClassifier(2),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_accuracy_is_near_that_of_the_true_model(estimator):
    tagger, (X, y) = SequenceTagger(estimator).fit(*recordings(0)), recordings(1)
    assert tagger.score(X, y) > best_accuracy(X, y) - 0.04
    assert_array_equal(tagger.predict(X)[1], NAMES[tagger.predict_proba(X)[1].argmax(axis=1)])


def test_labels_that_do_not_persist_are_not_smoothed():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=4000)
    x = rng.normal(y)
    tagger = SequenceTagger(LinearDiscriminantAnalysis()).fit(x, y)
    exact = norm.pdf(x, 1) / (norm.pdf(x, 0) + norm.pdf(x, 1))
    assert np.abs(tagger.predict_proba(x)[:, 1] - exact).mean() < 0.03


def test_context_is_taken_where_a_frame_says_nothing():
    rng = np.random.default_rng(0)
    y = np.tile(np.repeat([0, 1], 100), 12)
    x = np.sin(np.where(y, 0.9, 0.2).cumsum()) + rng.normal(0, 0.1, len(y))
    tagger = SequenceTagger().fit(x[:1600], y[:1600])
    assert tagger.context_ > 0
    assert tagger.score(x[1600:], y[1600:]) > 0.95


def test_several_states_tell_a_rise_from_a_fall():
    rng = np.random.default_rng(0)
    labels = np.column_stack([rng.choice([-1, 1], 40), np.zeros(40, dtype=int)]).ravel()
    x, y = rng.normal(np.outer(labels, np.linspace(-3, 3, 20)), 0.5).ravel(), labels.repeat(20)
    tagger = SequenceTagger(HMMClassifier(4, topology="linear")).fit(x[:1000], y[:1000])
    assert_array_equal(tagger.state_labels_, np.repeat([-1, 0, 1], 4))
    assert tagger.score(x[1000:], y[1000:]) > 0.95


def test_uniform_priors_trade_accuracy_for_the_rare_label():
    rng = np.random.default_rng(0)
    y = (rng.random(3000) < 0.05).repeat(8)
    x = rng.normal(0.6 * y)
    plain, even = (
        SequenceTagger(priors=priors, max_frames=4000).fit(x[:12000], y[:12000]).predict(x[12000:])
        for priors in ("empirical", "uniform")
    )
    assert plain.dtype == bool
    assert (plain == y[12000:]).mean() > max((even == y[12000:]).mean(), 0.93)
    recalls = [balanced_accuracy_score(y[12000:], found) for found in (plain, even)]
    assert recalls[1] > recalls[0] + 0.1


@pytest.mark.parametrize("estimator", [None, HMMClassifier(1)], ids=["rows", "states"])
@pytest.mark.parametrize("hidden", ["scattered", "edges", "recordings", "cells"])
def test_missing_labels_and_values(estimator, hidden):
    (X, y), rng = recordings(0, 6), np.random.default_rng(0)
    y = [labels.astype(object) for labels in y]
    for index, (x, labels) in enumerate(zip(X, y, strict=True)):
        if hidden == "scattered":
            labels[rng.random(len(x)) < 0.8] = None
        elif hidden == "edges":
            labels[np.flatnonzero(labels[1:] != labels[:-1])] = np.nan
        elif hidden == "recordings" and index % 2:
            labels[:] = None
        elif hidden == "cells":
            x[rng.random(x.shape) < 0.3], x[-2:] = np.nan, np.nan
    tagger = SequenceTagger(estimator).fit(X, y)
    assert_array_equal(tagger.classes_, NAMES, strict=True)
    assert_allclose(tagger.transition_matrix_, MATRIX, atol=0.025)
    assert list(map(len, tagger.predict(X))) == list(map(len, y))
    X, y = recordings(1)
    assert tagger.score(X, y) > best_accuracy(X, y) - 0.05
    X[0][100:105] = np.nan
    assert tagger.score(X, y) > best_accuracy(X, y) - 0.05


@pytest.mark.parametrize(("n_words", "estimator"), [(4, None), (300, None), (4, HMMClassifier(1))])
def test_symbols(n_words, estimator, tmp_path):
    rng = np.random.default_rng(0)
    words = rng.integers(n_words, size=(300, 15))
    X, y = [[f"w{word}" for word in row] for row in words], list(words % 2)
    tagger = SequenceTagger(estimator).fit(X[:250], y[:250])
    assert tagger.score(X[250:], y[250:]) > 0.98
    save(tagger, tmp_path / "tagger.skh")
    odd = [["w1", "unseen", None, "w2"]]
    assert_array_equal(load(tmp_path / "tagger.skh").predict_proba(odd), tagger.predict_proba(odd))
    live = stream(tagger)
    assert_allclose(np.vstack([live.update(X[0]), live.finish()]), tagger.predict_proba(X[:1])[0])


def test_a_label_can_follow_from_the_symbol_before():
    text = "".join(np.random.default_rng(0).choice(list("ACGT"), 2000))
    y = [False] + [letter == "G" for letter in text[:-1]]
    assert SequenceTagger().fit(text[:1500], y[:1500]).score(text[1500:], y[1500:]) > 0.99


@pytest.mark.parametrize("n_classes", [2, 4])
def test_copied_trees_predict_as_scikit_learns(n_classes):
    X = np.random.default_rng(0).normal(size=(300, 5))
    y = ((X[:, 0] > 0.8) + 2 * (X[:, 1] * X[:, 2] > 0)) % n_classes
    booster = HistGradientBoostingClassifier(max_iter=6, max_depth=3).fit(X, y)
    assert_allclose(
        Trees.of(booster).probabilities(X[::-1] * 1.1), booster.predict_proba(X[::-1] * 1.1)
    )


def test_the_default_finds_a_label_that_no_line_separates(tmp_path):
    x = np.random.default_rng(0).normal(size=3000)
    y = abs(x) < 0.7
    save(SequenceTagger().fit(x[:2000], y[:2000]), tmp_path / "tagger.skh")
    assert load(tmp_path / "tagger.skh").score(x[2000:], y[2000:]) > 0.95


def test_window_statistics_are_the_naive_ones():
    x = np.random.default_rng(0).normal(size=(40, 1))
    x[[3, 20]] = np.nan
    sequences = Sequences.from_arrays([x[:9] + 50, x])
    context = Context.of(sequences, 4, allow_sparse=False)
    rows = context.summaries(sequences.pack(), 9 + np.arange(40))
    values = 2 * np.arcsinh((x[:, 0] - context.medians) / context.spreads / 2)
    for time in 0, 5, 20, 39:
        window = values[max(time - 4, 0) : time + 5]
        spread, rough = np.nanstd(window), np.nanmean(np.abs(np.diff(window)))
        assert_allclose(np.exp(rows[time, 1:3]) - 0.02, [spread, rough])
        assert_allclose(rows[time, 4], np.nanmean(window))


def test_a_result_depends_on_neither_its_batch_nor_its_pieces(tagger, monkeypatch):
    X, _ = recordings(1)
    together = tagger.predict_proba(X)[2]
    monkeypatch.setattr("sk_hidden._markov.tagging.context._VALUES_PER_PIECE", 1)
    assert_allclose(tagger.predict_proba(X[2]), together, atol=1e-8)


@pytest.mark.parametrize("delay", [8, 30, None])
def test_a_stream_answers_within_its_delay(tagger, delay):
    (x,), _ = recordings(2, 1, 400)
    live, answers = stream(tagger, delay=delay), []
    for start, stop in itertools.pairwise([0, 0, *range(1, 50), 300, 301, 400]):
        answers.append(live.update(x[start:stop]))
        assert stop - live.n_frames <= live.delay
    answers = np.vstack([*answers, live.finish()])
    live.reset()
    assert_allclose(np.vstack([live.update(x), live.finish()]), answers, atol=1e-8)
    assert_allclose(answers[-1], tagger.predict_proba(x)[-1], atol=1e-8)
    if delay is None:
        assert_allclose(answers, tagger.predict_proba(x), atol=1e-3)


def test_pipelines_and_cross_validation():
    X, y = recordings(0, 4, 300)
    tables = [pd.DataFrame(x, columns=["a", "b"]) for x in X]
    model = make_pipeline(Deltas(), SequenceTagger(context=0))
    scores = cross_val_score(model, tables, list(map(pd.Series, y)), cv=2, error_score="raise")
    assert scores.min() > 0.7


@pytest.mark.parametrize("y", [[5] * 6, [5, 5, 5, 5, 5, 9], [None, 9, None, 5, None, None]])
@pytest.mark.parametrize("estimator", [None, HMMClassifier()], ids=["rows", "states"])
def test_very_few_labels(y, estimator):
    x = np.array([0.1, 0.4, 0.2, 0.0, 0.3, 7.0])
    assert_allclose(SequenceTagger(estimator).fit(x, y).predict_proba(x).sum(axis=1), 1)


@pytest.mark.parametrize(
    ("parameters", "y", "message"),
    [
        ({}, ["a", "b"], "PHMMClassifier"),
        ({}, [[0, 1, 0], [0, 1]], "Sequence 1 has 4 frames"),
        ({}, [0, 1, 0, 0, 1, 0, 1], "split_sequences"),
        ({}, [[None] * 3, [None] * 4], "No frame has a label"),
        ({}, [[0.5] * 3, [0.7] * 4], "continuous"),
        ({"estimator": HCLPClassifier()}, [[0] * 3, [1] * 4], "single frames"),
        ({"estimator": HMMClassifier(), "context": 3}, [[0] * 3, [1] * 4], "lag"),
        ({"priors": {0: 1.0}}, [[0] * 3, [1] * 4], "no entry for the label 1"),
    ],
)
def test_refusals_name_their_cause(parameters, y, message):
    with pytest.raises(ValueError, match=message):
        SequenceTagger(**parameters).fit([np.arange(3.0), np.arange(4.0)], y)
