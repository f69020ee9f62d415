"""The HCDM's losses, as functions of each class's mean response to each sequence.

``slopes`` takes a few sequences at a time, and ``loss`` is that of the whole training set, with
each sequence as it was last seen.
"""

import numpy as np

from ..._utils.typing import Floats, Integers

# Chosen by cross-validation on the training parts of the benchmark sets.
SHARPNESS = 8.0  # log odds for each unit of mean response
MARGIN = 6.0  # log odds by which the right class must win, or easy data would teach nothing
RARITY = 2 / 3  # the share of the log odds against a rare class that is added to its margin
NEGLIGIBLE = 1e-3  # a probability too small to be worth its back-propagation


class LogLoss:
    """The cross-entropy of a softmax over the classes, each of which weighs the same.

    A few examples show only part of a class, so the rarer it is, the wider the margin by which
    it must win.
    """

    def __init__(self, labels: Integers) -> None:
        counts = np.bincount(labels)
        self._labels, self._head_starts = labels, RARITY * np.log(counts)
        self.weights = 1 / (len(counts) * counts[labels])
        self._losses = np.zeros(len(labels))

    def slopes(self, sequences: Integers, responses: Floats) -> Floats:
        """Note the responses, (n_sequences, n_classes); return the loss's derivatives by them."""
        own = np.arange(len(sequences)), self._labels[sequences]
        logits = SHARPNESS * responses + self._head_starts
        logits[own] -= MARGIN
        logits -= logits.max(axis=1, keepdims=True)
        odds = np.exp(logits)
        totals = odds.sum(axis=1)
        self._losses[sequences] = np.log(totals) - logits[own]
        slopes = odds / totals[:, None]
        slopes[own] -= 1
        slopes[np.abs(slopes) < NEGLIGIBLE] = 0
        return slopes * (SHARPNESS * self.weights[sequences, None])

    @property
    def loss(self) -> float:
        return float(self.weights @ self._losses)


class Ratio:
    """The paper's: the share of each class's response that other models give, summed."""

    def __init__(self, labels: Integers) -> None:
        self._labels, self._counts = labels, np.bincount(labels)
        n_classes = len(self._counts)
        self._latest = np.full((len(labels), n_classes), 0.5)
        self._means = np.full((n_classes, n_classes), 0.5)  # a row for each class of sequence

    def slopes(self, sequences: Integers, responses: Floats) -> Floats:
        """Note the responses, (n_sequences, n_classes); return the loss's derivatives by them."""
        labels, n_classes = self._labels[sequences], len(self._counts)
        counts = self._counts[labels, None]
        np.add.at(self._means, labels, (responses - self._latest[sequences]) / counts)
        self._latest[sequences] = responses
        totals = self._means[labels].sum(axis=1, keepdims=True)
        is_own = labels[:, None] == np.arange(n_classes)
        by_mean = self._means[labels, labels][:, None] / totals**2 - is_own / totals
        return by_mean / counts

    @property
    def loss(self) -> float:
        return float(np.sum(1 - self._means.diagonal() / self._means.sum(axis=1)))
