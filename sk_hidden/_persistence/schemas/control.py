"""The tables of the hidden-control models: linear predictors, networks and density mappers."""

from ..._tables.errors import ErrorMeasure
from ..._tables.linear import LinearEmissions, LinearPredictor, Regression
from ..._tables.network import Architecture, DensityMapper, MapperEmissions, NetworkPredictor
from ..._tables.windows import Blur, Energy, WindowTable
from ..._utils.schema import (
    Entry,
    Schema,
    choice,
    either,
    flag,
    floats,
    integer,
    integers,
    list_of,
    number,
    record,
    size,
)

_BY_FEATURE = "n_states", "n_features"
_LAGS = {"the lags are in range": lambda member: (member.lags > 0).all()}

Schema("blur", Blur, {"past": either(number, floats("n_features")), "offset": number})
Schema("energy", Energy, {"feature": integer, "slope": number, "offset": number})
Schema(
    "error-measure",
    ErrorMeasure,
    {
        "transforms": either(floats(*_BY_FEATURE, "n_features"), floats(*_BY_FEATURE)),
        "penalties": floats("n_states"),
        "is_learned": flag,
        "noise": floats("n_features").or_none().default(None),
    },
)
Schema(
    "regression",
    Regression,
    {
        "coefficients": choice("matrix", "diagonal", "scalar"),
        "fit_intercept": flag,
        "blur": record(Blur),
    },
)
Schema(
    "linear-predictor",
    LinearPredictor,
    {
        "lags": integers(None),
        "weights": floats("n_states", "n_features", "n_inputs"),
        "measure": record(ErrorMeasure),
        "regression": record(Regression),
    },
    sizes=lambda member: {"n_inputs": 1 + len(member.lags) * member.measure.width},
    checks=_LAGS,
)
Schema(
    "network-architecture",
    Architecture,
    {
        "n_inputs": size("n_inputs"),
        "n_states": size("n_codes"),
        "n_hidden": integer,
        "n_outputs": size("n_outputs"),
        "activation": integer,
    },
    sizes=lambda architecture: {"n_weights": architecture.n_weights},
)
_NETWORK = {
    "lags": integers(None),
    "architecture": record(Architecture),
    "weights": floats("n_weights"),
}
Schema(
    "network-predictor",
    NetworkPredictor,
    _NETWORK | {"measure": record(ErrorMeasure)},
    sizes=lambda member: {
        "n_states": member.architecture.n_states,
        "n_features": member.architecture.n_outputs,
        "n_inputs": 1 + len(member.lags) * member.architecture.n_outputs,
    },
    checks=_LAGS,
)
Schema(
    "density-mapper",
    DensityMapper,
    _NETWORK | {"output": integer, "n_states": integer},
    sizes=lambda member: {
        "n_outputs": 1,
        "n_features": (member.architecture.n_inputs - 1) // (1 + len(member.lags)),
    },
    checks=_LAGS
    | {"every state has a code": lambda member: member.n_states <= member.architecture.n_states},
)


def _window_table(member: type) -> dict[str, Entry]:
    own = record(member).apart("n_states", "n_codes", "n_inputs", "n_weights")
    return {
        "members": list_of(own, "n_classes"),
        "padding": floats("n_features").or_none(),
        "energy": record(Energy).or_none(),
    }


def _count_states(table: WindowTable) -> dict[str, int]:
    return {"n_states": table.first_state[-1]}


Schema("window-table", WindowTable, _window_table(NetworkPredictor), "table", sizes=_count_states)
Schema(
    "linear-emissions",
    LinearEmissions,
    _window_table(LinearPredictor),
    role="table",
    sizes=_count_states,
)
Schema(
    "mapper-emissions",
    MapperEmissions,
    _window_table(DensityMapper)
    | {"gains": floats("n_gains"), "limits": floats("n_gains").or_none().default(None)},
    role="table",
    sizes=_count_states,
    checks={
        "every input has a gain": lambda table: all(
            member.architecture.n_inputs == len(table.gains) for member in table.members
        )
    },
)
