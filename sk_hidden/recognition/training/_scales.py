"""Measuring a trained model's scores, from which the decoder takes its defaults."""

from dataclasses import replace

import numpy as np

from ..._engine.bounds import Bounds
from ..._utils.ragged import runs
from ..._utils.typing import Floats, Integers
from ..alignment._transcripts import Segments
from ..units._acoustic import AcousticModel, ScoreScales
from ..units._graph import NONE
from ._corpus import Corpus

_FRAMES_MEASURED = 8192
_UNUSUAL = 0.01


def with_scales(
    acoustic: AcousticModel, corpus: Corpus, paths: list[Segments | None]
) -> AcousticModel:
    """Score some frames from all over the corpus, and record how their scores vary."""
    aligned = [(index, path) for index, path in enumerate(paths) if path is not None]
    step = max(1, int(corpus.utterances.lengths.sum()) // _FRAMES_MEASURED)
    scorer = acoustic.scorers(*acoustic.layout.columns(np.arange(len(acoustic.sizes)))).emissions
    columns: list[tuple[Floats, Floats, Integers, Integers]] = []
    for index, path in aligned[::step]:
        n_frames = min(len(path.states), _FRAMES_MEASURED)
        scores = scorer.score(acoustic.pack(corpus.utterances.cut([index], [0], [n_frames])))
        states = path.states[:n_frames]
        words = np.where(path.positions == NONE, NONE, path.positions + len(columns) * 2**32)
        words = words.repeat(np.diff(path.edges))[:n_frames]
        columns.append((scores.max(axis=1), scores[np.arange(n_frames), states], states, words))
    best, own, states, words = map(np.concatenate, zip(*columns, strict=True))

    bounds = Bounds.around(best, np.ones(len(best)), in_nats=True)
    bounds.apply(best)
    bounds.apply(own)
    if (is_word := words != NONE).any():
        best, own, states, words = best[is_word], own[is_word], states[is_word], words[is_word]
    usual = np.bincount(states, own)[states] / np.bincount(states)[states]
    noise = np.abs(np.add.reduceat(own - usual, runs(states)[:-1])).mean()
    deficit = np.quantile(np.add.reduceat(best - own, runs(words)[:-1]), 1 - _UNUSUAL)
    return replace(acoustic, bounds=bounds, scales=ScoreScales(float(noise), float(deficit)))
