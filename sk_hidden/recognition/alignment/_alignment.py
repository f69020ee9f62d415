"""Forced alignment: when each word and each unit of a transcript was said."""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..._data.sequences import Sequences
from ..._utils.ragged import runs
from ..._utils.text_files import Path, open_text
from ..._utils.threads import ordered_map, serial_blas
from ..._utils.typing import Integers
from ...trellis._passes import best_paths
from ..language._lexicon import Lexicon
from ..language._text import Word
from ..units._acoustic import AcousticModel
from ..units._graph import NONE
from ._transcripts import Segments, fitting_graph

# Left free, silence takes the closure of a stop and the fading end of a word. That spoils word
# times, but not training. In nats for each feature; tuned on AN4's training speakers.
_PAUSE_COST, _SILENT_FRAME_COST = 1.0, 0.05


class Span(NamedTuple):
    """A word or a unit, which takes up ``frames[start:end]``."""

    label: Word
    start: int
    end: int


class Alignment(NamedTuple):
    """The times in one utterance.

    Attributes
    ----------
    words : list of Span
        The transcript's words. Silence lies in the gaps between them.
    units : list of Span
        The units, which cover every frame. Silence is ``"<sil>"``.
    """

    words: list[Span]
    units: list[Span]


@serial_blas
def align_units(
    acoustic: AcousticModel,
    lexicon: Lexicon | None,
    utterances: Sequences,
    transcripts: list[list[Word]],
    n_jobs: int | None,
    tax_silence: bool = False,
) -> list[Segments | None]:
    """Return each utterance's best path, or None if it is too short for its transcript."""

    def align(index: int) -> Segments | None:
        utterance, words = utterances[index : index + 1], transcripts[index]
        graph = fitting_graph(words, lexicon, acoustic.inventory, acoustic.layout, utterance, index)
        if graph is None:
            return None
        if tax_silence:
            graph = graph.taxing_silence(
                _PAUSE_COST * utterance.n_features, _SILENT_FRAME_COST * utterance.n_features
            )
        chunk, scorers = acoustic.pack(utterance), acoustic.scorers(graph.states, graph.arcs)
        tables = acoustic.score(scorers.emissions, chunk), scorers.arc_scores(chunk)
        return graph.segments(best_paths(graph.graph, *tables, chunk.offsets, lenient=True).nodes)

    return list(ordered_map(align, range(len(utterances)), n_jobs))


def describe(
    path: Segments | None, words: list[Word], unit_names: list[Word], start: int
) -> Alignment:
    """Name the stretches of a path whose first frame is ``start`` in the user's utterance."""
    if path is None:
        return Alignment([], [])
    edges, changes = (start + path.edges).tolist(), runs(path.positions)
    return Alignment(
        [
            Span(words[path.positions[first]], edges[first], edges[last])
            for first, last in pairwise(changes)
            if path.positions[first] != NONE
        ],
        [Span(unit_names[unit], *edges[at : at + 2]) for at, unit in enumerate(path.units)],
    )


def cut_segments(utterances: Sequences, paths: list[Segments | None]) -> tuple[Sequences, Integers]:
    """Return a view of every unit along the paths, which keeps its past, and the units."""
    columns = [
        (np.full(len(path.units), index), path.edges[:-1], path.edges[1:], path.units)
        for index, path in enumerate(paths)
        if path is not None
    ]
    if not columns:
        raise ValueError("Every utterance is too short for its transcript.")
    indices, starts, stops, units = map(np.concatenate, zip(*columns, strict=True))
    return utterances.cut(indices, starts, stops), units


def write_ctm(
    path: Path,
    alignments: Iterable[Alignment],
    ids: Iterable[object],
    *,
    frame_step: float = 0.01,
    level: str = "words",
) -> None:
    """Write alignments in NIST's CTM format: recording, channel, start, duration and label.

    Parameters
    ----------
    path : str or path-like
        The file to write, as UTF-8.
    alignments : list of Alignment
        What :meth:`ContinuousRecognizer.align` returned.
    ids : list of str
        The name of each utterance.
    frame_step : float, default=0.01
        The time from one frame to the next, in seconds.
    level : {"words", "units"}, default="words"
        Which times to write.
    """
    if level not in Alignment._fields:
        raise ValueError(f'level must be "words" or "units", not {level!r}.')
    if not frame_step > 0:
        raise ValueError(f"frame_step must be a positive number of seconds, not {frame_step!r}.")
    alignments, ids = list(alignments), list(ids)
    if len(alignments) != len(ids):
        raise ValueError(f"There are {len(ids)} ids for {len(alignments)} alignments.")
    digits = max(3, 1 - math.floor(math.log10(frame_step)))
    lines = [
        f"{_field(name)} 1 {start * frame_step:.{digits}f} "
        f"{(end - start) * frame_step:.{digits}f} {_field(label)}\n"
        for name, alignment in zip(ids, alignments, strict=True)
        for label, start, end in getattr(alignment, level)
    ]
    with open_text(path, "w", "utf-8") as file:
        file.writelines(lines)


def _field(value: object) -> str:
    if str(value).split() != [str(value)]:
        raise ValueError(f"A CTM file cannot hold {value!r}: spaces separate its columns.")
    return str(value)
