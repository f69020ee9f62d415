"""On the letters: the HCNN and the HCDM against the same training written in PyTorch.

Both sides have the same networks, batch sizes, numbers of steps and Viterbi search. Ours is timed
through the whole of ``fit``, which also checks the input and calibrates the probabilities.
"""

import numpy as np
import torch
from _common import load_split, report, timed
from torch import nn

from sk_hidden import HCDMClassifier, HCNNClassifier
from sk_hidden._classifiers.control.hcdm_objectives import MARGIN, RARITY, SHARPNESS
from sk_hidden._classifiers.control.hcdm_training import OFFSET_NOISE, SEQUENCES_PER_STEP
from sk_hidden._classifiers.control.hcnn_training import FRAMES_PER_STEP, LEAST_STEPS_PER_PASS
from sk_hidden._classifiers.control.networks import N_GUIDED_PASSES
from sk_hidden.trellis import Graph, viterbi

N_STATES, NOISE, BETAS = 8, 0.5, (0.9, 0.99)
COMMON = {"n_states": N_STATES, "input_noise": NOISE, "compress": False, "tol": 0}
HCNN = HCNNClassifier(order=2, error="euclidean", max_iter=8, random_state=0, **COMMON)
HCDM = HCDMClassifier(context=2, max_iter=4, random_state=0, **COMMON)
CHAIN = Graph.chain(N_STATES)


