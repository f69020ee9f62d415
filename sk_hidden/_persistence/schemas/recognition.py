"""The recogniser and the spotter."""

import numpy as np
from sklearn.base import BaseEstimator

from ..._data.scaling import Scaling
from ..._engine.bounds import Bounds
from ..._engine.class_models import ClassModels
from ..._engine.model import Model
from ..._utils.schema import (
    Schema,
    flag,
    floats,
    instance,
    integer,
    integers,
    list_of,
    number,
    record,
)
from ...recognition import ContinuousRecognizer, NGramModel, Spotter
from ...recognition.search._decoder import DecoderCache
from ...recognition.units._acoustic import AcousticModel, ScoreScales
from ...recognition.units._inventory import Inventory
from ...recognition.units._rotation import Rotation
from .engine import TOPOLOGY, total_sizes
from .shared import INPUT, N_ITER, TRAINING

Schema(
    "inventory",
    Inventory,
    {"phones": instance(tuple), "glides": list_of(list_of(instance(object), 2))},
    sizes=lambda inventory: {"n_units": len(inventory.index)},
)
Schema(
    "rotation",
    Rotation,
    {
        "features": integers("n_rotated"),
        "matrix": floats("n_rotated", "n_rotated"),
        "center": floats("n_rotated"),
    },
)
Schema("score-scales", ScoreScales, {"noise": number, "deficit": number})
Schema(
    "acoustic-model",
    AcousticModel,
    {
        "inventory": record(Inventory),
        "topologies": list_of(TOPOLOGY, "n_units"),
        "scaling": record(Scaling),
        "model": record(Model),
        "word_counts": instance(dict),
        "rotation": record(Rotation).or_none().default(None),
        "bounds": record(Bounds).or_none().default(None),
        "scales": record(ScoreScales).or_none().default(None),
    },
    checks={
        "the rotated features exist": lambda acoustic: (
            acoustic.rotation is None
            or bool(np.isin(acoustic.rotation.features, range(len(acoustic.scaling.center))).all())
        )
    },
    sizes=lambda acoustic: total_sizes(acoustic.topologies),
)
Schema(
    "ContinuousRecognizer",
    ContinuousRecognizer,
    {
        **INPUT,
        **TRAINING,
        "acoustic": record(AcousticModel).at("_acoustic"),
        "estimated": instance(NGramModel).or_none().at("_estimated"),
        "spells_words": flag.at("_spells_words"),
    },
    role="estimator",
    rebuilt={**N_ITER, "_decoders": lambda _: DecoderCache()},
)
Schema(
    "Spotter",
    Spotter,
    {
        "classifier": instance(BaseEstimator),
        "recorded": record(ClassModels).or_none(),
        "rules": list_of(number, 3),
        "max_delay": integer,
        "sample_rate": number.or_none(),
    },
    role="document",
    take_apart=Spotter._to_fields,
    build=Spotter._from_fields,
)
