"""From what a user feeds a stream to the frames that reach the classifier."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from .._classifiers.base import BaseSequenceClassifier
from .._data.encoding import encode_chunk
from .._data.layouts import as_frames
from .._data.names import check_names, column_names
from .._data.validation import fitted_columns, padding_filter
from .._markov.model import HiddenMarkovModel
from .._markov.tagging.tagger import SequenceTagger
from .._utils.pipelines import unwrap
from .._utils.typing import Array, Estimator, Floats, SequencesLike
from ..preprocessing import MFCC
from ..preprocessing._audio import as_samples


class FrameStream:
    """One sequence on its way through a pipeline's transformers, up to its classifier.

    Without ``zero_padding``, as in an endless stream, zero frames are never taken for padding.
    """

    def __init__(
        self, model: Estimator, sample_rate: float | None = None, *, zero_padding: bool = True
    ) -> None:
        transformers, self.classifier = unwrap(model)
        self._answers_by_frame = isinstance(self.classifier, HiddenMarkovModel | SequenceTagger)
        if not (self._answers_by_frame or isinstance(self.classifier, BaseSequenceClassifier)):
            raise ValueError(
                f"{type(self.classifier).__name__} cannot be streamed. The model must be, or "
                "end in, one of sk_hidden's that scores frame by frame, such as PHMMClassifier."
            )
        self._steps = [*transformers, self.classifier]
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
        self._sample_rate, self._zero_padding = sample_rate, zero_padding
        self._takes_nan = [
            get_tags(step).input_tags.allow_nan or bool(fitted_columns(step))
            for step in self._steps
        ]
        self.reset()

    def reset(self) -> None:
        """Forget the sequence so far, and start another."""
        first_options = (self._sample_rate,) if self._takes_audio else ()
        self._stages = [
            step._stage(*(() if place else first_options))
            for place, step in enumerate(self._steps[:-1])
        ]
        self.models = self._current_models()
        self._padding_filters: dict[int, Callable[[Floats, bool], Floats]] = {
            place: padding_filter(step, zero_padding=self._zero_padding)
            for place, step in enumerate(self._steps)
            if not isinstance(step, MFCC)
        }
        if self._answers_by_frame:  # an empty frame needs its answer, and can't wait for the next
            self._padding_filters[len(self._stages)] = lambda frames, last: frames
        self._is_open = True

    def _current_models(self) -> Estimator:
        """Return something that the last step replaces whenever it is fitted."""
        is_tagger = isinstance(self.classifier, SequenceTagger)
        return self.classifier.estimator_ if is_tagger else self.classifier._models

    def update(self, chunk: ArrayLike) -> Floats:
        """Take what has just arrived, and return the frames that it completes."""
        self._check_open()
        values = (
            as_samples(np.atleast_1d(chunk), "The chunk")
            if self._takes_audio
            else self._read(chunk)
        )
        return self._transform(values, last=False)

    def finish(self) -> Floats:
        """End the sequence, and return the frames that steps which look ahead had held back."""
        self._check_open()
        nothing = np.empty(0 if self._takes_audio else (0, self._steps[0].n_features_in_))
        return self._transform(nothing, last=True)

    def _check_open(self) -> None:
        if not self._is_open:
            raise ValueError("This sequence has finished or failed. Call reset() to start another.")
        if self._current_models() is not self.models:
            raise ValueError("The model was fitted again in mid-sequence. Start a new stream.")

    def _read(self, chunk: SequencesLike) -> Floats:
        """Return a chunk's frames. One that is refused leaves the stream as it was."""
        first = self._steps[0]
        columns, fitted_names = fitted_columns(first), getattr(first, "feature_names_in_", None)
        if fitted_names is not None:
            chunk = _by_name(chunk, fitted_names, object if columns else float)
        if hasattr(chunk, "to_frame") and first.n_features_in_ > 1:
            chunk = chunk.to_frame().T  # a table's row
        if (names := column_names(chunk)) is not None:
            check_names(first, names, reset=False)
        if columns:
            chunk = encode_chunk(
                chunk, columns, None if fitted_names is None else list(fitted_names)
            )
        elif names is not None:
            chunk = as_frames(chunk, 0) if len(chunk) else np.empty((0, len(names)))
        try:
            frames = np.ma.filled(np.asanyarray(chunk, dtype=float), np.nan)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"The chunk must be a frame of numbers, or several of one width, not {chunk!r:.60}."
            ) from error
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
        return frames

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

    def _transform(self, values: Floats, last: bool) -> Floats:
        self._is_open = False  # a failure part of the way would leave the steps out of step
        if not self._takes_audio:
            values = self._padding_filters[0](values, last)
        for place, stage in enumerate(self._stages, start=1):
            values = self._padding_filters[place](stage(values, last), last)
            self._check_values(values, place)
        self._is_open = not last
        return values


def _by_name(chunk: SequencesLike, names: Array, dtype: type) -> SequencesLike:
    """Pick the features from a dict or a named tuple, and leave any other chunk as it is."""
    record = chunk._asdict() if hasattr(chunk, "_asdict") else chunk
    if not isinstance(record, Mapping):
        return chunk
    if missing := [name for name in names if name not in record]:
        raise ValueError(f"The frame lacks the features {missing}. It has {list(record)}.")
    return np.array([record[name] for name in names], dtype=dtype).T
