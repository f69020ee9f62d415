"""The end of a series, and what is expected to follow."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from .._data.columns import Column
from .._markov.model import HiddenMarkovModel
from .._utils.pipelines import reach
from .._utils.typing import Array, Estimator, SequencesLike
from ._base import Display, feature_names_of, last_step, legend, literal
from ._frames import read_frames

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FEWEST_FRAMES_SHOWN = 100


class ForecastDisplay(Display):
    """One feature's last frames and its forecast, in bands of one and two standard deviations.

    A feature of symbols has no band: each symbol's probability is drawn instead.

    Parameters
    ----------
    past : array-like of shape (n_frames_so_far,)
        The feature's values so far.
    mean, std : array-like of shape (n_frames,)
        The forecast. With ``symbols``, ``mean`` is (n_frames, n_symbols) probabilities.
    name : str, default=None
        The feature's name.
    symbols : array-like of shape (n_symbols,), default=None
        The feature's symbols, if it holds any.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.
    """

    def __init__(
        self,
        past: ArrayLike,
        mean: ArrayLike,
        std: ArrayLike,
        *,
        name: str | None = None,
        symbols: Array | None = None,
    ) -> None:
        self.past = np.asarray(past)
        self.mean = np.asarray(mean)
        self.std = np.asarray(std)
        self.name = name
        self.symbols = symbols

    @classmethod
    def from_estimator(
        cls,
        estimator: Estimator,
        x: SequencesLike,
        n_frames: int = 20,
        *,
        feature: Hashable = 0,
        ax: Axes | None = None,
    ) -> Self:
        """Forecast from one sequence and draw it.

        Parameters
        ----------
        estimator : estimator
            A fitted ``HiddenMarkovModel``, or a pipeline or search that ends in one. The features
            are those that reach the model.
        x : array-like
            The sequence so far.
        n_frames : int, default=20
            How far to look ahead.
        feature : int or str, default=0
            The feature to draw, by its place or its name.
        ax : matplotlib.axes.Axes, default=None
            Where to draw. By default, in a new figure.

        Returns
        -------
        ForecastDisplay
        """
        model = last_step(
            estimator, (HiddenMarkovModel,), "can't forecast. Pass a HiddenMarkovModel"
        )
        _, X = reach(estimator, [x])
        sequence, names = read_frames(model, X), feature_names_of(estimator)
        keys = list(range(sequence.n_features))
        if names is not None and feature in list(names):
            keys = list(names)
        if feature not in keys:
            raise ValueError(f"feature must be one of {keys if names is None else list(names)}.")
        place, vocabularies = (
            keys.index(feature),
            [c.symbols for c in sequence.columns or [Column()] * len(keys)],
        )
        first = sum(1 if symbols is None else len(symbols) for symbols in vocabularies[:place])
        symbols = vocabularies[place]
        columns = first if symbols is None else slice(first, first + len(symbols))
        mean, std = model.forecast(X, n_frames)[0]
        name = None if names is None else names[place]
        drawn = cls(
            sequence[0][:, place], mean[:, columns], std[:, columns], name=name, symbols=symbols
        )
        return drawn.plot(ax)

    def _draw(self, ax: Axes) -> None:
        ahead = len(self.past) + np.arange(len(self.mean))
        ax.set_xlabel("Frame")
        if self.symbols is not None:
            likeliest = np.argsort(-self.mean.mean(axis=0), kind="stable")[:10]
            lines = ax.plot(ahead, self.mean[:, likeliest], marker=".")
            legend(ax, lines, np.asarray(self.symbols)[likeliest])
            ax.set(ylim=(0, None), ylabel="Probability")
            return
        shown = np.arange(len(self.past))[-max(_FEWEST_FRAMES_SHOWN, 4 * len(ahead)) :]
        (seen,) = ax.plot(shown, self.past[shown], color="0.2", linewidth=1)
        (expected,) = ax.plot(ahead, self.mean, color="C0", marker="." if len(ahead) < 30 else "")
        edges = np.column_stack([ahead - 0.5, ahead + 0.5]).ravel()
        bands = [
            ax.fill_between(
                edges,
                (self.mean - width * self.std).repeat(2),
                (self.mean + width * self.std).repeat(2),
                color="C0",
                alpha=0.25 / width,
                linewidth=0,
            )
            for width in (1, 2)
        ]
        legend(ax, [seen, expected, *bands], ["Observed", "Expected", "± 1 sd", "± 2 sd"])
        literal(ax.set_ylabel(self.name or ""))
