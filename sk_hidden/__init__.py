"""scikit-learn classifiers for variable-length sequences."""

from ._classifiers.control.hcdm import HCDMClassifier
from ._classifiers.control.hclp import HCLPClassifier
from ._classifiers.control.hcnn import HCNNClassifier
from ._classifiers.gaussian.gmmhmm import GMMHMMClassifier
from ._classifiers.gaussian.hmm import HMMClassifier
from ._classifiers.gaussian.phmm import PHMMClassifier
from ._classifiers.hybrid.classifier import HybridClassifier
from ._data.sequences import Sequences, split_sequences
from ._markov.model import HiddenMarkovModel
from ._markov.tagging.tagger import SequenceTagger
from ._online.stream import stream
from ._persistence import load, save
from ._utils.pipelines import align, class_scores

__version__ = "0.2.0"
__all__ = [
    "GMMHMMClassifier",
    "HCDMClassifier",
    "HCLPClassifier",
    "HCNNClassifier",
    "HMMClassifier",
    "HiddenMarkovModel",
    "HybridClassifier",
    "PHMMClassifier",
    "SequenceTagger",
    "Sequences",
    "align",
    "class_scores",
    "load",
    "save",
    "split_sequences",
    "stream",
]
