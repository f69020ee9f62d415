"""Joining what a further ``fit`` brings to what a classifier already has."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Generic, NamedTuple

import numpy as np

from .._data.scaling import Scaling
from .._engine.class_models import ClassModels
from .._engine.model import TableT
from .._utils.typing import Array, Floats, Integers

# The parameters on which every class must agree, or which only a first fit reads.
_KEPT_SETTINGS = (
    "activation",
    "coefficients",
    "compress",
    "conditioning",
    "context",
    "covariance_type",
    "emissions",
    "end_state",
    "energy_feature",
    "error",
    "fit_intercept",
    "objective",
    "reg_covar",
    "shrinkage",
    "transitions",
)


def settings_of(estimator: object) -> dict[str, object]:
    return {name: getattr(estimator, name) for name in _KEPT_SETTINGS if hasattr(estimator, name)}


def check_settings_are_kept(estimator: object, fitted: Mapping[str, object]) -> None:
    for name, value in fitted.items():
        if np.array(getattr(estimator, name), object).tolist() != np.array(value, object).tolist():
            raise ValueError(f"With warm_start, {name} must stay as it was: {value!r}.")


def widened(fitted: Scaling, new: Scaling) -> Scaling:
    """Keep a fitted scaling, but clip no value that is ordinary in the new data.

    A feature that has been constant has no scale yet, and the fitted models know it only as zero.
    So it can take its scale from the new data, and stay independent of its units.
    """
    spread = np.hypot(np.where(new.low < new.high, new.scale, 0.0), new.center - fitted.center)
    begins_to_vary = (fitted.low == fitted.high) & (spread > 1e-12 * np.abs(fitted.center))
    return fitted._replace(
        scale=np.where(begins_to_vary, spread, fitted.scale),
        low=np.minimum(fitted.low, new.low),
        high=np.maximum(fitted.high, new.high),
    )


class Union(NamedTuple):
    """The classes of a fitted model, together with those that a further fit was given."""

    classes: Array
    known: Integers  # the places of the fitted classes among them
    given: Integers

    @classmethod
    def of(cls, known: Array, given: Array) -> Union:
        if (known.dtype.kind in "OUS") != (given.dtype.kind in "OUS"):
            raise ValueError("With warm_start, y must have labels of the same type as before.")
        classes = np.union1d(known, given)
        return cls(classes, classes.searchsorted(known), classes.searchsorted(given))

    def larger(self, of_known: Floats, of_given: Floats) -> Floats:
        """Take each class's row from the fit in which its first column, a count, was larger.

        The new sequences may be the old ones again, so counts can't be added up.
        """
        tables = np.zeros((2, len(self.classes), of_known.shape[1]))
        tables[0, self.known], tables[1, self.given] = of_known, of_given
        return np.where(tables[1, :, :1] >= tables[0, :, :1], tables[1], tables[0])


class Part(NamedTuple, Generic[TableT]):
    """The models of some classes, and the places of those among all the classes."""

    places: Integers
    models: ClassModels[TableT]

    def completed_by(self, other: Part[TableT]) -> Part[TableT]:
        """Add the classes of another part that this one lacks."""
        extra = np.flatnonzero(~np.isin(other.places, self.places))
        if len(extra) == 0:
            return self
        places = np.concatenate([self.places, other.places[extra]])
        joined = ClassModels.concatenate([self.models, other.models.take(extra)])
        return Part(np.sort(places), joined.take(places.argsort()))
