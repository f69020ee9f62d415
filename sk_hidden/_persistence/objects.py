"""Taking an object apart into named fields, and building it from them."""

import dataclasses
from functools import cached_property
from inspect import signature
from typing import Any

from sklearn import config_context
from sklearn.base import BaseEstimator

from .migrations import Fields

_REQUESTS = "_metadata_request"  # where set_fit_request and its kin keep their arguments


def fields_of(thing: Any) -> Fields:
    cls = type(thing)
    if isinstance(thing, BaseEstimator):
        fields = {
            name: value
            for name, value in sorted(vars(thing).items())
            if not isinstance(getattr(cls, name, None), cached_property)
        }
        if _REQUESTS in fields:
            fields[_REQUESTS] = fields[_REQUESTS]._serialize()
        return fields
    if hasattr(thing, "_to_fields"):  # it has live state, which a file leaves out
        return thing._to_fields()
    if dataclasses.is_dataclass(thing):
        return {field.name: getattr(thing, field.name) for field in dataclasses.fields(thing)}
    if isinstance(thing, tuple):
        return thing._asdict()  # type: ignore[attr-defined]
    # A splitter. One that repeats another keeps that one's arguments in cvargs.
    arguments = vars(thing) | getattr(thing, "cvargs", {})
    return {name: arguments[name] for name in signature(cls).parameters}


def build(cls: type, fields: Fields) -> Any:
    if not issubclass(cls, BaseEstimator):
        return getattr(cls, "_from_fields", cls)(**fields)
    # Through the constructor, so that a parameter newer than the file gets its default.
    parameters = signature(cls).parameters
    estimator = cls(**{name: value for name, value in fields.items() if name in parameters})
    requests = fields.pop(_REQUESTS, {})
    vars(estimator).update(fields)
    with config_context(enable_metadata_routing=True):
        for method, requested in requests.items():
            getattr(estimator, f"set_{method}_request")(**requested)
    return estimator
