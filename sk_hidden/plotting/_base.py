"""What the displays share."""

from typing import Any, Self

from sklearn.utils.validation import check_is_fitted

from .._classifiers.base import BaseSequenceClassifier
from .._classifiers.hybrid.classifier import HybridClassifier
from .._utils.extras import require
from .._utils.pipelines import unwrap

# For text that holds a user's labels or column names: a dollar sign is only a dollar sign.
LITERAL = {"parse_math": False, "usetex": False}


class Display:
    """Holds what is to be drawn, and once drawn, its ``ax_`` and ``figure_``."""

    def plot(self, ax: Any = None) -> Self:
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

    def _draw(self, ax: Any) -> None:
        raise NotImplementedError


def classifier_of(model: Any) -> BaseSequenceClassifier | HybridClassifier:
    """Return the fitted classifier that a model is, or ends in."""
    _, classifier = unwrap(model)
    check_is_fitted(classifier)
    if not isinstance(classifier, BaseSequenceClassifier | HybridClassifier):
        raise ValueError(
            f"{type(classifier).__name__} has no states to show. Pass one of sk_hidden's "
            "classifiers, or a pipeline or search that ends in one."
        )
    return classifier


def legend(ax: Any, handles: list[Any], names: list[str], **options: Any) -> None:
    for text in ax.legend(handles, names, frameon=False, **options).get_texts():
        text.set(**LITERAL)
