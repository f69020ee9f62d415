"""One class's states and arcs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._classifiers.hybrid.classifier import HybridClassifier
from .._engine.class_models import ClassModels
from .._markov.model import HiddenMarkovModel
from .._utils.extras import require
from .._utils.pipelines import unwrap
from .._utils.typing import Booleans, Estimator, Floats, Label
from ._base import Display, classifier_of, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Points = NDArray[np.inexact]  # in the plane, as complex numbers

_MAX_STATES = 100
_STATES_PER_ROW = 10
_RADIUS = 0.22  # of a state, whose neighbour in a chain is 1 away
_FAINTEST = 0.01


class StateGraphDisplay(Display):
    """A class's states, and the arcs between them with their probabilities.

    Shaded states are those that a path may start in, and a double ring marks a state that it
    must end in. Arcs below 1 %, and the weakest in a crowded graph, are faint and have no
    figure. Where transitions depend on the frames, the figures are their averages over
    training. A class may have up to 100 states.

    Parameters
    ----------
    transitions : array-like of shape (n_states, n_states)
        The probability of each arc, or booleans for a model whose arcs cost nothing.
    start : array-like of shape (n_states,)
        Whether a path may start in each state.
    must_end_last : bool, default=False
        Whether a path must end in the last state.
    label : object, default=None
        The class.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.
    """

    def __init__(
        self,
        transitions: ArrayLike,
        start: ArrayLike,
        *,
        must_end_last: bool = False,
        label: Label = None,
    ) -> None:
        self.transitions = np.asarray(transitions)
        self.start = np.asarray(start)
        self.must_end_last = must_end_last
        self.label = label

    @classmethod
    def from_estimator(
        cls, estimator: Estimator, label: Label = None, *, ax: Axes | None = None
    ) -> Self:
        """Draw a hidden Markov model, or one class of a classifier.

        Parameters
        ----------
        estimator : estimator
            A fitted classifier or ``HiddenMarkovModel``, or a pipeline or search that ends in one.
        label : object, default=None
            One of a classifier's ``classes_``.
        ax : matplotlib.axes.Axes, default=None
            Where to draw. By default, in a new figure.

        Returns
        -------
        StateGraphDisplay
        """
        models = _models_of(estimator, label)
        topology, arcs = models.topologies[0], models.model.transitions
        if topology.n_states > _MAX_STATES:
            raise ValueError(
                f"There are {topology.n_states} states; at most {_MAX_STATES} can be drawn."
            )
        weights = np.array(True) if arcs is None else np.exp(arcs.log_probabilities)
        matrix = np.zeros((topology.n_states, topology.n_states), dtype=weights.dtype)
        matrix[topology.sources, topology.targets] = weights
        starts = models.model.starts
        log_start = topology.log_start if starts is None else starts.log_probabilities
        must_end_last = topology.is_chain and models.end_state == "last"
        start = log_start >= np.log(_FAINTEST)
        return cls(matrix, start, must_end_last=must_end_last, label=label).plot(ax)

    @property
    def _is_ring(self) -> bool:
        return bool(np.tril(self.transitions, -1).any())

    def _clear_arcs(self) -> Booleans:
        """Mark the arcs to draw in full: no more than a reader can follow."""
        is_loop = np.eye(len(self.transitions), dtype=bool)
        moves = np.sort(self.transitions[~is_loop])[-max(12, 2 * len(is_loop)) :]
        return (self.transitions >= _FAINTEST) & (
            is_loop | (self.transitions >= moves.min(initial=1))
        )

    def _layout(self) -> tuple[Points, Points]:
        """Return each state's place and the direction of its loop, as complex numbers."""
        states = np.arange(len(self.transitions))
        if self._is_ring:
            outward = -np.exp(-2j * np.pi * states / len(states))
            return outward * (0.4 + 0.24 * len(states)), outward
        row, column = divmod(states, _STATES_PER_ROW)
        column = np.where(row % 2, _STATES_PER_ROW - 1 - column, column)  # there and back
        # Where a row has been entered from above, the loop turns aside.
        is_corner = (row > 0) & (states % _STATES_PER_ROW == 0)
        return column - 1.4j * row, np.where(is_corner, np.where(row % 2, 1, -1), 1j)

    def _limits(self) -> tuple[Floats, Floats]:
        places, outward = self._layout()
        reach = np.concatenate([places - 0.3j, places + 0.75 * outward])
        margin = np.array([-0.3, 0.3])
        return tuple(
            np.array([axis.min(), axis.max()]) + margin for axis in (reach.real, reach.imag)
        )  # type: ignore[return-value]

    def _figure_size(self) -> tuple[float, float]:
        width, height = (0.85 * float(np.ptp(axis)) for axis in self._limits())
        return max(width, 3.0), height + 0.4

    def _draw(self, ax: Axes) -> None:
        patches = require("matplotlib.patches", "plot")
        places, outward = self._layout()
        for state, place in enumerate(places):
            color = "#cfe3f5" if self.start[state] else "white"
            ax.add_patch(patches.Circle(_xy(place), _RADIUS, fc=color, ec="0.2", zorder=3))
            ax.text(*_xy(place), str(state), ha="center", va="center", zorder=4)
        if self.must_end_last:
            ax.add_patch(
                patches.Circle(_xy(places[-1]), 0.8 * _RADIUS, fill=False, ec="0.2", zorder=3)
            )
        is_clear = self._clear_arcs()
        bend = 0.3 if self._is_ring else 0.75
        for source, target in np.argwhere(self.transitions):
            if source == target:
                curve = _loop(places[source], outward[source])
            else:
                is_straight = target == source + 1 and not self.transitions[target, source]
                curve = _bow(places[source], places[target], 0.0 if is_straight else bend)
            self._draw_arc(ax, curve, self.transitions[source, target], is_clear[source, target])
        xlim, ylim = self._limits()
        ax.set(xlim=xlim, ylim=ylim, aspect="equal")
        ax.set_axis_off()
        if self.label is not None:
            literal(ax.set_title(f"Class “{self.label}”"))

    def _draw_arc(self, ax: Axes, curve: Points, weight: float, is_clear: bool) -> None:
        """Draw an arrow along a cubic Bézier curve."""
        patches, paths = (require(f"matplotlib.{name}", "plot") for name in ("patches", "path"))
        is_weighted = self.transitions.dtype != bool
        path = paths.Path(list(map(_xy, curve)), [paths.Path.MOVETO, *[paths.Path.CURVE4] * 3])
        style = {"color": "0.3" if is_clear else "0.88", "zorder": 2 if is_clear else 1}
        width = 0.6 + 1.6 * weight if is_weighted else 1.0
        ax.add_patch(
            patches.FancyArrowPatch(
                path=path, arrowstyle="-|>", mutation_scale=9, lw=width, **style
            )
        )
        if is_weighted and is_clear:
            patch = {"boxstyle": "round,pad=0.1", "color": "white"}
            ax.text(
                *_xy(_figure_place(curve, self._is_ring)),
                f"{weight:.2f}",
                ha="center",
                va="center",
                size="x-small",
                bbox=patch,
            )


