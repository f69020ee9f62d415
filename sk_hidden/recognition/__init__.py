"""Recognition of continuous streams: connected words, or connected gestures."""

from ._lexicon import Lexicon
from ._ngram import NGramModel

__all__ = ["Lexicon", "NGramModel"]
