"""Word error rate."""

from typing import Any

from .._utils.extras import require
from .language._text import Word, as_transcripts


def word_error_rate(y_true: Any, y_pred: Any) -> float:
    """Count substitutions, deletions and insertions, for each word said. Needs ``speech`` extra.

    Parameters
    ----------
    y_true, y_pred : list of transcripts
        What was said and what was heard, each a list of words or a string.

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
    said, heard = as_transcripts(y_true), as_transcripts(y_pred)
    if len(said) != len(heard):
        raise ValueError(f"There are {len(said)} transcripts for {len(heard)} utterances.")
    if not any(said):
        raise ValueError("The transcripts have no words, so there is no rate.")
    codes: dict[Word, str] = {}

    def spell(words: list[Word]) -> str:
        # jiwer reads text, but a label may be a number or hold a space.
        return " ".join(codes.setdefault(word, str(len(codes))) for word in words)

    return float(require("jiwer", "speech").wer(list(map(spell, said)), list(map(spell, heard))))
