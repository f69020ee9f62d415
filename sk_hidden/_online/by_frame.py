"""Streams through the estimators that answer for every frame."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar

from .._markov.inference import filter_piece
from .._utils.typing import Estimator, Floats
from .frames import FrameStream
from .history import History

_DEFAULT_LAG = 128  # frames, after those of the context


class StateStream:
    """The state of a :class:`~sk_hidden.HiddenMarkovModel`, given the frames so far.

    :func:`~sk_hidden.stream` makes one.

    Attributes
    ----------
    n_frames : int
        How many frames have been scored.
    frame_scores : ndarray of shape (n_new_frames,)
        ``log p(x[t] | x[:t])`` for each frame that the latest call scored.
    """

    def __init__(self, model: Estimator, sample_rate: float | None = None) -> None:
        self._frames = FrameStream(model, sample_rate, zero_padding=False)
        self.reset()

    def reset(self) -> None:
        """Forget the sequence so far, and start another."""
        self._frames.reset()
        self._history = History(self._frames.models.model.history)
        self._log_shares: Floats | None = None
        self.n_frames, self.frame_scores = 0, np.empty(0)

    def update(self, chunk: ArrayLike) -> Floats:
        """Take what has just arrived, and return each state's probability at the latest frame.

        Parameters
        ----------
        chunk : array-like
            As for a classifier's stream. A frame of NaN lets a step go by unobserved.

        Returns
        -------
        ndarray of shape (n_states,)
            Before any frame, the start probabilities.
        """
        return self._advance(self._frames.update(chunk))

    def finish(self) -> Floats:
        """End the sequence, and return each state's probability at its last frame.

        Returns
        -------
        ndarray of shape (n_states,)
        """
        return self._advance(self._frames.finish())

    def _advance(self, frames: Floats) -> Floats:
        models, self.frame_scores = self._frames.models, np.empty(0)
        if len(frames):
            found = filter_piece(models, self._history.extend(frames), self._log_shares)
            self.frame_scores, self._log_shares = found.gains, found.log_shares[-1].copy()
            self.n_frames += len(frames)
        return np.exp(models.graph.log_start if self._log_shares is None else self._log_shares)


class LabelStream:
    """The labels of a :class:`~sk_hidden.SequenceTagger`, a bounded time behind the frames.

    :func:`~sk_hidden.stream` makes one.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The label of each column of probabilities.
    delay : int
        The most frames that reach the tagger between a frame and its answer.
    n_frames : int
        How many frames have been answered.
    """

    def __init__(
        self, model: Estimator, sample_rate: float | None = None, delay: int | None = None
    ) -> None:
        self._frames, self._delay = FrameStream(model, sample_rate, zero_padding=False), delay
        if delay is not None:
            check_scalar(delay, "delay", Integral, min_val=0)
        self.reset()

    def reset(self) -> None:
        """Forget the sequence so far, and start another."""
        self._frames.reset()
        tagger = self._frames.classifier
        self.delay = tagger.context_ + _DEFAULT_LAG if self._delay is None else self._delay
        if self.delay < tagger.context_:
            raise ValueError(
                f"delay={self.delay} is too short: the tagger reads {tagger.context_} frames "
                "ahead. Fit it with a smaller context."
            )
        self._stage = tagger._stage(self.delay - tagger.context_)
        self.classes_, self.n_frames = tagger.classes_, 0

    def update(self, chunk: ArrayLike) -> Floats:
        """Take what has just arrived, and answer for the next frames that have waited enough.

        Parameters
        ----------
        chunk : array-like
            As for a classifier's stream.

        Returns
        -------
        ndarray of shape (n_settled_frames, n_classes)
            Each label's probability. There may be no rows, and none is ever revised.
        """
        return self._advance(self._frames.update(chunk), last=False)

    def finish(self) -> Floats:
        """End the sequence, and answer for the frames that were still waiting.

        Returns
        -------
        ndarray of shape (n_settled_frames, n_classes)
        """
        return self._advance(self._frames.finish(), last=True)

    def _advance(self, frames: Floats, last: bool) -> Floats:
        probabilities = self._stage(frames, last)
        self.n_frames += len(probabilities)
        return probabilities
