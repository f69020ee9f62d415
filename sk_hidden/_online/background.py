"""What a stream sounds like while nothing is happening."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._data.sequences import Chunk, Sequences
from .._data.survey import TrainingSet
from .._engine.building import Blueprint, GenerativeModels
from .._engine.class_models import ClassModels
from .._engine.structure import Structure, make_topologies
from .._engine.training import Schedule
from .._tables.gaussian import GaussianEmissions
from .._tables.protocol import Settings, TrainableScorer
from .._utils.typing import Booleans, Floats
from .distractors import Distractors

_FIRST_UPDATE, _FRAMES_PER_UPDATE = 4, 64
_FRAMES_OF_BROAD = 2.0  # how firmly the running Gaussian holds to its start
# The most leniency: a share of how far the classifier lets a frame fall below the usual ones, and
# a limit in nats. Chosen on the training parts of five sets of clips, set in rest.
_LENIENCY, _MOST_LENIENCY = 0.35, 12.0
_KEPT_PER_UPDATE = 0.99  # a memory of 6,400 frames
_N_RECORDED_STATES = 8
# Events must not teach the background to rival them. With no weight at all, though, a rest that
# resembles a class would never be learned.
_WEIGHT_IN_CLASS = 0.1
# Rest is what the running Gaussian fits better than the broad one, by so many nats for each
# feature. One that has learned a mixture of noises and other activity leads by less.
_LEAD_OF_REST = 0.35
# Once distractors are modelled, the margin has less to do. Widening it so much wins back the
# events that they cost, on held-out training digits and on vowels among other speakers.
_WIDER_MARGIN = 7 / 6
_ONLY_STATE = np.zeros(1, dtype=np.intp)


def next_update(n_frames: int) -> int:
    """Return when the background next learns: at doubling times at first, and then regularly."""
    if n_frames < _FRAMES_PER_UPDATE:
        return max(_FIRST_UPDATE, 1 << n_frames.bit_length())
    return n_frames - n_frames % _FRAMES_PER_UPDATE + _FRAMES_PER_UPDATE


class Judgement(NamedTuple):
    """What the background makes of some frames."""

    gains: Floats  # (n_frames, n_states): each state's score less the background's
    is_active: Booleans  # not at rest
    is_tempting: Booleans  # some state beats the running Gaussian and the recordings


class Background:
    """The rivals that a class must beat at each frame, and what they learn from the stream.

    New performers score below the models' own training clips, often below a broad Gaussian. In
    a stream that holds nothing but events and rest, they should be found all the same. In one
    full of other activity, the same leniency would report all of it. So the classes get as much
    as the stream has earned: it shrinks with the share of activity that no detection explains.
    Once none is left, that activity is modelled too, as one more rival.
    """

    def __init__(
        self,
        models: ClassModels[GaussianEmissions],
        recorded: GenerativeModels | None,
        margin: float,
        longest_event: int,
    ) -> None:
        self._models, self._recorded = models.plain, recorded
        self._margin, self._longest_event = margin, longest_event
        self._gaussian = _spanning(models.model.emissions)
        self._broad: TrainableScorer = self._gaussian.scorer(_ONLY_STATE)
        self._running: TrainableScorer | None = None
        self._statistics = self._gaussian.empty_statistics()
        # The classifier measured, on held-out clips, how far real frames fall below the usual.
        bounds = models.bounds
        self._lowest = bounds.low if bounds else -np.inf
        self._most_leniency = min(_LENIENCY * bounds.depth, _MOST_LENIENCY) if bounds else 0.0
        self._leniency = 0.0  # until something is known of the rest
        self._n_active = self._n_explained = 0.0
        self._distractors, self._is_busy = Distractors(self._gaussian), False

    def judge(self, chunk: Chunk) -> Judgement:
        """Set each state against the best of its rivals."""
        scores = self._models.frame_scores(chunk)
        best, broad = scores.max(axis=1), self._broad.score(chunk)[:, 0]
        rest = np.full(len(best), -np.inf)
        if self._running is not None:
            rest = self._running.score(chunk)[:, 0]
        is_active = (rest < broad + _LEAD_OF_REST * chunk.buffer.shape[1]) & (
            self._running is not None
        )
        if self._recorded is not None:
            rest = np.maximum(rest, _score_recorded(self._recorded, chunk))
        is_tempting = best > rest
        margin = self._margin
        if self._is_busy:
            rest = np.maximum(rest, self._distractors.score(chunk))
            margin *= _WIDER_MARGIN if self._recorded is None else 1.0
        # A sound that nothing has heard before must still pass through a class's states in order.
        unordered = best - max(margin, self._leniency)
        gains = scores - np.max([rest, broad - self._leniency, unordered], axis=0)[:, None]
        gains[np.maximum(best, rest) < self._lowest] = 0.0  # a glitch says nothing either way
        return Judgement(gains, is_active, is_tempting)

    def remember(self, chunk: Chunk, now: int, judged: Judgement, is_in_class: Booleans) -> None:
        """Keep the frames from this time on for the next update."""
        weights = np.where(is_in_class, _WEIGHT_IN_CLASS, 1.0)[:, None]
        self._statistics += self._broad.gather(chunk, self._broad.evaluate(chunk)[1], weights)
        self._n_active += int(judged.is_active.sum())
        if self._is_busy:
            self._distractors.hear(chunk, now, judged.is_tempting)

    def disregard(self, start: int, end: int) -> None:
        """Note that these frames hold an event, and so no distractor."""
        self._distractors.disregard(start, end)

    def update(self, now: int, n_detected: int) -> None:
        """Learn from the frames since the last update, which added so many to the detections."""
        self._running = self._gaussian.update(self._statistics).scorer(_ONLY_STATE)
        self._n_explained += n_detected
        # An event may be under way, and not yet detected.
        explained = (self._n_explained + self._longest_event) / max(self._n_active, 1.0)
        self._leniency = self._most_leniency * float(np.clip(2 * explained - 1, 0.0, 1.0))
        self._is_busy = explained <= 0.5
        if self._is_busy:
            # A chunk never spans an update, so this horizon ignores how the stream was cut.
            horizon = now - self._longest_event
            self._distractors.update(horizon - horizon % _FRAMES_PER_UPDATE, _KEPT_PER_UPDATE)
        self._statistics *= _KEPT_PER_UPDATE
        self._n_active *= _KEPT_PER_UPDATE
        self._n_explained *= _KEPT_PER_UPDATE


def _spanning(like: GaussianEmissions) -> GaussianEmissions:
    """Return one Gaussian, of the classifier's own kind, that spans all its states."""
    shares = np.exp(like.log_weights) / len(like.lags)
    mean = np.tensordot(shares, like.means, 1)
    apart = like.means - mean
    covariance = np.tensordot(shares, like.covariances + apart[..., None] * apart[..., None, :], 1)
    lag = like.lags.min(keepdims=True)
    prior = like.prior._replace(lags=lag, covariances=covariance[None], strength=_FRAMES_OF_BROAD)
    blank = like.blank(lag, _ONLY_STATE, like.covariance_type, like.conditioning, prior)
    return replace(blank, means=mean[None])


def fit_background(like: GaussianEmissions, recordings: Sequences) -> GenerativeModels:
    """Fit a few states, of the classifier's own kind, to recordings without events."""
    data = TrainingSet.of(recordings, np.zeros(len(recordings), np.intp), np.ones(len(recordings)))
    topologies = make_topologies("ergodic", ["auto"], _N_RECORDED_STATES, data)
    structure: Structure = {"n_mix": [1]}
    if like.history:
        structure["lag"] = [int(like.lags[0])]
    settings = Settings(like.covariance_type, like.conditioning)
    return Blueprint(topologies, structure, settings).fit(data, Schedule(10, tol=0)).models


def _score_recorded(background: GenerativeModels, chunk: Chunk) -> Floats:
    """Return the best state's log density at each frame, in the frames' own units."""
    emissions, scaling = background.model.emissions, background.scaling
    # It was fitted to frames as the classifier scales them, compression and all.
    rescaled = scaling.pack(Sequences.from_arrays([chunk.buffer])).buffer
    scores = background.frame_scores(chunk._replace(buffer=rescaled))
    return scores.max(axis=1) + emissions.log_jacobian(scaling.scale)
