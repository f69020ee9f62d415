from math import exp
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sk_hidden.model_selection import wlrm_score, wlrm_scorer


def simulate(seed=0, n_classes=3):
    rng = np.random.default_rng(seed)
    y = np.arange(30) % n_classes
    return y, 20 * (rng.normal(size=(30, n_classes)) + np.eye(n_classes)[y])


def scorer_of(scores, y, **options):
    model = SimpleNamespace(class_scores=lambda X: X, classes_=np.arange(scores.shape[1]))
    return wlrm_scorer(model, scores, y, **options)


@given(st.integers(0, 99), st.integers(2, 5), st.floats(1, 100), st.floats(1, 100))
def test_equals_the_papers_equations(seed, n_classes, a, b):
    y, scores = simulate(seed, n_classes)
    total = 0
    for k, g in zip(y, scores, strict=True):
        d = g[k] - max(g[j] for j in range(n_classes) if j != k)
        total += 2 * a / (1 + exp(-2 * d / a)) - a if d > 0 else 2 * b / (1 + exp(-2 * d / b)) - b
    assert wlrm_score(y, scores, saturation=(a, b)) == pytest.approx(total)


def test_a_weight_is_a_repeat():
    y, scores = simulate()
    weights = np.arange(30) % 4
    repeated = y.repeat(weights), scores.repeat(weights, axis=0)
    assert wlrm_score(y, scores, sample_weight=weights) == pytest.approx(wlrm_score(*repeated))
    assert scorer_of(scores, y, sample_weight=weights) == pytest.approx(scorer_of(*repeated[::-1]))


def test_labels_name_the_columns_in_any_order():
    score = wlrm_score(["b"], [[0, 1, 5]], labels=["c", "a", "b"], saturation=(2, 9))
    assert score == pytest.approx(2 * np.tanh(2))


def test_impossible_scores_saturate():
    scores = [[0, -np.inf], [0, -np.inf], [-np.inf, -np.inf]]
    assert wlrm_score([0, 1, 1], scores, saturation=(1, 10)) == 1 - 10 - 10


@given(st.floats(1e-6, 1e6), st.floats(-1, 1))
def test_the_scorer_ignores_scale_and_offset(scale, offset):
    y, scores = simulate()
    assert scorer_of(scale * (scores + offset), y) == pytest.approx(scorer_of(scores, y))


def test_the_scorer_prefers_the_better_model_to_the_louder():
    y, scores = simulate()
    assert -1 < scorer_of(1000 * scores, y) < scorer_of(scores + 10 * np.eye(3)[y], y) < 1


def test_the_scorer_counts_an_unseen_label_as_wrong():
    assert scorer_of(np.array([[1.0, 0.0]]), [7]) == -1


@pytest.mark.parametrize(
    ("y", "scores", "options", "message"),
    [
        ([0, 0], [[1, 2], [1, 2]], {}, "labels="),
        ([0, 5], [[1, 2], [1, 2]], {"labels": [0, 1]}, "no column"),
        ([0, 1, 1], [[1, 2], [1, 2]], {}, "inconsistent"),
        ([0, 1], [[1, np.nan], [1, 2]], {}, "NaN"),
        ([0, 1], [[1, 2], [1, 2]], {"saturation": (0, 1)}, "two positive numbers"),
        ([0, 1], [[1, 2], [1, 2]], {"saturation": (1, 2, 3)}, "two positive numbers"),
    ],
)
def test_bad_input_is_refused(y, scores, options, message):
    with pytest.raises(ValueError, match=message):
        wlrm_score(y, scores, **options)
