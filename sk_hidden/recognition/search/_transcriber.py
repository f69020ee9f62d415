"""A fitted recogniser's work, on utterances that have already been checked."""

import math
import sys
import warnings
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from ..._data.sequences import Sequences
from ..._utils.threads import ordered_map, serial_blas
from ..alignment._alignment import align_units
from ..alignment._transcripts import Segments
from ..language._text import Word
from ..units._acoustic import AcousticModel
from ..units._inventory import distinct_words, pronounce
from ._beam import Settings
from ._decoder import Decoder
from ._lattice import Lattice

Result = TypeVar("Result")

# Chosen by cross-validation on AN4's training speakers, and on connected pen strokes.
_WEIGHT_PER_NOISE = 0.7
_BEAM_PER_WEIGHT, _BEAM_PER_DEFICIT = 6.0, 0.5
_RIVAL_BEAM_PER_WEIGHT = 8.0
_UNMEASURED_WEIGHT_PER_VALUE = 0.4  # for a model from release 0.1, whose file has no scales


def usual_weight(acoustic: AcousticModel) -> float:
    """How many nats of the frames' scores are worth one of a true log probability."""
    if acoustic.scales is None:
        n_values = len(acoustic.scaling.center) * getattr(
            acoustic.model.emissions, "frames_per_score", 1
        )
        return max(1.0, _UNMEASURED_WEIGHT_PER_VALUE * n_values)
    return max(1.0, _WEIGHT_PER_NOISE * acoustic.scales.noise)


def search_settings(
    acoustic: AcousticModel,
    lm_weight: float | str = "auto",
    word_penalty: float = 0.0,
    beam: float | str | None = "auto",
    max_active: int = 5000,
) -> Settings:
    """Resolve a recogniser's decoding parameters."""
    usual = usual_weight(acoustic)
    weight = usual if lm_weight == "auto" else float(lm_weight)
    if beam == "auto":
        beam = _BEAM_PER_WEIGHT * max(weight, usual) + abs(word_penalty)
        beam += _BEAM_PER_DEFICIT * (acoustic.scales.deficit if acoustic.scales else 3 * usual)
    width = math.inf if beam is None else float(beam)
    most = int(max_active) if width < math.inf else sys.maxsize
    return Settings(weight * math.log(10), float(word_penalty), width, most)


class Transcriber(NamedTuple):
    """A decoder, how it searches, and on how many threads."""

    decoder: Decoder
    settings: Settings
    n_jobs: int | None

    @property
    def acoustic(self) -> AcousticModel:
        return self.decoder.acoustic

    def predict(self, utterances: Sequences) -> list[list[Word]]:
        return self._map(Lattice.best_words, utterances, self.settings)

    def from_lattices(
        self, read: Callable[[Lattice], Result], utterances: Sequences
    ) -> list[Result]:
        """Search each utterance, keeping the rivals too, and read something off its lattice."""
        rival_beam = _RIVAL_BEAM_PER_WEIGHT * usual_weight(self.acoustic)
        return self._map(read, utterances, self.settings._replace(rival_beam=rival_beam))

    def align(
        self, utterances: Sequences, transcripts: list[list[Word]], tax_silence: bool = False
    ) -> list[Segments | None]:
        """Return each utterance's path through its transcript, or None and a warning."""
        if len(transcripts) != len(utterances):
            raise ValueError(f"y has {len(transcripts)} transcripts for {len(utterances)} in X.")
        acoustic, lexicon = self.acoustic, self.decoder.lexicon
        for word, index in distinct_words(transcripts, lexicon).items():
            if not pronounce(word, lexicon, acoustic.inventory):
                raise ValueError(f"{word!r}, in transcript {index}, needs a unit never trained.")
        paths = align_units(acoustic, lexicon, utterances, transcripts, self.n_jobs, tax_silence)
        warn_too_short(paths)
        return paths

    @serial_blas
    def _map(
        self, read: Callable[[Lattice], Result], utterances: Sequences, settings: Settings
    ) -> list[Result]:
        def decode(index: int) -> Result:
            return read(self.decoder.decode(utterances[index : index + 1], settings))

        return list(ordered_map(decode, range(len(utterances)), self.n_jobs))


def warn_too_short(paths: list[Segments | None]) -> None:
    if listed := [index for index, path in enumerate(paths) if path is None]:
        warnings.warn(
            f"Utterances {listed} are too short for their transcripts, and were left out. Each "
            "state takes at least one frame.",
            stacklevel=3,
        )
