"""What is learned from all the training data before any model, whatever its structure."""

from .ranges import thinned
from .training_set import Survey, TrainingSet

__all__ = ["Survey", "TrainingSet", "thinned"]
