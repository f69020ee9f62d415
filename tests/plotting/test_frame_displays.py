"""The displays of the models that answer by frame, and the evidence by feature."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn.pipeline import make_pipeline

from sk_hidden import HiddenMarkovModel, HMMClassifier, SequenceTagger
from sk_hidden.plotting import (
    AlignmentDisplay,
    EvidenceDisplay,
    ForecastDisplay,
    StateGraphDisplay,
    TaggingDisplay,
)
from sk_hidden.preprocessing import SequenceScaler

STATES = np.repeat([0, 1, 0], 30)
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "$sky_": np.array(["sun", r"$\rain{$"])[STATES],
        "$level^^$": RNG.normal(8 * STATES),
        "flow": RNG.normal(1e4 * STATES, 1e3),
    }
)


@pytest.fixture
def ax():
    axes = Figure().subplots()
    yield axes
    axes.figure.draw_without_rendering()  # which would fail on a user's text read as mathematics


@pytest.fixture(scope="module")
def model():
    return HiddenMarkovModel(2).fit(TABLE)


def test_states_are_shaded_over_the_series(model, ax):
    display = AlignmentDisplay.from_estimator(model, TABLE, ax=ax)
    assert_array_equal(display.states, model.predict(TABLE))
    assert [label.get_text() for label in ax.get_yticklabels()] == ["$level^^$", "flow"]
    assert_allclose(ax.collections[-2].get_coordinates()[0, :, 0], [-0.5, 29.5, 59.5, 89.5])


def test_the_state_graph_needs_no_label(model, ax):
    display = StateGraphDisplay.from_estimator(model, ax=ax)
    assert_allclose(display.transitions, model.transition_matrix_)


@pytest.mark.parametrize(("feature", "columns"), [(0, slice(2)), ("$level^^$", 2), (2, 3)])
def test_a_forecast_shows_the_feature_that_was_asked_for(model, ax, feature, columns):
    display = ForecastDisplay.from_estimator(model, TABLE, 5, feature=feature, ax=ax)
    assert_allclose(display.mean, model.forecast(TABLE, 5).mean[:, columns])
    assert_array_equal(ax.lines[-1].get_xdata(), np.arange(90, 95))
    with pytest.raises(ValueError, match="flow"):
        ForecastDisplay.from_estimator(model, TABLE, feature="depth")


def test_tagging_marks_the_errors_among_labelled_frames(ax):
    x, y = TABLE[["flow"]], np.array(["low", "$high_$"], dtype=object)[STATES]
    tagger = make_pipeline(SequenceScaler(), SequenceTagger(context=0)).fit([x], [y])
    y[:10], y[10:18] = None, "other"
    TaggingDisplay.from_estimator(tagger, x, y, ax=ax)
    assert ax.get_title() == "Accuracy 90.0 %"
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["$high_$", "low", "other"]
    with pytest.raises(ValueError, match="90 frames"):
        TaggingDisplay.from_estimator(tagger, x, y[1:])
    with pytest.raises(ValueError, match="HiddenMarkovModel"):
        ForecastDisplay.from_estimator(tagger, x)


def test_independent_features_get_their_own_likelihood_ratios(ax):
    X = [RNG.normal([label, 0, -3 * label], size=(20, 3)) for label in (0, 1) * 5]
    classifier = HMMClassifier(1, n_mix=1, covariance_type="diag").fit(X, (0, 1) * 5)
    display = EvidenceDisplay.from_estimator(classifier, X[0], (0, 1), by_feature=True, ax=ax)
    first, second = (
        norm.logpdf(X[0], own.means_[0], np.sqrt(own.covariances_[0].diagonal())).sum(axis=0)
        for own in map(classifier.class_model, (0, 1))
    )
    assert_allclose(display.evidence, [*(first - second), 0], atol=1e-3)
    assert ax.get_yticklabels()[0].get_text() == "2"