def _models_of(estimator: Estimator, label: Label) -> ClassModels:
    _, last = unwrap(estimator)
    if isinstance(last, HiddenMarkovModel):
        return last._fitted
    classifier = classifier_of(estimator)
    if isinstance(classifier, HybridClassifier):
        classifier = classifier.phmm_
    return classifier._models.take(classifier._places(np.array([label], dtype=object)))


def _xy(point: complex) -> tuple[float, float]:
    return point.real, point.imag


def _figure_place(curve: Points, in_ring: bool) -> complex:
    """Beside the middle; but on a ring's long arcs, which cross there, short of it."""
    chord = curve[3] - curve[0]
    if in_ring and abs(chord) > 1:
        return complex(curve @ np.array([8, 12, 6, 1]) / 27)
    middle = curve @ np.array([1, 3, 3, 1]) / 8
    bulge = middle - (curve[0] + curve[3]) / 2
    side = np.sign(bulge if abs(bulge) > 1e-6 else 1j * chord)
    return complex(middle + 0.22 * side.real + 0.14j * side.imag)


def _loop(place: complex, outward: complex) -> Points:
    radii, angles = np.array([_RADIUS, 0.75, 0.75, _RADIUS]), np.array([0.5, 0.55, -0.55, -0.5])
    return place + outward * radii * np.exp(1j * angles)


def _bow(source: complex, target: complex, bend: float) -> Points:
    """Curve to the right of the straight line, from one state's rim to the other's."""
    heading = (target - source) / abs(target - source)
    leave, enter = heading * np.exp(-1j * bend), -heading * np.exp(1j * bend)
    third = abs(target - source) / 3
    return np.array(
        [
            source + _RADIUS * leave,
            source + third * leave,
            target + third * enter,
            target + _RADIUS * enter,
        ]
    )
