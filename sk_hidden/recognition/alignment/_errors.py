"""Word error rate."""

import numpy as np

from ..._utils.extras import require
from ..._utils.typing import Integers
from ..language._text import Transcripts, Word, read_utterances


def word_error_rate(y_true: Transcripts, y_pred: Transcripts) -> float:
    """Count substitutions, deletions and insertions, for each word said. Needs ``speech`` extra.

    Parameters
    ----------
    y_true, y_pred : list of transcripts
        What was said and what was heard, each a list of words or a string. If the lines of both
        carry Sphinx's or Kaldi's utterance ids, the same in each, they are paired by id.

    Returns
    -------
    float
        The errors in all the utterances, over the words in all of ``y_true``.

    Examples
    --------
    >>> from sk_hidden.recognition import word_error_rate
    >>> word_error_rate(["turn left now", "stop"], ["turn right now", "stop it"])
    0.5
    """
    (said, said_ids), (heard, heard_ids) = read_utterances(y_true), read_utterances(y_pred)
    if said_ids and heard_ids and said_ids != heard_ids and sorted(said_ids) == sorted(heard_ids):
        by_id = dict(zip(heard_ids, heard, strict=True))
        heard = [by_id[name] for name in said_ids]
    if len(said) != len(heard):
        raise ValueError(f"There are {len(said)} transcripts for {len(heard)} utterances.")
    if not any(said):
        raise ValueError("The transcripts have no words, so there is no rate.")
    return float(count_word_errors(said, heard).sum() / sum(map(len, said)))


def count_word_errors(said: list[list[Word]], heard: list[list[Word]]) -> Integers:
    """Return each utterance's substitutions, deletions and insertions together."""
    codes: dict[Word, str] = {}

    def spell(words: list[Word]) -> str:
        # jiwer reads text, but a label may be a number or hold a space.
        return " ".join(codes.setdefault(word, str(len(codes))) for word in words)

    jiwer = require("jiwer", "speech")
    found = (jiwer.process_words(*map(spell, pair)) for pair in zip(said, heard, strict=True))
    return np.array([own.substitutions + own.deletions + own.insertions for own in found])
