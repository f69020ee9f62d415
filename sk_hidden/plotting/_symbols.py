"""A sequence of symbols, as a lane of cells."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from .._utils.typing import Array
from ._base import literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CHARACTERS_ACROSS = 70  # in small type, in a figure of the default width
_N_COLORS = 8


def draw_symbols(ax: Axes, symbols: Array, name: str, lane: tuple[float, float]) -> None:
    """Draw a cell for each frame, between two heights that are shares of the axes' own."""
    texts = np.array(["" if symbol is None else str(symbol) for symbol in symbols])
    colors = np.ma.array(np.unique(texts, return_inverse=True)[1] % _N_COLORS, mask=texts == "")
    strip, middle, limits = ax.get_xaxis_transform(), sum(lane) / 2, ax.get_ylim()
    edges = np.arange(len(texts) + 1) - 0.5
    cells = ax.pcolormesh(edges, np.array(lane), colors[None], cmap="Pastel2", transform=strip)
    cells.set_clim(-0.5, _N_COLORS - 0.5)
    ax.set_ylim(limits)
    literal(ax.text(1.01, middle, name, transform=ax.transAxes, va="center", size="small"))

    style = {
        "transform": strip,
        "ha": "center",
        "va": "center",
        "size": "x-small",
        "parse_math": False,
        "usetex": False,
    }
    changes = np.flatnonzero(np.r_[True, texts[1:] != texts[:-1], True])
    runs = np.arange(len(texts) + 1) if len(texts) <= _CHARACTERS_ACROSS else changes
    for start, stop in pairwise(runs):
        room = (stop - start) * _CHARACTERS_ACROSS / len(texts)
        if room >= 1:
            rotation = 0 if len(texts[start]) <= room else 90
            ax.text((start + stop - 1) / 2, middle, texts[start], rotation=rotation).update(style)
