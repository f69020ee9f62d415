"""Viterbi, forward and forward-backward over sparse state graphs, for any frame scores."""

from ._graph import Graph
from ._passes import Paths, Posteriors
from ._public import advance, finish, forward, forward_backward, viterbi

__all__ = [
    "Graph",
    "Paths",
    "Posteriors",
    "advance",
    "finish",
    "forward",
    "forward_backward",
    "viterbi",
]
