"""The sentences that the decoder would mistake for an utterance's own."""

from typing import NamedTuple

import numpy as np

from ..._utils.typing import Floats
from ..alignment._transcripts import Segments
from ..language._text import SILENCE, Word
from ..search._lattice import Lattice
from ..search._transcriber import Transcriber
from ._corpus import Corpus
from ._segmental import arcs_along


class Competition(NamedTuple):
    """An utterance's own path, and then those of its rivals."""

    utterance: int
    paths: list[Segments]
    head_starts: Floats  # (n_rivals,): its lead over each rival, from arcs and words alone


def find_rivals(
    transcriber: Transcriber, corpus: Corpus, references: list[Segments | None], n_best: int
) -> list[Competition]:
    """Decode the corpus. A sentence that sounds just as the transcript does is no rival."""
    model, settings = transcriber.decoder.language_model, transcriber.settings
    acoustic, inventory = transcriber.acoustic, transcriber.acoustic.inventory
    is_sound = np.array(
        [unit != SILENCE for unit in inventory.phones] + [False] * len(inventory.glides)
    )

    def sounds(path: Segments) -> list[int]:
        return path.units[is_sound[path.units]].tolist()

    def language_score(words: list[Word]) -> float:
        return settings.lm_scale * model.score(words) - settings.word_penalty * len(words)

    def read(lattice: Lattice) -> list[tuple[list[Word], Segments]]:
        return [(found.words, lattice.segments(rows)) for found, rows in lattice.n_best(n_best)]

    competitions = []
    for index, heard in enumerate(transcriber.from_lattices(read, corpus.utterances)):
        said, reference = corpus.transcripts[index], references[index]
        if reference is None or not all(word in model.index for word in said):
            continue
        own = sounds(reference)
        if rivals := [
            (words, path) for words, path in heard if words != said and sounds(path) != own
        ]:
            sentences, paths = zip((said, reference), *rivals, strict=True)
            scores = np.array(list(map(language_score, sentences)))
            arcs = transcriber.decoder.scorers.arc_scores(
                acoustic.pack(corpus.utterances[index : index + 1])
            )
            rows = np.arange(1, len(reference.states)) % len(arcs)  # fixed arcs have a single row
            scores += [arcs[rows, arcs_along(path, acoustic)].sum() for path in paths]
            competitions.append(Competition(index, list(paths), scores[0] - scores[1:]))
    return competitions
