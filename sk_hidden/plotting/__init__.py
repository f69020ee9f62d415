"""Pictures of what a model has learned and why it decided. They need the ``plot`` extra."""

from ._alignment import AlignmentDisplay
from ._curves import SearchHistoryDisplay, TrainingCurveDisplay
from ._evidence import EvidenceDisplay
from ._state_graph import StateGraphDisplay

__all__ = [
    "AlignmentDisplay",
    "EvidenceDisplay",
    "SearchHistoryDisplay",
    "StateGraphDisplay",
    "TrainingCurveDisplay",
]
