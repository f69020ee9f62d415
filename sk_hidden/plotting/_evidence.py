"""Why one class beat another."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._classifiers.hybrid.attribution import share_among_frames
from .._classifiers.hybrid.classifier import HybridClassifier
from .._data.sequences import Sequences
from .._engine.class_models import ClassModels
from .._online.stream import Trellis
from .._utils.pipelines import reach
from .._utils.typing import Floats, Integers
from ._base import LITERAL, Display, classifier_of, legend


class EvidenceDisplay(Display):
    """How much each frame speaks for one class against another.

    The frames' shares add up to the difference between the two ``class_scores``. The priors
    have no part in it. A :class:`~sk_hidden.HybridClassifier` doesn't score frame by frame, so
    there a stretch of frames gets the mean change that it makes when it is revealed.

    Parameters
    ----------
    evidence : array-like of shape (n_frames,)
        Each frame's score under the first class, less that under the second.
    labels : pair of objects
        The two classes.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.
    """

    def __init__(self, evidence: ArrayLike, labels: Any) -> None:
        self.evidence = np.asarray(evidence)
        self.labels = labels

    @classmethod
    def from_estimator(cls, estimator: Any, x: Any, labels: Any = None, *, ax: Any = None) -> Self:
        """Score one sequence under two classes and draw the difference.

        Parameters
        ----------
        estimator : estimator
            A fitted classifier, or a pipeline or search that ends in one.
        x : array-like or path-like
            One item of what ``estimator.predict`` takes.
        labels : pair of objects, default=None
            The classes to compare. By default, the predicted one and the runner-up.
        ax : matplotlib.axes.Axes, default=None
            Where to draw. By default, in a new figure.

        Returns
        -------
        EvidenceDisplay
        """
        classifier = classifier_of(estimator)
        _, X = reach(estimator, [x])
        if labels is None:
            ranks = np.argsort(-classifier.predict_log_proba(X)[0], kind="stable")
            labels = classifier.classes_[ranks[:2]].tolist()
        if np.shape(labels) != (2,):
            raise ValueError(f"Evidence needs two classes to compare, not {labels!r}.")
        places = classifier._places(np.array(labels, dtype=object))
        sequence = classifier._check_input(X)
        if isinstance(classifier, HybridClassifier):
            scores = share_among_frames(classifier._evidence, sequence)[:, places]
        else:
            scores = _frame_scores(classifier._models.plain.take(places), sequence)
        return cls(scores[:, 0] - scores[:, 1], labels).plot(ax)

    def _draw(self, ax: Any) -> None:
        edges = np.arange(len(self.evidence) + 1) - 0.5
        sides = np.maximum(self.evidence, 0), np.minimum(self.evidence, 0)
        areas = [
            ax.stairs(side, edges, fill=True, color=color)
            for side, color in zip(sides, ("C0", "C1"), strict=True)
        ]
        names = [f"For “{label}”" for label in self.labels]
        legend(ax, areas, names, loc="upper left", bbox_to_anchor=(1, 1))
        ax.axhline(0, color="0.3", linewidth=0.8)
        ax.set(xlim=edges[[0, -1]], xlabel="Frame", ylabel="Difference in score")
        total = self.evidence.sum()
        winner, loser = self.labels if total >= 0 else list(self.labels)[::-1]
        ax.set_title(f"“{winner}” outscores “{loser}” by {abs(total):.4g}", **LITERAL)


def _frame_scores(models: ClassModels, sequence: Sequences) -> Floats:
    """Share each class's score among the frames, as the growth of its best path's node."""
    classes: Integers = np.arange(len(models.topologies))
    paths = models.align(sequence[np.zeros_like(classes)], classes)
    trellis = Trellis(models)
    totals = []
    for frame, nodes in zip(
        sequence[0], np.transpose(paths) + models.first_state[:-1], strict=True
    ):
        trellis.advance(frame[None])
        totals.append(trellis.state[0, nodes])
    totals[-1] = models.finish(trellis.state).own[0]  # with a free end, other nodes count too
    return np.diff(totals, axis=0, prepend=0)
