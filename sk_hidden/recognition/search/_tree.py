"""The lexicon as a prefix tree of states, closed into a loop over words."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..._utils.typing import Floats, Integers
from ...trellis._topology import Layout
from ..language._ngram import NGramModel
from ..language._text import SILENCE, Word
from ..units._graph import NONE, Tail, UnitGraph
from ..units._inventory import Inventory, Phone


class Tree(NamedTuple):
    """Nodes and the arcs that leave them. Node 0 is the junction at which a sentence starts.

    Words end in junctions, one for each phone that a following on-glide may depend on.
    """

    states: Integers  # (n_nodes,): NONE at a junction
    places: Integers  # (n_nodes,): which copy of a unit each node is part of
    units: Integers  # (n_nodes,)
    first_arcs: Integers  # (n_nodes + 1,)
    targets: Integers  # (n_arcs,)
    transitions: Integers
    words: Integers  # the language model's word that the arc completes, or NONE
    look_ahead: Floats  # the change, along the arc, in the best unigram still within reach


def build_tree(
    pronunciations: Mapping[Word, list[tuple[Phone, ...]]],
    language_model: NGramModel,
    inventory: Inventory,
    layout: Layout,
) -> Tree:
    graph = UnitGraph(inventory)
    contexts = dict.fromkeys([SILENCE, *map(inventory.context, inventory.phones)])
    junctions = {phone: graph.add_junction(phone) for phone in contexts}
    roots = list(junctions.values())
    branches: dict[tuple[Phone, ...], Tail] = {}
    for word, alternatives in pronunciations.items():
        for phones in alternatives:
            after = roots
            for length, phone in enumerate(phones, start=1):
                if phones[:length] not in branches:
                    branches[phones[:length]] = graph.add_phone(phone, after)
                after = [branches[phones[:length]]]
            junction = junctions[inventory.context(phones[-1])]
            graph.link(after[0].place, junction.place, language_model.index[word])
    best_unigrams = _best_unigrams(graph, language_model.levels[0].log_probs)
    if inventory.has_silence:
        graph.link(graph.add_phone(SILENCE, roots).place, junctions[SILENCE].place)
        best_unigrams.append(0.0)

    states, places, sources, targets, transitions, words = graph.expand(layout)
    hope = np.where(states == NONE, 0.0, np.array(best_unigrams)[places])
    order = sources.argsort(kind="stable")
    first_arcs = sources[order].searchsorted(np.arange(len(states) + 1))
    units = np.array(graph.units)[places]
    indices = (states, places, units, first_arcs, targets[order], transitions[order], words[order])
    look_ahead = (hope[targets] - hope[sources])[order]
    return Tree._make([*(array.astype(np.int32) for array in indices), look_ahead])


def _best_unigrams(graph: UnitGraph, unigrams: Floats) -> list[float]:
    """For each place, the log probability of the likeliest word that passes through it."""
    best = [-np.inf] * len(graph.units)
    for source, target, word in reversed(graph.links):  # a place's links out follow its link in
        best[source] = max(best[source], best[target] if word == NONE else unigrams[word])
    return best
