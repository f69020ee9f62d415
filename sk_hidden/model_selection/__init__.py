"""Choosing each class's structure by the weighted likelihood ratio."""

from ._scoring import wlrm_score, wlrm_scorer
from ._search import GeneticStructureSearchCV

__all__ = ["GeneticStructureSearchCV", "wlrm_score", "wlrm_scorer"]
