"""What a stream sounds like while nothing is happening."""

from dataclasses import replace

import numpy as np

from .._data.sequences import Chunk, Sequences
from .._data.survey import TrainingSet
from .._engine.building import Blueprint, GenerativeModels
from .._engine.structure import Structure, make_topologies
from .._engine.training import Schedule
from .._tables.gaussian import GaussianEmissions
from .._tables.protocol import Settings, TrainableScorer
from .._utils.typing import Floats

FRAMES_PER_UPDATE = 64
_KEPT_PER_UPDATE = 0.99  # a memory of 6,400 frames
_N_RECORDED_STATES = 8
_ONLY_STATE = np.zeros(1, dtype=np.intp)


class RunningBackground:
    """Two Gaussians, of the classifier's own kind, that need no recordings.

    One spans all the classes' states. The other starts as its copy, and follows the stream.
    """

    def __init__(self, like: GaussianEmissions) -> None:
        shares = np.exp(like.log_weights) / len(like.lags)
        mean = np.tensordot(shares, like.means, 1)
        apart = like.means - mean
        covariance = np.tensordot(
            shares, like.covariances + apart[..., None] * apart[..., None, :], 1
        )
        lag = like.lags.min(keepdims=True)
        prior = like.prior._replace(lags=lag, covariances=covariance[None])
        blank = like.blank(lag, _ONLY_STATE, like.covariance_type, like.conditioning, prior)
        self.emissions = replace(blank, means=mean[None])
        self.broad = self.emissions.scorer(_ONLY_STATE)
        self.running: TrainableScorer = self.broad
        self.statistics = self.emissions.empty_statistics()

    def score(self, chunk: Chunk) -> Floats:
        """Score the frames, and remember them for the next update."""
        scores, memory = self.running.evaluate(chunk)
        self.statistics += self.running.gather(chunk, memory, np.ones_like(scores))
        return np.maximum(scores, self.broad.score(chunk))[:, 0]

    def update(self) -> None:
        self.running = self.emissions.update(self.statistics).scorer(_ONLY_STATE)
        self.statistics *= _KEPT_PER_UPDATE


def fit_background(like: GaussianEmissions, recordings: Sequences) -> GenerativeModels:
    """Fit a few states, of the classifier's own kind, to recordings without events."""
    data = TrainingSet.of(recordings, np.zeros(len(recordings), np.intp), np.ones(len(recordings)))
    topologies = make_topologies("ergodic", ["auto"], _N_RECORDED_STATES, data)
    structure: Structure = {"n_mix": [1]}
    if like.history:
        structure["lag"] = [int(like.lags[0])]
    settings = Settings(like.covariance_type, like.conditioning)
    return Blueprint(topologies, structure, settings).fit(data, Schedule(10, tol=0)).models


def score_background(background: GenerativeModels, frames: Sequences) -> Floats:
    """Return the best state's log density at each frame, in the frames' own units."""
    emissions, scaling = background.model.emissions, background.scaling
    scores = background.frame_scores(scaling.pack(frames, emissions.history))
    return scores.max(axis=1) + emissions.log_jacobian(scaling.scale)
