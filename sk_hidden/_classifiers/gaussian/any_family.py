"""What the classifiers share whose states may also emit symbols and counts."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..._data.columns import Column, ColumnRequest, Columns
from ..._data.validation import fitted_columns
from ..._tables.families import FAMILIES, column_request
from ..._utils.sklearn import StrOptions
from ..._utils.typing import Array
from .base import GaussianClassifier


class AnyFamilyClassifier(GaussianClassifier):
    """A classifier with the parameter ``emissions``."""

    _parameter_constraints: ClassVar[dict[str, list[object]]] = {
        **GaussianClassifier._parameter_constraints,
        "emissions": [StrOptions({"auto", *FAMILIES}), Mapping, list, tuple, np.ndarray],
    }

    def _column_request(self) -> ColumnRequest:
        return column_request(self.emissions)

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
