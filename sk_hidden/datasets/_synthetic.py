"""Sequences drawn from a known model."""

from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Bunch

from .._utils.random import private_random_state
from .._utils.sklearn import Interval, StrOptions, validate_params
from .._utils.typing import Floats, Integers, Seed
from ..trellis._topology import Topology

_POSITIVE = Interval(Integral, 1, None, closed="left")


@validate_params(
    {
        "n_sequences": [_POSITIVE],
        "n_classes": [_POSITIVE],
        "n_features": [_POSITIVE],
        "n_states": [_POSITIVE],
        "length": [_POSITIVE, tuple],
        "topology": [StrOptions({"linear", "left-right", "ergodic"})],
        "separation": [Interval(Real, 0, None, closed="left")],
        "lag": [_POSITIVE, "array-like"],
        "correlation": [Interval(Real, -1, 1, closed="neither"), "array-like"],
        "return_X_y": ["boolean"],
        "random_state": ["random_state"],
    },
    prefer_skip_nested_validation=True,
)
def make_sequences(
    n_sequences: int = 100,
    *,
    n_classes: int = 2,
    n_features: int = 2,
    n_states: int = 3,
    length: int | tuple[int, int] = (20, 40),
    topology: str = "linear",
    separation: float = 2.0,
    lag: ArrayLike = 1,
    correlation: ArrayLike = 0.0,
    return_X_y: bool = True,
    random_state: Seed = None,
) -> Bunch | tuple[list[Floats], Integers]:
    """Draw labelled sequences from a random Partly-Hidden Markov Model for each class.

    In state ``s``, a frame is ``means[s] + correlation * (x[t - lag] - means[s])`` plus
    Gaussian noise, of a size that gives a steady state the variance one. With no
    ``correlation`` that is a plain hidden Markov model.

    Parameters
    ----------
    n_sequences : int, default=100
        The number of sequences, shared evenly among the classes.
    n_classes : int, default=2
        The number of classes.
    n_features : int, default=2
        The width of a frame.
    n_states : int, default=3
        The number of states in each class's model.
    length : int or (int, int), default=(20, 40)
        The length of each sequence, or the least and the most.
    topology : {"linear", "left-right", "ergodic"}, default="linear"
        Which arcs exist. Paths through a chain run from its first state to its last.
    separation : float, default=2.0
        The standard deviation of the states' means.
    lag : int or array-like of shape (n_classes,), default=1
        How far back the frame lies that a frame depends on.
    correlation : float or array-like of shape (n_classes,), default=0.0
        How much it depends on it.
    return_X_y : bool, default=True
        Return only the sequences and the labels.
    random_state : int, RandomState instance or None, default=None
        The seed.

    Returns
    -------
    (X, y) or Bunch
        The ``Bunch`` has ``data`` and ``target``, each sequence's ``states``, the ``means`` of
        shape (n_classes, n_states, n_features), and the matrix of ``transitions``.

    Examples
    --------
    >>> from sk_hidden.datasets import make_sequences
    >>> X, y = make_sequences(4, length=10, random_state=0)
    >>> X[0].shape, y
    ((10, 2), array([0, 1, 0, 1]))
    """
    rng = private_random_state(random_state)
    shortest, longest = np.broadcast_to(length, 2)
    lags, correlations = np.broadcast_to(lag, n_classes), np.broadcast_to(correlation, n_classes)
    if not 1 <= shortest <= longest or (lags < 1).any() or (np.abs(correlations) >= 1).any():
        raise ValueError("length and lag must be positive, and correlation within (-1, 1).")
    y = np.arange(n_sequences) % n_classes
    lengths = rng.randint(shortest, longest + 1, size=n_sequences)
    means = separation * rng.standard_normal((n_classes, n_states, n_features))

    graph = Topology.named(topology, n_states)
    moves = np.zeros((n_states, n_states))
    moves[graph.sources, graph.targets] = graph.sources != graph.targets
    pace = min(0.5, n_states / lengths.mean()) if graph.is_chain else 0.2
    transitions = pace * moves / np.maximum(moves.sum(axis=1, keepdims=True), 1)
    transitions += np.diag(1 - transitions.sum(axis=1))
    # The chance of reaching the end with so many frames to go, which steers each step.
    reaches = np.ones((longest, n_states))
    reaches[0] = np.exp(graph.graph("last").log_end)
    for remaining in range(1, longest):
        reaches[remaining] = transitions @ reaches[remaining - 1]

    states = np.empty((n_sequences, longest), dtype=np.intp)
    frames = rng.standard_normal((n_sequences, longest, n_features))
    for time in range(longest):
        odds = transitions[states[:, time - 1]] if time else np.exp(graph.log_start)
        steered = odds * reaches[np.maximum(lengths - 1 - time, 0)]
        edges = np.where(steered.any(axis=1, keepdims=True), steered, odds).cumsum(axis=1)
        states[:, time] = (edges < rng.random_sample((n_sequences, 1)) * edges[:, -1:]).sum(axis=1)
        pull = np.where(time >= lags, correlations, 0.0)[y, None]
        past, centers = (
            frames[np.arange(n_sequences), np.maximum(time - lags[y], 0)],
            means[y, states[:, time]],
        )
        frames[:, time] = centers + pull * (past - centers) + np.sqrt(1 - pull**2) * frames[:, time]

    X, paths = (
        [row[:n] for row, n in zip(rows, lengths, strict=True)] for rows in (frames, states)
    )
    if return_X_y:
        return X, y
    return Bunch(data=X, target=y, states=paths, means=means, transitions=transitions)
