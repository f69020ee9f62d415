"""The output layer: ridge regression from the hidden units to the classes."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..._data.sequences import Sequences
from ..._utils.jit import kernel
from ..._utils.progress import progress
from ..._utils.ragged import offsets_of
from ..._utils.threads import ordered_map
from ..._utils.typing import Floats, Integers, Singles
from .hidden import HiddenLayer
from .ridge import Solution
from .shuffling import Shuffled
from .views import View
from .weighting import Weighting, cross_fitted_scores

_MOST_SOLVED_EXACTLY = 4096  # sequences; the table of their inner products takes 130 MB
_BLOCK = 2048  # sequences at a time, when there are more
_MOST_WEIGHING = 768  # sequences, by which the views are weighed; each view keeps their table
_REACH = np.float32(6)  # in standard deviations: no unit counts for more
_ALLOWANCE = 1.25  # new sequences lie somewhat farther out than those that set the scales
_LEAST_SPREAD = 1e-3  # below which a unit's variation may be rounding


class Standardizer(NamedTuple):
    """Centres and scales the units, so that each view has a given mean energy."""

    centers: Singles  # (n_units,)
    scales: Singles  # (n_units,)
    gains: Singles  # (n_units,): applied after clipping

    @classmethod
    def fit(cls, units: Singles, views: list[View]) -> Standardizer:
        """Give every view an energy of one."""
        centers, spreads = _moments(units)
        scales, gains = [], []
        for view, own in zip(views, _slices(views), strict=True):
            runs = spreads[own].reshape(view.n_scales, -1)
            # The floor keeps a unit that hardly ever moves from counting as much as the rest.
            scale = 1 / (runs + view.floor * runs.mean(axis=1, keepdims=True) + _LEAST_SPREAD)
            scales.append(scale.ravel())
            gains.append(np.full(view.width, 1 / np.maximum(1.0, np.linalg.norm(runs * scale))))
        return cls(*(np.hstack(part).astype(np.float32) for part in ([centers], scales, gains)))

    def apply(self, units: Singles) -> Singles:
        """Standardise in place."""
        _standardize(units, *self)
        return units


class OutputLayer(NamedTuple):
    standardizer: Standardizer
    coefficients: Floats  # (n_units, n_classes)
    intercepts: Floats  # (n_classes,)
    view_weights: Floats  # (n_views,)
    usual_energy: float  # of the units, beyond which a sequence is like none in training

    def scores(self, units: Singles) -> Floats:
        """Return (n_sequences, n_classes) scores, which are zero where nothing is known.

        A linear score grows with the distance from the training data, just where it should fade.
        """
        inputs = self.standardizer.apply(units).astype(float)
        energies = np.einsum("ij,ij->i", inputs, inputs)
        trust = np.minimum(1.0, self.usual_energy / (energies + 1e-12)) ** 2
        return trust[:, None] * (inputs @ self.coefficients + self.intercepts)


class Fitted(NamedTuple):
    layer: OutputLayer
    rows: Integers  # some or all of the sequences,
    held_out: Floats  # (n_rows, n_classes): and the scores of each by a layer that didn't see it


def fit_output_layer(
    hidden: HiddenLayer, data: Shuffled, n_jobs: int | None, verbose: int
) -> Fitted:
    """Fit to sequences in random order: exactly if they are few, and otherwise block by block.

    Each block moves the layer part of the way to an exact fit of that block's errors. The steps
    shrink, which averages out the blocks' noise, and one pass takes linear time.
    """
    n_sequences, n_classes = len(data.labels), len(data.shares)
    n_blocks = 1 if n_sequences <= _MOST_SOLVED_EXACTLY else -(-n_sequences // _BLOCK)
    coefficients, intercepts = np.zeros((hidden.n_units, n_classes)), np.zeros(n_classes)
    for block in progress(range(n_blocks), "Fitting the output layer", verbose):
        rows = np.arange(block, n_sequences, n_blocks)
        units = _activate(hidden, data.sequences[rows], n_jobs)
        targets = (data.labels[rows, None] == np.arange(n_classes)) - data.shares
        if block == 0:
            standardizer, weighting, crossed = _weigh_views(
                units, hidden.views, targets, data.weights[rows]
            )
        standardizer.apply(units)
        before = units @ coefficients.astype(np.float32) + intercepts
        gram = units @ units.T
        fit = Solution.of(gram, weighting.penalty / data.weights[rows], targets - before)
        step = 1 / (1 + block / (2 * np.sqrt(n_blocks)))  # the best of the schedules tried
        coefficients += step * (fit.duals.T.astype(np.float32) @ units).T
        intercepts += step * fit.duals.sum(axis=0)
        del units
    energy = _ALLOWANCE * float(gram.diagonal().max())
    layer = OutputLayer(standardizer, coefficients, intercepts, weighting.weights, energy)
    if crossed is not None and n_blocks == 1:
        return Fitted(layer, rows, crossed)
    return Fitted(layer, rows, before + step * (targets - before - fit.errors))


def _activate(hidden: HiddenLayer, sequences: Sequences, n_jobs: int | None) -> Singles:
    units = np.empty((len(sequences), hidden.n_units), np.float32)

    def fill(chunk: slice) -> None:
        hidden.transform(sequences[chunk], out=units[chunk])

    list(ordered_map(fill, hidden.chunks(sequences), n_jobs))
    return units


def _weigh_views(
    units: Singles, views: list[View], targets: Floats, worth: Floats
) -> tuple[Standardizer, Weighting, Floats | None]:
    """Return the scaling with the views' weights in it and, if all rows set them, fair scores."""
    standardizer, some = Standardizer.fit(units, views), slice(_MOST_WEIGHING)
    inputs = standardizer.apply(units[some].copy())
    grams = np.empty((len(views), len(inputs), len(inputs)), np.float32)
    for gram, own in zip(grams, _slices(views), strict=True):
        np.matmul(inputs[:, own], inputs[:, own].T, out=gram)
    weighting = Weighting.fit(views, grams, targets[some], worth[some])
    gains = np.sqrt(weighting.weights, dtype=np.float32).repeat([view.width for view in views])
    fair = cross_fitted_scores(views, grams, targets, worth) if len(inputs) == len(units) else None
    return standardizer._replace(gains=standardizer.gains * gains), weighting, fair


def _slices(views: list[View]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(offsets_of(np.array([view.width for view in views])))]


@kernel
def _moments(units: Singles) -> tuple[Floats, Floats]:
    """Return each column's mean and standard deviation, with no copy of the table."""
    sums, squares = np.zeros(units.shape[1]), np.zeros(units.shape[1])
    for row in range(len(units)):
        for unit in range(units.shape[1]):
            value = np.float64(units[row, unit])
            sums[unit] += value
            squares[unit] += value * value
    means = sums / len(units)
    return means, np.sqrt(np.maximum(squares / len(units) - means * means, 0.0))


@kernel
def _standardize(units: Singles, centers: Singles, scales: Singles, gains: Singles) -> None:
    for row in range(len(units)):
        for unit in range(units.shape[1]):
            standard = (units[row, unit] - centers[unit]) * scales[unit]
            units[row, unit] = min(max(standard, -_REACH), _REACH) * gains[unit]
