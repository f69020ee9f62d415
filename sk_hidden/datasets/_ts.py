"""The .ts files of the UCR and UEA archives."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._utils.sklearn import validate_params
from .._utils.text_files import Path, malformed, numbered_lines
from .._utils.typing import Array, Floats

_STAMPED_VALUE = re.compile(r"\(([^()]*),([^(),]*)\)")


class _Header(NamedTuple):
    classes: list[str] | None  # None unless the cases are labelled by class
    has_target: bool  # a number to regress on
    has_timestamps: bool
    n_channels: int | None


@validate_params(
    {"path": [str, os.PathLike], "encoding": [str]}, prefer_skip_nested_validation=True
)
def load_ts(path: Path, *, encoding: str = "utf-8") -> tuple[list[Floats], Array | None]:
    """Read a ``.ts`` file, as the UCR and UEA archives, aeon and sktime write them.

    Parameters
    ----------
    path : path-like
        The file, which is compressed if its name ends in ``.gz``, ``.bz2`` or ``.xz``.
    encoding : str, default="utf-8"
        The file's encoding.

    Returns
    -------
    X : list of ndarray of shape (n_frames, n_features)
        The cases, each at its own length. ``?`` becomes NaN, and so does the end of a channel
        that is shorter than the others. Timestamps line the channels up, and are then dropped.
    y : ndarray of shape (n_sequences,) or None
        The class labels as text, or a regression problem's targets as numbers.
    """
    lines = ((n, line) for n, line in numbered_lines(path, encoding) if line[0] not in "#%")
    header = _read_header(path, lines)
    # Some of the archives' files spell a label in another case than their header does.
    spellings = {label.lower(): label for label in header.classes or ()}
    spellings |= {label: label for label in header.classes or ()}
    X: list[Floats] = []
    y: list[str | float] = []
    for number, line in lines:
        try:
            if header.classes is not None or header.has_target:
                line, _, label = line.rpartition(":")
                y.append(float(label) if header.has_target else _class(label.strip(), spellings))
            X.append(_read_stamped_case(line) if header.has_timestamps else _read_case(line))
        except ValueError as error:
            raise malformed(path, number, f"{str(error)[:200]}.") from None
        if (width := X[-1].shape[1]) != (expected := header.n_channels or X[0].shape[1]):
            raise malformed(path, number, f"this case has {width} channels, not {expected}.")
    if not X:
        raise ValueError(f"{os.fspath(path)} has no cases after @data.")
    return X, np.array(y) if y else None


def _read_header(path: Path, lines: Iterator[tuple[int, str]]) -> _Header:
    tags: dict[str, list[str]] = {}
    for number, line in lines:
        tag, *values = line.split() or [""]
        if not tag.startswith("@"):
            raise malformed(path, number, f"expected a tag such as @data, but found {line[:40]!r}.")
        if tag.lower() == "@attribute":
            raise malformed(path, number, "this is an ARFF file. Use the archive's .ts version.")
        if tag.lower() == "@data":
            break
        tags[tag[1:].lower()] = values
    else:
        raise ValueError(f"{os.fspath(path)} has no line that says @data.")
    is_true = {tag for tag, values in tags.items() if values and values[0].lower() == "true"}
    has_classes = "targetlabel" not in is_true and (
        "classlabel" in is_true or "classlabel" not in tags
    )
    dimensions = "".join(tags.get("dimensions", []))
    return _Header(
        classes=tags.get("classlabel", [])[1:] if has_classes else None,
        has_target="targetlabel" in is_true,
        has_timestamps="timestamps" in is_true,
        n_channels=int(dimensions) if dimensions.isdecimal() else None,
    )


def _class(label: str, spellings: dict[str, str]) -> str:
    if known := spellings.get(label) or spellings.get(label.lower()):
        return known
    # A line that was cut short ends in values.
    if not label or "," in label:
        raise ValueError(
            f"expected a colon and a class label at the end, but found {label[-40:]!r}"
        )
    return label


def _read_case(line: str) -> Floats:
    channels = [
        np.array(text.split(",") if text.strip() else [], dtype=float)
        for text in line.replace("?", "nan").split(":")
    ]
    return _side_by_side(
        channels, [slice(len(channel)) for channel in channels], max(map(len, channels))
    )


def _read_stamped_case(line: str) -> Floats:
    # Times have colons of their own, so only one outside parentheses ends a channel.
    channels = [_STAMPED_VALUE.findall(text) for text in re.split(r":(?![^()]*\))", line)]
    stamps = [stamp.strip() for channel in channels for stamp, _ in channel]
    try:
        times = np.array(stamps, dtype=float)
    except ValueError:
        times = np.array(stamps, dtype="datetime64[ns]")
    distinct, rows = np.unique(times, return_inverse=True)
    places = np.split(rows, np.cumsum([len(channel) for channel in channels])[:-1])
    if any(len(set(place)) < len(place) for place in places):
        raise ValueError("a channel has two values for one timestamp")
    values = [
        np.array([v.replace("?", "nan") for _, v in pairs], dtype=float) for pairs in channels
    ]
    return _side_by_side(values, places, len(distinct))


def _side_by_side(channels: list[Floats], rows: Sequence[slice | Array], n_frames: int) -> Floats:
    if n_frames == 0:
        raise ValueError("this case has no values")
    frames = np.full((n_frames, len(channels)), np.nan)
    for column, (channel, place) in enumerate(zip(channels, rows, strict=True)):
        frames[place, column] = channel
    return frames
