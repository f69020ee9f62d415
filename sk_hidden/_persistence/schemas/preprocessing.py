"""The transformers."""

from sklearn.base import BaseEstimator

from ..._utils.schema import Schema, flag, floats, instance, integer, number
from ...preprocessing import MFCC, Deltas, FrameWise, Interpolate, SequenceScaler, TrimSilence
from .shared import INPUT

_TRANSFORMER = INPUT | {"n_features_out": integer.at("_n_features_out")}

Schema("Deltas", Deltas, _TRANSFORMER, role="estimator")
Schema("Interpolate", Interpolate, _TRANSFORMER, role="estimator")
Schema("TrimSilence", TrimSilence, _TRANSFORMER, role="estimator")
Schema(
    "FrameWise",
    FrameWise,
    _TRANSFORMER | {"transformer": instance(BaseEstimator).at("transformer_")},
    role="estimator",
)
Schema(
    "SequenceScaler",
    SequenceScaler,
    {
        **_TRANSFORMER,
        "mean": floats("n_numbers").at("mean_").optional(),
        "scale": floats("n_numbers").at("scale_").optional(),
    },
    role="estimator",
    sizes=lambda scaler: {"n_numbers": len(scaler._bypass.numbers)},
)
Schema(
    "MFCC",
    MFCC,
    {
        "sample_rate": number.at("sample_rate_"),
        "filters": floats("n_filters", "n_bins").at("filters_"),
        "noise_floor": number.at("noise_floor_"),
        "bandwidth": number.at("bandwidth_"),
        "peak": number.at("_peak").default(0.0),
        "exact_steps": flag.at("_exact_steps").default(False),
    },
    role="estimator",
    sizes=lambda mfcc: {"n_filters": mfcc.n_filters, "n_bins": mfcc._framing().n_fft // 2 + 1},
)
