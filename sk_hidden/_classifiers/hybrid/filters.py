"""Random filters at many scales, pooled over a sequence and along its alignments."""

from __future__ import annotations

from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..._data.survey import TrainingSet
from ..._engine.building import Blueprint, GenerativeModels
from ..._engine.training import Schedule
from ..._tables.protocol import Settings
from ..._utils.typing import Floats, Integers, Singles
from ...trellis._topology import Topology
from .channels import Frames
from .kernels import (
    N_FILTERS,
    N_PARTITIONS,
    N_PARTS,
    N_POOLS,
    N_TAPS,
    Banks,
    pool_responses,
    responses_at,
)
from .views import View


class Family(NamedTuple):
    """Banks that differ only in their dilation and in what was drawn for them."""

    name: str
    is_differenced: bool = False
    is_normalized: bool = False
    is_elastic: bool = False
    is_smooth: bool = False  # taps that wander and don't sum to zero, so that levels count


# The families, pools and sizes were chosen by leave-one-out error: see docs/hybrid.rst.
FAMILIES = (
    Family("signal"),
    Family("slope", is_differenced=True),
    Family("shape", is_normalized=True, is_elastic=True),
    Family("shape of slope", is_differenced=True, is_normalized=True),
    Family("level", is_elastic=True, is_smooth=True),
)
_POOLS = ("share", "peak", "excess", "longest run", "onsets", "wins")
_PARTITIONS = ("quarters", "chain states", "ergodic states")
_N_DILATIONS = 6
_MOST_SIGNALS, _MOST_TERMS = 4, 8
_FEWEST_RESPONSES = 64  # that striding leaves to a sequence of the usual length
_N_RESPONSES_SAMPLED = 256
_CLEARANCE = 1e-4  # keeps a threshold off the response to a flat stretch, where rounding decides
_ALIGNER_SCHEDULE = Schedule(max_iter=3, tol=0.0)
_MOST_FRAMES_ALIGNED = 2**13  # in training the aligners

# Three taps of 2 among six of -1: the 84 filters of Dempster, Schmidt and Webb's MiniRocket.
_PATTERNS = np.array(
    [np.where(np.isin(range(N_TAPS), high), 2.0, -1.0) for high in combinations(range(N_TAPS), 3)]
)


