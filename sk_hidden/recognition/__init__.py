"""Recognition of continuous streams: connected words, or connected gestures."""

from .._online.spotter import Spotter
from .._online.spotting import Detection
from ._adaptation import adapt_by_group
from ._recognizer import ContinuousRecognizer
from ._structure_search import UnitSearchResult, search_unit_structures
from .alignment._alignment import Alignment, Span, write_ctm
from .alignment._errors import word_error_rate
from .language._lexicon import Lexicon
from .language._ngram import NGramModel
from .search._lattice import Hypothesis

__all__ = [
    "Alignment",
    "ContinuousRecognizer",
    "Detection",
    "Hypothesis",
    "Lexicon",
    "NGramModel",
    "Span",
    "Spotter",
    "UnitSearchResult",
    "adapt_by_group",
    "search_unit_structures",
    "word_error_rate",
    "write_ctm",
]
