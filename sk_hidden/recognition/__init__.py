"""Recognition of continuous streams: connected words, or connected gestures."""

from .._online.spotter import Spotter
from .._online.spotting import Detection
from ._adaptation import adapt_by_group
from ._metrics import word_error_rate
from ._recognizer import ContinuousRecognizer
from ._structure_search import search_unit_structures
from .alignment._alignment import Alignment, Span, write_ctm
from .language._lexicon import Lexicon
from .language._ngram import NGramModel

__all__ = [
    "Alignment",
    "ContinuousRecognizer",
    "Detection",
    "Lexicon",
    "NGramModel",
    "Span",
    "Spotter",
    "adapt_by_group",
    "search_unit_structures",
    "word_error_rate",
    "write_ctm",
]
