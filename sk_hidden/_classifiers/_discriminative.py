"""``criterion="wlrm"``: moving the Gaussians' means up the weighted likelihood ratio.

Scores are divided by a temperature of ``a / 2`` and given their log priors. In those units
eq. 3 is ``tanh(d / 2)``, and the best rival is softened to a log-sum so that it has a gradient.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize

from .._emissions.gaussian._algebra import multiply
from .._ragged import offsets_of
from .._survey import TrainingSet, by_class
from .._typing import Booleans, Floats, Integers
from .._wlrm import follow_priors, margins_of, typical_margin
from ._class_models import ClassModels
from ._mean_shifts import MeanShifts, aligned_sums

_TEMPERATURE = 0.25  # as a share of the typical margin
_STIFFNESS = 0.5  # the cost of a shift, in sequences that each lose what it takes from their class
_BEAM = 6.0  # a rival further than this from deciding a sequence keeps its score
_MAX_SUMS = 2**24
_MAX_STEPS = 25


def refine(estimator: Any, models: ClassModels, data: TrainingSet) -> ClassModels:
    """Return the models with their means moved to tell the classes apart."""
    emissions = models.model.emissions
    scores = models.scores(data.sequences, estimator.n_jobs).comparable
    weights = follow_priors(data.weights, data.labels, estimator.class_prior_)
    # Below one nat, a temperature would claim more than the likelihood itself does.
    margin = typical_margin(margins_of(scores, data.labels), weights)
    temperature = max(1.0, _TEMPERATURE * margin)
    with np.errstate(divide="ignore"):
        logits = scores / temperature + np.log(estimator.class_prior_)

    quadratics = MeanShifts.of(emissions)
    first_gaussian = emissions.first_component[models.first_state]
    n_sums = np.diff(first_gaussian) * quadratics.sums_per_gaussian
    contests = Contests.among(logits, data.labels, weights, n_sums)
    if len(contests.weights) == 0:
        return models
    sequences = data.sequences[contests.sequences]
    sums = aligned_sums(models, sequences, contests.classes, estimator.n_jobs)
    reach = _reach(models, data.survey.median_length, temperature)
    objective = Objective(contests, sums, quadratics, first_gaussian, reach, temperature)

    start, options = np.zeros(emissions.means.size), {"maxiter": _MAX_STEPS, "ftol": 1e-4}
    steps = minimize(objective.loss, start, jac=True, method="L-BFGS-B", options=options).x
    moved = replace(emissions, means=emissions.means + objective.shifts(steps))
    return replace(models, model=models.model._replace(emissions=moved))


def _reach(models: ClassModels, length: float, temperature: float) -> Floats:
    """Return each Gaussian's map from steps, which cost half their square, to shifts.

    A shift of one standard deviation takes half a nat from each frame that the Gaussian scores.
    """
    emissions, n_states = models.model.emissions, np.diff(models.first_state)
    n_frames = (length / n_states).repeat(n_states)[emissions.owners] * np.exp(
        emissions.log_weights
    )
    deviations = np.sqrt(temperature / (_STIFFNESS * np.maximum(n_frames, 1.0)))
    return deviations[:, None, None, None] * np.linalg.cholesky(emissions.covariances)


class Contests(NamedTuple):
    """The sequences that are close to being decided otherwise, and the classes entered for each.

    Entries are sorted by class.
    """

    weights: Floats  # (n_contests,)
    outsiders: Floats  # (n_contests,): the log-sum of the logits of the classes not entered
    contests: Integers  # (n_entries,): the contest of each entry
    sequences: Integers  # (n_entries,): its place in the training data
    classes: Integers  # (n_entries,)
    logits: Floats  # (n_entries,)
    is_true: Booleans  # (n_entries,)

    @classmethod
    def among(cls, logits: Floats, labels: Integers, weights: Floats, n_sums: Integers) -> Contests:
        """Pick the contests from (n_sequences, n_classes), at ``n_sums[class]`` for an entry."""
        slack = _BEAM - np.abs(margins_of(logits, labels))
        (rows,) = ((slack > 0) & (weights > 0)).nonzero()
        is_true = labels[rows, None] == np.arange(len(n_sums))
        rivals = np.where(is_true, -np.inf, logits[rows])
        enters = is_true | (rivals > (rivals.max(axis=1) - slack[rows])[:, None])

        stride = 1 + int(enters.sum(axis=0) @ n_sums) // _MAX_SUMS
        kept, kept_weights = _thin(labels[rows], weights[rows], stride)
        rows, enters = rows[kept], enters[kept]
        outsiders = np.logaddexp.reduce(rivals[kept], axis=1, where=~enters, initial=-np.inf)
        classes, contests = enters.T.nonzero()
        sequences = rows[contests]
        entries = sequences, classes, logits[sequences, classes], labels[sequences] == classes
        return cls(kept_weights, outsiders, contests, *entries)

    def judge(self, gains: Floats) -> tuple[float, Floats]:
        """Return the objective when the entries' logits gain this much, and its gradient."""
        logits, is_rival = self.logits + gains, ~self.is_true
        rivals = self.outsiders.copy()
        np.logaddexp.at(rivals, self.contests[is_rival], logits[is_rival])
        own = np.bincount(self.contests, logits * self.is_true)
        ratios = np.tanh((own - rivals) / 2)
        slopes = self.weights * (1 - ratios**2) / 2
        shares = np.exp(np.where(is_rival, logits - rivals[self.contests], 0.0))
        return float(self.weights @ ratios), np.where(is_rival, -shares, 1) * slopes[self.contests]


def _thin(labels: Integers, weights: Floats, stride: int) -> tuple[Integers, Floats]:
    """Keep one in ``stride`` of each class, weighted to stand for the rest."""
    if stride == 1:
        return np.arange(len(labels)), weights
    kept = np.concatenate([own[::stride] for own in by_class(labels)])
    before, after = (np.bincount(labels[k], weights[k])[labels[kept]] for k in (slice(None), kept))
    return kept, weights[kept] * before / after


@dataclass(frozen=True)
class Objective:
    """The weighted likelihood ratio less the cost of moving, as a function of a flat vector."""

    contests: Contests
    sums: list[tuple[int, Floats]]  # the entries' sums, in batches of one class
    quadratics: MeanShifts
    first_gaussian: Integers  # (n_classes + 1,)
    reach: Floats  # (n_gaussians, n_blocks, size, size)
    temperature: float

    def shifts(self, steps: Floats) -> Floats:
        return multiply(self.reach, steps.reshape(*self.quadratics.means.shape, 1))[..., 0]

    def loss(self, steps: Floats) -> tuple[float, Floats]:
        """Return the negated objective and its gradient."""
        shifts = self.shifts(steps)
        coefficients = self.quadratics.coefficients(shifts)
        gains = [sums @ self._of_class(coefficients, label) for label, sums in self.sums]
        value, slopes = self.contests.judge(np.concatenate(gains) / self.temperature)

        totals = np.zeros(coefficients.shape)
        edges = offsets_of(np.array([len(batch) for batch in gains]))
        for (label, sums), start in zip(self.sums, edges, strict=False):
            self._of_class(totals, label)[:] += slopes[start : start + len(sums)] @ sums
        by_shift = self.quadratics.gradient(shifts, totals) / self.temperature
        by_step = multiply(self.reach.mT, by_shift[..., None]).ravel()
        return float(steps @ steps / 2 - value), steps - by_step

    def _of_class(self, table: Floats, label: int) -> Floats:
        """View one class's rows of a table that has a row for each Gaussian, flat."""
        return table[self.first_gaussian[label] : self.first_gaussian[label + 1]].reshape(-1)
