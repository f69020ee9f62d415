"""Between a model and a JSON tree, whose arrays are kept aside."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._utils.typing import Array
from .indices import check_indices
from .migrations import migrate
from .objects import build, fields_of
from .tags import class_of, tag_of
from .values import FORMS


def encode(model: Any) -> tuple[Any, list[Array]]:
    """Return the tree, and the arrays that it refers to by number."""
    arrays: list[Array] = []
    numbers: dict[int, int] = {}

    def visit(value: Any, where: str) -> Any:
        cls: type = type(value)
        if value is None or cls in (bool, int, str) or (cls is float and math.isfinite(value)):
            return value
        if cls is list:
            return [visit(item, where) for item in value]
        if cls in (np.ndarray, np.memmap) and not value.dtype.hasobject:
            if numbers.setdefault(id(value), len(arrays)) == len(arrays):
                arrays.append(value)
            return {"array": numbers[id(value)]}
        if tag := tag_of(cls):
            fields = fields_of(value).items()
            nodes = {name: visit(field, f"{cls.__name__}.{name}") for name, field in fields}
            return {"object": tag, "fields": nodes}
        for tag, form in FORMS.items():
            if form.suits(value):
                return {"value": tag, "parts": visit(list(form.split(value)), where)}
        raise TypeError(
            f"Cannot save {_describe(value)}, found in {where}. A model file holds only data, "
            "sk_hidden's estimators and a short list of scikit-learn's. Replace it, or use "
            "skops or joblib."
        )

    return visit(model, "the model"), arrays


def _describe(value: Any) -> str:
    named = value if hasattr(value, "__name__") else type(value)  # a function or class, itself
    return f"{getattr(named, '__module__', type(value).__module__)}.{named.__name__}"


def decode(tree: Any, read_array: Callable[[int], Array], version: int) -> Any:
    """Build what ``encode`` took apart, in a release that wrote this format version."""

    def visit(node: Any) -> Any:
        match node:
            case list():
                return [visit(item) for item in node]
            case {"array": int(number)}:
                return read_array(number)
            case {"object": str(tag), "fields": dict(nodes)}:
                fields = {name: visit(field) for name, field in nodes.items()}
                tag, fields = migrate(tag, fields, version)
                built = build(class_of(tag), fields)
                check_indices(tag, built)
                return built
            case {"value": str(tag), "parts": list(parts)} if tag in FORMS:
                return FORMS[tag].join(*visit(parts))
            case dict():
                raise ValueError(f"It has an entry of an unknown kind: {str(node)[:60]}")
        return node

    return visit(tree)
