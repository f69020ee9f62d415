"""The graph of all the ways in which a transcript may be spoken, and paths through it."""

from typing import NamedTuple

import numpy as np

from ..._data.sequences import Sequences
from ..._engine.workers import Batch
from ..._utils.ragged import runs
from ..._utils.typing import Integers
from ...trellis import Graph
from ...trellis._passes import NO_ARC_SCORES, advance
from ...trellis._topology import Layout
from ..language._lexicon import Lexicon
from ..language._text import SILENCE, Word
from ..units._graph import NONE, Tail, UnitGraph
from ..units._inventory import Inventory, pronounce

_MAX_LATTICE = 2**28


class Segments(NamedTuple):
    """The units along a path."""

    units: Integers  # (n_segments,)
    positions: Integers  # (n_segments,): which word of the transcript, or NONE for silence
    edges: Integers  # (n_segments + 1,): frames
    states: Integers  # (n_frames,)


class TranscriptGraph(NamedTuple):
    """A graph for the trellis, whose columns are only the states and arcs that it uses."""

    graph: Graph
    states: Integers
    arcs: Integers
    places: Integers  # (n_nodes,)
    units: Integers  # (n_places,)
    positions: Integers  # (n_places,)

    def batch(self, utterance: Sequences) -> Batch:
        return Batch(utterance, np.ones(1), self.graph, self.states, self.arcs, group=0)

    def fits(self, n_frames: int) -> bool:
        """Whether some path has so few frames."""
        if n_frames >= self.graph.n_nodes:
            return True
        scores, offsets = np.zeros((n_frames, len(self.states))), np.array([0, n_frames])
        reached = advance(self.graph, scores, NO_ARC_SCORES, offsets, best=True)
        return bool((reached + self.graph.log_end).max() > -np.inf)

    def taxing_silence(self, per_pause: float, per_frame: float) -> "TranscriptGraph":
        """Charge for each frame of silence, and for each pause before the last word."""
        graph, is_silent = self.graph, self.positions[self.places] == NONE
        is_early = self.places != self.places[-1]
        pauses = (is_silent & is_early)[graph.targets] & ~is_silent[graph.sources]
        costs = per_pause * pauses + per_frame * is_silent[graph.targets]
        return self._replace(graph=graph._replace(log_weights=-costs))

    def segments(self, nodes: Integers) -> Segments:
        edges = runs(self.places[nodes])
        places = self.places[nodes[edges[:-1]]]
        states = self.states[self.graph.node_columns[nodes]]
        return Segments(self.units[places], self.positions[places], edges, states)


def transcript_graph(
    words: list[Word],
    lexicon: Lexicon | None,
    inventory: Inventory,
    layout: Layout,
    pauses: bool = True,
) -> TranscriptGraph:
    """Allow any pronunciation, and silence before, between and after the words.

    Without ``pauses`` there is none between the words, and there must be some at both ends.
    """
    graph = UnitGraph(inventory)
    tails = [graph.add_junction(SILENCE)]
    positions = [NONE]
    for position in range(len(words) + 1):
        if inventory.has_silence and (pauses or position in (0, len(words))):
            silence = graph.add_phone(SILENCE, tails)
            graph.link(silence.place, silence.place)
            tails = [*tails, silence] if pauses else [silence]
            positions.append(NONE)
        if position < len(words):
            alternatives = pronounce(words[position], lexicon, inventory)
            tails = [_add_phones(graph, phones, tails) for phones in alternatives]
            positions += [position] * (len(graph.units) - len(positions))

    # The opening junction is node 0. It only marks where paths start, and is then dropped.
    states, places, sources, targets, transitions, _ = graph.expand(layout)
    is_inner = sources > 0
    log_start, log_end = np.full((2, len(states)), -np.inf)
    log_start[targets[~is_inner]] = 0.0
    log_end[places.searchsorted([tail.place for tail in tails], "right") - 1] = 0.0
    used = np.unique(graph.units[1:])
    used_states, used_arcs = layout.columns(used)
    trellis = Graph.from_arcs(
        sources[is_inner] - 1,
        targets[is_inner] - 1,
        log_start=log_start[1:],
        log_end=log_end[1:],
        node_columns=used_states.searchsorted(states[1:]),
        arc_columns=used_arcs.searchsorted(transitions[is_inner]),
    )
    units = np.array(graph.units)
    return TranscriptGraph(trellis, used_states, used_arcs, places[1:], units, np.array(positions))


def _add_phones(graph: UnitGraph, phones: tuple[Word, ...], after: list[Tail]) -> Tail:
    for phone in phones:
        after = [graph.add_phone(phone, after)]
    return after[0]


def fitting_graph(
    words: list[Word],
    lexicon: Lexicon | None,
    inventory: Inventory,
    layout: Layout,
    utterance: Sequences,
    index: int,
    pauses: bool = True,
) -> TranscriptGraph | None:
    """Return the transcript's graph, or None if the utterance is too short to pass through it."""
    if not words and not inventory.has_silence:
        raise ValueError(f"Transcript {index} is empty, which needs silence=True.")
    graph = transcript_graph(words, lexicon, inventory, layout, pauses)
    n_frames = int(utterance.lengths[0])
    if n_frames * graph.graph.n_nodes > _MAX_LATTICE:
        raise ValueError(
            f"Utterance {index} has {n_frames} frames and its transcript {graph.graph.n_nodes} "
            f"states; the limit on their product is {_MAX_LATTICE}. Cut it into shorter ones."
        )
    return graph if graph.fits(n_frames) else None
