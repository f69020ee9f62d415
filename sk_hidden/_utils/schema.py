"""The terms in which a class says what a model file holds of it.

A schema gives each stored value a name and a kind. An array's dimensions are named too, and a
name must stand for the same size throughout one estimator. ``docs/persistence.rst`` has examples.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import Generic, Literal, TypeVar

import numpy as np

T = TypeVar("T")
Fields = dict[str, object]
Sizes = dict[str, int]
Dimension = str | int | None  # a name, a fixed size, or any size
# An estimator or a document has dimensions of its own. A record or a table shares its holder's.
Role = Literal["estimator", "document", "record", "table"]

SCHEMAS: dict[type, Schema] = {}
_ABSENT = object()


class SchemaError(ValueError):
    """A value is not what its schema says."""


@dataclass(frozen=True)
class Entry:
    """One stored value: what it must be, and where its object keeps it."""

    verify: Callable[[object, Sizes, str], None]  # the string names the value in an error
    attribute: str | None = None  # by default, the entry's own name
    is_optional: bool = False
    fallback: object = _ABSENT

    def at(self, attribute: str) -> Entry:
        """Keep it in this attribute, which can then be renamed without changing the format."""
        return replace(self, attribute=attribute)

    def optional(self) -> Entry:
        """Let it be absent. An estimator then lacks the attribute, and a record has its default."""
        return replace(self, is_optional=True)

    def default(self, value: object) -> Entry:
        """Give this value to an object whose file is older than the entry."""
        return replace(self, fallback=value)

    def or_none(self) -> Entry:
        def verify(value: object, sizes: Sizes, where: str) -> None:
            if value is not None:
                self.verify(value, sizes, where)

        return replace(self, verify=verify)

    def implying(self, sizes_of: Callable[..., Mapping[str, int]]) -> Entry:
        """Bind the dimensions that this function finds in the value."""

        def verify(value: object, sizes: Sizes, where: str) -> None:
            self.verify(value, sizes, where)
            for dimension, length in sizes_of(value).items():
                _bind(dimension, length, sizes, where)

        return replace(self, verify=verify)

    def apart(self, *dimensions: str) -> Entry:
        """Let these dimensions have other sizes within the value than outside it."""

        def verify(value: object, sizes: Sizes, where: str) -> None:
            inner = {name: size for name, size in sizes.items() if name not in dimensions}
            self.verify(value, inner, where)
            sizes.update({name: size for name, size in inner.items() if name not in dimensions})

        return replace(self, verify=verify)


@dataclass(frozen=True)
class Schema(Generic[T]):
    """What a file holds of one class.

    Parameters
    ----------
    tag : str
        The class's name in a file. It never changes.
    cls : type
        The class. Its subclasses need schemas of their own.
    entries : dict of Entry
        What is stored, by name. An estimator's parameters are stored without being listed.
    role : {"record", "table", "estimator", "document"}
        A record is built by calling the class with its entries. So is a table, which may also be
        a model's emissions, and a document, which may also be saved alone.
    rebuilt : dict of callable
        The attributes of an estimator that are not stored, each a function of the loaded one.
    sizes : callable
        Returns the dimensions that the object implies, such as a sum over its parts.
    checks : dict of callable
        What else must hold, above all of the indices that kernels follow, each under its claim.
    take_apart, build : callable
        From an object to its entries and back, for one that doesn't keep them as attributes.
    """

    tag: str
    cls: type[T]
    entries: Mapping[str, Entry]
    role: Role = "record"
    rebuilt: Mapping[str, Callable[[T], object]] = field(default_factory=dict)
    sizes: Callable[[T], Mapping[str, int]] = lambda _: {}
    checks: Mapping[str, Callable[[T], object]] = field(default_factory=dict)
    take_apart: Callable[[T], Fields] | None = None
    build: Callable[..., T] | None = None

    def __post_init__(self) -> None:
        SCHEMAS[self.cls] = self

    @property
    def attributes(self) -> dict[str, str]:
        """The attribute that keeps each entry."""
        return {name: entry.attribute or name for name, entry in self.entries.items()}

    def fields_of(self, thing: T) -> Fields:
        """Return the entries that an object has."""
        if self.take_apart:
            return self.take_apart(thing)
        present = {name: at for name, at in self.attributes.items() if hasattr(thing, at)}
        return {name: getattr(thing, attribute) for name, attribute in present.items()}

    def complete(self, fields: Fields) -> Fields:
        """Refuse unknown and missing entries, and add the defaults."""
        if unknown := sorted(fields.keys() - self.entries.keys()):
            raise SchemaError(f"{self.tag} has the unknown entries {unknown}.")
        defaults = {n: e.fallback for n, e in self.entries.items() if e.fallback is not _ABSENT}
        fields = defaults | fields
        if missing := [n for n, e in self.entries.items() if not (n in fields or e.is_optional)]:
            raise SchemaError(f"{self.tag} lacks the entries {missing}.")
        return fields

    def verify_fields(self, fields: Fields, sizes: Sizes, where: str) -> None:
        for name, value in self.complete(fields).items():
            self.entries[name].verify(value, sizes, f"{where}.{name}")

    def verify(self, thing: T, sizes: Sizes, where: str) -> None:
        """Refuse an object whose parts disagree with each other, or with these sizes."""
        self.verify_fields(self.fields_of(thing), sizes, where)
        for dimension, length in self.sizes(thing).items():
            _bind(dimension, length, sizes, where)
        for claim, holds in self.checks.items():
            if not holds(thing):
                raise SchemaError(f"In {where}, it is not true that {claim}.")


def _bind(dimension: Dimension, length: int, sizes: Sizes, where: str) -> None:
    if isinstance(dimension, str) and sizes.setdefault(dimension, int(length)) != length:
        raise SchemaError(f"{dimension} is {length} in {where}, but {sizes[dimension]} elsewhere.")
    if isinstance(dimension, int) and dimension != length:
        raise SchemaError(f"{where} has a length of {length}, not {dimension}.")


def _wrong_kind(value: object, expected: str, where: str) -> SchemaError:
    is_array = isinstance(value, np.ndarray)
    found = f"{value.dtype} of shape {value.shape}" if is_array else f"{value!r:.60}"  # type: ignore[attr-defined]
    return SchemaError(f"{where} must be {expected}, not {found}.")


def array(dtype: type, *shape: Dimension) -> Entry:
    """An array of this type of NumPy's, which may be an abstract one."""

    def verify(value: object, sizes: Sizes, where: str) -> None:
        if not (
            isinstance(value, np.ndarray)
            and np.issubdtype(value.dtype, dtype)
            and value.ndim == len(shape)
        ):
            raise _wrong_kind(value, f"an array of {dtype.__name__} of shape {shape}", where)
        for dimension, length in zip(shape, value.shape, strict=True):
            _bind(dimension, length, sizes, where)

    return Entry(verify)


