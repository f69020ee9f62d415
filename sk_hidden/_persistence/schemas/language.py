"""Lexicons and language models."""

from collections.abc import Mapping

import numpy as np

from ..._utils.schema import Schema, are_within, floats, instance, integers, list_of, record
from ...recognition import Lexicon, NGramModel
from ...recognition.language._trie import Level


def _has_sound_indices(model: NGramModel) -> bool:
    """The contexts of each order are the entries of the one before, and are sorted."""
    edges = np.cumsum([0, 1, *(len(level.contexts) for level in model.levels)])
    return all(
        are_within(level.contexts, low, high)
        and (np.diff(level.contexts) >= 0).all()
        and are_within(level.last_words, 0, len(model.words))
        for level, low, high in zip(model.levels, edges, edges[1:], strict=False)
    )


Schema("lexicon", Lexicon, {"pronunciations": instance(Mapping)}, role="document")
Schema(
    "ngram-level",
    Level,
    {
        "contexts": integers("n_grams"),
        "last_words": integers("n_grams"),
        "log_probs": floats("n_grams"),
        "backoffs": floats("n_grams"),
    },
)
Schema(
    "ngram-model",
    NGramModel,
    {"words": instance(tuple), "levels": list_of(record(Level).apart("n_grams"))},
    role="document",
    checks={
        "every word has a unigram": lambda model: len(model.levels[0].contexts) == len(model.words),
        "the contexts and words are in range and in order": _has_sound_indices,
    },
)
