"""A sequence, with the state of each frame."""

from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._utils.pipelines import reach, unwrap
from .._utils.typing import Integers
from ._base import LITERAL, Display, classifier_of, legend

_MAX_LINES = 6
_MAX_NAMED_ROWS = 13
_MAX_NUMBERED_RUNS = 40
_RIBBON = 0.1  # the height of the strip of states, as a share of the axes'


class AlignmentDisplay(Display):
    """A sequence under a strip that shows its best state path.

    Up to six features are drawn as lines. More are drawn as an image, each row scaled by its
    own spread.

    Parameters
    ----------
    frames : array-like of shape (n_frames, n_features)
        The sequence, as the classifier sees it.
    states : array-like of shape (n_frames,)
        The state of each frame.
    label : object, default=None
        The class whose states they are.
    feature_names : list of str, default=None
        By default, the columns' numbers.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.
    """

    def __init__(
        self, frames: ArrayLike, states: ArrayLike, *, label: Any = None, feature_names: Any = None
    ) -> None:
        self.frames = np.asarray(frames)
        self.states = np.asarray(states)
        self.label = label
        self.feature_names = feature_names

    @classmethod
    def from_estimator(cls, estimator: Any, x: Any, label: Any = None, *, ax: Any = None) -> Self:
        """Align one sequence and draw it.

        Parameters
        ----------
        estimator : estimator
            A fitted classifier, or a pipeline or search that ends in one.
        x : array-like or path-like
            One item of what ``estimator.predict`` takes.
        label : object, default=None
            The class to align it with. By default, the predicted one.
        ax : matplotlib.axes.Axes, default=None
            Where to draw. By default, in a new figure.

        Returns
        -------
        AlignmentDisplay
        """
        classifier = classifier_of(estimator)
        _, X = reach(estimator, [x])
        label = classifier.predict(X)[0] if label is None else label
        (states,) = classifier.align(X, [label])
        frames = classifier._check_input(X)[0]
        return cls(frames, states, label=label, feature_names=_feature_names(estimator)).plot(ax)

    def _draw(self, ax: Any) -> None:
        n_frames, n_features = self.frames.shape
        names = range(n_features) if self.feature_names is None else self.feature_names
        draw = self._draw_lines if n_features <= _MAX_LINES else self._draw_image
        low, high = draw(ax, list(map(str, names)))
        ax.set(xlim=(-0.5, n_frames - 0.5), ylim=(low, low + (high - low) / (1 - _RIBBON)))
        ax.set_xlabel("Frame")
        self._draw_states(ax, np.flatnonzero(np.diff(self.states, prepend=-1, append=-1)))
        title = "States" if self.label is None else f"States of class “{self.label}”"
        ax.set_title(title, **LITERAL)

    def _draw_lines(self, ax: Any, names: list[str]) -> tuple[float, float]:
        lines = ax.plot(self.frames, marker="." if len(self.frames) == 1 else "")
        legend(ax, lines, names, title="Feature", loc="upper left", bbox_to_anchor=(1, 1))
        return tuple(ax.get_ylim())

    def _draw_image(self, ax: Any, names: list[str]) -> tuple[float, float]:
        spread = self.frames.std(axis=0)
        scaled = (self.frames - self.frames.mean(axis=0)) / np.where(spread > 0, spread, 1)
        image = ax.imshow(
            scaled.T,
            "RdBu_r",
            vmin=-3,
            vmax=3,
            aspect="auto",
            origin="lower",
            interpolation="nearest",
        )
        ax.figure.colorbar(
            image, cax=ax.inset_axes((1.015, 0, 0.02, 1 - _RIBBON)), label="Standard deviations"
        )
        every = -(-len(names) // _MAX_NAMED_ROWS)
        ax.set_yticks(range(0, len(names), every), names[::every], fontsize="small", **LITERAL)
        ax.set_ylabel("Feature")
        return -0.5, len(names) - 0.5

    def _draw_states(self, ax: Any, edges: Integers) -> None:
        strip = ax.get_xaxis_transform()
        colors = self.states[None, edges[:-1]] % 12
        limits = ax.get_ylim()
        ax.pcolormesh(
            edges - 0.5,
            [1 - _RIBBON, 1],
            colors,
            cmap="Set3",
            vmin=-0.5,
            vmax=11.5,
            transform=strip,
        )
        if len(edges) - 1 <= _MAX_NUMBERED_RUNS:
            ax.vlines(edges[1:-1] - 0.5, 0, 1, color="0.3", linewidth=0.6, transform=strip)
        for start, stop in pairwise(edges):
            if (stop - start) * 2 * _MAX_NUMBERED_RUNS >= edges[-1]:  # wide enough for a number
                middle, state = (start + stop - 1) / 2, str(self.states[start])
                ax.text(
                    middle,
                    1 - _RIBBON / 2,
                    state,
                    transform=strip,
                    ha="center",
                    va="center",
                    size="x-small",
                )
        ax.set_ylim(limits)


def _feature_names(model: Any) -> Any:
    """Follow the columns' names through a pipeline, if every step gives them."""
    transformers, classifier = unwrap(model)
    names = getattr(classifier, "feature_names_in_", None)
    if names is None and all(hasattr(step, "get_feature_names_out") for step in transformers):
        for step in transformers:
            names = step.get_feature_names_out(names)
    return names
