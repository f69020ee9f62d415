"""What the classifiers share whose states may also emit symbols and counts."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..._data.columns import Column, ColumnRequest, Columns, Kind
from ..._data.survey import Survey, TrainingSet, is_sparse_record
from ..._data.validation import fitted_columns
from ..._engine.building import GenerativeModels, Outcome, retrain
from ..._engine.held_out import HeldOut
from ..._engine.reweighting import refine_each_family
from ..._engine.structure import make_topologies
from ..._tables.families import FAMILIES, column_request
from ..._tables.protocol import EmissionTable
from ..._utils.sklearn import StrOptions
from ..._utils.typing import Array, Constraints, Floats, Integers
from ..base import Candidate, Tried
from .base import GaussianClassifier
from .symbol_shapes import Shape, ShapeSearch


class AnyFamilyClassifier(GaussianClassifier):
    """A classifier with the parameter ``emissions``."""

    _parameter_constraints: ClassVar[Constraints] = {
        **GaussianClassifier._parameter_constraints,
        "emissions": [StrOptions({"auto", *FAMILIES}), Mapping, list, tuple, np.ndarray],
    }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _column_request(self) -> ColumnRequest:
        return column_request(self.emissions)

    def _limits(self, name: str) -> dict[str, int]:
        """Gaussians need a past frame to pair with, but a symbol can do without."""
        return {"smallest": 0} if name == "lag" and self._kinds() == {"symbol"} else {}

    def _kinds(self) -> set[Kind]:
        return {column.kind for column in fitted_columns(self) or (Column(),)}

    def _auto_n_states(self, survey: Survey, is_chain: bool) -> int:
        if self._is_warm() and self._kinds() == {"symbol"}:
            return int(self.n_states_.max())  # what held-out scores chose for the other classes
        return super()._auto_n_states(survey, is_chain)

    def _candidates(self, data: TrainingSet) -> Iterator[Candidate]:
        is_free = _is_auto(self.n_states) and _is_auto(self.topology)
        if not (is_free and "real" in self._kinds() and is_sparse_record(data)):
            yield from super()._candidates(data)
            return
        # Most statistics are then expectations under the model itself, so held-out scores
        # flatter a large one and can choose only among small ones.
        data = data._replace(survey=data.survey._replace(order=1.0))
        structure = self._shape(data, np.arange(data.n_classes)).structure
        for n_states in (1, 2):
            topologies = make_topologies("linear", structure["n_states"], n_states, data)
            yield Candidate(data, topologies, structure, handicap=1.0)

    def _choose(self, data: TrainingSet, wanted: Integers) -> Tried[EmissionTable]:
        has_mask = not isinstance(self.topology, str)
        if self._kinds() != {"symbol"} or has_mask or not _is_auto(self.n_states):
            return super()._choose(data, wanted)
        orders = [True, False] if _is_auto(self.topology) else [self.topology != "ergodic"]
        search = ShapeSearch(self._try_shape, orders, _is_auto(getattr(self, "lag", 0)))
        return search.best(data, wanted)

    def _try_shape(self, data: TrainingSet, shape: Shape, wanted: Integers) -> Tried[EmissionTable]:
        data = data._replace(survey=data.survey._replace(order=float(shape.is_chain)))
        structure = self._shape(data, np.arange(data.n_classes)).structure
        if _is_auto(getattr(self, "lag", 0)):
            structure["lag"] = [shape.lag] * data.n_classes
        topologies = make_topologies(self.topology, structure["n_states"], shape.n_states, data)
        return self._try(Candidate(data, topologies, structure), wanted)

    def _refine(
        self, models: GenerativeModels, data: TrainingSet, held_out: HeldOut
    ) -> GenerativeModels:
        if fitted_columns(self) is None:
            return super()._refine(models, data, held_out)
        return refine_each_family(models, data, held_out, self.class_prior_, self.n_jobs)

    def _train_further(
        self, models: GenerativeModels, data: TrainingSet, n_absent: Floats
    ) -> Outcome[EmissionTable]:
        return retrain(models, data, self._schedule, n_absent)

    def _fitted_columns(self) -> Columns:
        check_is_fitted(self)
        return fitted_columns(self) or (Column(),) * self.n_features_in_

    @property
    def emissions_(self) -> list[str]:
        """The family of each feature."""
        return [column.family for column in self._fitted_columns()]

    @property
    def symbols_(self) -> list[Array | None]:
        """The symbols that each feature had in training, or None if it is not categorical."""
        return [column.symbols for column in self._fitted_columns()]


def _is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"
