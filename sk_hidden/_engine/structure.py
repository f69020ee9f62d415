"""From a classifier's parameters and its data to the structure of each class."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._data.copies import NO_FOLD
from .._data.survey import Survey, TrainingSet
from .._tables.protocol import Size
from .._tables.sizes import or_auto
from .._utils.sklearn import Interval, StrOptions
from .._utils.typing import Array, Floats
from ..trellis._topology import MAX_STATES, Topology

# For each parameter that may differ by class, its value for each class being trained.
Structure = dict[str, list[Size]]

_MOST_STATES = 32
_ERGODIC_STATES = 8
_FEWEST_FRAMES_PER_STATE = 5
# Values of the survey's order, from cross-validation on 39 data sets: see docs/defaults.rst.
_LEAST_ORDER_OF_A_CHAIN = 0.01
_DECISIVE_ORDER = 0.1
_SLOWNESS_OF_A_CHAIN = 0.15
_HANDICAP = 0.5  # in standard errors


def per_class_constraint(smallest: int = 1) -> list[Any]:
    """The constraint of a whole number that may differ by class."""
    number = Interval(Integral, smallest, None, closed="left")
    return [number, StrOptions({"auto"}), Mapping, list, tuple, np.ndarray]


def in_order(name: str, values: Any, classes: Array) -> list[Any]:
    """Return one value for each class, from a list, or by label from a dict or a Series."""
    if not hasattr(values, "keys"):
        if len(values) != len(classes):
            raise ValueError(f"{name} has {len(values)} entries for {len(classes)} classes.")
        return list(values)
    by_label, labels = dict(values.items()), classes.tolist()
    if missing := [label for label in labels if label not in by_label]:
        raise ValueError(
            f"{name} has no entry for the label {missing[0]!r}. Where a meta-estimator "
            "recodes the labels, give a list in the order of classes_."
        )
    return [by_label[label] for label in labels]


def class_priors(priors: object, classes: Array, counts: Array) -> Floats:
    """Spell out the ``priors`` parameter, given how often each class occurred."""
    if isinstance(priors, str):
        shares = counts if priors == "empirical" else np.ones(len(counts))
    else:
        shares = np.asarray(in_order("priors", priors, classes), dtype=float)
        if shares.shape != counts.shape or (shares < 0).any() or not 0 < shares.sum() < np.inf:
            raise ValueError(
                f"priors must be {len(counts)} non-negative numbers, one for each class."
            )
    return shares / shares.sum()


def per_class(
    name: str, value: Any, classes: Array, *, smallest: int = 1, limit: int = MAX_STATES
) -> list[Size]:
    """Spell out a parameter as one whole number, or ``"auto"``, for each class."""
    is_common = isinstance(value, str | Integral)
    values = [value] * len(classes) if is_common else in_order(name, value, classes)
    for entry in values:
        if isinstance(entry, str) and entry == "auto":
            continue
        if not isinstance(entry, Integral) or int(entry) < smallest:
            raise ValueError(f"{name} must be whole numbers from {smallest} up, not {entry!r}.")
        if int(entry) > limit:
            raise ValueError(f"{name}={entry} is too large: the limit is {limit}.")
    return ["auto" if isinstance(entry, str) else int(entry) for entry in values]


def auto_n_states(survey: Survey, is_chain: bool) -> int:
    """Size a generative model. ``docs/defaults.rst`` gives the reasons."""
    wanted = min(_ERGODIC_STATES, survey.frames_per_class // 20)
    if is_chain:
        # Three frames a state leave room to warp; a short sequence needs the detail more.
        wanted = max(survey.median_length // 3, min(8, survey.short_length))
    affordable = survey.frames_per_class // _FEWEST_FRAMES_PER_STATE
    return int(max(1, min(wanted, _MOST_STATES, affordable)))


def topology_name(topology: ArrayLike, survey: Survey) -> str:
    """Resolve ``"auto"``. A mask is called after what it most resembles."""
    if not isinstance(topology, str):
        return "linear" if Topology.from_mask(topology).is_chain else "ergodic"
    if topology == "auto":
        is_ordered = survey.order >= _LEAST_ORDER_OF_A_CHAIN or survey.median_length < 4
        return "linear" if is_ordered else "ergodic"
    return topology


def orders_to_try(
    topology: ArrayLike, data: TrainingSet, awaits_classes: bool = False
) -> list[tuple[Survey, float]]:
    """Return surveys that assume a chain or none, and the handicap of each.

    Where the measure of order isn't decisive, held-out scores must choose. They need two classes
    with two sequences, and without those the choice rests on how slowly a sequence varies.
    """
    survey = data.survey
    if not (isinstance(topology, str) and topology == "auto") or survey.median_length < 4:
        return [(survey, 0.0)]
    ordered, unordered = survey._replace(order=1.0), survey._replace(order=0.0)
    if (data.folds == NO_FOLD).all() or (awaits_classes and data.n_classes == 1):
        return [(ordered if data.slowness() >= _SLOWNESS_OF_A_CHAIN else unordered, 0.0)]
    # The measure takes a symbol's code for a quantity, and so may miss its order or invent one.
    has_symbols = any(column.kind == "symbol" for column in data.columns)
    if (survey.order >= _DECISIVE_ORDER and not has_symbols) or data.n_classes == 1:
        return [(survey, 0.0)]
    if survey.order >= _LEAST_ORDER_OF_A_CHAIN:
        return [(ordered, 0.0), (unordered, _HANDICAP)]
    return [(unordered, 0.0), (ordered, _HANDICAP)]


def make_topologies(
    topology: ArrayLike, n_states: list[Size], n_auto: int, data: TrainingSet
) -> list[Topology]:
    """Make each class's topology, with no more states than its sequences can reach."""
    if not isinstance(topology, str):
        mask = Topology.from_mask(topology)
        if set(n_states) - {"auto", mask.n_states}:
            raise ValueError(f"The topology mask has {mask.n_states} states, but n_states differs.")
        return [mask] * len(n_states)
    name, lengths = topology_name(topology, data.survey), data.sequences.lengths
    if name == "ergodic":
        reach = np.ceil(np.bincount(data.labels, data.weights * lengths)).astype(np.intp)
    else:
        reach = np.zeros(len(n_states), dtype=np.intp)
        np.maximum.at(reach, data.labels, lengths)
    sizes = np.minimum(or_auto(n_states, n_auto), reach).tolist()
    distinct = {size: Topology.named(name, size) for size in set(sizes)}
    return [distinct[size] for size in sizes]
