"""Save a small model of each kind, with inputs and outputs, for later releases to open.

Run once for each release: python tests/persistence/write_fixtures.py
"""

import argparse
import json
import shutil
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sk_hidden
from sk_hidden import HMMClassifier, PHMMClassifier, recognition
from sk_hidden._markov.tagging.blend import BlendedClassifier
from sk_hidden.datasets import make_sequences
from sk_hidden.model_selection import GeneticStructureSearchCV
from sk_hidden.preprocessing import (
    Deltas,
    FrameWise,
    Interpolate,
    SequenceScaler,
    TrimSilence,
    make_front_end,
)

FIXTURES = Path(__file__).parent / "fixtures"
QUICK = {"n_states": 2, "max_iter": 2, "tol": 0, "random_state": 0}
METHODS = ("predict", "predict_proba", "class_scores", "score_samples")
ATTRIBUTES = ("classes_", "feature_names_in_", "units_", "best_score_")


def labelled_tables():
    X, y = make_sequences(18, n_classes=3, length=(8, 12), random_state=0)
    tables = [pd.DataFrame(x.round(2), columns=["höhe", "speed"]) for x in X]
    return tables, np.array(["circle", "swipe", "点"])[y]


def utterances():
    rng = np.random.default_rng(0)
    levels = {"high": [2, 4], "low": [-2, -4], "wave": [2, -2]}
    y = [rng.choice(list(levels), 2).tolist() for _ in range(16)]
    clean = [np.repeat([0, *levels[first], *levels[second], 0], 6) for first, second in y]
    return [rng.normal(x, 0.3).round(2)[:, None] for x in clean], y


def classifier(name, **parameters):
    X, y = labelled_tables()
    return getattr(sk_hidden, name)(**QUICK, **parameters).fit(X, y), X[:3]


def with_gaps(name):
    X, y = labelled_tables()
    for place, x in enumerate(X):
        x.iloc[place % 7, place % 2] = np.nan
    return getattr(sk_hidden, name)(**QUICK).fit(X, y), X[:3]


def mixed_columns():
    X, y = labelled_tables()
    for x in X:
        x["taps"] = x["speed"].abs().round().astype(int)
        x["side"] = np.where(x["höhe"] > 0, "left", "右")
        x["is_fast"] = 1.0 * (x["speed"] > 0)
    return PHMMClassifier(**QUICK, emissions={"taps": "poisson"}).fit(X, y), X[:3]


def symbols(name):
    rng, y = np.random.default_rng(0), np.array(["rich", "poor"] * 9)
    X = [rng.choice(list("ACGTGC" if label == "rich" else "ACGTAT"), 12) for label in y]
    return getattr(sk_hidden, name)(**QUICK).fit(X, y), X[:3]


def wide():
    X, y = make_sequences(8, n_features=130, length=(5, 6), random_state=0)
    X = [x.round(1) for x in X]
    return sk_hidden.HCLPClassifier(**QUICK, energy_feature=0).fit(X, y), X[:1]


def ensemble():
    X, y = labelled_tables()
    searched = GridSearchCV(HMMClassifier(**QUICK), {"n_mix": [1, 2]}, cv=2)
    calibrated = CalibratedClassifierCV(PHMMClassifier(**QUICK), cv=2)
    members = [("searched", searched), ("calibrated", calibrated)]
    return VotingClassifier(members, voting="soft").fit(X, y), X[:3]


def pipeline():
    X, y = labelled_tables()
    X[0].iloc[3, 0] = np.nan
    reduce = FrameWise(make_pipeline(StandardScaler(), PCA(3)))
    steps = Interpolate(), TrimSilence(), Deltas(), SequenceScaler(), reduce
    return make_pipeline(*steps, HMMClassifier(**QUICK)).fit(X, y), X[:3]


def audio_pipeline():
    y, rng = np.array([300, 900] * 4), np.random.default_rng(0)
    X = [rng.normal(np.sin(np.arange(800) * pitch / 1273), 0.3).round(2) for pitch in y]
    front_end = make_front_end("hidden-control", sample_rate=8000, n_mfcc=2, n_filters=6)
    model = HMMClassifier(**QUICK, n_mix=1, covariance_type="diag")
    return make_pipeline(front_end, model).fit(X, y), X[:2]


def search():
    X, y = labelled_tables()
    folds = StratifiedKFold(2, shuffle=True, random_state=0)
    model = GeneticStructureSearchCV(
        PHMMClassifier(**QUICK), {"lag": [1, 2]}, cv=folds, n_generations=2, random_state=0
    )
    return model.fit(X, y), X[:3]


def recognizer():
    X, y = utterances()
    lexicon = recognition.Lexicon({"high": "A B", "low": "C D", "wave": ["A C", "A D"]})
    language_model = recognition.NGramModel.from_text(y, order=2)
    model = recognition.ContinuousRecognizer(
        HMMClassifier(**QUICK), lexicon, language_model, min_glide_count=3
    )
    return model.fit(X, y), X[:3]


