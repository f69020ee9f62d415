"""Classifying a sequence while it arrives."""

import numpy as np
from numpy.typing import ArrayLike

from .._engine.class_models import ClassModels
from .._markov.model import HiddenMarkovModel
from .._markov.tagging.tagger import SequenceTagger
from .._utils.pipelines import unwrap
from .._utils.threads import serial_blas
from .._utils.typing import Estimator, Floats
from .by_frame import LabelStream, StateStream
from .frames import FrameStream
from .history import History

_FRAMES_PER_PIECE = 512


def stream(
    model: Estimator, *, sample_rate: float | None = None, delay: int | None = None
) -> "Stream | StateStream | LabelStream":
    """Start to follow a sequence that has not ended yet.

    Parameters
    ----------
    model : estimator
        A fitted classifier, ``HiddenMarkovModel`` or ``SequenceTagger``, or a pipeline or search
        that ends in one. A step that needs the whole sequence is refused. Any number of streams
        may share a model.
    sample_rate : float, default=None
        The rate of the samples to come, if the model begins with ``MFCC``. By default, that
        step's ``sample_rate_``.
    delay : int, default=None
        For a tagger, the most frames that a frame's answer may wait. It is at least the tagger's
        ``context_``, and by default 128 more.

    Returns
    -------
    Stream
        Its ``update(chunk)`` gives the class probabilities so far, its ``finish()`` gives those
        of ``predict_proba``, and its ``reset()`` starts the next sequence. For a
        ``HiddenMarkovModel`` both give the probability of each state at the latest frame. For a
        ``SequenceTagger`` they give a row of label probabilities for each newly settled frame.

    Examples
    --------
    >>> from sk_hidden import PHMMClassifier, stream
    >>> from sk_hidden.datasets import load_japanese_vowels
    >>> X, y = load_japanese_vowels(return_X_y=True)
    >>> live = stream(PHMMClassifier().fit(X, y))
    >>> for frame in X[0]:
    ...     so_far = live.update(frame)
    >>> int(live.classes_[live.finish().argmax()])
    1
    """
    _, last = unwrap(model)
    if isinstance(last, SequenceTagger):
        return LabelStream(model, sample_rate, delay)
    if delay is not None:
        raise ValueError("delay is for a SequenceTagger. Other models answer at once.")
    return (StateStream if isinstance(last, HiddenMarkovModel) else Stream)(model, sample_rate)


class Trellis:
    """Every class's nodes, carried from one run of frames to the next."""

    def __init__(self, models: ClassModels) -> None:
        self.models = models
        self.state = np.empty((1, 0))  # (1, n_all_states), from the first frame on
        self.n_frames = 0
        self._history = History(models.model.history)

    @serial_blas
    def advance(self, frames: Floats) -> None:
        models = self.models
        for start in range(0, len(frames), _FRAMES_PER_PIECE):
            piece = self._history.extend(frames[start : start + _FRAMES_PER_PIECE])
            chunk = models.scaling.pack(piece, models.model.history)
            self.state = models.advance(chunk, self.state if self.n_frames else None)
            self.n_frames += len(chunk.rows)


class Stream:
    """One sequence on its way through a fitted model. :func:`~sk_hidden.stream` makes one.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The label of each probability.
    """

    def __init__(self, model: Estimator, sample_rate: float | None = None) -> None:
        self._frames = FrameStream(model, sample_rate)
        self._classifier = self._frames.classifier
        self.reset()

    def reset(self) -> None:
        """Forget the sequence so far, and start another."""
        self._frames.reset()
        self.classes_ = self._classifier.classes_
        self._trellis = Trellis(self._frames.models)

    @property
    def n_frames(self) -> int:
        """How many frames have been scored. A step that looks ahead holds the newest back."""
        return self._trellis.n_frames

    def update(self, chunk: ArrayLike) -> Floats:
        """Take what has just arrived, and return the class probabilities so far.

        Parameters
        ----------
        chunk : array-like
            Frames of shape (n_frames, n_features), or one frame. If the model was fitted on
            named columns, a dict or a named tuple is one frame, read by name. If it begins with
            ``MFCC``, samples of shape (n_samples,) or (n_samples, n_channels). It may be empty.

        Returns
        -------
        ndarray of shape (n_classes,)
            Each class's model may be in any of its states. Before any frame, the priors.
        """
        self._trellis.advance(self._frames.update(chunk))
        return self._probabilities(free_end=True)

    def finish(self) -> Floats:
        """End the sequence, and return what ``predict_proba`` gives for the whole of it.

        Returns
        -------
        ndarray of shape (n_classes,)
        """
        self._trellis.advance(self._frames.finish())
        if self.n_frames == 0:
            raise ValueError("The sequence is empty: nothing was given to update.")
        return self._probabilities(free_end=False)

    def _probabilities(self, free_end: bool) -> Floats:
        if self.n_frames == 0:
            return np.array(self._classifier.class_prior_)
        scores = self._trellis.models.finish(self._trellis.state, free_end).comparable
        lengths = np.array([self.n_frames])
        return np.exp(self._classifier._log_proba(scores, lengths, has_ended=not free_end)[0])