def equal_segments(lengths):
    return torch.cat([torch.arange(length) * N_STATES // length for length in lengths])


def stack(sequences):
    return torch.from_numpy(np.vstack(sequences)).float(), [len(x) for x in sequences]


def with_past(x, padding):
    padded = np.vstack([padding, padding, x])
    return np.stack([x, padded[1:-1], padded[:-2]], axis=1)


class Predictor(nn.Module):
    def __init__(self, n_features):
        super().__init__()
        self.hidden = nn.Linear(2 * n_features, HCNN.hidden_units)
        self.codes = nn.Parameter(torch.randn(N_STATES, HCNN.hidden_units))
        self.output = nn.Linear(HCNN.hidden_units, n_features)

    def forward(self, past, states):
        return self.output(torch.relu(self.hidden(past) + self.codes[states]))

    @torch.no_grad()
    def search(self, windows, lengths):
        predicted = self(windows[:, None, 1:].flatten(2), torch.arange(N_STATES))
        errors = (predicted - windows[:, :1]).square().sum(dim=2)
        return viterbi(-errors.numpy(), CHAIN, lengths, lenient=True)


def fit_predictor(sequences):
    windows, lengths = stack([with_past(x, 0 * x[0]) for x in sequences])
    frames, pasts = windows[:, 0], windows[:, 1:].flatten(1)
    network, states = Predictor(frames.shape[1]), equal_segments(lengths)
    adam = torch.optim.Adam(network.parameters(), HCNN.learning_rate, BETAS)
    n_steps = max(LEAST_STEPS_PER_PASS, -(-len(frames) // FRAMES_PER_STEP))
    for n_passes in range(N_GUIDED_PASSES + HCNN.max_iter):
        if n_passes >= N_GUIDED_PASSES:
            states = torch.from_numpy(network.search(windows, lengths).nodes)
        order = torch.randperm(n_steps * FRAMES_PER_STEP) % len(frames)
        for batch in order.split(FRAMES_PER_STEP):
            past = pasts[batch]
            predicted = network(past + NOISE * torch.randn_like(past), states[batch])
            adam.zero_grad()
            nn.functional.mse_loss(predicted, frames[batch]).backward()
            adam.step()
    return network


def fit_hcnn(X, y):
    networks = [fit_predictor([X[i] for i in np.flatnonzero(y == k)]) for k in np.unique(y)]

    def predict(X):
        windows, lengths = stack([with_past(x, 0 * x[0]) for x in X])
        return np.argmax([network.search(windows, lengths).scores for network in networks], axis=0)

    return predict


class Mappers(nn.Module):
    """All the classes' networks, batched together."""

    def __init__(self, n_inputs, n_classes):
        super().__init__()
        size = HCDM.hidden_units
        self.hidden = nn.Linear(n_inputs, n_classes * size)
        self.codes = nn.Parameter(torch.randn(n_classes, N_STATES, size))
        self.weights = nn.Parameter(0.3 / size**0.5 * torch.randn(n_classes, size, 1))
        self.biases = nn.Parameter(torch.zeros(n_classes, 1))

    def respond(self, drive):
        output = torch.bmm(torch.relu(drive), self.weights)[..., 0] + self.biases
        return (output + torch.sqrt(output**2 + 4)) / 2

    def forward(self, inputs, lengths, paths=None):
        """Return each class's mean response to each sequence, by default on its best path."""
        n_classes, n_frames = len(self.codes), len(inputs)
        drive = self.hidden(inputs).view(n_frames, n_classes, -1).transpose(0, 1)
        if paths is None:
            with torch.no_grad():
                by_state = [self.respond(drive + code[:, None]) for code in self.codes.unbind(1)]
            scores = torch.stack(by_state, dim=2).view(-1, N_STATES).numpy()
            nodes = viterbi(scores, CHAIN, lengths * n_classes, lenient=True).nodes
            paths = torch.from_numpy(nodes).view(n_classes, n_frames)
        codes = nn.functional.one_hot(paths, N_STATES).float() @ self.codes
        averaging = torch.block_diag(*(torch.full((1, length), 1 / length) for length in lengths))
        return averaging @ self.respond(drive + codes).T


def changes(x):
    windows = with_past(x, x[0])
    return np.hstack([x, -np.diff(windows, axis=1).reshape(len(x), -1)])


def fit_hcdm(X, y):
    n_features, n_classes, labels = X[0].shape[1], y.max() + 1, torch.from_numpy(y)
    X = [changes(x) for x in X]
    sizes = torch.from_numpy(np.vstack(X).std(axis=0)).float()
    networks = Mappers(len(sizes), n_classes)
    adam = torch.optim.Adam(networks.parameters(), HCDM.learning_rate, BETAS)
    counts = torch.bincount(labels)
    offsets = RARITY * counts.log() - MARGIN * nn.functional.one_hot(labels)
    for n_passes in range(N_GUIDED_PASSES + HCDM.max_iter):
        for batch in torch.randperm(len(X)).split(max(SEQUENCES_PER_STEP)):
            inputs, lengths = stack([X[index] for index in batch.tolist()])
            inputs = inputs / sizes + NOISE * torch.randn_like(inputs)
            shifts = OFFSET_NOISE * NOISE * torch.randn(len(batch), n_features)
            inputs[:, :n_features] += shifts.repeat_interleave(torch.tensor(lengths), dim=0)
            is_guided = n_passes < N_GUIDED_PASSES
            paths = equal_segments(lengths).expand(n_classes, -1) if is_guided else None
            logits = SHARPNESS * networks(inputs, lengths, paths) + offsets[batch]
            adam.zero_grad()
            nn.functional.cross_entropy(logits, labels[batch], 1 / counts).backward()
            adam.step()

    @torch.no_grad()
    def predict(X):
        inputs, lengths = stack([changes(x) for x in X])
        return networks(inputs / sizes, lengths).argmax(dim=1).numpy()

    return predict


torch.set_num_threads(1)
torch.manual_seed(0)
letters = load_split("an4_letters")
frames, (classes, y) = np.vstack(letters.X_train), np.unique(letters.y_train, return_inverse=True)
mean, deviation, y_test = (
    frames.mean(axis=0),
    frames.std(axis=0),
    classes.searchsorted(letters.y_test),
)
X, X_test = ([(x - mean) / deviation for x in part] for part in (letters.X_train, letters.X_test))

for model, fit_in_torch in [(HCNN, fit_hcnn), (HCDM, fit_hcdm)]:
    ours, _ = timed(lambda model=model: model.fit(X, y))
    theirs, predict = timed(lambda fit=fit_in_torch: fit(X, y), repeats=1)
    note = (
        f"accuracy {model.score(X_test, y_test):.1%} and {np.mean(predict(X_test) == y_test):.1%}"
    )
    report(f"{type(model).__name__}.fit, {model.max_iter} passes", ours, theirs, "PyTorch", note)
