"""Statistics that stand in for training sequences which are no longer at hand."""

from typing import Protocol, runtime_checkable

import numpy as np

from .._tables.gaussian import GaussianEmissions
from .._tables.product import ProductEmissions
from .._tables.protocol import EmissionTable
from .._utils.typing import Floats
from .class_models import ClassModels
from .model import Statistics


@runtime_checkable
class Recallable(Protocol):
    def implied_statistics(self, n_frames: Floats) -> Floats:
        """Return those of so many frames in each state, if they followed its density."""


def recalled(models: ClassModels[EmissionTable], n_sequences: Floats, length: float) -> Statistics:
    """Return what so many sequences of each class would add up to, if they followed its model.

    Each state is given an equal share of the frames.
    """
    model, n_states = models.model, models.layout.n_states
    statistics = model.empty_statistics()
    n_frames = (n_sequences * length / n_states).repeat(n_states)
    if model.transitions:
        arcs = np.exp(model.transitions.log_probabilities) * n_frames[models.layout.sources]
        statistics["transitions"][:, 0] = arcs
    if model.starts:
        starts = np.exp(model.starts.log_probabilities) * n_sequences.repeat(n_states)
        statistics["starts"][:, 0] = starts
    return statistics | {"emissions": _implied(model.emissions, n_frames)}


def _implied(table: EmissionTable, n_frames: Floats) -> Floats:
    if isinstance(table, Recallable):
        return table.implied_statistics(n_frames)
    if isinstance(table, ProductEmissions):
        return table.together(_implied(factor, n_frames) for factor in table.tables)
    statistics = table.empty_statistics()
    if isinstance(table, GaussianEmissions):
        monomials = table.monomials(2 if table.history else 1)
        sums, means = statistics[:, -monomials.size :], table.means
        sums[:, 0], sums[:, monomials.values] = 1.0, means
        sums[:, monomials.products] = table.spreads + means[..., None] * means[..., None, :]
        sums *= (np.exp(table.log_weights) * n_frames[table.owners])[:, None]
    return statistics
