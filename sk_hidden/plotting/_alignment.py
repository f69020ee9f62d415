"""A sequence, with the state of each frame."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from .._markov.model import HiddenMarkovModel
from .._utils.pipelines import reach, unwrap
from .._utils.ragged import runs
from .._utils.typing import Array, Estimator, Label, SequencesLike
from ._base import Display, classifier_of, feature_names_of, literal
from ._frames import MAX_LINES, as_given, draw_frames, draw_strip, read_frames

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_NUMBERED_RUNS = 40
_RIBBON = 0.1  # the height of the strip of states, as a share of the axes'


class AlignmentDisplay(Display):
    """A sequence under a strip that shows its best state path.

    Up to six features are drawn as lines, over the states' colours. More are drawn as an image,
    each row scaled by its own spread. A feature of symbols is a lane of coloured cells.

    Parameters
    ----------
    frames : array-like of shape (n_frames, n_features)
        The sequence, as the model sees it.
    states : array-like of shape (n_frames,)
        The state of each frame.
    label : object, default=None
        The class whose states they are.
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
        states: ArrayLike,
        *,
        label: Label = None,
        feature_names: Sequence[str] | Array | None = None,
        symbol_features: Sequence[int] = (),
    ) -> None:
        self.frames = np.asarray(frames)
        self.states = np.asarray(states)
        self.label = label
        self.feature_names = feature_names
        self.symbol_features = symbol_features

    @classmethod
    def from_estimator(
        cls, estimator: Estimator, x: SequencesLike, label: Label = None, *, ax: Axes | None = None
    ) -> Self:
        """Align one sequence and draw it.

        Parameters
        ----------
        estimator : estimator
            A fitted classifier or ``HiddenMarkovModel``, or a pipeline or search that ends in one.
        x : array-like or path-like
            One sequence, in a form that ``estimator.predict`` takes in a list.
        label : object, default=None
            The class to align it with. By default, the predicted one.
        ax : matplotlib.axes.Axes, default=None
            Where to draw. By default, in a new figure.

        Returns
        -------
        AlignmentDisplay
        """
        if isinstance(unwrap(estimator)[1], HiddenMarkovModel):
            model, X = reach(estimator, [x])
            (states,), sequence = model.predict(X), read_frames(model, X)
        else:
            classifier, (_, X) = classifier_of(estimator), reach(estimator, [x])
            label = classifier.predict(X)[0] if label is None else label
            (states,), sequence = classifier.align(X, [label]), classifier._check_input(X)
        names, (frames, symbolic) = feature_names_of(estimator), as_given(sequence)
        return cls(frames, states, label=label, feature_names=names, symbol_features=symbolic).plot(
            ax
        )

    def _draw(self, ax: Axes) -> None:
        draw_frames(ax, self.frames, self.feature_names, self.symbol_features, headroom=_RIBBON)
        draw_strip(ax, self.states, 1 - _RIBBON, 1)
        if self.frames.shape[1] <= MAX_LINES:
            draw_strip(ax, self.states, 0, 1 - _RIBBON, strength=0.4)
        edges, strip = runs(self.states), ax.get_xaxis_transform()
        if len(edges) - 1 <= _MAX_NUMBERED_RUNS:
            ax.vlines(edges[1:-1] - 0.5, 0, 1, color="0.3", linewidth=0.6, transform=strip)
        for start, stop in pairwise(edges):
            if (stop - start) * 2 * _MAX_NUMBERED_RUNS >= edges[-1]:  # wide enough for a number
                place = (start + stop - 1) / 2, 1 - _RIBBON / 2
                state = str(self.states[start])
                ax.text(*place, state, transform=strip, ha="center", va="center", size="x-small")
        literal(ax.set_title("States" if self.label is None else f"States of class “{self.label}”"))
