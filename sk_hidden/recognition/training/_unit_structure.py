"""From a classifier's parameters to the structure of each unit."""

from collections.abc import Mapping

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.linalg import lsqr

from ..._classifiers.gaussian.hmm import HMMClassifier
from ..._classifiers.gaussian.phmm import PHMMClassifier
from ..._engine.structure import Structure, per_class
from ..._utils.typing import Integers
from ...trellis._topology import Topology
from ..language._text import SILENCE, Word
from ..units._inventory import Inventory

UnitEstimator = HMMClassifier | PHMMClassifier
STRUCTURE_PARAMETERS = ("n_states", "n_mix", "lag")

_PHONE_STATES, _SILENCE_STATES = 3, 3
_GLIDE_STATES, _STATIONARY_STATES = 1, 2
_FRAMES_PER_WORD_STATE, _MOST_WORD_STATES = 4, 16


def unit_structure(estimator: UnitEstimator, inventory: Inventory) -> Structure:
    """Spell out each per-class parameter for each unit."""
    names = np.fromiter(inventory.names, dtype=object)
    structure = {}
    for name in filter(vars(estimator).__contains__, STRUCTURE_PARAMETERS):
        value = getattr(estimator, name)
        if isinstance(value, list | tuple | np.ndarray):
            raise ValueError(f"Give {name} as one number, or as a dict keyed by unit.")
        if isinstance(value, Mapping):
            # Nobody knows beforehand which on-glides will be common enough to have a model.
            shared = zip(names, names[inventory.parents], strict=True)
            given = {unit: value[parent] for unit, parent in shared if parent in value}
            value = {SILENCE: "auto", **given, **value}
            if missing := [unit for unit in names if unit not in value]:
                raise ValueError(f"{name} has no entry for the unit {missing[0]!r}.")
        structure[name] = per_class(name, value, names)
        if inventory.has_silence and name != "lag" and not isinstance(value, Mapping):
            # A pause may be shorter than any word, and more varied.
            structure[name][inventory.index[SILENCE]] = "auto"
    return structure


def unit_topologies(
    estimator: UnitEstimator, inventory: Inventory, word_states: Mapping[Word, int]
) -> list[Topology]:
    """Make each unit's topology, with an exit from its last state as its last arc."""
    topology = estimator.topology
    topologies = []
    for unit, asked in zip(
        inventory.index, unit_structure(estimator, inventory)["n_states"], strict=True
    ):
        n_states = _auto_n_states(unit, inventory, word_states) if asked == "auto" else asked
        if unit == SILENCE:
            inner = Topology.named("linear", n_states)
        elif isinstance(topology, str):
            inner = Topology.named("linear" if topology == "auto" else topology, n_states)
        elif asked not in ("auto", (inner := Topology.from_mask(topology)).n_states):
            raise ValueError(
                f"The topology mask has {inner.n_states} states, but n_states differs."
            )
        sources = np.append(inner.sources, inner.n_states - 1)
        topologies.append(
            Topology(sources, np.append(inner.targets, inner.n_states), inner.log_start)
        )
    return topologies


def _auto_n_states(unit: Word, inventory: Inventory, word_states: Mapping[Word, int]) -> int:
    if unit == SILENCE:
        return _SILENCE_STATES
    if inventory.glides:
        return _GLIDE_STATES if isinstance(unit, tuple) else _STATIONARY_STATES
    return word_states.get(unit, _PHONE_STATES)


def without_exit(topology: Topology) -> Topology:
    """Return a unit as a classifier's class, which starts in its first state."""
    log_start = np.where(np.arange(topology.n_states) == 0, 0.0, -np.inf)
    return Topology(topology.sources[:-1], topology.targets[:-1], log_start)


def auto_word_states(transcripts: list[list[Word]], lengths: Integers) -> dict[Word, int]:
    """Size each word by its duration, which a regression of lengths on word counts finds."""
    said = [word for transcript in transcripts for word in transcript]
    index = {word: place for place, word in enumerate(dict.fromkeys(said))}
    n_words = np.array([len(transcript) for transcript in transcripts])
    cells = np.arange(len(lengths)).repeat(n_words), [index[word] for word in said]
    counts = coo_array((np.ones(len(said)), cells), shape=(len(lengths), len(index)))
    mean = lengths.sum() / len(said)
    durations = mean + lsqr(counts, lengths - mean * n_words, damp=2.0)[0]
    fewest = np.clip(mean // 2, 1, _PHONE_STATES)
    sizes = np.clip(durations // _FRAMES_PER_WORD_STATE, fewest, _MOST_WORD_STATES)
    return dict(zip(index, sizes.astype(int).tolist(), strict=True))
