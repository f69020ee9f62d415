"""Whether a language model and a lexicon speak of the same words."""

from ._ngram import NGramModel
from ._text import Word, is_filler


def check_shared_words(shared: list[Word], language_model: NGramModel, listed: list[Word]) -> None:
    """Refuse a language model that leaves nothing to recognise but noises and unknown words."""
    spoken = [word for word in language_model.words if not is_filler(word)]
    if not shared or (spoken and all(map(is_filler, shared))):
        example = next((word for word in listed if not is_filler(word)), listed[0])
        raise ValueError(
            f"No word of the language model, such as {(spoken or language_model.words)[-1]!r}, is "
            f"also a word of the units or the lexicon, such as {example!r}. Case matters."
        )
    # Numbers and a few names match even when the cases don't.
    known, folded = set(listed), {str(word).lower() for word in listed}
    miscased = [word for word in spoken if word not in known and str(word).lower() in folded]
    if len(miscased) > 2 * len(shared):
        raise ValueError(
            f"Most words of the language model, such as {miscased[0]!r}, are in another case than "
            "those of the units or the lexicon. Case matters."
        )
