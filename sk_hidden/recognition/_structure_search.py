"""The structure search of Ogawa and Kobayashi, on units that forced alignment cuts out."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import column_or_1d

from ..model_selection import GeneticStructureSearchCV
from ._recognizer import ContinuousRecognizer
from .alignment._alignment import cut_segments
from .language._text import as_transcripts


def search_unit_structures(
    recognizer: ContinuousRecognizer,
    X: Any,
    y: Any,
    param_grid: dict[str, Any] | list[dict[str, Any]],
    *,
    groups: Any = None,
    **search_params: Any,
) -> tuple[ContinuousRecognizer, GeneticStructureSearchCV]:
    """Choose a lag, or any other structure, for each unit of a recogniser.

    The transcripts are aligned, the units are cut out with their real past, and the weighted
    likelihood ratio among them is maximised.

    Parameters
    ----------
    recognizer : ContinuousRecognizer
        A fitted recogniser, which is left unchanged.
    X : list of array-like of shape (n_frames, n_features)
        The utterances to search on: all the training data, or a part to save time.
    y : list of transcripts
        What was said.
    param_grid : dict or list of dicts
        Candidates for ``lag``, ``n_mix`` or ``n_states``. The paper's is
        ``{"lag": [4, 5, 6, 7, 8, 9]}``.
    groups : array-like of shape (n_utterances,), default=None
        Each utterance's speaker, for a ``cv`` that needs groups.
    **search_params
        Passed to :class:`~sk_hidden.model_selection.GeneticStructureSearchCV`.

    Returns
    -------
    recognizer : ContinuousRecognizer
        An unfitted copy with the chosen structures. Fit it on all the training data. A unit that
        had no segment gets the best common structure.
    search : GeneticStructureSearchCV
        The finished search, whose classes are the units' names.
    """
    if not isinstance(recognizer, ContinuousRecognizer):
        raise ValueError("Give the ContinuousRecognizer itself, and X as the frames that it takes.")
    utterances = recognizer._check_input(X)
    paths = recognizer._align(utterances, as_transcripts(y))
    segments, units = cut_segments(utterances, paths)
    if groups is not None:
        if len(groups := column_or_1d(groups)) != len(paths):
            raise ValueError(f"groups has {len(groups)} entries for {len(paths)} utterances.")
        groups = groups.repeat([0 if path is None else len(path.units) for path in paths])

    search = GeneticStructureSearchCV(
        _unit_classifier(recognizer), param_grid, **{"refit": False, **search_params}
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")  # some units are rare
        search.fit(segments, np.array(recognizer.units_, dtype=str)[units], groups=groups)
    results = search.cv_results_
    common = results["params"][results["fitness"].argmax()]
    chosen = {
        f"estimator__{name}": {
            unit: best.get(str(unit), common[name]) for unit in recognizer.units_
        }
        for name, best in search.best_params_.items()
    }
    return clone(recognizer).set_params(**chosen), search


def _unit_classifier(recognizer: ContinuousRecognizer) -> Any:
    """Return a classifier whose classes are built as the recogniser's units are."""
    estimator, acoustic = clone(recognizer.estimator), recognizer._acoustic
    emissions, firsts = acoustic.model.emissions, acoustic.layout.first_state[:-1]
    by_unit = {
        "n_states": recognizer.n_states_,
        "n_mix": np.maximum.reduceat(np.diff(emissions.first_component), firsts),
        "lag": recognizer.lag_,
    }
    names = list(map(str, recognizer.units_))
    settings = {
        **{
            name: dict(zip(names, values.tolist(), strict=True)) for name, values in by_unit.items()
        },
        "covariance_type": emissions.covariance_type,
        "conditioning": emissions.conditioning,
        "shrinkage": emissions.prior.strength,
        "compress": False,
        "warm_start": False,
        "priors": "empirical",
    }
    if isinstance(estimator.topology, str) and estimator.topology == "auto":
        settings["topology"] = "linear"
    elif not isinstance(estimator.topology, str):
        settings["n_states"] = "auto"  # the mask decides
    known = estimator.get_params()
    return estimator.set_params(**{name: settings[name] for name in settings if name in known})
