"""Growing mixtures from a first segmentation."""

from dataclasses import replace

import numpy as np

from .._tables.protocol import EmissionsT, MixtureTable
from .._utils.progress import progress
from .._utils.typing import Integers
from .accumulator import Guide, expect
from .model import Model
from .second_start import SecondStart
from .workers import Workers

_PASSES_PER_SPLIT = 2


def grow(
    model: Model[EmissionsT],
    workers: Workers,
    n_mix: Integers,
    guide: Guide | None = None,
    verbose: int = 0,
    second: SecondStart | None = None,
) -> Model[EmissionsT]:
    """Fit the model to a guide's segmentation, then split until each state has its ``n_mix``.

    Each group takes the same passes as it would alone, whatever sizes the others grow to.
    """
    n_groups = 1 + max(batch.group for batch in workers.batches)
    n_splits = np.zeros(n_groups, dtype=np.intp)
    for batch in workers.batches:
        own = int(n_mix[batch.states].max() - 1).bit_length()
        n_splits[batch.group] = max(n_splits[batch.group], own)

    found = expect(model, workers, guide=guide)
    statistics = second.race(model, workers, found) if second else found.statistics
    model = model.update(statistics)
    for remaining in progress(range(n_splits.max(), 0, -1), "Splitting", verbose):
        # Groups that need fewer splits join in later rounds, so all reach full size together.
        active = n_splits >= remaining
        for _ in range(_PASSES_PER_SPLIT):
            found = expect(model, workers, active)
            statistics = found.choose(active, found.statistics, statistics)
            model = model.update(statistics)
        assert isinstance(model.emissions, MixtureTable)
        is_fed = found.groups["emissions"] >= 0
        emissions, rows = model.emissions.grown(statistics["emissions"], is_fed, n_mix)
        model = replace(model, emissions=emissions)
        statistics["emissions"] = statistics["emissions"][rows]
    return model
