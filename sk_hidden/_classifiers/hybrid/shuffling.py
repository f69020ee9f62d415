"""The training set as the filters take it: without copies, and in a random order of its own."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._data.columns import Column
from ..._data.copies import Copies, Signatures
from ..._data.scaling import Scaling
from ..._data.sequences import Sequences
from ..._data.survey import TrainingSet
from ..._engine.structure import topology_name
from ..._utils.ragged import by_class
from ..._utils.typing import Floats, Integers
from ..probabilistic import Labelled

_MOST_EXPLAINED = 0.7  # of the variance of log lengths, by the classes
_SHARE_RESIZED = 0.75  # the rest keep length as a weak clue


class Shuffled(NamedTuple):
    """Any run of these sequences is a fair sample, with the classes in their proportions."""

    sequences: Sequences
    labels: Integers
    weights: Floats  # in sequences' worth of evidence
    originals: Integers  # where each was among those given
    scaling: Scaling

    @classmethod
    def of(cls, given: Labelled, rng: np.random.Generator) -> Shuffled:
        """Merge copies, since one that is left out would still be seen through its twin.

        The new order depends neither on the old one nor on the units.
        """
        signatures = Signatures.of(given.sequences)
        copies = Copies.among(given.sequences, signatures, given.labels)
        sequences, labels = (
            _counts_as_reals(given.sequences[copies.firsts]),
            given.labels[copies.firsts],
        )
        weights, signatures = (
            copies.evidence(given.weights, given.labels),
            signatures.take(copies.firsts),
        )
        survey = TrainingSet.of(sequences, labels, weights, True, signatures).survey
        scaling = survey.scaling

        order = rng.permutation(np.lexsort((signatures.keys(scaling), labels)))
        places = np.empty(len(order))
        for own in by_class(labels[order]):
            places[own] = (np.arange(len(own)) + 0.5) / len(own)
        order = order[places.argsort(kind="stable")]
        data = cls(sequences[order], labels[order], weights[order], copies.firsts[order], scaling)
        return data._with_lengths_mixed(rng) if topology_name("auto", survey) == "ergodic" else data

    def _with_lengths_mixed(self, rng: np.random.Generator) -> Shuffled:
        """Where length alone would tell the classes, cut or repeat some sequences to other lengths.

        Many units depend a little on length, and no held-out score would show that the output
        layer had come to rely on it. This suits only signals that have no course in time.
        """
        lengths = self.sequences.lengths
        logs = np.log(lengths)
        means = np.bincount(self.labels, logs) / np.bincount(self.labels)
        if (
            lengths.min() == lengths.max()
            or means[self.labels].var() < _MOST_EXPLAINED * logs.var()
        ):
            return self
        lengths = np.where(
            rng.random(len(lengths)) < _SHARE_RESIZED, rng.permutation(lengths), lengths
        )
        resized = Sequences.from_arrays(
            x[:length] if length <= len(x) else np.resize(x, (length, x.shape[1]))
            for x, length in zip(self.sequences, lengths, strict=True)
        )
        return self._replace(sequences=replace(resized, columns=self.sequences.columns))

    @property
    def shares(self) -> Floats:
        """Each class's share of the evidence."""
        return np.bincount(self.labels, self.weights) / self.weights.sum()


def _counts_as_reals(sequences: Sequences) -> Sequences:
    if sequences.columns is None:
        return sequences
    columns = tuple(each if each.kind == "symbol" else Column() for each in sequences.columns)
    return replace(sequences, columns=columns)
