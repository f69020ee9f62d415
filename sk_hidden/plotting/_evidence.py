"""Why one class beat another."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import get_tags

from .._classifiers.base import BaseSequenceClassifier
from .._classifiers.hybrid.attribution import share_among_frames
from .._classifiers.hybrid.classifier import HybridClassifier
from .._data.sequences import Sequences
from .._engine.class_models import ClassModels
from .._online.stream import Trellis
from .._utils.extras import require
from .._utils.pipelines import reach
from .._utils.typing import Estimator, Floats, Integers, Label, SequencesLike
from ._base import Display, classifier_of, feature_names_of, legend, literal, name_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_MOST_BARS = 20
_N_ORDERS = 4  # in which features are revealed, each of which is also run backwards


class EvidenceDisplay(Display):
    """How much each frame, or each feature, speaks for one class against another.

    The frames' shares add up to the difference between the two ``class_scores``. The priors
    have no part in it. A :class:`~sk_hidden.HybridClassifier` doesn't score frame by frame, so
    there a stretch of frames gets the mean change that it makes when it is revealed.

    Split by feature, each gets the mean change that it makes when it is revealed among the others,
    and a last bar holds what is left with none revealed, such as the transitions' part.

    Parameters
    ----------
    evidence : array-like of shape (n_frames,) or (n_features + 1,)
        Each share of the first class's score less the second's.
    labels : pair of objects
        The two classes.
    feature_names : list of str, default=None
        If given, the evidence is by feature.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.
    """

    def __init__(
        self,
        evidence: ArrayLike,
        labels: Sequence[Label],
        *,
        feature_names: Sequence[str] | None = None,
    ) -> None:
        self.evidence = np.asarray(evidence)
        self.labels = labels
        self.feature_names = feature_names

    @classmethod
    def from_estimator(
        cls,
        estimator: Estimator,
        x: SequencesLike,
        labels: Sequence[Label] | None = None,
        *,
        by_feature: bool = False,
        ax: Axes | None = None,
    ) -> Self:
        """Score one sequence under two classes and draw the difference.

        Parameters
        ----------
        estimator : estimator
            A fitted classifier, or a pipeline or search that ends in one.
        x : array-like or path-like
            One item of what ``estimator.predict`` takes.
        labels : pair of objects, default=None
            The classes to compare. By default, the predicted one and the runner-up.
        by_feature : bool, default=False
            Whether to split the difference among the features, and not among the frames.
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
        if by_feature:
            names = feature_names_of(estimator)
            listed = list(map(str, range(sequence.n_features) if names is None else names))
            scores = _feature_scores(classifier, sequence)[:, places]
            return cls(scores[:, 0] - scores[:, 1], labels, feature_names=listed).plot(ax)
        if isinstance(classifier, HybridClassifier):
            scores = share_among_frames(classifier._evidence, sequence)[:, places]
        else:
            scores = _frame_scores(classifier._models.plain.take(places), sequence)
        return cls(scores[:, 0] - scores[:, 1], labels).plot(ax)

    def _figure_size(self) -> tuple[float, float]:
        n_bars = 0 if self.feature_names is None else min(len(self.evidence), _MOST_BARS + 2)
        return 7.0, max(3.5, 1 + 0.22 * n_bars)

    def _draw_frames(self, ax: Axes) -> None:
        edges = np.arange(len(self.evidence) + 1) - 0.5
        ax.stairs(np.maximum(self.evidence, 0), edges, fill=True, color="C0")
        ax.stairs(np.minimum(self.evidence, 0), edges, fill=True, color="C1")
        ax.axhline(0, color="0.3", linewidth=0.8)
        ax.set(xlim=edges[[0, -1]], xlabel="Frame", ylabel="Difference in score")

    def _draw_features(self, ax: Axes, names: Sequence[str]) -> None:
        order = np.argsort(-np.abs(self.evidence[:-1]), kind="stable")
        shown, hidden = order[:_MOST_BARS], order[_MOST_BARS:]
        bars = [(names[feature], self.evidence[feature]) for feature in shown]
        if len(hidden):
            bars.append((f"({len(hidden)} more)", self.evidence[hidden].sum()))
        rows, shares = zip(*bars, ("(no feature)", self.evidence[-1]), strict=True)
        places = -np.arange(len(rows))
        ax.barh(places, shares, color=["C0" if share >= 0 else "C1" for share in shares])
        name_rows(ax, places, rows)
        ax.axvline(0, color="0.3", linewidth=0.8)
        ax.xaxis.set_major_locator(require("matplotlib.ticker", "plot").AutoLocator())
        ax.set_xlabel("Difference in score")

    def _draw(self, ax: Axes) -> None:
        if self.feature_names is None:
            self._draw_frames(ax)
        else:
            self._draw_features(ax, self.feature_names)
        keys = [require("matplotlib.patches", "plot").Patch(color=color) for color in ("C0", "C1")]
        legend(ax, keys, [f"For “{label}”" for label in self.labels])
        total = self.evidence.sum()
        winner, loser = self.labels if total >= 0 else list(self.labels)[::-1]
        literal(ax.set_title(f"“{winner}” outscores “{loser}” by {abs(total):.4g}"))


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


def _feature_scores(
    classifier: BaseSequenceClassifier | HybridClassifier, sequence: Sequences
) -> Floats:
    """Share each class's score among the features and a remainder, (n_features + 1, n_classes).

    A feature's share is its mean effect over several orders of revealing them, which estimates its
    Shapley value. A hidden feature is a gap, or for a model that takes none, its training mean.
    """
    is_hybrid = isinstance(classifier, HybridClassifier)
    models = (classifier.phmm_ if is_hybrid else classifier)._models.plain
    hidden = np.nan if get_tags(classifier).input_tags.allow_nan else models.scaling.center
    n_features, rng = sequence.n_features, np.random.default_rng(0)
    orders = [rng.permutation(n_features) for _ in range(_N_ORDERS)]
    effects = []
    for turns in [*orders, *(n_features - 1 - order for order in orders)]:
        stages = Sequences.from_arrays(
            np.where(turns < n_shown, sequence[0], hidden) for n_shown in range(n_features + 1)
        )
        stages = replace(stages, columns=sequence.columns)
        scores = classifier._evidence(stages) if is_hybrid else models.scores(stages).own
        effects.append(np.vstack([np.diff(scores, axis=0)[turns], scores[0]]))
    return np.mean(effects, axis=0)
