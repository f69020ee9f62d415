"""Drawing a sequence, and strips of colour along it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from sklearn.base import BaseEstimator

from .._data.columns import decode
from .._data.sequences import Sequences
from .._markov.series import check_series
from .._utils.extras import require
from .._utils.ragged import runs
from .._utils.typing import Array, Floats, Integers, SequencesLike
from ._base import legend, literal, name_rows
from ._symbols import draw_symbols

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_LINES = 6
_MAX_NAMED_ROWS = 13
_SYMBOL_LANE = 0.1  # its height, as a share of the axes'
_LEAST_SHARE_OF_AXIS = 0.1  # that each line must span, for all of them to share one axis


def read_frames(model: BaseEstimator, X: SequencesLike) -> Sequences:
    """Return the frames as a model that answers by frame sees them."""
    return check_series(model, X, reset=False).sequences


def as_given(sequence: Sequences) -> tuple[Array, list[int]]:
    """Return a lone sequence's frames with their symbols put back, and the features of symbols."""
    columns = enumerate(sequence.columns or ())
    symbolic = [feature for feature, column in columns if column.kind == "symbol"]
    return decode(sequence[0], sequence.columns), symbolic


def colors_of(codes: Integers) -> Floats:
    """Return a pale colour for each code, and white for a negative one."""
    colors = require("matplotlib", "plot").colormaps["Set3"](codes % 12)[:, :3]
    return np.where(codes[:, None] < 0, 1.0, colors)


def draw_strip(ax: Axes, codes: Integers, bottom: float, top: float, strength: float = 1.0) -> None:
    """Colour each frame by its code, between two heights that are shares of the axes'."""
    edges, limits = runs(codes), ax.get_ylim()
    colors, transform = colors_of(codes[edges[:-1]])[None], ax.get_xaxis_transform()
    ax.pcolormesh(
        edges - 0.5, [bottom, top], 1 - strength * (1 - colors), transform=transform, zorder=0.5
    )
    ax.set_ylim(limits)


def draw_frames(
    ax: Axes,
    frames: Array,
    names: Sequence[str] | Array | None,
    symbol_features: Sequence[int],
    headroom: float,
    with_legend: bool = True,
) -> None:
    """Draw the features in the way that suits them, under a free share of the axes' height."""
    n_frames, n_features = frames.shape
    listed = np.array(range(n_features) if names is None else names, dtype=str)
    is_symbol = np.isin(range(n_features), symbol_features)
    bottom = 1 - headroom  # of the numbers, as a share of the axes' height
    if is_symbol.all():
        ax.set_yticks([])
    else:
        bottom = min(_SYMBOL_LANE * is_symbol.sum(), 0.5)
        values = np.ma.masked_invalid(frames[:, ~is_symbol].astype(float))
        if values.shape[1] > MAX_LINES:
            bar = (bottom, (1 - headroom - bottom) * (1.0 if with_legend else 0.6))
            low, high = _draw_image(ax, values, listed[~is_symbol].tolist(), bar)
        else:
            low, high = _draw_lines(ax, values, listed[~is_symbol].tolist(), with_legend)
        height = (high - low) / (1 - headroom - bottom)
        ax.set_ylim(low - bottom * height, high + headroom * height)
    lanes = pairwise(np.linspace(bottom, 0, is_symbol.sum() + 1))
    for symbols, name, lane in zip(frames.T[is_symbol], listed[is_symbol], lanes, strict=True):
        draw_symbols(ax, symbols, name if n_features > 1 else "", lane)
    ax.set(xlim=(-0.5, n_frames - 0.5), xlabel="Frame")


def _draw_lines(
    ax: Axes, values: np.ma.MaskedArray, names: list[str], with_legend: bool
) -> tuple[float, float]:
    """Draw lines on one axis, or in lanes of their own scale if that would flatten some."""
    marker = "." if len(values) == 1 or values.mask.any() else ""
    spans = values.ptp(axis=0).filled(0.0)
    are_alike = len(values) == 1 or spans.min() >= _LEAST_SHARE_OF_AXIS * values.ptp()
    if len(names) == 1:
        ax.plot(values, color="0.2", marker=marker, markersize=3, linewidth=1)
        literal(ax.set_ylabel("" if names == ["0"] else names[0]))
    elif are_alike and with_legend:
        legend(ax, ax.plot(values, marker=marker, markersize=3), names, title="Feature")
    else:
        lanes, middles = -np.arange(len(names)), (values.max(axis=0) + values.min(axis=0)) / 2
        heights = lanes + 0.85 * (values - middles) / np.where(spans > 0, spans, 1.0)
        ax.plot(heights, color="0.2", marker=marker, markersize=2, linewidth=0.8)
        name_rows(ax, lanes, names)
        return 0.5 - len(names), 0.5
    return ax.get_ylim()


def _draw_image(
    ax: Axes, values: np.ma.MaskedArray, names: list[str], bar: tuple[float, float]
) -> tuple[float, float]:
    spread = values.std(axis=0).filled(0.0)
    scaled = (values - values.mean(axis=0)) / np.where(spread > 0, spread, 1)
    image = ax.imshow(
        scaled.T, "RdBu_r", vmin=-3, vmax=3, aspect="auto", origin="lower", interpolation="nearest"
    )
    ax.figure.colorbar(
        image, cax=ax.inset_axes((1.015, bar[0], 0.02, bar[1])), label="Standard deviations"
    )
    every = -(-len(names) // _MAX_NAMED_ROWS)
    name_rows(ax, range(0, len(names), every), names[::every])
    ax.set_ylabel("Feature")
    return -0.5, len(names) - 0.5
