"""Recognition of continuous streams: connected words, or connected gestures."""

from ._adaptation import adapt_by_group
from ._alignment import Alignment, Span, write_ctm
from ._lexicon import Lexicon
from ._metrics import word_error_rate
from ._ngram import NGramModel
from ._recognizer import ContinuousRecognizer
from ._spotter import Spotter
from ._spotting import Detection
from ._unit_search import search_unit_structures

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
