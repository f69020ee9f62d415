"""The training data, with the statistics that all classes share."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._utils.ragged import by_class, quantile
from ..._utils.typing import Booleans, Floats, Integers
from ..columns import Column, Columns
from ..copies import Signatures, deal_folds
from ..scaling import Scaling
from ..sequences import Sequences
from .order import measure_order
from .ranges import extremes_of, fit_scaling, with_compression

_FEWEST_SAMPLED, _MOST_SAMPLED = 300, 2000
_MOST_VALUES_SAMPLED = 2**22


class Survey(NamedTuple):
    """Shared statistics. Each is the same for a weight of two as for a repeated sequence."""

    scaling: Scaling
    median_length: float
    short_length: float  # a tenth of the sequences are no longer
    frames_per_class: float
    order: float  # the share of a sequence's variance that follows its class's course in time


class TrainingSet(NamedTuple):
    sequences: Sequences
    labels: Integers  # from zero, with none missing
    weights: Floats  # positive
    survey: Survey
    sample: Integers  # some sequences of every class, for estimates that don't need them all
    folds: Integers  # (n_sequences,): see deal_folds

    @classmethod
    def of(
        cls,
        sequences: Sequences,
        labels: Integers,
        weights: Floats,
        compress: bool = False,
        signatures: Signatures | None = None,
    ) -> TrainingSet:
        """Survey the data. Where there are no classes, give every sequence the label zero."""
        columns = sequences.columns or (Column(),) * sequences.n_features
        is_real = np.array([column.kind == "real" for column in columns])
        extremes = extremes_of(sequences)
        classes = by_class(labels)
        scaling = fit_scaling(sequences, weights, extremes, classes)
        keys = (signatures or Signatures.of(sequences)).keys(scaling)
        sample = _sample(sequences, weights, keys, classes)
        if compress and is_real.any():
            scaling = with_compression(scaling, sequences[sample], weights[sample])
        survey = Survey(
            scaling.only(is_real),
            float(quantile(sequences.lengths[:, None], weights, 0.5)[0]),
            float(quantile(sequences.lengths[:, None], weights, 0.1)[0]),
            float(weights @ sequences.lengths / len(classes)),
            measure_order(sequences[sample], labels[sample], weights[sample], scaling),
        )
        return cls(sequences, labels, weights, survey, sample, deal_folds(keys, labels))

    @property
    def columns(self) -> Columns:
        return self.sequences.columns or (Column(),) * self.sequences.n_features

    @property
    def n_classes(self) -> int:
        return int(self.labels.max()) + 1

    def slowness(self) -> float:
        """Return the share of a sequence's variance that lies in its own course in time."""
        sequences, each_alone = self.sequences[self.sample], np.arange(len(self.sample))
        return measure_order(sequences, each_alone, np.ones(len(sequences)), self.survey.scaling)

    def subset(self, kept: Booleans) -> TrainingSet:
        """Keep these sequences, and the survey of them all."""
        sample = (kept.cumsum() - 1)[self.sample[kept[self.sample]]]
        sequences, labels, weights = self.sequences[kept], self.labels[kept], self.weights[kept]
        return self._replace(
            sequences=sequences,
            labels=labels,
            weights=weights,
            sample=sample,
            folds=self.folds[kept],
        )

    def of_classes(self, classes: Integers) -> TrainingSet:
        """Keep these classes (sorted), numbered afresh."""
        kept = self.subset(np.isin(self.labels, classes))
        return kept._replace(labels=classes.searchsorted(kept.labels))

    def of_features(self, features: Integers) -> TrainingSet:
        """Keep these features (sorted), for a family that models only them."""
        return self._replace(
            sequences=self.sequences.of_features(features),
            survey=self.survey._replace(scaling=self.survey.scaling.take(features)),
        )


def _sample(
    sequences: Sequences, weights: Floats, keys: Floats, classes: list[Integers]
) -> Integers:
    """Draw by keys from the content, so that order, units and repeats don't change the draw."""
    share = np.clip(0.03 * weights.sum(), _FEWEST_SAMPLED, _MOST_SAMPLED) / weights.sum()
    share = min(share, _MOST_VALUES_SAMPLED / (weights @ sequences.lengths * sequences.n_features))
    if share >= 1:
        return np.arange(len(sequences))
    drawn = []
    for own in classes:
        own_share = float(np.clip(2 / weights[own].sum(), share, 1.0))
        drawn.append(own[keys[own] <= quantile(keys[own, None], weights[own], own_share) + 1e-9])
    return np.sort(np.concatenate(drawn))
