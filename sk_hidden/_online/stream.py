"""Classifying a sequence while it arrives."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._classifiers.base import BaseSequenceClassifier
from .._data.sequences import Sequences
from .._engine.class_models import ClassModels
from .._utils.pipelines import unwrap
from .._utils.threads import serial_blas
from .._utils.typing import Array, Floats
from ..preprocessing import MFCC
from ..preprocessing._audio import to_mono

_FRAMES_PER_PIECE = 512


def stream(model: Any, *, sample_rate: float | None = None) -> "Stream":
    """Start to classify a sequence that has not ended yet.

    Parameters
    ----------
    model : estimator
        A fitted classifier, or a pipeline or search that ends in one. A step that needs the
        whole sequence is refused. Any number of streams may share a model.
    sample_rate : float, default=None
        The rate of the samples to come, if the model begins with ``MFCC``. By default, that
        step's ``sample_rate_``.

    Returns
    -------
    Stream
        Its ``update(chunk)`` gives the class probabilities so far, its ``finish()`` gives those
        of ``predict_proba``, and its ``reset()`` starts the next sequence.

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
    return Stream(model, sample_rate)


class Trellis:
    """Every class's nodes, carried from one run of frames to the next."""

    def __init__(self, models: ClassModels) -> None:
        self.models = models
        self.state = np.empty((1, 0))  # (1, n_all_states), from the first frame on
        self.n_frames = 0
        self._past = np.empty((0, len(models.scaling.center)))

    @serial_blas
    def advance(self, frames: Floats) -> None:
        models, history = self.models, self.models.model.history
        for start in range(0, len(frames), _FRAMES_PER_PIECE):
            recent = np.concatenate([self._past, frames[start : start + _FRAMES_PER_PIECE]])
            whole = Sequences.from_arrays([recent])
            view = Sequences(whole.sources, whole.starts + len(self._past), whole.stops)
            chunk = models.scaling.pack(view, history)
            self.state = models.advance(chunk, self.state if self.n_frames else None)
            self.n_frames += len(chunk.rows)
            self._past = recent[max(len(recent) - history, 0) :]


