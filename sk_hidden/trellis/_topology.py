"""The shape of one model's state graph."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._utils.ragged import members, offsets_of
from .._utils.typing import Booleans, Floats, Integers
from . import Graph

MAX_STATES = 10_000
MAX_ARCS = 1_000_000
_MAX_STEP = {"linear": 1, "left-right": 2}


class Topology(NamedTuple):
    """The arcs that exist, sorted by source. Arc ``i`` is column ``i`` of the graph."""

    sources: Integers
    targets: Integers
    log_start: Floats  # zero where a path may start, and -inf elsewhere

    @classmethod
    def named(cls, name: str, n_states: int) -> Topology:
        """Make a ``"linear"``, ``"left-right"`` or ``"ergodic"`` topology."""
        if name == "ergodic":
            if n_states**2 > MAX_ARCS:
                raise ValueError(
                    f"An ergodic model with n_states={n_states} has {n_states**2} arcs; the "
                    f"limit is {MAX_ARCS}."
                )
            return cls.from_mask(np.ones((n_states, n_states), dtype=bool))
        reached = np.arange(n_states)[:, None] + np.arange(_MAX_STEP[name] + 1)
        sources, steps = (reached < n_states).nonzero()
        return cls(sources, sources + steps, np.where(np.arange(n_states) == 0, 0.0, -np.inf))

    @classmethod
    def from_mask(cls, mask: ArrayLike, starts: Booleans | None = None) -> Topology:
        """Allow these arcs. By default a chain starts in its first state, and others anywhere."""
        allowed: Booleans = np.asarray(mask)
        is_square = allowed.ndim == 2 and 0 < len(allowed) == allowed.shape[1]
        if not is_square or not np.isin(allowed, [0, 1]).all():
            raise ValueError("A topology mask must be a square matrix of booleans.")
        if not allowed.any(axis=1).all():
            raise ValueError(f"No arc leaves state {allowed.any(axis=1).argmin()} of the topology.")
        sources, targets = allowed.nonzero()
        if starts is None:
            starts = (np.arange(len(allowed)) == 0) | (targets < sources).any()
        return cls(sources, targets, np.where(starts, 0.0, -np.inf))

    @property
    def n_states(self) -> int:
        return len(self.log_start)

    @property
    def is_chain(self) -> bool:
        """Whether no arc leads back, so that there is a first state and a last."""
        return bool((self.targets >= self.sources).all())

    def fewest_frames(self, end_state: str) -> int:
        """Return the length of the shortest path that ends where ``end_state`` says."""
        if end_state != "last" or not self.is_chain:
            return 1
        needed = np.where(self.log_start > -np.inf, 1, MAX_STATES + 1).tolist()
        for source, target in zip(self.sources.tolist(), self.targets.tolist(), strict=True):
            needed[target] = min(needed[target], needed[source] + 1)
        return int(needed[-1])

    def graph(self, end_state: str) -> Graph:
        """Make the graph. Its arcs carry no weights, and only a chain has a last state."""
        log_end = np.zeros(self.n_states)
        if self.is_chain and end_state == "last":
            log_end[:-1] = -np.inf
        return Graph.from_arcs(
            self.sources, self.targets, log_start=self.log_start, log_end=log_end
        )


class Layout(NamedTuple):
    """Where each of several topologies lies in one flat list of states and one of arcs."""

    first_state: Integers  # (n_topologies + 1,)
    first_arc: Integers  # (n_topologies + 1,)
    sources: Integers  # (n_arcs,): the state that each arc leaves
    targets: Integers

    @classmethod
    def of(cls, topologies: list[Topology]) -> Layout:
        first_state = offsets_of(np.array([topology.n_states for topology in topologies]))
        n_arcs = np.array([len(topology.sources) for topology in topologies])
        sources = np.concatenate([topology.sources for topology in topologies])
        targets = np.concatenate([topology.targets for topology in topologies])
        shift = first_state[:-1].repeat(n_arcs)
        return cls(first_state, offsets_of(n_arcs), sources + shift, targets + shift)

    @property
    def n_states(self) -> Integers:
        """The number of states in each topology."""
        return np.diff(self.first_state)

    def columns(self, chosen: Integers) -> tuple[Integers, Integers]:
        """Return the states and the arcs of the chosen topologies, in their order."""
        return members(self.first_state, chosen)[0], members(self.first_arc, chosen)[0]
