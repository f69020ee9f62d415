"""What the classifiers that predict each frame from its past share."""

from __future__ import annotations

from numbers import Integral
from typing import ClassVar, TypeVar

import numpy as np
from scipy.special import logsumexp

from ..._data.scaling import Scaling
from ..._data.survey import Survey, TrainingSet
from ..._engine.structure import Structure, per_class_constraint
from ..._tables.errors import ErrorMeasure
from ..._tables.windows import Energy, WindowTable
from ..._utils.sklearn import Interval, StrOptions
from ..._utils.typing import Constraints, Integers
from ...trellis._topology import Topology
from ..base import BaseSequenceClassifier
from . import plan as auto

PredictorsT = TypeVar("PredictorsT", bound=WindowTable)


class PredictiveClassifier(BaseSequenceClassifier[PredictorsT]):
    """Scores a sequence by minus the cost of the errors along its best path."""

    _parameter_constraints: ClassVar[Constraints] = {
        **BaseSequenceClassifier._parameter_constraints,
        "order": per_class_constraint(smallest=0),
        "compress": ["boolean"],
        "error": [StrOptions({"euclidean", "whitened"})],
        "energy_feature": [Interval(Integral, 0, None, closed="left"), None],
    }
    _per_class_parameters: ClassVar[tuple[str, ...]] = ("n_states", "order")

    def _limits(self, name: str) -> dict[str, int]:
        return {"smallest": 0} if name == "order" else {}

    def _compresses(self) -> bool:
        return bool(self.compress) and self.error == "whitened" and self.energy_feature is None

    def _auto_n_states(self, survey: Survey, is_chain: bool) -> int:
        return auto.n_states(survey, is_chain, most=16)

    def _lags(self, survey: Survey, structure: Structure) -> list[Integers]:
        return [auto.lags(order, self.topology, survey) for order in structure["order"]]

    def _blank_measures(
        self, data: TrainingSet, topologies: list[Topology], is_diagonal: bool
    ) -> list[ErrorMeasure]:
        units, noise = data.survey.scaling.scale, None
        if self.error == "whitened":
            units, noise = np.ones_like(units), auto.error_noise(data)
        return [ErrorMeasure.blank(t.n_states, units, noise, is_diagonal) for t in topologies]

    def _tolerance(self, scaling: Scaling) -> float:
        """Return ``tol`` in the units of the scores."""
        unit = np.square(scaling.scale).mean() if self.error == "euclidean" else 1.0
        return float(self.tol * unit)

    def _energy(self, data: TrainingSet, scaling: Scaling) -> Energy | None:
        """Return the frame weighting, which is one on average over the first training set."""
        if self._is_warm():
            return self._models.model.emissions.energy
        if self.energy_feature is None:
            return None
        if self.energy_feature >= len(scaling.scale):
            raise ValueError(
                f"energy_feature={self.energy_feature}, but X has {len(scaling.scale)} features."
            )
        energy = Energy(int(self.energy_feature), float(scaling.scale[self.energy_feature]), 0.0)
        logs = [
            logsumexp(energy.log_weights(chunk), b=weights)
            for chunk, weights in auto.chunks(data.sequences, data.weights, scaling)
        ]
        offset = np.log(data.weights @ data.sequences.lengths) - logsumexp(logs)
        return energy._replace(offset=float(offset))

    @property
    def lags_(self) -> list[Integers]:
        """For each class, how far back each frame that it predicts from lies."""
        return [member.lags for member in self._models.model.emissions.members]

    @property
    def order_(self) -> Integers:
        """How many past frames each class predicts from."""
        return np.array([len(lags) for lags in self.lags_])
