"""The steps before a pipeline's classifier, which all the structures of a fold can share."""

from __future__ import annotations

from typing import NamedTuple

from sklearn import get_config
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import process_routing

from .._utils.typing import Array, Estimator, SequencesLike
from ..preprocessing import MFCC, Deltas, Interpolate, SequenceScaler, TrimSilence

Params = dict[str, object]

# These learn nothing but a level or a scale, and read no label. A classifier whose folds share
# their work finds its own scale on all the data, too.
_HARMLESS = Deltas, FrozenEstimator, Interpolate, MFCC, SequenceScaler, TrimSilence


class Step(NamedTuple):
    estimator: Estimator
    fit_params: Params

    @property
    def learns(self) -> bool:
        """Whether being fitted on the test sequences could help them."""
        if type(self.estimator) in _HARMLESS:
            return False
        return (
            not hasattr(self.estimator, "__sklearn_tags__") or get_tags(self.estimator).requires_fit
        )


def final_step(estimator: Estimator) -> tuple[str, Estimator]:
    """Return the prefix of the classifier's parameter names, and the classifier."""
    if not isinstance(estimator, Pipeline):
        return "", estimator
    name, step = estimator.steps[-1]
    prefix, classifier = final_step(step)
    return f"{name}__{prefix}", classifier


def list_steps(estimator: Estimator, params: Params) -> list[Step]:
    """Flatten a pipeline, giving each step the arguments that ``fit`` would route to it."""
    if not isinstance(estimator, Pipeline):
        return [Step(estimator, params)]
    steps = {name: step for name, step in estimator.steps if step not in (None, "passthrough")}
    if get_config()["enable_metadata_routing"]:
        routed = process_routing(estimator, "fit", **params)
        own = (
            {
                name: {**routed[name]["fit"], **routed[name].get("fit_transform", {})}
                for name in steps
            }
            if params
            else {}
        )
    else:
        own = {name: {} for name in steps}
        for key, value in params.items():
            name, _, rest = key.partition("__")
            if name not in own or not rest:
                raise ValueError(
                    f"The pipeline has no step that takes {key!r}. Name one of {list(own)} "
                    f"first, as in '{list(own)[-1]}__sample_weight'."
                )
            own[name][rest] = value
    return [flat for name, step in steps.items() for flat in list_steps(step, own.get(name, {}))]


def fit_transform(
    steps: list[Step], X: SequencesLike, y: Array
) -> tuple[list[Estimator], SequencesLike]:
    """Return fitted copies of some transformers, and what comes out of the last."""
    fitted = [clone(step.estimator) for step in steps]
    for transformer, (_, params) in zip(fitted, steps, strict=True):
        if hasattr(transformer, "fit_transform"):
            X = transformer.fit_transform(X, y, **params)
        else:
            X = transformer.fit(X, y, **params).transform(X)
    return fitted, X