def floats(*shape: Dimension) -> Entry:
    return array(np.floating, *shape)


def integers(*shape: Dimension) -> Entry:
    return array(np.integer, *shape)


def booleans(*shape: Dimension) -> Entry:
    return array(np.bool_, *shape)


def labels(*shape: Dimension) -> Entry:
    """An array of a user's own names for things, which may be of any type."""
    return array(np.generic, *shape)


def instance(*types: type) -> Entry:
    """A value of one of these types, whose contents are the user's or are checked by itself."""

    def verify(value: object, sizes: Sizes, where: str) -> None:
        if not isinstance(value, types):
            raise _wrong_kind(value, " or ".join(cls.__name__ for cls in types), where)

    return Entry(verify)


number, integer, flag = instance(Real), instance(Integral), instance(bool, np.bool_)


def size(dimension: str) -> Entry:
    """An integer that is the size of this dimension."""

    def verify(value: object, sizes: Sizes, where: str) -> None:
        if not isinstance(value, int | np.integer):
            raise _wrong_kind(value, "an integer", where)
        _bind(dimension, int(value), sizes, where)

    return Entry(verify)


def choice(*options: object) -> Entry:
    def verify(value: object, sizes: Sizes, where: str) -> None:
        if value not in options:
            raise _wrong_kind(value, f"one of {options}", where)

    return Entry(verify)


def either(first: Entry, second: Entry) -> Entry:
    def verify(value: object, sizes: Sizes, where: str) -> None:
        try:
            first.verify(value, sizes, where)
        except SchemaError:
            second.verify(value, sizes, where)

    return Entry(verify)


def list_of(item: Entry, length: Dimension = None) -> Entry:
    """A list or tuple. Use ``item.apart`` for the dimensions in which its items may differ."""

    def verify(value: object, sizes: Sizes, where: str) -> None:
        if not isinstance(value, list | tuple):
            raise _wrong_kind(value, "a list", where)
        _bind(length, len(value), sizes, where)
        for place, each in enumerate(value):
            item.verify(each, sizes, f"{where}[{place}]")

    return Entry(verify)


def _nested(expected: str, suits: Callable[[Schema], bool]) -> Entry:
    def verify(value: object, sizes: Sizes, where: str) -> None:
        schema = SCHEMAS.get(type(value))
        if schema is None or not suits(schema):
            raise _wrong_kind(value, expected, where)
        schema.verify(value, sizes, where)

    return Entry(verify)


def record(*classes: type) -> Entry:
    """An object of one of these classes or their subclasses, which shares our dimensions."""
    names = " or ".join(cls.__name__ for cls in classes)
    return _nested(names, lambda schema: issubclass(schema.cls, classes))


table = _nested("a table of scores", lambda schema: schema.role == "table")


def are_within(indices: np.ndarray, low: int, high: int) -> bool:
    """Whether every index is in ``range(low, high)``."""
    return bool(((low <= indices) & (indices < high)).all())


def are_runs(owners: np.ndarray) -> bool:
    """Whether these are 0, 1, 2 and so on in order, each of them once or more."""
    return are_within(np.diff(owners, prepend=0), 0, 2) and not owners[:1].any()


def are_rising(indices: np.ndarray) -> bool:
    """Whether these indices are sorted and distinct, and none is negative."""
    return bool((np.diff(indices, prepend=-1) > 0).all())
