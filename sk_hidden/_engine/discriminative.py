"""``criterion="wlrm"``: moving the Gaussians' means up the weighted likelihood ratio.

The margins are those of held-out scores, since on a small set training makes almost no errors.
They are divided by a temperature of ``a / 2`` and given their log priors. In those units eq. 3 is
``tanh(d / 2)``, and the best rival is softened to a log-sum so that it has a gradient.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from .._data.survey import TrainingSet
from .._tables.gaussian.algebra import multiply
from .._utils.ragged import by_class
from .._utils.typing import Floats, Integers
from .class_models import ClassModels
from .held_out import HeldOut
from .mean_shifts import AlignedSums, MeanShifts
from .wlrm import follow_priors, margins_of, resolve_saturation

# The first four were chosen by cross-validation on the training parts of 20 data sets.
_LENIENCE = 2.0  # in logits
_STIFFNESS = 0.05  # the cost of a shift, in sequences that each lose what it takes from their own
_MAX_STEPS = 12
_MOST_WARMING = 4.0
_BEAM = 6.0  # a rival further than this from deciding a sequence keeps its score
_MAX_SUMS = 2**24


def refine(
    models: ClassModels, data: TrainingSet, held_out: HeldOut, priors: Floats, n_jobs: int | None
) -> ClassModels:
    """Return the models with their means moved to tell the classes apart."""
    emissions = models.model.emissions
    sequences, labels = data.sequences[held_out.rows], held_out.labels
    logits, weights, temperature = logits_of(held_out, data, priors, held_out.score_per_log_odds)
    if (logits.argmax(axis=1) == labels).all():  # wider margins would only trade on accidents
        return models
    # With many means for each sequence, close calls would be memorised. So only errors pull hard.
    freedom = emissions.means.size / (emissions.means.size + weights.sum())
    logits[np.arange(len(labels)), labels] += _LENIENCE * freedom

    quadratics = MeanShifts.of(emissions)
    n_sums = np.diff(emissions.first_component[models.first_state]) * quadratics.sums_per_gaussian
    competitors = Competitors.among(logits, labels, weights, n_sums)
    competitors = competitors._replace(persistence=1 - freedom / 2)
    if len(competitors.rows) == 0:
        return models
    sequences, labels = sequences[competitors.rows], labels[competitors.rows]
    objective = Objective(
        competitors,
        AlignedSums.gather(models, sequences, labels, n_jobs),
        AlignedSums.gather(models, sequences[competitors.entered], competitors.rivals, n_jobs),
        quadratics,
        _reach(models, data.survey.median_length, temperature),
        temperature,
        1 - freedom,
    )
    start, options = np.zeros(emissions.means.size), {"maxiter": _MAX_STEPS, "ftol": 1e-4}
    steps = minimize(objective.loss, start, jac=True, method="L-BFGS-B", options=options).x
    moved = replace(emissions, means=emissions.means + objective.shifts(steps))
    return replace(models, model=replace(models.model, emissions=moved))


def logits_of(
    held_out: HeldOut, data: TrainingSet, priors: Floats, warmest: float = 0.0
) -> tuple[Floats, Floats, float]:
    """Return the held-out scores in the criterion's units, their weights, and the temperature."""
    labels, scores = held_out.labels, held_out.scores
    weights = follow_priors(data.weights[held_out.rows], labels, priors)
    saturation = resolve_saturation("auto", margins_of(scores, labels), weights)
    temperature = max(1.0, saturation.a / 2)  # any less would claim more than the likelihood does
    # Where the classes overlap, even a typical margin is weak evidence beside the priors.
    temperature = float(np.clip(warmest, temperature, _MOST_WARMING * temperature))
    with np.errstate(divide="ignore"):
        return scores / temperature + np.log(priors), weights, temperature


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


