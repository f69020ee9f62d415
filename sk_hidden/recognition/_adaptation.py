"""Speaker adaptation: an affine map of each speaker's frames (constrained MLLR; Gales, 1998)."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag
from scipy.optimize import minimize
from sklearn.utils.validation import column_or_1d

from .._data.validation import check_sequences
from .._tables.gaussian import GaussianEmissions, invert
from .._utils.extras import require
from .._utils.ragged import by_class
from .._utils.threads import serial_blas
from .._utils.typing import Floats, Integers, SequencesLike
from ._recognizer import ContinuousRecognizer
from .language._text import Transcripts, as_transcripts
from .units._graph import NONE

_SILENCE_WEIGHT = 0.1  # pauses are long, and say little about the speaker
_FRAMES_OF_IDENTITY = 4.0  # for each feature: how firmly a small group is left as it is
_MAX_STEPS = 15
_WILD = 10.0  # in standard deviations


class _Targets(NamedTuple):
    means: Floats  # (n_states, n_features)
    precisions: Floats  # (n_states, n_features, n_features)


@serial_blas
def adapt_by_group(
    recognizer: ContinuousRecognizer,
    X: SequencesLike,
    groups: ArrayLike,
    y: Transcripts | None = None,
) -> list[SequencesLike]:
    """Map each speaker's frames, by a matrix and a shift, to where the units expect them.

    No group affects another. Without ``y`` no label is read, so this suits test data. A group
    needs some tens of words to gain much, and a smaller one is changed less.

    Parameters
    ----------
    recognizer : ContinuousRecognizer
        A fitted recogniser.
    X : list of array-like of shape (n_frames, n_features)
        The utterances.
    groups : array-like of shape (n_utterances,)
        The speaker, or the performer, of each.
    y : list of transcripts, default=None
        What was said. By default, what the recogniser hears.

    Returns
    -------
    list of ndarray of shape (n_frames, n_features)
        To be recognised by the same recogniser, or better, by one fitted to training data that
        was adapted like this. If it knows the columns' names, these are DataFrames.
    """
    if not isinstance(recognizer, ContinuousRecognizer):
        raise ValueError("Give the ContinuousRecognizer itself, and X as the frames that it takes.")
    transcriber = recognizer.transcriber()
    acoustic, emissions = transcriber.acoustic, transcriber.acoustic.model.emissions
    if not isinstance(emissions, GaussianEmissions):
        raise ValueError("Only real-valued frames can be adapted, not symbols or counts.")
    utterances = check_sequences(recognizer, X, reset=False)
    labels = np.unique(column_or_1d(groups), return_inverse=True)[1]
    if len(labels) != len(utterances):
        raise ValueError(f"groups has {len(labels)} entries for {len(utterances)} utterances.")
    transcripts = transcriber.predict(utterances) if y is None else as_transcripts(y)
    paths = transcriber.align(utterances, transcripts)
    targets = _single_gaussians(emissions)

    adapted: list[SequencesLike] = [None] * len(utterances)
    for own in by_class(labels):
        chunk = acoustic.pack(utterances[own])
        states, weights = np.zeros(len(chunk.rows), dtype=np.intp), np.zeros(len(chunk.rows))
        for index, (start, stop) in zip(own, pairwise(chunk.offsets), strict=True):
            if (path := paths[index]) is not None:
                by_segment = np.where(path.positions == NONE, _SILENCE_WEIGHT, 1.0)
                states[start:stop] = path.states
                weights[start:stop] = by_segment.repeat(np.diff(path.edges))
        # A frame with a gap or a glitch is mapped like the others, but has no say in the map.
        weights *= (np.abs(chunk.frames) < _WILD).all(axis=1)
        frames = np.column_stack([np.nan_to_num(chunk.frames), np.ones(len(states))])
        transform = _fit_transform(frames, states, weights, targets)
        mapped = np.split(acoustic.restore(frames @ transform.T), chunk.offsets[1:-1])
        for index, utterance in zip(own, mapped, strict=True):
            adapted[index] = np.where(np.isnan(utterances[index]), np.nan, utterance)
    if hasattr(recognizer, "feature_names_in_"):
        table = require("pandas", "pandas").DataFrame
        return [table(utterance, columns=recognizer.feature_names_in_) for utterance in adapted]
    return adapted


def _single_gaussians(emissions: GaussianEmissions) -> _Targets:
    """Merge each state's mixture over the present frame. It then hides less of a speaker."""
    now = slice(-emissions.width, None)
    means = emissions.means[..., now].reshape(len(emissions.means), -1)
    blocks = emissions.covariances[..., now, now]
    squares = np.array([block_diag(*own) for own in blocks]) + means[:, :, None] * means[:, None]
    shares, firsts = np.exp(emissions.log_weights), emissions.first_component[:-1]
    shares /= np.add.reduceat(shares, firsts)[emissions.owners]
    means = np.add.reduceat(shares[:, None] * means, firsts)
    squares = np.add.reduceat(shares[:, None, None] * squares, firsts)
    return _Targets(means, invert(squares - means[:, :, None] * means[:, None])[0])


def _fit_transform(frames: Floats, states: Integers, weights: Floats, targets: _Targets) -> Floats:
    """Return the likeliest (n_features, n_features + 1) map of frames that end in a one."""
    n_features = frames.shape[1] - 1
    identity = np.eye(n_features, n_features + 1)
    if not (total := weights.sum()):
        return identity
    means, precisions = (values[np.unique(states)] for values in targets)
    scatters = np.array([frames[own].T * weights[own] @ frames[own] for own in by_class(states)])
    scatters /= total
    pull = np.einsum("sij,sj->is", precisions, means) @ scatters[:, -1]
    firmness = _FRAMES_OF_IDENTITY * n_features / total
    # Between these two matrices the loss is nearly a round bowl, so a few steps suffice.
    left = _inverse_root(np.tensordot(scatters[:, -1, -1], precisions, 1))
    right = _inverse_root(scatters.sum(axis=0) + 1e-2 * np.eye(n_features + 1))

    def transform_at(step: Floats) -> Floats:
        return identity + left @ step.reshape(identity.shape) @ right

    def loss(step: Floats) -> tuple[float, Floats]:
        transform = transform_at(step)
        spread = (precisions @ transform @ scatters).sum(axis=0)
        value = np.vdot(transform, spread / 2 - pull) - np.linalg.slogdet(transform[:, :-1])[1]
        slope = spread - pull
        slope[:, :-1] -= np.linalg.pinv(transform[:, :-1]).T
        return value + firmness * step @ step / 2, (left @ slope @ right).ravel() + firmness * step

    options = {"maxiter": _MAX_STEPS}
    best = minimize(loss, np.zeros(identity.size), jac=True, method="L-BFGS-B", options=options)
    return transform_at(best.x)


def _inverse_root(matrix: Floats) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return vectors / np.sqrt(values) @ vectors.T
