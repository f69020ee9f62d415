"""Scaling, topologies, arcs, and the models that hold them together with a table."""

from ..._data.scaling import Scaling
from ..._data.survey import Survey
from ..._engine.bounds import Bounds
from ..._engine.class_models import ClassModels
from ..._engine.model import Model
from ..._tables.transitions import ObservedTransitions, Transitions
from ..._utils.schema import (
    Schema,
    are_runs,
    are_within,
    choice,
    floats,
    integers,
    list_of,
    number,
    record,
    table,
)
from ...trellis._topology import Topology

Schema(
    "scaling",
    Scaling,
    dict.fromkeys(["center", "scale", "low", "high", "pivot", "knee"], floats("n_features")),
)
Schema(
    "survey",
    Survey,
    {
        "scaling": record(Scaling),
        "median_length": number,
        "short_length": number,
        "frames_per_class": number,
        "order": number,
    },
)
Schema(
    "topology",
    Topology,
    {"sources": integers("n_arcs"), "targets": integers("n_arcs"), "log_start": floats("n_states")},
    checks={
        # A recogniser's unit has an arc out, to one state past its last.
        "every arc's states are in range": lambda topology: (
            are_within(topology.sources, 0, topology.n_states)
            and are_within(topology.targets, 0, topology.n_states + 1)
        )
    },
)
TOPOLOGY = record(Topology).apart("n_states", "n_arcs")


def total_sizes(topologies: list[Topology]) -> dict[str, int]:
    """Return the numbers of columns that the tables of these topologies must have."""
    return {
        "n_states": sum(topology.n_states for topology in topologies),
        "n_arcs": sum(len(topology.sources) for topology in topologies),
    }


_ARCS = {
    "sources": integers("n_arcs"),
    "log_probabilities": floats("n_arcs"),
    "pseudo_count": number,
}
_SOURCES = {"the sources are in range and in order": lambda arcs: are_runs(arcs.sources)}
Schema("transitions", Transitions, _ARCS, checks=_SOURCES)
Schema(
    "observed-transitions",
    ObservedTransitions,
    _ARCS | dict.fromkeys(["means", "variances"], floats("n_arcs", "n_features")),
    checks=_SOURCES,
)
Schema(
    "tables",
    Model,
    {
        "inference": choice("forward", "viterbi"),
        "emissions": table,
        "transitions": record(Transitions).or_none(),
        "starts": record(Transitions).apart("n_arcs").or_none(),
    },
    sizes=lambda model: {"n_states": len(model.starts.sources)} if model.starts else {},
)
Schema("bounds", Bounds, {"low": number, "high": number, "depth": number})
Schema(
    "class-models",
    ClassModels,
    {
        "scaling": record(Scaling),
        "topologies": list_of(TOPOLOGY, "n_classes"),
        "end_state": choice("last", "any"),
        "model": record(Model),
        "bounds": record(Bounds).or_none().default(None),
        "offsets": floats("n_classes").or_none().default(None),
        "log_lengths": floats("n_classes").or_none().default(None),
    },
    sizes=lambda models: total_sizes(models.topologies),
    checks={
        "every arc's target is in range": lambda models: all(
            are_within(topology.targets, 0, topology.n_states) for topology in models.topologies
        )
    },
)
