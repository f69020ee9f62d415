"""Pictures of what a model has learned and why it decided. They need the ``plot`` extra."""

from ._alignment import AlignmentDisplay
from ._curves import SearchHistoryDisplay, TrainingCurveDisplay
from ._evidence import EvidenceDisplay
from ._forecast import ForecastDisplay
from ._state_graph import StateGraphDisplay
from ._tagging import TaggingDisplay

__all__ = [
    "AlignmentDisplay",
    "EvidenceDisplay",
    "ForecastDisplay",
    "SearchHistoryDisplay",
    "StateGraphDisplay",
    "TaggingDisplay",
    "TrainingCurveDisplay",
]
