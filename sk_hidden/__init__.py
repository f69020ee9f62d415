"""scikit-learn classifiers for variable-length sequences."""

from importlib import import_module
from typing import Any

_HOMES = {
    "GMMHMMClassifier": "._classifiers.gmmhmm",
    "HCDMClassifier": "._classifiers.hcdm",
    "HCLPClassifier": "._classifiers.hclp",
    "HCNNClassifier": "._classifiers.hcnn",
    "HMMClassifier": "._classifiers.hmm",
    "PHMMClassifier": "._classifiers.phmm",
    "Sequences": "._sequences",
    "align": "._pipelines",
    "class_scores": "._pipelines",
    "load": "._persistence",
    "save": "._persistence",
    "split_sequences": "._sequences",
    "stream": "._streaming",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    try:
        return getattr(import_module(_HOMES[name], __name__), name)
    except ModuleNotFoundError as error:
        raise AttributeError(name) from error
