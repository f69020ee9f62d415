"""The values that JSON lacks, each as a list of simpler ones."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path, PurePath
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np
from sklearn.utils import Bunch

from .._utils.extras import require
from .._utils.typing import Array


class Form(NamedTuple):
    suits: Callable[[object], bool]
    split: Callable[..., Iterable[object]]  # gives the parts
    join: Callable[..., object]  # takes them as arguments


def _is(cls: type) -> Callable[[object], bool]:
    return lambda value: type(value) is cls


def _is_pandas(name: str) -> Callable[[object], bool]:
    return lambda value: any(
        cls.__name__ == name and cls.__module__.startswith("pandas") for cls in type(value).__mro__
    )


def _is_plain_scalar(value: object) -> bool:
    return isinstance(value, np.generic) and value.dtype.kind in "biufU" and value.dtype.char != "g"


def _object_array(kind: str, shape: list[int], items: list[object]) -> Array:
    return np.fromiter(items, dtype=object).astype(kind).reshape(shape)


def _random_state(state: dict[str, object]) -> np.random.RandomState:
    generator = np.random.RandomState()
    generator.set_state(state)  # type: ignore[arg-type]
    return generator


def _function_form(path: str) -> Form:
    """A function of ours that a model may have as a parameter."""
    return Form(
        lambda value: callable(value) and value is resolve_name(path),
        lambda _: [],
        lambda: resolve_name(path),
    )


FORMS = {
    "tuple": Form(_is(tuple), iter, lambda *items: items),
    "bunch": Form(_is(Bunch), lambda bunch: [dict(bunch)], lambda items: Bunch(**items)),
    "dict": Form(
        lambda value: isinstance(value, Mapping),
        lambda mapping: map(list, mapping.items()),
        lambda *pairs: dict(pairs),
    ),
    "set": Form(_is(set), iter, lambda *items: set(items)),
    "frozenset": Form(_is(frozenset), iter, lambda *items: frozenset(items)),
    "range": Form(_is(range), lambda span: [span.start, span.stop, span.step], range),
    "slice": Form(_is(slice), lambda span: [span.start, span.stop, span.step], slice),
    "float": Form(_is(float), lambda number: [str(number)], float),  # inf, -inf and nan
    "path": Form(lambda value: isinstance(value, PurePath), lambda path: [str(path)], Path),
    "dtype": Form(lambda value: isinstance(value, np.dtype), lambda dtype: [dtype.str], np.dtype),
    "scalar": Form(
        _is_plain_scalar,
        lambda scalar: [scalar.dtype.str, scalar.item()],
        lambda dtype, item: np.dtype(dtype).type(item),
    ),
    "boxed-scalar": Form(  # such as a date
        lambda value: isinstance(value, np.generic),
        lambda scalar: [np.asarray(scalar)],
        lambda array: array[()],
    ),
    "object-array": Form(
        lambda value: type(value) is np.ndarray and value.dtype.kind in "OT",
        lambda array: [array.dtype.kind, list(array.shape), list(array.flat)],
        _object_array,
    ),
    "masked-array": Form(
        _is(np.ma.MaskedArray),
        lambda array: [array.data, np.ma.getmaskarray(array)],
        np.ma.MaskedArray,
    ),
    "wlrm-scorer": _function_form("sk_hidden.model_selection:wlrm_scorer"),
    "random-state": Form(
        lambda value: type(value) is np.random.RandomState and "MT19937" in str(value),
        lambda generator: [generator.get_state(legacy=False)],
        _random_state,
    ),
    "index": Form(
        _is_pandas("Index"),
        lambda index: [index.to_numpy()],
        lambda values: require("pandas", "pandas").Index(values),
    ),
    "series": Form(
        _is_pandas("Series"),
        lambda series: [series.to_numpy(), series.index],
        lambda values, index: require("pandas", "pandas").Series(values, index),
    ),
}
