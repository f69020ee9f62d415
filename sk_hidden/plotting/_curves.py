"""How training and the search went."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._utils.pipelines import unwrap
from .._utils.typing import Estimator
from ._base import Display, legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class TrainingCurveDisplay(Display):
    """The loss at each pass over the training data.

    Parameters
    ----------
    losses : array-like of shape (n_iter,)
        A model's ``loss_curve_``.
    name : str, default=None
        Its entry in the legend.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.
    line_ : matplotlib.lines.Line2D
        The curve.
    """

    def __init__(self, losses: ArrayLike, *, name: str | None = None) -> None:
        self.losses = np.asarray(losses)
        self.name = name

    @classmethod
    def from_estimator(
        cls, estimator: Estimator, *, name: str | None = None, ax: Axes | None = None
    ) -> Self:
        """Draw a fitted model's curve. Several may share an ``ax``.

        Parameters
        ----------
        estimator : estimator
            A fitted model that has a ``loss_curve_``, or a pipeline or search that ends in one.
        name : str, default=None
            Its entry in the legend. By default, the name of its class.
        ax : matplotlib.axes.Axes, default=None
            Where to draw. By default, in a new figure.

        Returns
        -------
        TrainingCurveDisplay
        """
        _, model = unwrap(estimator)
        check_is_fitted(model)
        if not hasattr(model, "loss_curve_"):
            raise ValueError(f"{type(model).__name__} has no loss_curve_ to draw.")
        return cls(model.loss_curve_, name=name or type(model).__name__).plot(ax)

    def _draw(self, ax: Axes) -> None:
        passes = np.arange(1, len(self.losses) + 1)
        (self.line_,) = ax.plot(passes, self.losses, marker=".", label=self.name, gid="training")
        ax.set(xlabel="Pass", ylabel="Training loss")
        if self.name is not None:
            curves = [line for line in ax.lines if line.get_gid() == "training"]
            legend(ax, curves, [curve.get_label() for curve in curves], beside=False)


class SearchHistoryDisplay(Display):
    """The fitness in each generation of a genetic search.

    Parameters
    ----------
    history : dict of arrays
        A search's ``history_``.
    common_fitness : float, default=None
        That of the best structure common to all classes, which is the one to beat.
    chosen_fitness : float, default=None
        That of the structures chosen in the end, after the local search.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.
    """

    def __init__(
        self,
        history: Mapping[str, ArrayLike],
        *,
        common_fitness: float | None = None,
        chosen_fitness: float | None = None,
    ) -> None:
        self.history = history
        self.common_fitness = common_fitness
        self.chosen_fitness = chosen_fitness

    @classmethod
    def from_estimator(cls, estimator: Estimator, *, ax: Axes | None = None) -> Self:
        """Draw a fitted search's history.

        Parameters
        ----------
        estimator : GeneticStructureSearchCV
            A fitted search, or a pipeline that ends in one.
        ax : matplotlib.axes.Axes, default=None
            Where to draw. By default, in a new figure.

        Returns
        -------
        SearchHistoryDisplay
        """
        search = estimator[-1] if isinstance(estimator, Pipeline) else estimator
        check_is_fitted(search)
        if not hasattr(search, "history_"):
            raise ValueError(f"{type(search).__name__} has no history_ to draw.")
        common = search.cv_results_["fitness"].max()
        return cls(search.history_, common_fitness=common, chosen_fitness=search.best_score_).plot(
            ax
        )

    def _draw(self, ax: Axes) -> None:
        generations = np.asarray(self.history["generation"])
        ax.plot(generations, self.history["best_fitness"], label="Best individual")
        ax.plot(generations, self.history["mean_fitness"], label="Population's mean", lw=1)
        if self.common_fitness is not None:
            ax.axhline(self.common_fitness, color="0.4", ls="--", label="Best common structure")
        if self.chosen_fitness is not None:
            ax.plot(generations[-1], self.chosen_fitness, "k*", markersize=10, label="Chosen")
        ax.set(xlabel="Generation", ylabel="Weighted likelihood ratio")
        ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