def rotated_recognizer():
    (X, y), rng = utterances(), np.random.default_rng(1)
    X = [rng.normal(x.repeat(8, axis=1), 0.3).round(2) for x in X]
    model = recognition.ContinuousRecognizer(PHMMClassifier(**QUICK), language_model=2)
    return model.fit(X, y), X[:3]


def spotter():
    rng, rise = np.random.default_rng(0), np.linspace(2, 6, 12)[:, None]
    X = [rng.normal(shape, 0.2) for shape in [rise, -rise] * 6]
    model = HMMClassifier(**QUICK).fit(X, ["up", "down"] * 6)
    signal = rng.normal(np.concatenate([np.zeros((70, 1)), rise, np.zeros((20, 1))]), 0.2)
    return recognition.Spotter(model, [rng.normal(0, 0.2, (100, 1))]), [signal.round(2)]


def markov():
    X, _ = labelled_tables()
    return sk_hidden.HiddenMarkovModel(n_init=2, max_iter=3, tol=0).fit(X), X[:3]


def tagger(estimator=None, context=0):
    X, _ = labelled_tables()
    y = [np.where(np.arange(len(x)) < 5, "early", "late") for x in X]
    return sk_hidden.SequenceTagger(estimator, context=context).fit(X, y), X[:3]


# Each returns a fitted model, and some input for it.
KINDS = {
    "gmmhmm": partial(classifier, "GMMHMMClassifier", n_mix=2),
    "hcdm": partial(classifier, "HCDMClassifier", hidden_units=3),
    "hclp": partial(classifier, "HCLPClassifier"),
    "hcnn": partial(classifier, "HCNNClassifier", hidden_units=3),
    "hmm": partial(classifier, "HMMClassifier", n_mix=2, covariance_type="full"),
    "hmm_wlrm": partial(classifier, "HMMClassifier", criterion="wlrm"),
    "hybrid": partial(classifier, "HybridClassifier"),
    "phmm": partial(
        classifier,
        "PHMMClassifier",
        lag={"circle": 1, "swipe": 2, "点": 3},
        transitions="observed",
    ),
    "gaps": partial(with_gaps, "PHMMClassifier"),
    "hybrid_gaps": partial(with_gaps, "HybridClassifier"),
    "mixed_columns": mixed_columns,
    "symbols": partial(symbols, "PHMMClassifier"),
    "hybrid_symbols": partial(symbols, "HybridClassifier"),
    "wide": wide,
    "ensemble": ensemble,
    "pipeline": pipeline,
    "audio_pipeline": audio_pipeline,
    "search": search,
    "recognizer": recognizer,
    "rotated_recognizer": rotated_recognizer,
    "spotter": spotter,
    "markov": markov,
    "tagger": partial(tagger, BlendedClassifier(), context=2),
    "state_tagger": partial(tagger, HMMClassifier(**QUICK)),
}


def outputs_of(model, X):
    """Return what the model says and knows, as JSON would hold it."""
    found = {name: getattr(model, name)(X) for name in METHODS if hasattr(model, name)}
    found |= {name: getattr(model, name) for name in ATTRIBUTES if hasattr(model, name)}
    if isinstance(model, recognition.Spotter):
        found["events"] = model.update(X[0]) + model.finish()
        model.reset()
    return json.loads(json.dumps(found, default=lambda array: array.tolist()))


@cache
def fitted(kind):
    """Return a model that the tests share, some input, and its outputs."""
    model, X = KINDS[kind]()
    return model, X, outputs_of(model, X)  # predicting fills the caches, which may not travel


def write(folder, kinds):
    for name, make in kinds.items():
        model, X = make()
        sk_hidden.save(model, folder / f"{name}.skh")
        record = {
            "X": [np.asarray(x).tolist() for x in X],
            "columns": list(getattr(X[0], "columns", [])),
            "outputs": outputs_of(model, X),
        }
        (folder / f"{name}.json").write_text(json.dumps(record) + "\n")


def read(path):
    """Return the input and the outputs that were recorded beside a model file."""
    record = json.loads(path.with_suffix(".json").read_text())
    as_input = partial(pd.DataFrame, columns=record["columns"]) if record["columns"] else np.array
    return list(map(as_input, record["X"])), record["outputs"]


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--force", action="store_true", help="replace this version's fixtures")
    is_forced, folder = parser.parse_args(arguments).force, FIXTURES / sk_hidden.__version__
    if folder.exists() and not is_forced:
        sys.exit(f"{folder} exists. Use --force only if that version was never released.")
    with tempfile.TemporaryDirectory() as draft:  # a failure leaves the old ones whole
        write(Path(draft), KINDS)
        if folder.exists():
            shutil.rmtree(folder)
        folder.mkdir(parents=True)
        for file in Path(draft).iterdir():
            shutil.copy(file, folder)


if __name__ == "__main__":
    main()