class Stream:
    """One sequence on its way through a fitted model. :func:`~sk_hidden.stream` makes one.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The label of each probability.
    """

    def __init__(self, model: Any, sample_rate: float | None = None) -> None:
        transformers, self._classifier = unwrap(model)
        if not isinstance(self._classifier, BaseSequenceClassifier):
            raise ValueError(
                f"{type(self._classifier).__name__} cannot be streamed. The model must be, or "
                "end in, one of sk_hidden's classifiers."
            )
        self._steps = [*transformers, self._classifier]
        for step in transformers:
            if not hasattr(step, "_stage"):
                raise ValueError(
                    f"{type(step).__name__} cannot be streamed, as it may need the whole sequence. "
                    "If it treats each frame by itself, fit it inside FrameWise."
                )
        for step in self._steps:
            check_is_fitted(step)
        self._takes_audio = isinstance(self._steps[0], MFCC)
        if sample_rate is not None and not self._takes_audio:
            raise ValueError("sample_rate is for a model that begins with MFCC.")
        self._sample_rate = sample_rate
        self._takes_nan = [get_tags(step).input_tags.allow_nan for step in self._steps]
        self.reset()

    def reset(self) -> None:
        """Forget the sequence so far, and start another."""
        first_options = (self._sample_rate,) if self._takes_audio else ()
        self._stages = [
            step._stage(*(() if place else first_options))
            for place, step in enumerate(self._steps[:-1])
        ]
        self.classes_ = self._classifier.classes_
        self._trellis = Trellis(self._classifier._models)
        self._n_blank = 0
        self._is_open = True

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
        self._check_open()
        values = (
            to_mono(np.atleast_1d(chunk), "The chunk") if self._takes_audio else self._read(chunk)
        )
        self._feed(values, last=False)
        return self._probabilities(free_end=True)

    def finish(self) -> Floats:
        """End the sequence, and return what ``predict_proba`` gives for the whole of it.

        Returns
        -------
        ndarray of shape (n_classes,)
        """
        self._check_open()
        self._feed(np.empty(0 if self._takes_audio else (0, self._steps[0].n_features_in_)), True)
        if self.n_frames == 0:
            raise ValueError("The sequence is empty: nothing was given to update.")
        return self._probabilities(free_end=False)

    def _check_open(self) -> None:
        if not self._is_open:
            raise ValueError("This sequence has finished or failed. Call reset() to start another.")
        if self._classifier._models is not self._trellis.models:
            raise ValueError("The model was fitted again in mid-sequence. Start a new stream.")

    def _read(self, chunk: Any) -> Floats:
        """Return a chunk's frames. One that is refused leaves the stream as it was."""
        first = self._steps[0]
        if hasattr(first, "feature_names_in_"):
            chunk = _by_name(chunk, first.feature_names_in_)
        if hasattr(chunk, "to_frame") and first.n_features_in_ > 1:
            chunk = chunk.to_frame().T  # a table's row
        if hasattr(chunk, "columns"):
            validate_data(first, chunk, reset=False, skip_check_array=True)
            chunk = chunk.astype(float) if hasattr(chunk, "iloc") else chunk
        frames = np.ma.filled(np.asanyarray(chunk, dtype=float), np.nan)
        if frames.ndim < 2 and (
            first.n_features_in_ == 1 or frames.size in (0, first.n_features_in_)
        ):
            frames = frames.reshape(-1, first.n_features_in_)
        if frames.shape[1:] != (first.n_features_in_,):
            raise ValueError(
                f"The chunk has shape {frames.shape}, but the model takes frames of "
                f"{first.n_features_in_} features."
            )
        self._check_values(frames, 0)
        return self._hold_blanks(frames) if self._takes_nan[0] else frames

    def _hold_blanks(self, frames: Floats) -> Floats:
        """Keep back all-NaN frames, which are only padding unless a real frame follows."""
        n_real = int(np.flatnonzero(~np.isnan(frames).all(axis=1)).max(initial=-1)) + 1
        n_released = self._n_blank if n_real else 0
        self._n_blank += len(frames) - n_real - n_released
        return np.concatenate([np.full((n_released, frames.shape[1]), np.nan), frames[:n_real]])

    def _check_values(self, frames: Floats, place: int) -> None:
        if np.isfinite(frames).all():
            return
        name = type(self._steps[place]).__name__
        if np.isinf(frames).any():
            raise ValueError(f"Infinity has reached {name}.")
        if not self._takes_nan[place]:
            raise ValueError(
                f"NaN has reached {name}. Interpolate fills gaps up to its max_gap, and "
                "FrameWise(SimpleImputer()) fills any."
            )

    def _feed(self, values: Floats, last: bool) -> None:
        self._is_open = False  # a failure part of the way would leave the steps out of step
        for place, stage in enumerate(self._stages, start=1):
            values = stage(values, last)
            self._check_values(values, place)
        self._trellis.advance(values)
        self._is_open = not last

    def _probabilities(self, free_end: bool) -> Floats:
        if self.n_frames == 0:
            return np.array(self._classifier.class_prior_)
        scores = self._trellis.models.finish(self._trellis.state, free_end).comparable
        lengths = np.array([self.n_frames])
        return np.exp(self._classifier._log_proba(scores, lengths, has_ended=not free_end)[0])


def _by_name(chunk: Any, names: Array) -> Any:
    """Pick the features from a dict or a named tuple, and leave any other chunk as it is."""
    record = chunk._asdict() if hasattr(chunk, "_asdict") else chunk
    if not isinstance(record, Mapping):
        return chunk
    if missing := [name for name in names if name not in record]:
        raise ValueError(f"The frame lacks the features {missing}. It has {list(record)}.")
    return np.array([record[name] for name in names], dtype=float).T
