"""What is learned from all the training data before any model, whatever its structure."""

from .noise import ColumnNoise, is_sparse_record, is_unevenly_observed, redundant_columns
from .ranges import thinned
from .training_set import Survey, TrainingSet

__all__ = [
    "ColumnNoise",
    "Survey",
    "TrainingSet",
    "is_sparse_record",
    "is_unevenly_observed",
    "redundant_columns",
    "thinned",
]
