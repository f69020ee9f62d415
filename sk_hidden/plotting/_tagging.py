"""A recording, with its true and its predicted labels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from .._markov.tagging.labels import UNLABELLED, as_labels, classes_of, places_of
from .._markov.tagging.tagger import SequenceTagger
from .._utils.extras import require
from .._utils.pipelines import reach
from .._utils.typing import Array, Estimator, SequencesLike
from ._base import Display, feature_names_of, last_step, legend
from ._frames import as_given, colors_of, draw_frames, draw_strip, read_frames

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STRIP = 0.09  # the height of a strip of labels, as a share of the axes'
_ERRORS = 0.025  # that of the marks under them


class TaggingDisplay(Display):
    """A recording under strips of its true and its predicted labels.

    Black marks show where they differ, and a frame that has no label is white.

    Parameters
    ----------
    frames : array-like of shape (n_frames, n_features)
        The recording, as the tagger sees it.
    predicted : array-like of shape (n_frames,)
        The predicted labels.
    true : array-like of shape (n_frames,), default=None
        The true ones, with None or NaN where there is none.
    feature_names : list of str, default=None
        By default, the columns' numbers.
    symbol_features : sequence of int, default=()
        The features that hold symbols, in which None is a missing one.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.
    """

    def __init__(
        self,
        frames: ArrayLike,
        predicted: ArrayLike,
        true: ArrayLike | None = None,
        *,
        feature_names: Sequence[str] | Array | None = None,
        symbol_features: Sequence[int] = (),
    ) -> None:
        self.frames = np.asarray(frames)
        self.predicted = as_labels(predicted)
        self.true = None if true is None else as_labels(true)
        self.feature_names = feature_names
        self.symbol_features = symbol_features
        if self.true is not None and self.true.shape != self.predicted.shape:
            raise ValueError(
                f"There are {len(self.predicted)} frames, but true labels of shape "
                f"{self.true.shape}."
            )

    @classmethod
    def from_estimator(
        cls,
        estimator: Estimator,
        x: SequencesLike,
        y: ArrayLike | None = None,
        *,
        ax: Axes | None = None,
    ) -> Self:
        """Label one recording and draw it.

        Parameters
        ----------
        estimator : estimator
            A fitted ``SequenceTagger``, or a pipeline or search that ends in one.
        x : array-like or path-like
            One recording.
        y : array-like of shape (n_frames,), default=None
            Its true labels.
        ax : matplotlib.axes.Axes, default=None
            Where to draw. By default, in a new figure.

        Returns
        -------
        TaggingDisplay
        """
        tagger = last_step(estimator, (SequenceTagger,), "labels no frames. Pass a SequenceTagger")
        _, X = reach(estimator, [x])
        sequence, (predicted,) = read_frames(tagger, X), tagger.predict(X)
        names, (frames, symbolic) = feature_names_of(estimator), as_given(sequence)
        return cls(frames, predicted, y, feature_names=names, symbol_features=symbolic).plot(ax)

    def _figure_size(self) -> tuple[float, float]:
        return 8.0, 4.0

    def _draw(self, ax: Axes) -> None:
        rows = {"Predicted": self.predicted}
        if self.true is not None:
            rows = {"True": self.true} | rows
        classes = classes_of(np.concatenate(list(rows.values()), dtype=object))
        codes = [places_of(labels, classes) for labels in rows.values()]
        bottom = 1 - _STRIP * len(rows)
        draw_frames(
            ax,
            self.frames,
            self.feature_names,
            self.symbol_features,
            1 - bottom + _ERRORS,
            with_legend=False,
        )
        for row, (name, own) in enumerate(zip(rows, codes, strict=True)):
            top = 1 - row * _STRIP
            draw_strip(ax, own, top - 0.92 * _STRIP, top)
            ax.text(-0.01, top - _STRIP / 2, name, transform=ax.transAxes, ha="right", va="center")
        patch = require("matplotlib.patches", "plot").Patch
        legend(ax, [patch(color=color) for color in colors_of(np.arange(len(classes)))], classes)
        is_known = codes[0] != UNLABELLED
        if self.true is not None and is_known.any():
            is_wrong = is_known & (codes[0] != codes[1])
            edges = np.flatnonzero(np.diff(is_wrong, prepend=False, append=False)).reshape(-1, 2)
            spans = [(start - 0.5, stop - start) for start, stop in edges]
            strip = ax.get_xaxis_transform()
            ax.broken_barh(spans, (bottom - _ERRORS, _ERRORS), color="black", lw=0, transform=strip)
            ax.set_title(f"Accuracy {100 - 100 * is_wrong.sum() / is_known.sum():.1f} %")
