"""What the displays share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Self, TypeVar, cast

from sklearn.utils.validation import check_is_fitted

from .._classifiers.base import BaseSequenceClassifier
from .._classifiers.hybrid.classifier import HybridClassifier
from .._utils.extras import require
from .._utils.pipelines import unwrap
from .._utils.typing import Array, Estimator

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.text import Text

Fitted = TypeVar("Fitted")


class Display:
    """Holds what is to be drawn, and once drawn, its ``ax_`` and ``figure_``."""

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw the picture.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, default=None
            Where to draw. By default, in a new figure.

        Returns
        -------
        self
        """
        if ax is None:
            pyplot = require("matplotlib.pyplot", "plot")
            _, ax = pyplot.subplots(figsize=self._figure_size(), layout="constrained")
        self.ax_, self.figure_ = ax, ax.figure
        ticker = require("matplotlib.ticker", "plot")
        ax.xaxis.set_major_locator(ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
        self._draw(ax)
        return self

    def _figure_size(self) -> tuple[float, float]:
        return 7.0, 3.5

    def _draw(self, ax: Axes) -> None:
        raise NotImplementedError


def last_step(model: Estimator, kinds: tuple[type[Fitted], ...], advice: str) -> Fitted:
    """Return the fitted estimator that a model is, or ends in, if it is of one of these kinds."""
    _, estimator = unwrap(model)
    check_is_fitted(estimator)
    if not isinstance(estimator, kinds):
        raise ValueError(
            f"{type(estimator).__name__} {advice}, or a pipeline or search that ends in one."
        )
    return estimator


def classifier_of(model: Estimator) -> BaseSequenceClassifier | HybridClassifier:
    advice = "has no states of classes to show. Pass one of sk_hidden's classifiers"
    found = last_step(model, (BaseSequenceClassifier, HybridClassifier), advice)
    return cast(BaseSequenceClassifier | HybridClassifier, found)


def feature_names_of(model: Estimator) -> Array | None:
    """Follow the columns' names through a pipeline, if every step gives them."""
    transformers, estimator = unwrap(model)
    names = getattr(estimator, "feature_names_in_", None)
    if names is None and all(hasattr(step, "get_feature_names_out") for step in transformers):
        for step in transformers:
            names = step.get_feature_names_out(names)
    return names


def literal(*texts: Text) -> None:
    """Mark text that holds a user's labels or names: a dollar sign is only a dollar sign."""
    for text in texts:
        text.set(parse_math=False, usetex=False)


def name_rows(ax: Axes, places: Iterable[float], names: Iterable[object]) -> None:
    ax.set_yticks(
        list(places), list(map(str, names)), fontsize="small", parse_math=False, usetex=False
    )


def legend(
    ax: Axes,
    handles: Sequence[Artist],
    names: Iterable[object],
    title: str | None = None,
    beside: bool = True,
) -> None:
    box = ax.legend(handles, list(map(str, names)), title=title, frameon=False)
    if beside:
        box.set_loc("upper left")
        box.set_bbox_to_anchor((1, 1))
    literal(*box.get_texts())
