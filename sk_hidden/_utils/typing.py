"""Names for the array types that cross the package's seams."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Integers = NDArray[np.integer[Any]]
Booleans = NDArray[np.bool_]

# What users bring really can be anything: its layout is found out, and checked, when it arrives.
SequencesLike = Any
Label = Any  # a class's name
Estimator = Any  # scikit-learn's have no common type that says which methods they have
Seed = int | np.random.RandomState | None
PerClass = int | str | Mapping[Label, int | str] | ArrayLike  # a number, "auto", or one a class
Priors = str | Mapping[Label, float] | ArrayLike
Constraints = dict[str, list[object]]  # scikit-learn's table of what each parameter may be
