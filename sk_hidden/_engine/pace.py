"""Taking out of a chain's arcs what they say about a sequence's length.

The probability of staying in a state holds how long its class's training sequences were. That
counts at every frame, so with other lengths it would outweigh what the frames themselves say.
"""

import numpy as np

from .._tables.transitions import Transitions
from .._utils.typing import Floats
from ..trellis._topology import Layout, Topology

_HARMLESS = 0.25  # in log length: a smaller difference between classes costs a frame very little
_MOST_LEAVING = 0.9


def pace_corrections(
    topologies: list[Topology], transitions: Transitions | None, log_lengths: Floats
) -> Floats | None:
    """Return a log weight for each arc, which makes chains expect lengths near the common one."""
    excess = log_lengths - log_lengths.mean()
    excess -= np.clip(excess, -_HARMLESS, _HARMLESS)
    excess *= [topology.is_chain for topology in topologies]
    if transitions is None or not excess.any():
        return None
    layout = Layout.of(topologies)
    leaves = layout.sources != layout.targets
    leaving = np.bincount(layout.sources, leaves * np.exp(transitions.log_probabilities))
    wanted = leaving * np.exp(excess).repeat(layout.n_states)
    wanted = np.minimum(wanted, np.maximum(leaving, _MOST_LEAVING))
    before, after = (
        np.maximum(np.where(leaves, p[layout.sources], 1 - p[layout.sources]), 1e-300)
        for p in (leaving, wanted)
    )
    return np.log(after / before)
