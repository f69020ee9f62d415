"""A sequence, with the state of each frame."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._data.columns import decode
from .._utils.pipelines import reach, unwrap
from .._utils.typing import Floats, Integers
from ._base import LITERAL, Display, classifier_of, legend
from ._symbols import draw_symbols

_MAX_LINES = 6
_MAX_NAMED_ROWS = 13
_MAX_NUMBERED_RUNS = 40
_RIBBON = 0.1  # the height of the strip of states, as a share of the axes'


class AlignmentDisplay(Display):
    """A sequence under a strip that shows its best state path.

    Up to six features are drawn as lines. More are drawn as an image, each row scaled by its
    own spread. A feature of symbols is a lane of coloured cells, labelled where there is room.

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
        label: Any = None,
        feature_names: Any = None,
        symbol_features: Sequence[int] = (),
    ) -> None:
        self.frames = np.asarray(frames)
        self.states = np.asarray(states)
        self.label = label
        self.feature_names = feature_names
        self.symbol_features = symbol_features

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
        sequences = classifier._check_input(X)
        columns = enumerate(sequences.columns or ())
        return cls(
            decode(sequences[0], sequences.columns),
            states,
            label=label,
            feature_names=_feature_names(estimator),
            symbol_features=[feature for feature, column in columns if column.kind == "symbol"],
        ).plot(ax)

    def _draw(self, ax: Any) -> None:
        n_frames, n_features = self.frames.shape
        names = range(n_features) if self.feature_names is None else self.feature_names
        names, is_symbol = (
            np.array(names, dtype=str),
            np.isin(range(n_features), self.symbol_features),
        )
        bottom = 1 - _RIBBON  # of the numbers, as a share of the axes' height
        if is_symbol.all():
            ax.set_yticks([])
        else:
            bottom = min(_RIBBON * is_symbol.sum(), 0.5)
            numbers = self.frames[:, ~is_symbol].astype(float)
            draw = self._draw_lines if numbers.shape[1] <= _MAX_LINES else self._draw_image
            low, high = draw(ax, numbers, names[~is_symbol].tolist())
            height = (high - low) / (1 - _RIBBON - bottom)
            ax.set_ylim(low - bottom * height, high + _RIBBON * height)
        edges = np.linspace(bottom, 0, is_symbol.sum() + 1)
        for symbols, name, lane in zip(
            self.frames.T[is_symbol], names[is_symbol], pairwise(edges), strict=True
        ):
            draw_symbols(ax, symbols, name if n_features > 1 else "", lane)
        ax.set_xlim(-0.5, n_frames - 0.5)
        ax.set_xlabel("Frame")
        self._draw_states(ax, np.flatnonzero(np.diff(self.states, prepend=-1, append=-1)))
        title = "States" if self.label is None else f"States of class “{self.label}”"
        ax.set_title(title, **LITERAL)

    def _draw_lines(self, ax: Any, numbers: Floats, names: list[str]) -> tuple[float, float]:
        lines = ax.plot(numbers, marker="." if len(numbers) == 1 or np.isnan(numbers).any() else "")
        legend(ax, lines, names, title="Feature", loc="upper left", bbox_to_anchor=(1, 1))
        return tuple(ax.get_ylim())

    def _draw_image(self, ax: Any, numbers: Floats, names: list[str]) -> tuple[float, float]:
        observed = np.ma.masked_invalid(numbers)
        spread = observed.std(axis=0).filled(0)
        scaled = (observed - observed.mean(axis=0)) / np.where(spread > 0, spread, 1)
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
