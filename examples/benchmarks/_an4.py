"""AN4's features, and the recogniser that the benchmarks train on them."""

import soundfile
from _common import data_home
from sklearn.pipeline import make_pipeline

from sk_hidden import PHMMClassifier
from sk_hidden.datasets import load_an4
from sk_hidden.preprocessing import MFCC, Deltas, normalize_by_group
from sk_hidden.recognition import ContinuousRecognizer, Lexicon, NGramModel

train, test = (load_an4(data_home() / "an4", split=part) for part in ("train", "test"))
lexicon = Lexicon.from_file(train.lexicon)
language_models = {
    "unigram": NGramModel.from_arpa(train.language_model),
    "trigram": NGramModel.from_text(train.target, vocabulary=lexicon),
}
front_end = make_pipeline(MFCC(), Deltas(order=2)).fit(train.data[:50])


def features(part):
    return normalize_by_group(front_end.transform(part.data), part.groups)


def duration(part):
    return sum(soundfile.info(path).duration for path in part.data)


def recognizer():
    return ContinuousRecognizer(PHMMClassifier(), lexicon, language_models["unigram"])
