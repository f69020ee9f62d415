"""Reading sequences whose columns hold symbols or counts, into frames of plain numbers."""

import re
from collections.abc import Hashable
from dataclasses import replace
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from .._utils.ragged import offsets_of
from .._utils.sound_files import has_sound_suffix
from .._utils.typing import Array, Floats, Integers, SequencesLike
from .columns import Column, ColumnRequest, Columns
from .labels import is_missing
from .layouts import Layout, values_of
from .names import Names, column_types
from .sequences import Sequences
from .vocabulary import codes_of, vocabulary_of

_CATEGORY_TYPE = re.compile("categor|enum|dictionary", re.I)  # pandas', polars' and Arrow's


def choose_columns(layout: Layout, request: ColumnRequest) -> Columns | None:
    """Settle each column's family, with no vocabulary yet. None means that all are Gaussian."""
    items = layout.items
    if isinstance(items, Sequences):
        if items.columns:
            return items.columns
        items = items.sources
    elif layout.rows == "frames":
        items = items if _rows_are_text(layout) else [items]
    if len(items) == 0 or hasattr(items[0], "nnz"):
        return None
    is_auto = isinstance(request.emissions, str) and request.emissions == "auto"
    if is_auto and all(isinstance(item, str) and has_sound_suffix(item) for item in items):
        return None  # to be refused as numbers are, with advice on sound
    is_text = _text_columns(items)
    if not is_text:
        return None  # not a sequence at all, as the usual checks will say
    columns = tuple(map(request.column, request.families(layout.names, len(is_text)), is_text))
    return None if all(column.family == Column().family for column in columns) else columns


def encode_layout(layout: Layout, columns: Columns, learn: bool) -> tuple[Layout, Columns]:
    """Put numbers in the place of the layout's items, and return the columns as ``encode`` does."""
    items = layout.items
    if isinstance(items, Sequences):
        if items.columns:
            return layout._replace(items=_recoded(items, columns)), columns
        distinct = {id(source): source for source in items.sources}
        coded, columns = encode(list(distinct.values()), columns, layout.names, learn)
        by_source = dict(zip(distinct, coded, strict=True))
        return layout._replace(items=items.map_sources(lambda x: by_source[id(x)])), columns
    if layout.rows == "frames" and not _rows_are_text(layout):
        (table,), columns = encode([items], columns, layout.names, learn)
        return layout._replace(items=table), columns
    coded, columns = encode(items, columns, layout.names, learn)
    sequences = replace(Sequences.from_arrays(coded), columns=columns)
    return Layout(sequences, layout.names, layout.rows and "series"), columns


def encode(
    items: SequencesLike, columns: Columns, names: Names | None = None, learn: bool = False
) -> tuple[list[Floats], Columns]:
    """Return each sequence as (n_frames, n_features) numbers, and the columns that explain them.

    With ``learn``, new symbols join the end of their vocabularies. Otherwise they are unseen.
    """
    if len(items) == 0:
        raise ValueError("X holds no sequences.")
    stack = _Stack.of(items, columns)
    frames, learnt = np.empty(stack.cells.shape), []
    for feature, column in enumerate(columns):
        name, values = names[feature] if names else feature, stack.cells[:, feature]
        if column.kind != "symbol":
            frames[:, feature] = stack.numbers(feature, name, column.kind == "count")
            learnt.append(column)
            continue
        try:
            symbols = vocabulary_of(values) if column.symbols is None else column.symbols
            frames[:, feature] = codes = codes_of(values, symbols)
        except TypeError as error:
            raise ValueError(f"Feature {name!r} must hold single symbols: {error}.") from error
        if (is_unseen := codes == len(symbols)).any():
            _check_same_type(values, codes, symbols, name)
            if learn:
                symbols = np.append(symbols, vocabulary_of(values[is_unseen]))
                frames[:, feature] = codes_of(values, symbols)
        learnt.append(column._replace(symbols=symbols))
    return [frames[start:stop] for start, stop in pairwise(stack.offsets.tolist())], tuple(learnt)


