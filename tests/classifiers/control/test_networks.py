"""The HCNN's and the HCDM's arithmetic, against plain formulas and finite differences."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.special import expit, log_softmax

from sk_hidden import HCDMClassifier, HCNNClassifier, Sequences
from sk_hidden._classifiers.control import hcdm_objectives as _hcdm_objectives
from sk_hidden._classifiers.control.hcdm_training import CONTRAST
from sk_hidden._data.survey import TrainingSet
from sk_hidden._engine.model import Model
from sk_hidden._engine.segmentation import FirstSegmentation
from sk_hidden._tables.network import ACTIVATIONS, Adam, Architecture, add_noise, descend, unpack
from sk_hidden._tables.network.predictor import add_error_gradient
from sk_hidden.datasets import make_sequences

FUNCTIONS = {"relu": lambda x: np.maximum(x, 0), "logistic": expit, "tanh": np.tanh}
BRIEF = {"max_iter": 1, "tol": 0, "random_state": 0}
X, y = make_sequences(10, n_classes=3, length=(5, 9), separation=0.3, random_state=0)


def outputs_of(weights, architecture, activation, inputs, states):
    layers = unpack(weights, architecture)
    hidden = FUNCTIONS[activation](inputs @ layers.inputs.T + layers.codes[states])
    return hidden @ layers.outputs.T + layers.biases


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_prediction_errors_gradient(activation):
    rng = np.random.default_rng(0)
    shape = Architecture(5, 3, 4, 2, ACTIVATIONS[activation])
    weights, windows = rng.normal(size=shape.n_weights), rng.normal(size=(7, 11))
    states, by_frame, by_feature = rng.integers(3, size=11), rng.random(11), rng.random(2)

    def loss(weights):
        errors = outputs_of(weights, shape, activation, windows[2:].T, states) - windows[:2].T
        return by_frame @ np.square(errors) @ by_feature / 2

    gradient = np.zeros_like(weights)
    layers, slopes = unpack(weights, shape), unpack(gradient, shape)
    add_error_gradient(layers, shape.activation, windows, states, by_frame, by_feature, slopes)
    assert_allclose(gradient, approx_fprime(weights, loss), atol=1e-5)


@pytest.mark.parametrize("energy_feature", [None, 3])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_papers_hcnn_scores_the_error_of_a_38_5_17_network(activation, energy_feature):
    X, y = make_sequences(4, n_features=17, random_state=0)
    model = HCNNClassifier.paper(activation=activation, energy_feature=energy_feature, **BRIEF)
    (first, second), (shifts, biases) = model.fit(X, y).coefs_[1], model.intercepts_[1]
    assert (first.shape, second.shape) == ((38, 5), (5, 17))

    frames = np.vstack(X)
    (path,) = model._models.plain.align(Sequences.from_arrays(X[:1]), np.array([1]))
    scaled = np.vstack([np.zeros((2, 17)), (X[0] - frames.mean(axis=0)) / frames.std(axis=0)])
    inputs = np.c_[scaled[1:-1], scaled[:-2], np.eye(4)[path]]
    errors = FUNCTIONS[activation](inputs @ first + shifts) @ second + biases - scaled[2:]
    costs = np.square(errors * frames.std(axis=0)).sum(axis=1)
    if energy_feature:
        costs *= np.exp(X[0][:, 3]) / np.exp(frames[:, 3]).mean()
    assert_allclose(model.class_scores(X[:1])[0, 1], -costs.sum())


def test_energy_decides_which_frames_the_hcnn_learns():
    loud, quiet = np.tile([[5.0, 1.0]], (10, 1)), np.tile([[-5.0, -1.0]], (10, 1))
    model = HCNNClassifier.paper(n_states=1, order=0, energy_feature=0, random_state=0)
    model.fit([np.vstack([loud, quiet])] * 2, [0, 1])
    assert model.class_scores([loud]).max() > -0.1  # the unweighted mean would cost 52 a frame


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_papers_hcdm_sums_its_responses_along_the_path(activation):
    model = HCDMClassifier.paper(activation=activation, **BRIEF).fit(X, y)
    mapper, (path,) = model._models.model.emissions.members[2], model.align(X[:1], [2])
    frames = np.vstack(X)
    inputs = np.c_[(X[0] - frames.mean(axis=0)) / frames.std(axis=0), np.ones(len(path))]
    outputs = outputs_of(mapper.weights, mapper.architecture, activation, inputs, path)
    assert_allclose(model.class_scores(X[:1])[0, 2], np.sum(0.1 + expit(outputs)))


def ratio_loss(responses):
    means = np.array([responses[y == label].mean(axis=0) for label in range(3)])
    return 3 - np.sum(means.diagonal() / means.sum(axis=1))


def log_loss(responses):
    logits = _hcdm_objectives.SHARPNESS * responses - _hcdm_objectives.MARGIN * np.eye(3)[y]
    own = log_softmax(logits + 2 / 3 * np.log(np.bincount(y)), axis=1)[np.arange(len(y)), y]
    return -np.mean([own[y == label].mean() for label in range(3)])


@pytest.fixture
def exact(monkeypatch):
    monkeypatch.setattr(_hcdm_objectives, "NEGLIGIBLE", 0)


def untrained_hcdm(**parameters):
    """A trainer without noise, all the data as one chunk, and the models for any weights."""
    model = HCDMClassifier([2, 3, 3], hidden_units=3, context=1, input_noise=0, **BRIEF)
    model.set_params(topology="linear", learning_rate=1e-3, **parameters)
    models, table = model.fit(X, y)._models.plain, model._models.model.emissions
    data = TrainingSet.of(Sequences.from_arrays(X), y, np.ones(len(y)))

    def models_of(weights):
        pairs = zip(table.members, weights.reshape(3, -1), strict=True)
        members = [member._replace(weights=own) for member, own in pairs]
        return replace(models, model=Model("viterbi", replace(table, members=members)))

    weights = np.array([member.weights for member in table.members])
    return model._trainer(models, data), data, weights, models_of


@pytest.mark.usefixtures("exact")
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(("objective", "loss"), [("ratio", ratio_loss), ("log_loss", log_loss)])
def test_the_discriminative_gradient(objective, loss, activation):
    trainer, data, weights, models_of = untrained_hcdm(objective=objective, activation=activation)

    def loss_at(weights):
        scores = models_of(weights).scores(data.sequences).own
        return loss(scores / data.sequences.lengths[:, None])

    gradient, chunk = np.zeros_like(weights), data.survey.scaling.pack(data.sequences, 1)
    trainer.add_gradient(weights, chunk, np.arange(len(y)), gradient)
    assert np.abs(gradient).max() > 1e-3
    assert_allclose(gradient.ravel(), approx_fprime(weights.ravel(), loss_at), atol=1e-6)
    assert_allclose(trainer._objective.loss, loss_at(weights))


@pytest.mark.usefixtures("exact")
def test_the_gradient_on_the_first_segmentation():
    trainer, data, weights, models_of = untrained_hcdm()
    chunk = data.survey.scaling.pack(data.sequences, 1)

    def loss_at(weights):
        table = models_of(weights).model.emissions.score(chunk)
        means, contrast = np.empty((len(y), 3)), 0.0
        for index, rows in enumerate(np.split(table, chunk.offsets[1:-1])):
            for label, own in enumerate(np.split(rows, [2, 5], axis=1)):
                states = np.arange(len(own)) * own.shape[1] // len(own)
                is_wanted = states[:, None] == np.arange(own.shape[1])
                means[index, label] = own[is_wanted].mean()
                if label == y[index]:
                    gaps = np.where(is_wanted, -np.inf, own).max(axis=1) - own[is_wanted]
                    contrast += np.logaddexp(0, gaps).mean() / 3 / np.sum(y == label)
        return log_loss(means) + CONTRAST * contrast

    gradient, guide = np.zeros_like(weights), FirstSegmentation([None] * 3)
    trainer.add_gradient(weights, chunk, np.arange(len(y)), gradient, guide)
    assert_allclose(gradient.ravel(), approx_fprime(weights.ravel(), loss_at), atol=1e-6)


def test_steps_follow_adams_formula():
    gradients = np.random.default_rng(0).normal(size=(20, 6))
    adam, expected, mean, square = Adam.start(np.zeros(6)), 0, 0, 0
    for step, gradient in enumerate(gradients, start=1):
        descend(adam, gradient.astype(np.float32), 0.1)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
        expected -= 0.1 * mean / (1 - 0.9**step) / np.sqrt(square / (1 - 0.99**step))
    assert_allclose(adam.weights, expected, atol=1e-5)


def test_noise_wraps_around_its_pool():
    rows = np.zeros((2, 5), np.float32)
    add_noise(rows, np.arange(4, dtype=np.float32), 0.5)
    assert_allclose(rows.ravel(), (2 + np.arange(10)) % 4)
