"""The hidden Markov model without labels, and the tagger."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression

from ..._engine.class_models import ClassModels
from ..._markov.model import HiddenMarkovModel
from ..._markov.tagging.blend import N_SPLITS, BlendedClassifier, Trees
from ..._markov.tagging.context import Context
from ..._markov.tagging.evidence import RowEvidence, StateEvidence
from ..._markov.tagging.smoothing import Smoother
from ..._markov.tagging.tagger import SequenceTagger
from ..._utils.schema import (
    Schema,
    are_within,
    booleans,
    floats,
    instance,
    integer,
    integers,
    labels,
    list_of,
    number,
    record,
)
from .shared import INPUT, N_ITER, TRAINING

Schema(
    "HiddenMarkovModel",
    HiddenMarkovModel,
    {
        **INPUT,
        **TRAINING,
        "models": record(ClassModels).at("_models"),
        "n_init": integer.at("n_init_"),
        "bics": list_of(number).at("bics_"),
    },
    role="estimator",
    rebuilt=N_ITER,
    sizes=lambda _: {"n_classes": 1},
)


def _are_ranks(rank: np.ndarray) -> bool:
    kept = np.sort(rank[rank != -1])
    return np.array_equal(kept, np.arange(len(kept)))


def _has_each_feature_once(context: Context) -> bool:
    features = np.sort(np.concatenate([context.reals, context.symbolic]))
    return np.array_equal(features, np.arange(len(features)))


Schema(
    "frame-context",
    Context,
    {
        "radius": integer,
        "reals": integers("n_reals"),
        "medians": floats("n_reals"),
        "spreads": floats("n_reals"),
        "is_gappy": booleans("n_features"),
        "symbolic": integers("n_symbolic"),
        "ranks": list_of(integers(None), "n_symbolic"),
    },
    sizes=lambda context: {"n_features": len(context.reals) + len(context.symbolic)},
    checks={
        "the radius is in range": lambda context: 0 <= context.radius <= 2**20,
        "each feature is real or symbolic": _has_each_feature_once,
        "each symbol has its own rank": lambda context: all(map(_are_ranks, context.ranks)),
    },
)
_NODES = ("n_rounds", "n_outputs")
Schema(
    "complete-trees",
    Trees,
    {
        "features": integers(*_NODES, N_SPLITS),
        "thresholds": floats(*_NODES, N_SPLITS),
        "leaves": floats(*_NODES, N_SPLITS + 1),
    },
)
Schema(
    "BlendedClassifier",
    BlendedClassifier,
    {"linear": instance(LogisticRegression).at("linear_"), "trees": record(Trees).at("trees_")},
    role="estimator",
    rebuilt={
        "classes_": lambda blend: blend.linear_.classes_,
        "n_features_in_": lambda blend: blend.linear_.n_features_in_,
    },
    checks={
        # The regression refuses rows of any other width before the trees see them.
        "every split's feature is in range": lambda blend: are_within(
            blend.trees_.features, 0, blend.linear_.coef_.shape[1]
        )
    },
)
_EVIDENCE = {"classifier": instance(BaseEstimator), "owners": integers("n_states")}
Schema(
    "row-evidence",
    RowEvidence,
    {
        **_EVIDENCE,
        "context": record(Context),
        "center": floats("n_summaries"),
        "scale": floats("n_summaries"),
        "shares": floats("n_states"),
    },
)
Schema("state-evidence", StateEvidence, _EVIDENCE)
Schema(
    "smoother",
    Smoother,
    {
        "starts": floats("n_states"),
        "transitions": floats("n_states", "n_states"),
        "membership": floats("n_states", "n_classes"),
        "offsets": floats("n_states"),
        "frame_weight": number,
    },
)
Schema(
    "SequenceTagger",
    SequenceTagger,
    {
        **INPUT,
        "classes": labels("n_classes").at("classes_"),
        "class_prior": floats("n_classes").at("class_prior_"),
        "evidence": record(RowEvidence, StateEvidence).at("_evidence"),
        "smoother": record(Smoother).at("_smoother"),
    },
    role="estimator",
)