def encode_chunk(chunk: SequencesLike, columns: Columns, names: Names | None = None) -> Floats:
    """Return the numbers for what a stream was fed: any number of frames, or a single one."""
    is_text = isinstance(chunk, str | bytes)
    if (is_text and _has_long_tokens(columns)) or not hasattr(chunk, "__len__"):
        chunk = [chunk]
    if len(chunk) == 0:
        return np.empty((0, len(columns)))
    cells = _cells(chunk)
    if len(columns) > 1 and cells.shape == (len(columns), 1):
        cells = cells.T
    return encode([cells], columns, names)[0][0]


class _Stack(NamedTuple):
    """The frames of all the sequences, one after another and as they were given."""

    cells: Array  # (n_frames, n_features)
    offsets: Integers

    @classmethod
    def of(cls, items: SequencesLike, columns: Columns) -> "_Stack":
        types = set(map(type, items))
        if _has_long_tokens(columns) and any(issubclass(kind, str | bytes) for kind in types):
            raise ValueError(
                "A string is a sequence of characters, but the model was fitted on longer tokens. "
                "Give each sequence as a list of tokens, and wrap a single sequence in a list."
            )
        if len(columns) == 1 and all(issubclass(kind, str) for kind in types):
            cells: Array = _characters("".join(items))
        elif len(columns) == 1 and types <= {list, tuple} and _is_flat(items[0]):
            cells = np.fromiter(chain.from_iterable(items), dtype=object)
        else:
            if types != {np.ndarray} or {item.shape[1:] for item in items} - _frame_shapes(columns):
                items = [_checked(item, index, len(columns)) for index, item in enumerate(items)]
            kinds = {item.dtype.kind for item in items}
            is_alike = len(kinds) == 1 or kinds <= set("fiub")
            cells = np.concatenate(items, axis=None, dtype=None if is_alike else object)
        lengths = np.fromiter(map(len, items), dtype=np.intp, count=len(items))
        if not lengths.all():
            raise ValueError(f"Sequence {lengths.argmin()} is empty.")
        return cls(cells.reshape(-1, len(columns)), offsets_of(lengths))

    def numbers(self, feature: int, name: Hashable, are_counts: bool) -> Floats:
        """Return one feature as numbers, or refuse the first value that isn't of its kind."""
        cells = self.cells[:, feature]
        try:
            values = cells.astype(
                float, casting="unsafe" if cells.dtype.kind in "OU" else "same_kind"
            )
        except (TypeError, ValueError):
            values = np.empty(len(cells))
            for row, cell in enumerate(cells):
                try:
                    values[row] = np.nan if is_missing(cell) else float(cell)
                except (TypeError, ValueError):
                    remedy = 'For symbols, use emissions="categorical".'
                    raise self._refusal(row, feature, name, f"is not a number. {remedy}") from None
        if are_counts and (is_wrong := (values < 0) | (values > np.floor(values))).any():
            reason = "is not a count: a whole number from zero up."
            raise self._refusal(int(is_wrong.argmax()), feature, name, reason)
        return values

    def _refusal(self, row: int, feature: int, name: Hashable, reason: str) -> ValueError:
        index = int(self.offsets.searchsorted(row, "right")) - 1
        return ValueError(
            f"Sequence {index} has {self.cells.item(row, feature)!r:.60} at frame "
            f"{row - self.offsets[index]}, feature {name!r}, which {reason}"
        )


def _frame_shapes(columns: Columns) -> set[tuple[int, ...]]:
    return {(), (1,)} if len(columns) == 1 else {(len(columns),)}


def _is_flat(item: SequencesLike) -> bool:
    return len(item) == 0 or np.ndim(item[0]) == 0


def _characters(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype="U1")


