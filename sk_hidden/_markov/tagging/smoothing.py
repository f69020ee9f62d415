"""The Markov chain that joins the frames' evidence."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._utils.ragged import offsets_of
from ..._utils.typing import Floats, Integers
from ...trellis import Graph, forward_backward
from .labels import UNLABELLED

_PSEUDO_COUNT = 0.1  # shared among a state's arcs: a move that was never seen is merely unlikely
_MOST_PASSES, _FRAMES_OF_ALL_PASSES = 20, 2**22


@dataclass(frozen=True, eq=False)
class Smoother:
    """Turns scores by frame and state into probabilities by frame and label."""

    starts: Floats  # (n_states,)
    transitions: Floats  # (n_states, n_states)
    membership: Floats  # (n_states, n_classes): what each state's posterior adds to each label's
    offsets: Floats  # (n_states,): added to every frame's scores
    frame_weight: float = 1.0

    @cached_property
    def graph(self) -> Graph:
        return Graph.from_matrix(self.transitions, self.starts)

    def weighted(self, scores: Floats) -> Floats:
        return self.frame_weight * (scores + self.offsets)

    def by_label(self, posteriors: Floats) -> Floats:
        shares = posteriors @ self.membership + np.finfo(float).tiny
        return shares / (shares @ np.ones((shares.shape[1], 1)))

    def probabilities(self, scores: Floats, lengths: Integers) -> Floats:
        found = forward_backward(self.weighted(scores), self.graph, lengths=lengths)
        return self.by_label(found.states)


def count_chain(states: Integers, lengths: Integers, n_states: int) -> tuple[Floats, Floats]:
    """Return the start and transition probabilities of paths that may be only partly known."""
    known, offsets = np.flatnonzero(states != UNLABELLED), offsets_of(lengths)
    path = states[known]
    shares = (np.bincount(path, minlength=n_states) + 1) / (len(path) + n_states)
    firsts = states[offsets[:-1]]
    starts = np.bincount(firsts[firsts != UNLABELLED], minlength=n_states) + n_states * shares

    def normalized(counts: Floats) -> Floats:
        counts = counts.reshape(n_states, n_states) + _PSEUDO_COUNT * shares
        return counts / counts.sum(axis=1, keepdims=True)

    is_move = np.ones(len(known) + 1, dtype=bool)
    is_move[known.searchsorted(offsets)] = False
    is_move = is_move[1:-1]
    counts = np.bincount(path[:-1] * n_states + path[1:], is_move, n_states**2).astype(float)
    if len(known) == len(states):
        return starts / starts.sum(), normalized(counts)

    # Changes of label may all lie in the unlabelled frames, where Baum-Welch finds them. It starts
    # from paths that stay where they were last seen.
    counts[:: n_states + 1] += np.bincount(path[:-1], (np.diff(known) - 1) * is_move, n_states)
    scores = np.zeros((len(states), n_states))
    scores[known] = np.where(path[:, None] == np.arange(n_states), 0.0, -np.inf)
    for _ in range(np.clip(_FRAMES_OF_ALL_PASSES // len(states), 2, _MOST_PASSES)):
        graph = Graph.from_matrix(normalized(counts), starts)
        counts = forward_backward(scores, graph, lengths=lengths).arcs
    return starts / starts.sum(), normalized(counts)
