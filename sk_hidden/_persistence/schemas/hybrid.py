"""The hybrid classifier and its two layers."""

import numpy as np

from ..._classifiers.gaussian.phmm import PHMMClassifier
from ..._classifiers.hybrid.blend import Blend
from ..._classifiers.hybrid.classifier import HybridClassifier
from ..._classifiers.hybrid.filters import FAMILIES, Filters
from ..._classifiers.hybrid.hidden import HiddenLayer
from ..._classifiers.hybrid.kernels import N_FILTERS, N_PARTITIONS, N_PARTS, N_TAPS, Banks
from ..._classifiers.hybrid.ngrams import LONGEST_ORDER, PLACES, NGrams
from ..._classifiers.hybrid.output import OutputLayer, Standardizer
from ..._classifiers.hybrid.summaries import (
    LONGEST_WINDOW,
    N_STATISTICS,
    Correlations,
    Gaps,
    Levels,
    Spectra,
)
from ..._data.scaling import Scaling
from ..._engine.class_models import ClassModels
from ..._utils.schema import (
    Entry,
    Schema,
    are_rising,
    are_within,
    array,
    booleans,
    floats,
    integer,
    integers,
    labels,
    list_of,
    number,
    record,
    size,
)
from .shared import INPUT

Schema(
    "filter-banks",
    Banks,
    {
        "channels": integers("n_banks", "n_signals", "n_terms"),
        "gains": array(np.float32, "n_banks", "n_signals", "n_terms"),
        "taps": array(np.float32, "n_banks", "n_signals", N_TAPS, N_FILTERS),
        "thresholds": array(np.float32, "n_banks", N_FILTERS),
        **dict.fromkeys(["dilations", "strides"], integers("n_banks")),
        **dict.fromkeys(["is_differenced", "is_normalized", "is_elastic"], booleans("n_banks")),
        "usual_length": integer,
    },
    checks={
        "the families are of one size": lambda banks: len(banks.taps) % len(FAMILIES) == 0,
        "dilations and strides are within the usual length": lambda banks: are_within(
            np.r_[banks.dilations, banks.strides], 1, banks.usual_length + 1
        ),
    },
)
# An aligner shares no dimension with the PHMM but the width of a frame.
_ALIGNER = Entry(
    lambda aligner, sizes, where: record(ClassModels).verify(
        aligner, {"n_features": sizes["n_features"]}, where
    )
)
Schema(
    "filters",
    Filters,
    {"banks": record(Banks), "aligners": list_of(_ALIGNER, N_PARTITIONS - 1)},
    checks={
        "each aligner has a state for each part": lambda filters: all(
            aligner.layout.n_states.tolist() == [N_PARTS] for aligner in filters.aligners
        ),
        "the banks' channels are in range": lambda filters: are_within(
            filters.banks.channels, 0, len(filters.aligners[0].scaling.center)
        ),
    },
)
Schema("levels", Levels, {"knots": floats(N_STATISTICS, "n_features", None)})
Schema(
    "correlations",
    Correlations,
    {"channels": integers(None)},
    checks={"the channels are in order": lambda correlations: are_rising(correlations.channels)},
)
Schema(
    "gaps",
    Gaps,
    {"channels": integers(None)},
    checks={"the channels are in order": lambda gaps: are_rising(gaps.channels)},
)
Schema(
    "spectra",
    Spectra,
    {"window": integer, "n_channels": size("n_features")},
    checks={"the window is in range": lambda spectra: 0 < spectra.window <= LONGEST_WINDOW},
)
Schema(
    "n-gram-views",
    NGrams,
    dict.fromkeys(["orders", "places", "widths"], integers("n_ngram_views")),
    checks={
        "orders, places and widths are in range": lambda ngrams: (
            are_within(ngrams.orders, 1, LONGEST_ORDER + 1)
            and are_within(ngrams.places, 0, len(PLACES))
            and (ngrams.widths > 0).all()
        )
    },
)
Schema(
    "hidden-layer",
    HiddenLayer,
    {
        "scaling": record(Scaling),
        "numeric": integers("n_features"),
        "encoders": list_of(record(Filters, Levels, Spectra, Correlations, Gaps)),
        "symbolic": integers(None),
        "ngrams": record(NGrams).or_none(),
    },
    sizes=lambda hidden: {"n_units": hidden.n_units, "n_views": len(hidden.views)},
    checks={"the columns of symbols are in order": lambda hidden: are_rising(hidden.symbolic)},
)
Schema(
    "standardizer",
    Standardizer,
    dict.fromkeys(["centers", "scales", "gains"], array(np.float32, "n_units")),
)
Schema(
    "output-layer",
    OutputLayer,
    {
        "standardizer": record(Standardizer),
        "coefficients": floats("n_units", "n_classes"),
        "intercepts": floats("n_classes"),
        "view_weights": floats("n_views"),
        "usual_energy": number,
    },
)
Schema(
    "blend",
    Blend,
    {"scales": floats("n_classes"), "offsets": floats("n_classes"), "phmm_weight": number},
)
Schema(
    "HybridClassifier",
    HybridClassifier,
    {
        **INPUT,
        "classes": labels("n_classes").at("classes_"),
        "class_count": floats("n_classes").at("class_count_"),
        "class_prior": floats("n_classes").at("class_prior_"),
        "phmm": record(PHMMClassifier).at("phmm_"),
        "hidden_layer": record(HiddenLayer).apart("n_features").at("_hidden"),
        "output_layer": record(OutputLayer).at("_output"),
        "blend": record(Blend).at("_blend"),
    },
    role="estimator",
    checks={
        "the hidden layer's columns are in range": lambda model: are_within(
            np.r_[model._hidden.numeric, model._hidden.symbolic], 0, model.n_features_in_
        )
    },
)
