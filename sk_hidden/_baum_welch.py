"""From nothing to full-sized Gaussian models: the prior, the first segments, the splits."""

import numpy as np

from ._emissions.gaussian import GaussianEmissions, Prior
from ._progress import progress
from ._segmentation import equal_segments
from ._sequences import Chunk
from ._survey import TrainingSet, by_class
from ._training import Guide, Model, expect
from ._typing import Floats, Integers
from ._workers import Workers

_PASSES_PER_SPLIT = 2
_VALUES_PER_CHUNK = 2**18
_MOST_PHASES = 16


def block_shape(n_features: int, covariance_type: str, has_past: bool) -> tuple[int, int]:
    """Return the number of blocks in a covariance, and their size."""
    width = n_features if covariance_type in ("full", "tied") else 1
    return n_features // width, width * (2 if has_past else 1)


def pooled_prior(
    data: TrainingSet, lags: Integers, covariance_type: str, strength: float, floor: float
) -> Prior:
    """Pool, for each lag, the covariance within equal segments of each class's sequences."""
    distinct = np.unique(lags)
    n_blocks, size = block_shape(data.sequences.n_features, covariance_type, bool(distinct[0]))
    identity = np.broadcast_to(np.eye(size), (len(distinct), n_blocks, size, size))
    prior = Prior(distinct, identity, strength, floor)
    n_phases = int(np.clip(data.survey.median_length // 4, 1, _MOST_PHASES))
    states = np.arange(n_phases)
    covariances = []
    for lag in distinct:
        phases = GaussianEmissions.blank(
            np.full(n_phases, lag), states, covariance_type, 0.0, prior
        )
        scorer, scatter, count = phases.scorer(states), 1e-3 * identity[0], 1e-3
        for own in by_class(data.labels[data.sample]):
            sequences, weights = data.sequences[data.sample[own]], data.weights[data.sample[own]]
            sums = phases.empty_statistics()
            for batch in sequences.batches(_VALUES_PER_CHUNK // (n_phases + n_blocks * size)):
                chunk = data.survey.scaling.pack(sequences[batch], lag)
                posteriors = _equal_posteriors(chunk, weights[batch], n_phases)
                sums += scorer.gather(chunk, scorer.evaluate(chunk)[1], posteriors)
            moments = phases.moments(sums)[-1]
            scatter = scatter + np.tensordot(moments.counts, moments.covariances, 1)
            count += moments.counts.sum()
        covariances.append(scatter / count)
    return prior._replace(covariances=np.array(covariances))


def _equal_posteriors(chunk: Chunk, weights: Floats, n_states: int) -> Floats:
    segments = equal_segments(chunk, n_states)
    return (segments[:, None] == np.arange(n_states)) * weights.repeat(chunk.lengths)[:, None]


def grow(
    model: Model, workers: Workers, n_mix: Integers, guide: Guide | None = None, verbose: int = 0
) -> Model:
    """Fit the model to a guide's segmentation, then split until each state has its ``n_mix``.

    Each group takes the same passes as it would alone, whatever sizes the others grow to.
    """
    n_groups = 1 + max(batch.group for batch in workers.batches)
    n_splits = np.zeros(n_groups, dtype=np.intp)
    for batch in workers.batches:
        own = int(n_mix[batch.states].max() - 1).bit_length()
        n_splits[batch.group] = max(n_splits[batch.group], own)

    statistics = expect(model, workers, guide=guide).statistics
    model = model.update(statistics)
    for remaining in progress(range(n_splits.max(), 0, -1), "Splitting", verbose):
        # Groups start late enough that all finish together; until then, one Gaussian waits.
        active = n_splits >= remaining
        for _ in range(_PASSES_PER_SPLIT):
            found = expect(model, workers, active)
            used = [groups[:, None] >= 0 for groups in found.groups]
            statistics = list(map(np.where, used, found.statistics, statistics))
            model = model.update(statistics)
        emissions = model.emissions
        counts = emissions.counts(statistics[0]) * used[0][:, 0]
        model = model._replace(emissions=emissions.split(counts, n_mix))
        copies = np.diff(model.emissions.first_component)
        statistics[0] = statistics[0][emissions.first_component[:-1].repeat(copies)]
    return model
