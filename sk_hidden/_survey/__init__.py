"""What is learned from all the training data before any model, whatever its structure."""

from ._ranges import thinned
from ._training_set import Survey, TrainingSet

__all__ = ["Survey", "TrainingSet", "thinned"]
