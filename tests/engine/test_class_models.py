"""What prediction does to be quick, against one exact table of all the classes."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sk_hidden
from sk_hidden import PHMMClassifier, Sequences
from sk_hidden._engine import class_models
from sk_hidden._tables.gaussian import scoring
from sk_hidden.datasets import make_sequences

X, y = make_sequences(160, n_classes=20, n_features=5, length=60, random_state=0)


@pytest.fixture(scope="module")
def model():
    return PHMMClassifier(n_mix=2, topology="linear").fit(X[:120], y[:120])


def test_parts_in_float32_agree_with_one_exact_table(model, monkeypatch):
    sequences = Sequences.from_arrays(X)
    quick, raw = model._models.scores(sequences).own, model.class_scores(X)
    monkeypatch.setattr(class_models, "_STATES_PER_PART", 10**6)
    monkeypatch.setattr(scoring, "_LEAST_WORK_TO_ROUND", np.inf)
    monkeypatch.setattr(model, "_models", replace(model._models))
    assert 1e-9 < np.abs(quick - model._models.scores(sequences).own).max() < 1e-3
    assert_allclose(raw, model.class_scores(X), rtol=1e-12)


def test_a_result_depends_on_neither_the_batch_nor_a_streams_chunks(model, monkeypatch):
    together = model.predict_log_proba(X)
    assert_allclose(model.predict_log_proba(X[130:131]), together[130:131], atol=1e-10)
    live = sk_hidden.stream(model)
    for frames in np.array_split(X[130], 17):
        live.update(frames)
    assert_allclose(np.log(live.finish()), together[130], atol=1e-9)
    monkeypatch.setattr(class_models, "_MOST_FORWARD_VALUES", 1000)
    assert_allclose(model.predict_log_proba(X), together, atol=1e-10)
