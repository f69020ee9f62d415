"""States that emit a symbol, given the symbols before it."""

from .plan import CATEGORICAL
from .table import CategoricalEmissions

__all__ = ["CATEGORICAL", "CategoricalEmissions"]
