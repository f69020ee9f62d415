"""The structure search."""

from sklearn.base import BaseEstimator

from ..._engine.wlrm import Saturation
from ..._utils.schema import Schema, instance, integer, labels, number, record
from ...model_selection import GeneticStructureSearchCV, wlrm_scorer

Schema("saturation", Saturation, {"a": number, "b": number})
Schema(
    "GeneticStructureSearchCV",
    GeneticStructureSearchCV,
    {
        "classes": labels("n_classes").at("classes_"),
        "best_estimator": instance(BaseEstimator).at("best_estimator_").optional(),
        "best_params": instance(dict).at("best_params_"),
        "best_score": number.at("best_score_"),
        "refit_time": number.at("refit_time_").optional(),
        "cv_results": instance(dict).at("cv_results_"),
        "history": instance(dict).at("history_"),
        "saturation": record(Saturation).at("saturation_"),
        "n_splits": integer.at("n_splits_"),
    },
    role="estimator",
    rebuilt={
        "best_index_": lambda search: int(search.cv_results_["fitness"].argmax()),
        "scorer_": lambda _: wlrm_scorer,
    },
    sizes=lambda search: (
        {"n_classes": len(search.best_estimator_.classes_)} if search.refit else {}
    ),
)
