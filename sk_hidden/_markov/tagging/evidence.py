"""What each frame says for each state: by a classifier of rows, or by generative states."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol, Self, runtime_checkable

import numpy as np
from sklearn.base import clone

from ..._data.sequences import Sequences
from ..._utils.ragged import offsets_of
from ..._utils.typing import Array, Estimator, Floats, Integers
from ..model import HiddenMarkovModel
from ..series import scattered
from .context import Context
from .labels import UNLABELLED

# Trees answer with exact zeros, and no one frame should overrule all its neighbours.
_LEAST_PROBABILITY = 1e-4


@runtime_checkable
class GenerativeClassifier(Protocol):
    """A classifier of sequences that holds a hidden Markov model for each class."""

    def fit(self, X: Sequences, y: Integers) -> Self: ...

    def align(self, X: Sequences, y: Integers) -> list[Integers]: ...

    def class_model(self, label: int) -> HiddenMarkovModel: ...

    def sample(self, label: int, n_frames: int) -> tuple[Array, Integers]: ...


class RowEvidence(NamedTuple):
    """A state for each label, scored by a classifier of frames with their context."""

    classifier: Estimator
    context: Context
    center: Floats  # of each summary
    scale: Floats
    owners: Integers  # (n_states,): the label of each state
    shares: Floats  # (n_states,): of the frames that the classifier was fitted on

    @classmethod
    def fit(
        cls,
        estimator: Estimator,
        context: Context,
        sequences: Sequences,
        labels: Integers,
        max_frames: int | None,
    ) -> tuple[RowEvidence, Integers]:
        """Return the evidence, and the state of each frame as far as the labels tell it."""
        chosen = _thinned(labels, max_frames)
        summaries, indicators, done = [], [], 0
        for views, n_frames in context.pieces(sequences):
            frames = chosen[slice(*chosen.searchsorted([done, done + n_frames]))] - done
            done += n_frames
            if len(frames):
                chunk = views.pack(context.radius)
                summaries.append(context.summaries(chunk, frames))
                indicators += [context.indicators(chunk, frames)] if context.ranks else []
        table = np.concatenate(summaries)
        center = table.mean(axis=0)
        table -= center
        scale = np.sqrt(np.einsum("ij,ij->j", table, table) / len(table))
        scale[scale < 1e-6] = 1.0  # constant, but for rounding
        table /= scale
        owners, counts = np.unique(labels[chosen], return_counts=True)
        classifier = clone(estimator)
        if len(owners) > 1:
            classifier.fit(context.joined(table, indicators), labels[chosen])
        states = np.where(labels == UNLABELLED, UNLABELLED, owners.searchsorted(labels))
        return cls(classifier, context, center, scale, owners, counts / len(chosen)), states

    @property
    def history(self) -> int:
        return self.context.radius

    @property
    def lookahead(self) -> int:
        return self.context.radius

    def scores(self, sequences: Sequences) -> Floats:
        """Return (n_frames, n_states) log likelihoods, up to a constant for each frame."""
        return np.concatenate([self._scores(*piece) for piece in self.context.pieces(sequences)])

    def _scores(self, views: Sequences, n_frames: int) -> Floats:
        if len(self.owners) == 1:
            return np.zeros((n_frames, 1))
        context, frames = self.context, np.arange(n_frames)
        chunk = views.pack(context.radius)
        summaries = context.summaries(chunk, frames)
        summaries -= self.center
        summaries /= self.scale
        indicators = [context.indicators(chunk, frames)] if context.ranks else []
        rows = context.joined(summaries, indicators)
        scores = np.log(self.classifier.predict_proba(rows) / self.shares + _LEAST_PROBABILITY)
        if not context.is_gappy.any():  # the classifier has never met an empty frame
            scores[np.isnan(chunk.frames[:n_frames]).all(axis=1)] = 0.0
        return scores


@dataclass(frozen=True, eq=False)
class StateEvidence:
    """Several states for each label: those of a classifier fitted to the runs of one label."""

    classifier: Estimator
    owners: Integers  # (n_states,): the label of each state

    lookahead = 0

    @classmethod
    def fit(
        cls, estimator: GenerativeClassifier, sequences: Sequences, labels: Integers
    ) -> tuple[StateEvidence, Integers]:
        """Return the evidence, and the state of each frame that has a label."""
        offsets = offsets_of(sequences.lengths)
        is_seen = np.concatenate([~np.isnan(x).all(axis=1) for x in sequences])
        edges = np.union1d(np.flatnonzero(np.diff(labels)) + 1, offsets)
        # A run ends at its last observed frame, since the classifier takes the rest for padding.
        last_seen = np.maximum.accumulate(np.where(is_seen, np.arange(len(labels)), -1))
        starts, stops = edges[:-1], last_seen[edges[1:] - 1] + 1
        is_usable = (labels[starts] != UNLABELLED) & (stops > starts)
        starts, stops = starts[is_usable], stops[is_usable]
        which = offsets.searchsorted(starts, "right") - 1
        runs = sequences.cut(which, starts - offsets[which], stops - offsets[which])

        classifier = clone(estimator).fit(runs, labels[starts])
        owners = classifier.classes_.repeat(classifier.n_states_)
        states = np.full(len(labels), UNLABELLED)
        paths = classifier.align(runs, labels[starts])
        for start, first, path in zip(
            starts, owners.searchsorted(labels[starts]), paths, strict=True
        ):
            states[start : start + len(path)] = first + path
        return cls(classifier, owners), states

    @cached_property
    def _models(self) -> list[HiddenMarkovModel]:
        return [self.classifier.class_model(label) for label in self.classifier.classes_]

    @property
    def history(self) -> int:
        return max(model.lag_ for model in self._models)

    def scores(self, sequences: Sequences) -> Floats:
        """Return (n_frames, n_states) log likelihoods, up to a constant for each frame."""
        scores = np.hstack(
            [np.concatenate(model.state_scores(sequences)) for model in self._models]
        )
        return np.maximum(
            scores - scores.max(axis=1, keepdims=True), 3 * np.log(_LEAST_PROBABILITY)
        )


Evidence = RowEvidence | StateEvidence


def _thinned(labels: Integers, max_frames: int | None) -> Array:
    """Choose up to about ``max_frames`` labelled frames, by thinning the commonest labels."""
    counts = np.bincount(labels + 1)[1:]
    if max_frames is None or counts.sum() <= max_frames:
        return np.flatnonzero(labels != UNLABELLED)
    ascending = np.sort(counts)
    quotas = (max_frames - offsets_of(ascending)[:-1]) / np.arange(len(counts), 0, -1)
    quota = quotas[(quotas < ascending).argmax()]
    chosen = [
        np.flatnonzero(labels == label)[scattered(count, quota / count)]
        for label, count in enumerate(counts)
        if count
    ]
    return np.sort(np.concatenate(chosen))
