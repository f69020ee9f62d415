"""scikit-learn classifiers for variable-length sequences."""

from ._classifiers.gmmhmm import GMMHMMClassifier
from ._classifiers.hcdm import HCDMClassifier
from ._classifiers.hclp import HCLPClassifier
from ._classifiers.hcnn import HCNNClassifier
from ._classifiers.hmm import HMMClassifier
from ._classifiers.phmm import PHMMClassifier
from ._persistence import load, save
from ._pipelines import align, class_scores
from ._sequences import Sequences, split_sequences
from ._streaming import stream

__version__ = "0.1.0"
__all__ = [
    "GMMHMMClassifier",
    "HCDMClassifier",
    "HCLPClassifier",
    "HCNNClassifier",
    "HMMClassifier",
    "PHMMClassifier",
    "Sequences",
    "align",
    "class_scores",
    "load",
    "save",
    "split_sequences",
    "stream",
]