class Competitors(NamedTuple):
    """The sequences that could be decided otherwise, and the rivals entered for each.

    Sequences are sorted by their true class, and entries by their rival.
    """

    rows: Integers  # (n_sequences,): the sequence's row in the table of logits
    weights: Floats
    own_logits: Floats
    outsiders: Floats  # the log-sum of the logits of the rivals that aren't entered
    entered: Integers  # (n_entries,): the sequence that each rival is entered for
    rivals: Integers
    rival_logits: Floats
    # Eq. 3 gives up on a bad error, and so on a rare class that overlaps a common one. This share
    # of the objective is the log probability of the true class instead, which never gives up.
    persistence: float = 0.0

    @classmethod
    def among(
        cls, logits: Floats, labels: Integers, weights: Floats, n_sums: Integers
    ) -> Competitors:
        """Pick from (n_sequences, n_classes), knowing how many sums each class's sequences keep."""
        slack = _BEAM - np.abs(margins_of(logits, labels))
        (rows,) = ((slack > 0) & (weights > 0)).nonzero()
        rows = rows[labels[rows].argsort(kind="stable")]
        others = np.where(labels[rows, None] == np.arange(len(n_sums)), -np.inf, logits[rows])
        enters = others >= (others.max(axis=1) - slack[rows])[:, None]

        stride = 1 + int(n_sums[labels[rows]].sum() + enters.sum(axis=0) @ n_sums) // _MAX_SUMS
        kept, kept_weights = _thin(labels[rows], weights[rows], stride)
        rows, others, enters = rows[kept], others[kept], enters[kept]
        outsiders = np.logaddexp.reduce(others, axis=1, where=~enters, initial=-np.inf)
        rivals, entered = enters.T.nonzero()
        own_logits, rival_logits = logits[rows, labels[rows]], others[entered, rivals]
        return cls(rows, kept_weights, own_logits, outsiders, entered, rivals, rival_logits)

    def judge(self, own_gains: Floats, rival_gains: Floats) -> tuple[float, Floats, Floats]:
        """Return the objective when the logits gain this much, and its slope by each gain."""
        rival_logits, pooled = self.rival_logits + rival_gains, self.outsiders.copy()
        np.logaddexp.at(pooled, self.entered, rival_logits)
        margins, kept = self.own_logits + own_gains - pooled, 1 - self.persistence
        ratios = np.tanh(margins / 2)
        values = kept * ratios - self.persistence * np.logaddexp(0, -margins)
        slopes = self.weights * (1 - ratios) * (1 + kept * ratios) / 2
        shares = np.exp(rival_logits - pooled[self.entered])
        return float(self.weights @ values), slopes, -shares * slopes[self.entered]


def _thin(labels: Integers, weights: Floats, stride: int) -> tuple[Integers, Floats]:
    """Keep one in ``stride`` of each class, weighted to stand for the rest."""
    if stride == 1:
        return np.arange(len(labels)), weights
    kept = np.concatenate([own[::stride] for own in by_class(labels)])
    before, after = (np.bincount(labels[k], weights[k])[labels[kept]] for k in (slice(None), kept))
    return kept, weights[kept] * before / np.where(after > 0, after, 1)


class Objective(NamedTuple):
    """The weighted likelihood ratio less the cost of moving, as a function of a flat vector.

    With its alignment held still, a class loses score by any large move. The true class is
    charged for that. A rival would find another alignment, and with many Gaussians a good one, so
    it is charged only the share ``rival_curvature``.
    """

    competitors: Competitors
    own_sums: AlignedSums
    rival_sums: AlignedSums
    quadratics: MeanShifts
    reach: Floats  # (n_gaussians, n_blocks, size, size)
    temperature: float
    rival_curvature: float

    def shifts(self, steps: Floats) -> Floats:
        return multiply(self.reach, steps.reshape(*self.quadratics.means.shape, 1))[..., 0]

    def loss(self, steps: Floats) -> tuple[float, Floats]:
        """Return the negated objective and its gradient."""
        shifts, quadratics = self.shifts(steps), self.quadratics
        exact = quadratics.coefficients(shifts)
        lenient = quadratics.coefficients(shifts, self.rival_curvature)
        value, own_slopes, rival_slopes = self.competitors.judge(
            self.own_sums.gains(exact) / self.temperature,
            self.rival_sums.gains(lenient) / self.temperature,
        )
        by_shift = quadratics.gradient(shifts, self.own_sums.total(own_slopes, exact.shape))
        rival_total = self.rival_sums.total(rival_slopes, exact.shape)
        by_shift += quadratics.gradient(self.rival_curvature * shifts, rival_total)
        by_step = multiply(self.reach.mT, by_shift[..., None]).ravel() / self.temperature
        return float(steps @ steps / 2 - value), steps - by_step
