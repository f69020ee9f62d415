"""Choosing the context and the strength of the smoothing, on stretches that were held out."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from ..._data.sequences import Sequences
from ..._utils.ragged import offsets_of
from ..._utils.typing import Floats, Integers
from ..series import scattered, stretches
from .evidence import Evidence
from .labels import UNLABELLED
from .smoothing import Smoother, count_chain

Trainer = Callable[[Sequences, Integers], tuple[Evidence, Integers]]

_N_FOLDS = 3
# A choice is as sure as there are changes of label to judge it by, however many the frames.
_CHANGES_WANTED, _FEWEST_FRAMES, _MOST_FRAMES = 300, 2**14, 2**17
_STRETCHES_SAMPLED = 30
_FRAME_WEIGHTS = 2.0 ** np.arange(-8, 3)
_PRIOR_WEIGHTS = (0.0, 0.5, 1.0)


class Strength(NamedTuple):
    """How the frames' scores are weighed against the chain."""

    frame_weight: float = 0.25
    # The chain knows how common each label is, but for long runs that counts for little against a
    # classifier's lasting mistakes. So each frame's score may include a share of the log frequency.
    prior_weight: float = 0.0


class Frequencies(NamedTuple):
    seen: Floats  # (n_classes,): each label's share of the training frames
    wanted: Floats  # the share that predictions should assume

    def smoother(self, owners: Integers, states: Integers, lengths: Integers) -> Smoother:
        """Count the chain of some states, given the label that owns each."""
        membership = np.diag(self.wanted / self.seen)[owners]
        chain = count_chain(states, lengths, len(owners))
        return Smoother(*chain, membership, np.log(self.seen)[owners])


def with_strength(smoother: Smoother, strength: Strength) -> Smoother:
    offsets = strength.prior_weight * smoother.offsets
    return replace(smoother, offsets=offsets, frame_weight=strength.frame_weight)


class HeldOut(NamedTuple):
    """Stretches of the training data, dealt into folds."""

    sequences: Sequences
    labels: Integers  # (n_frames,)
    folds: Integers  # (n_stretches,)

    @classmethod
    def of(cls, sequences: Sequences, labels: Integers) -> HeldOut:
        """Keep stretches long, since neighbouring frames would vouch for each other."""
        lengths, n_labelled = sequences.lengths, offsets_of((labels != UNLABELLED).astype(np.intp))
        known = np.flatnonzero(labels != UNLABELLED)
        longest = max(1, (known[-1] - known[0] + 1) // (2 * _N_FOLDS))
        frames_per_change = len(labels) / (1 + np.count_nonzero(np.diff(labels[known])))
        n_wanted = int(np.clip(_CHANGES_WANTED * frames_per_change, _FEWEST_FRAMES, _MOST_FRAMES))
        if is_sampled := len(known) > 2 * n_wanted:
            longest = min(longest, n_wanted // _STRETCHES_SAMPLED)
        owners, starts, stops = stretches(lengths, longest)
        firsts = offsets_of(stops - starts)
        (kept,) = np.diff(n_labelled[firsts]).nonzero()
        if is_sampled:
            kept = kept[scattered(len(kept), n_wanted / len(known))]
        own_labels = np.concatenate([labels[firsts[part] : firsts[part + 1]] for part in kept])
        views = sequences.cut(owners[kept], starts[kept], stops[kept])
        # Whole recordings are held out if there are enough, as new data will be other recordings.
        recordings = np.unique(owners[kept], return_inverse=True)[1]
        groups = recordings if recordings.max() + 1 >= _N_FOLDS else np.arange(len(kept))
        return cls(views, own_labels, groups % _N_FOLDS)

    def best_strength(
        self, train: Trainer, frequencies: Frequencies, frame_weight: float | None
    ) -> tuple[float, Strength]:
        """Return the least Brier score that this kind of evidence reaches, and where."""
        trials = []
        for fold in np.unique(self.folds) if len(self.folds) > 1 else []:
            is_held = self.folds == fold
            frames_held = is_held.repeat(self.sequences.lengths)
            rest, held = self.sequences[~is_held], self.sequences[is_held]
            evidence, states = train(rest, self.labels[~frames_held])
            smoother = frequencies.smoother(evidence.owners, states, rest.lengths)
            labels = self.labels[frames_held]
            # Nothing can be learnt from frames that have no label, or one that the rest lack.
            weights = np.append(smoother.membership.max(axis=0), 0.0)[labels]
            if len(np.unique(evidence.owners)) > 1:
                trials.append(
                    _Trial(smoother, evidence.scores(held), held.lengths, labels, weights)
                )
        start = Strength() if frame_weight is None else Strength(frame_weight)
        if not trials:
            return np.inf, start

        @cache
        def loss(strength: Strength) -> float:
            return sum(trial.loss(strength) for trial in trials)

        best = start
        frame_weights = _FRAME_WEIGHTS.tolist() if frame_weight is None else [frame_weight]
        while True:
            place = frame_weights.index(best.frame_weight)
            moves = [best._replace(frame_weight=w) for w in frame_weights[max(place - 1, 0) :][:3]]
            moves += [best._replace(prior_weight=weight) for weight in _PRIOR_WEIGHTS]
            if loss(move := min(moves, key=loss)) >= loss(best):
                return loss(best), best
            best = move


class _Trial(NamedTuple):
    """One fold's frames, scored by evidence that was fitted to the others."""

    smoother: Smoother
    scores: Floats
    lengths: Integers
    labels: Integers
    weights: Floats

    def loss(self, strength: Strength) -> float:
        errors = with_strength(self.smoother, strength).probabilities(self.scores, self.lengths)
        errors[np.arange(len(errors)), self.labels] -= 1.0
        return float((self.weights @ np.square(errors)).sum())