def _cells(item: SequencesLike) -> Array:
    """Return one sequence as an array, with a column if it was flat."""
    if isinstance(item, str | bytes):
        cells = _characters(item if isinstance(item, str) else item.decode("latin-1"))
    elif np.ma.isMaskedArray(item):
        cells = np.where(item.mask, np.array(None), item.data)
    elif isinstance(item, list | tuple):
        cells = np.array(item, dtype=object)  # NumPy would turn numbers beside text into text
    else:
        cells = values_of(item)
    return cells[:, None] if cells.ndim == 1 else cells


def _checked(item: SequencesLike, index: int, n_features: int) -> Array:
    cells = _cells(item)
    if cells.ndim != 2:
        found = f"has shape {cells.shape}" if cells.ndim else f"is {item!r:.60}"
        raise ValueError(f"Sequence {index} {found}; expected an array (n_frames, n_features).")
    if cells.shape[1] != n_features:
        raise ValueError(
            f"Sequence {index} has {cells.shape[1]} features, but {n_features} were expected."
        )
    return cells


def _text_columns(items: SequencesLike) -> list[bool]:
    """Say of each column whether it holds categories, or text as its first observed value."""
    first = items[0]
    try:
        width = _cells(first).shape[1:]
    except ValueError:
        return []
    if len(width) != 1:
        return []
    found = {
        place: True for place, name in enumerate(column_types(first)) if _CATEGORY_TYPE.match(name)
    }
    for cells in map(_cells, items):
        if len(found) == width[0] or cells.shape[1:] != width:
            break
        for place in set(range(width[0])) - found.keys():
            column = cells[:, place]
            if cells.dtype.kind == "f":
                column = column[column == column][:1]
            value = next((value for value in column if not is_missing(value)), None)
            if value is not None:
                found[place] = isinstance(value, str | bytes)
    return [found.get(place, False) for place in range(width[0])]


def _rows_are_text(layout: Layout) -> bool:
    """Whether a 2-D X holds text and no names: its rows are then sequences, and not frames."""
    X = layout.items
    if layout.names is not None or not isinstance(X, list | tuple | np.ndarray) or len(X) == 0:
        return False
    first = X[0]
    if np.ndim(first) != 1 or (isinstance(X, np.ndarray) and len(first) < 2):
        return False
    return isinstance(first[0], str | bytes) and all(
        isinstance(value, str | bytes) or is_missing(value) for value in first
    )


def _has_long_tokens(columns: Columns) -> bool:
    """Whether there is one feature, of text, and some symbol has more than one character."""
    symbols = columns[0].symbols
    if len(columns) > 1 or symbols is None:
        return False
    return symbols.dtype.kind == "U" and symbols.itemsize > np.dtype("U1").itemsize


def _check_same_type(values: Array, codes: Floats, symbols: Array, name: Hashable) -> None:
    """Refuse text for a vocabulary of numbers, or the reverse, of which nothing would be known."""
    if (codes < len(symbols)).any() or len(symbols) == 0:
        return
    example = values.item(int(np.nanargmax(codes)))
    if (vocabulary_of(values).dtype.kind == "U") != (symbols.dtype.kind == "U"):
        raise ValueError(
            f"Feature {name!r} has values such as {example!r:.60}, but in fit it had symbols such "
            f"as {symbols.item(0)!r}."
        )


def _recoded(sequences: Sequences, columns: Columns) -> Sequences:
    """Return sequences that are coded already, in the codes of these columns."""
    given = sequences.columns or ()
    if [column.kind for column in given] != [column.kind for column in columns]:
        raise ValueError("These sequences were read for a model with other kinds of columns.")
    lookups = {
        feature: np.append(codes_of(old.symbols, new.symbols), [len(new.symbols), np.nan])
        for feature, (old, new) in enumerate(zip(given, columns, strict=True))
        if old.symbols is not None
        and new.symbols is not None
        and not np.array_equal(old.symbols, new.symbols)
    }

    def recode(source: Floats) -> Floats:
        frames = source.copy()
        for feature, lookup in lookups.items():
            frames[:, feature] = lookup[np.nan_to_num(source[:, feature], nan=-1).astype(np.intp)]
        return frames

    return sequences.map_sources(recode) if lookups else sequences
