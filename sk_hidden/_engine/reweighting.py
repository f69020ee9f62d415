"""``criterion="wlrm"`` for symbols and counts: one step along the criterion's slope.

Each sequence that held-out scores find doubtful counts for more in its own class, and is taken
away from the rivals that threaten it. The tables are then estimated as usual, so that they stay
smoothed and normalised. In cross-validation on five sets of symbols, a longer step did no better.
"""

from dataclasses import replace

import numpy as np

from .._data.survey import TrainingSet
from .._tables.gaussian import GaussianEmissions
from .._tables.product import ProductEmissions
from .._tables.protocol import EmissionTable
from .._utils.typing import Floats, Integers
from .accumulator import expect
from .building import GenerativeModels
from .discriminative import Competitors, logits_of, refine
from .held_out import HeldOut
from .workers import worker_pool

_LEAST_SHARE_KEPT = 0.5  # of any count, whatever rivals would take from it


def refine_each_family(
    models: GenerativeModels,
    data: TrainingSet,
    held_out: HeldOut,
    priors: Floats,
    n_jobs: int | None,
) -> GenerativeModels:
    """Reweigh the tables of symbols and counts, and move the means of any Gaussians beside them."""
    emissions, tables = models.model.emissions, []
    if (statistics := _reweighed_statistics(models, data, held_out, priors, n_jobs)) is None:
        return models
    if not isinstance(emissions, ProductEmissions):
        is_discrete = data.columns[0].kind != "real"
        return _holding(models, emissions.update(statistics)) if is_discrete else models
    for (features, table), own in zip(emissions.factors, emissions.apart(statistics), strict=True):
        if data.columns[features[0]].kind != "real":
            table = table.update(own)
        elif isinstance(table, GaussianEmissions):
            alone = replace(_holding(models, table), scaling=models.scaling.take(features))
            table = refine(
                alone, data.of_features(features), held_out, priors, n_jobs
            ).model.emissions
        tables.append(table)
    return _holding(models, emissions.with_tables(tables))


def _holding(models: GenerativeModels, emissions: EmissionTable) -> GenerativeModels:
    return replace(models, model=replace(models.model, emissions=emissions))


def _reweighed_statistics(
    models: GenerativeModels,
    data: TrainingSet,
    held_out: HeldOut,
    priors: Floats,
    n_jobs: int | None,
) -> Floats | None:
    """Return the states' statistics under the new weights, unless no sequence is in doubt."""

    def statistics(rows: Integers, classes: Integers, weights: Floats) -> Floats:
        batches = models.batches(data.sequences[rows], classes, weights)
        with worker_pool(batches, models.scaling, models.model.history, n_jobs) as workers:
            return expect(models.model, workers).statistics["emissions"]

    logits, weights, _ = logits_of(held_out, data, priors)
    competitors = Competitors.among(
        logits, held_out.labels, weights, np.zeros(len(priors), np.intp)
    )
    if len(rows := held_out.rows[competitors.rows]) == 0:
        return None
    _, own_slopes, rival_slopes = competitors.judge(np.zeros(1), np.zeros(1))
    raised = data.weights + np.bincount(rows, own_slopes, len(data.weights))
    kept = statistics(np.arange(len(raised)), data.labels, raised)
    taken = statistics(rows[competitors.entered], competitors.rivals, -rival_slopes)
    return np.maximum(kept - taken, _LEAST_SHARE_KEPT * kept)
