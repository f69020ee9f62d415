"""Graphs of units, and their expansion into graphs of states.

A transcript's graph and the decoder's prefix tree are both built here, so that training and
decoding cannot disagree about how units join. A unit is entered at its first state, and its last
arc is the exit from its last state.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ..._utils.typing import Integers
from ...trellis._topology import Layout
from ._inventory import Inventory, Phone

NONE = -1  # no unit, state, transition or word


class Tail(NamedTuple):
    """A place from which a path may go on, and the phone that it has just passed."""

    place: int
    phone: Phone


class StateGraph(NamedTuple):
    states: Integers  # (n_nodes,): NONE at a junction
    places: Integers  # (n_nodes,): the place that each node is part of
    sources: Integers  # (n_arcs,): nodes
    targets: Integers
    transitions: Integers  # (n_arcs,): NONE out of a junction
    words: Integers  # (n_arcs,): the word that the arc completes, or NONE


class UnitGraph:
    """Places, each a copy of a unit or a junction that takes no frame, and links between them."""

    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory
        self.units: list[int] = []
        self.links: list[tuple[int, int, int]] = []  # from, to, word

    def add_junction(self, phone: Phone) -> Tail:
        return Tail(self._add(NONE, []), phone)

    def add_phone(self, phone: Phone, after: list[Tail]) -> Tail:
        """Add a phone, and whichever on-glides lead to it from the tails."""
        by_glide = defaultdict(list)
        for place, before in after:
            by_glide[self.inventory.glide(before, phone)].append(place)
        sources = by_glide.pop(None, [])
        sources += [self._add(glide, places) for glide, places in by_glide.items() if glide]
        return Tail(self._add(self.inventory.index[phone], sources), phone)

    def link(self, source: int, target: int, word: int = NONE) -> None:
        self.links.append((source, target, word))

    def _add(self, unit: int, sources: list[int]) -> int:
        self.units.append(unit)
        for source in sources:
            self.link(source, len(self.units) - 1)
        return len(self.units) - 1

    def expand(self, layout: Layout) -> StateGraph:
        units = np.array(self.units)
        # Index NONE reads the value appended for junctions: one node and no transition.
        sizes = np.append(np.diff(layout.first_state), 1)[units]
        n_inner = np.append(np.diff(layout.first_arc) - 1, 0)[units]
        exits = np.append(layout.first_arc[1:] - 1, NONE)[units]
        first_states = np.append(layout.first_state[:-1], NONE)[units]
        first_nodes = sizes.cumsum() - sizes

        places, states = _runs(first_states, sizes)
        owners, inner = _runs(layout.first_arc[units], n_inner)
        shift = (first_nodes - first_states)[owners]
        leaving, entering, words = np.array(self.links).T
        return StateGraph(
            states,
            places,
            sources=np.append(layout.sources[inner] + shift, (first_nodes + sizes - 1)[leaving]),
            targets=np.append(layout.targets[inner] + shift, first_nodes[entering]),
            transitions=np.append(inner, exits[leaving]),
            words=np.append(np.full(len(inner), NONE), words),
        )


def _runs(starts: Integers, sizes: Integers) -> tuple[Integers, Integers]:
    """Join ``range(start, start + size)`` for all pairs: whose each number is, and the numbers."""
    owners = np.arange(len(sizes)).repeat(sizes)
    return owners, np.arange(len(owners)) + (starts - sizes.cumsum() + sizes)[owners]
