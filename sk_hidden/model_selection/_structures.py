"""From a parameter grid to the structures that a class may choose among."""

from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline


def final_step(estimator: Any) -> tuple[str, Any]:
    """Return the prefix of the classifier's parameter names, and the classifier."""
    if not isinstance(estimator, Pipeline):
        return "", estimator
    name, step = estimator.steps[-1]
    prefix, classifier = final_step(step)
    return f"{name}__{prefix}", classifier


def list_structures(param_grid: Any, prefix: str, classifier: Any) -> list[dict[str, Any]]:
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


def _single(name: str, value: Any) -> Any:
    if isinstance(value, dict) or np.ndim(value):
        raise ValueError(f"Each candidate for {name} must be a single value, not {value!r}.")
    return value.item() if isinstance(value, np.generic) else value
