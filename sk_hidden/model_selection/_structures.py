"""From a parameter grid to the structures that a class may choose among."""

from collections.abc import Mapping, Sequence

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from .._engine.structure import in_order
from .._utils.typing import Array, Estimator

Grid = Mapping[str, Sequence[object]] | Sequence[Mapping[str, Sequence[object]]]
Structure = dict[str, object]


def list_structures(param_grid: Grid, prefix: str, classifier: Estimator) -> list[Structure]:
    """Expand a grid, so that every structure has a value for every parameter searched."""
    model = type(classifier).__name__
    if not hasattr(classifier, "_per_class_parameters"):
        raise ValueError(
            f"The search needs one of sk_hidden's classifiers, alone or as the last step of a "
            f"Pipeline, not {model}."
        )
    if not classifier._classes_train_alone:
        raise ValueError(
            f"{model} trains its classes together, so one class's score depends on the others' "
            "structures. Use GridSearchCV to choose a common structure."
        )
    current = {
        prefix + name: getattr(classifier, name) for name in classifier._per_class_parameters
    }
    points = list(ParameterGrid(param_grid))
    names = sorted({name for point in points for name in point})
    if not names:
        raise ValueError(f"param_grid is empty. Give candidates for any of {list(current)}.")
    if others := [name for name in names if name not in current]:
        raise ValueError(
            f"param_grid holds {others}, but only {list(current)} can differ by class in {model}. "
            "Set other parameters on the estimator, or tune them with GridSearchCV."
        )
    return [
        {name: _single(name, point.get(name, current[name])) for name in names} for point in points
    ]


def make_candidates(
    classifier: Estimator, structures: list[Structure], prefix: str, classes: Array
) -> list[Estimator]:
    """Return an unfitted classifier for each structure, whose classes train independently."""
    shared: Structure = {}
    if "criterion" in classifier.get_params():  # refinement would tie the classes together
        shared["criterion"] = "likelihood"
    # Lists in class order become dicts, which still hold in a fold that lacks a class.
    for name in ("priors", *classifier._per_class_parameters):
        if np.ndim(values := getattr(classifier, name)) == 1:
            shared[name] = dict(zip(classes.tolist(), in_order(name, values, classes), strict=True))
    own = ({name.removeprefix(prefix): value for name, value in s.items()} for s in structures)
    return [clone(classifier).set_params(**shared | parameters) for parameters in own]


def _single(name: str, value: object) -> object:
    if isinstance(value, dict) or np.ndim(np.asarray(value, dtype=object)):
        raise ValueError(f"Each candidate for {name} must be a single value, not {value!r}.")
    return value.item() if isinstance(value, np.generic) else value
