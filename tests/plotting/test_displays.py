import io

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import sk_hidden
from sk_hidden import HMMClassifier, PHMMClassifier, align, class_scores
from sk_hidden.datasets import make_sequences
from sk_hidden.model_selection import GeneticStructureSearchCV
from sk_hidden.plotting import (
    AlignmentDisplay,
    EvidenceDisplay,
    SearchHistoryDisplay,
    StateGraphDisplay,
    TrainingCurveDisplay,
)
from sk_hidden.preprocessing import Deltas

X, y = make_sequences(30, n_classes=3, n_features=4, random_state=0, return_X_y=True)
NAMES = [name for name in sk_hidden.__all__ if name.endswith("Classifier")]


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module", params=NAMES)
def model(request):
    classifier = getattr(sk_hidden, request.param)(n_states=3, topology="linear", max_iter=3, tol=0)
    return make_pipeline(Deltas(), classifier.set_params(random_state=0)).fit(X, y)


def texts(ax):
    return [text.get_text() for text in ax.texts]


def test_alignment_shows_the_path(model, ax):
    display = AlignmentDisplay.from_estimator(model, X[0], 2, ax=ax)
    assert_array_equal(display.states, align(model, X[:1], [2])[0])
    assert texts(ax) == ["0", "1", "2"]
    assert [label.get_text() for label in ax.get_yticklabels()][3:5] == ["x3", "delta_x0"]


@pytest.mark.parametrize("length", [1, 2, 20])
def test_evidence_adds_up_to_the_margin(model, ax, length):
    x = X[0][:length]
    display = EvidenceDisplay.from_estimator(model, x, ax=ax)
    (scores,) = class_scores(model, [x])
    first, second = display.labels
    assert first == model.predict([x])[0]
    assert display.evidence.sum() == pytest.approx(scores[first] - scores[second], rel=1e-4)


def test_evidence_lies_where_the_classes_differ(ax):
    X = np.random.default_rng(0).normal(size=(40, 30, 1)) + np.repeat([-8, 0, 8], 10)[:, None]
    X[20:, 10:20] += 3
    model = HMMClassifier(3, topology="linear").fit(X, ["low"] * 20 + ["high"] * 20)
    display = EvidenceDisplay.from_estimator(model, X[0], ["high", "low"], ax=ax)
    assert display.evidence[10:20].sum() < -5 * abs(
        np.delete(display.evidence, range(10, 20)).sum()
    )
    assert ax.get_title().startswith("“low” outscores “high”")


def test_every_arc_is_drawn(model, ax):
    display = StateGraphDisplay.from_estimator(model, 1, ax=ax)
    assert_array_equal(display.transitions > 0, np.eye(3) + np.eye(3, k=1))
    assert sum(isinstance(patch, FancyArrowPatch) for patch in ax.patches) == 5


@pytest.mark.parametrize(
    ("topology", "n_states"), [("ergodic", 3), ("left-right", 12), ("linear", 1)]
)
def test_the_graph_has_the_models_probabilities(ax, topology, n_states):
    model = HMMClassifier(n_states, topology=topology, n_mix=1).fit(X, y)
    expected = model.to_hmmlearn()[2].transmat_
    assert_allclose(StateGraphDisplay.from_estimator(model, 2, ax=ax).transitions, expected)
    assert f"{expected[0, 0]:.2f}" in texts(ax)


def test_training_curves_share_an_axis(model, ax):
    TrainingCurveDisplay([3, 2], name="other").plot(ax)
    display = TrainingCurveDisplay.from_estimator(model, ax=ax)
    assert_array_equal(display.line_.get_ydata(), model[-1].loss_curve_)
    assert len(ax.get_legend().get_texts()) == 2


def test_search_history():
    search = GeneticStructureSearchCV(PHMMClassifier(2), {"lag": [1, 2]}, n_generations=4).fit(X, y)
    display = SearchHistoryDisplay.from_estimator(search)
    pyplot.close(display.figure_)
    assert_array_equal(display.ax_.lines[0].get_ydata(), search.history_["best_fitness"])
    with pytest.raises(ValueError, match="no history_"):
        SearchHistoryDisplay.from_estimator(search.best_estimator_)


@pytest.mark.parametrize("order", [None, 1])
def test_names_are_drawn_as_they_are(order):
    labels, columns = np.array([r"$\bad{$", "_b", "$5 or $6"]), [r"$\oops$", "_x", "y", "z"]
    tables = [pd.DataFrame(x, columns=columns) for x in X]
    model = make_pipeline(order and Deltas(order), HMMClassifier(2)).fit(tables, labels[y])
    figure = Figure()
    axes = figure.subplots(4)
    AlignmentDisplay.from_estimator(model, tables[0], labels[0], ax=axes[0])
    EvidenceDisplay.from_estimator(model, tables[0], labels[::2], ax=axes[1])
    StateGraphDisplay.from_estimator(model, labels[0], ax=axes[2])
    TrainingCurveDisplay.from_estimator(model, name=labels[0], ax=axes[3])
    with pyplot.rc_context({"svg.fonttype": "none"}):
        figure.savefig(drawn := io.StringIO(), format="svg")
    for text in (r">$\oops$<", ">_x<", "For “$5 or $6”", r">$\bad{$<"):
        assert text in drawn.getvalue()


def test_refusals(ax):
    with pytest.raises(NotFittedError):
        StateGraphDisplay.from_estimator(HMMClassifier(), 0, ax=ax)
    with pytest.raises(ValueError, match="'cat' is not one of classes_"):
        StateGraphDisplay.from_estimator(HMMClassifier().fit(X, y), "cat", ax=ax)
    with pytest.raises(ValueError, match="two classes"):
        EvidenceDisplay.from_estimator(HMMClassifier().fit(X, 0 * y), X[0], ax=ax)


def test_evidence_by_feature_adds_up_to_the_margin(model, ax):
    display = EvidenceDisplay.from_estimator(model, X[0], (0, 2), by_feature=True, ax=ax)
    (scores,) = class_scores(model, X[:1])
    assert len(display.evidence) == len(display.feature_names) + 1
    assert display.evidence.sum() == pytest.approx(scores[0] - scores[2], rel=1e-4)