class Filters(NamedTuple):
    banks: Banks  # family by family
    aligners: list[GenerativeModels]  # a chain and an ergodic model, both blind to the classes

    @classmethod
    def fit(
        cls, sample: Frames, usual_length: int, attention: Floats, rng: np.random.Generator
    ) -> Filters:
        banks = _draw_banks(attention, usual_length, rng)
        banks = banks._replace(thresholds=_draw_thresholds(banks, sample, rng))
        return cls(banks, _fit_aligners(sample))

    @property
    def views(self) -> list[View]:
        widths = dict.fromkeys(_POOLS, N_FILTERS)
        widths |= dict.fromkeys(_PARTITIONS, N_PARTS * N_FILTERS // N_PARTITIONS)
        n_dilations = len(self.banks.taps) // len(FAMILIES)
        return [
            View(family.name, pool, n_dilations * width, n_scales=n_dilations)
            for pool, width in widths.items()
            for family in FAMILIES
        ]

    def transform(self, frames: Frames) -> Singles:
        sequences, labels = frames.as_sequences(), np.zeros_like(frames.lengths)
        paths = [np.concatenate(aligner.align(sequences, labels)) for aligner in self.aligners]
        parts = np.column_stack([frames.segments(N_PARTS), *paths])
        per_bank = (N_POOLS + N_PARTS) * N_FILTERS
        pooled = np.empty((len(sequences), len(self.banks.taps) * per_bank), np.float32)
        pool_responses(frames.values, frames.offsets, parts, self.banks, pooled)
        return pooled


def _draw_banks(attention: Floats, usual_length: int, rng: np.random.Generator) -> Banks:
    families = [family for family in FAMILIES for _ in range(_N_DILATIONS)]
    dilations = _dilations(usual_length)
    channels, gains = _draw_signals(len(families), attention, rng)
    by_signal = (gains**2 * attention[channels]).sum(axis=-1)
    taps = [
        _draw_taps(own, family.is_smooth, rng)
        for family, own in zip(families, by_signal, strict=True)
    ]
    return Banks(
        channels,
        gains.astype(np.float32),
        np.array(taps, dtype=np.float32),
        np.zeros((len(families), N_FILTERS), np.float32),
        dilations,
        # A signal averaged over a dilation changes little in half of one.
        np.clip(dilations // 2, 1, max(1, usual_length // _FEWEST_RESPONSES)),
        np.array([family.is_differenced for family in families]),
        np.array([family.is_normalized for family in families]),
        np.array([family.is_elastic for family in families]),
        usual_length,
    )


def _dilations(usual_length: int) -> Integers:
    """Space each family's evenly in the logarithm, up to filters that span a whole sequence."""
    widest = max(1.0, (usual_length - 1) / (N_TAPS - 1))
    # The families are staggered, so that together they leave no scale out.
    shifts = np.arange(len(FAMILIES))[:, None] * 2 % len(FAMILIES) / len(FAMILIES)
    steps = (np.arange(_N_DILATIONS) + shifts) / (_N_DILATIONS - 0.5)
    steps[:, 0] = 0
    return (widest**steps).astype(np.intp).ravel()


def _draw_signals(
    n_banks: int, attention: Floats, rng: np.random.Generator
) -> tuple[Integers, Floats]:
    """Give each bank every channel or, if they are too many, a few signed sums of them."""
    if len(attention) <= _MOST_SIGNALS:
        channels = np.tile(np.arange(len(attention))[:, None], (n_banks, 1, 1))
        return channels, np.ones(channels.shape)
    n_terms = min(len(attention), _MOST_TERMS)
    # Sorting exponential waits draws channels by their attention, and none of them twice.
    waits = rng.exponential(size=(n_banks, _MOST_SIGNALS, len(attention))) / attention
    channels = waits.argsort()[..., :n_terms].copy()
    n_used = ((n_terms + 1) ** rng.random((n_banks, _MOST_SIGNALS, 1))).astype(np.intp)
    signs = rng.choice([-1, 1], channels.shape) * (np.arange(n_terms) < n_used)
    gains = signs * attention[channels]
    return channels, gains / np.linalg.norm(gains, axis=-1, keepdims=True)


def _draw_taps(attention: Floats, is_smooth: bool, rng: np.random.Generator) -> Floats:
    """Return (n_signals, N_TAPS, N_FILTERS): a shape in time, times a direction among signals."""
    if is_smooth:
        walks = rng.normal(size=(N_TAPS, N_FILTERS)).cumsum(axis=0)
        shapes = _unit(walks - walks.mean(axis=0)) + rng.normal(size=N_FILTERS) / 6
    else:
        shapes = _unit(np.resize(rng.permutation(_PATTERNS), (N_FILTERS, N_TAPS)).T)
    shares = attention / attention.sum()
    is_read = rng.random((len(shares), N_FILTERS)) < shares[:, None] / shares.max() / 2
    is_read[rng.choice(len(shares), N_FILTERS, p=shares), np.arange(N_FILTERS)] = True
    return _unit(rng.normal(size=is_read.shape) * is_read)[:, None] * shapes


def _unit(columns: Floats) -> Floats:
    return columns / np.linalg.norm(columns, axis=0)


def _draw_thresholds(banks: Banks, sample: Frames, rng: np.random.Generator) -> Singles:
    """Give each filter its response to a random frame, which is a random quantile of them."""
    lengths = sample.lengths
    n_times = -(-_N_RESPONSES_SAMPLED // len(lengths))
    times = rng.integers(lengths[:, None], size=(len(lengths), n_times))
    responses = responses_at(sample.values, sample.offsets, banks, times)
    responses = responses.reshape(len(responses), -1, N_FILTERS)
    drawn = rng.integers(responses.shape[1], size=(len(responses), 1, N_FILTERS))
    return np.take_along_axis(responses, drawn, axis=1)[:, 0] + np.float32(_CLEARANCE)


def _fit_aligners(sample: Frames) -> list[GenerativeModels]:
    sequences = sample.as_sequences()
    # Long sequences are cut short, so that several of them are seen.
    stops = np.minimum(sequences.lengths, _MOST_FRAMES_ALIGNED // 8)
    sequences = sequences.cut(np.arange(len(stops)), np.zeros_like(stops), stops)
    sequences = sequences[sequences.batches(_MOST_FRAMES_ALIGNED)[0]]
    data = TrainingSet.of(sequences, np.zeros(len(sequences), np.intp), np.ones(len(sequences)))
    settings = Settings(covariance_type="full" if sequences.n_features <= 4 else "diag")
    return [
        Blueprint([Topology.named(name, N_PARTS)], {"n_mix": [1], "lag": [1]}, settings)
        .fit(data, _ALIGNER_SCHEDULE)
        .models
        for name in ("linear", "ergodic")
    ]
