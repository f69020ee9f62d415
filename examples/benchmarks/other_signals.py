"""The recogniser's and the spotter's defaults, away from the speech that they began with."""

import numpy as np
from _common import data_home, load_split
from _spotting_streams import RATE, STEP, read, tally
from sklearn.pipeline import make_pipeline

from sk_hidden import PHMMClassifier
from sk_hidden.datasets import load_fsdd
from sk_hidden.preprocessing import MFCC, Deltas
from sk_hidden.recognition import ContinuousRecognizer, Spotter

rng = np.random.default_rng(0)


def connected(clips, labels, n_clips=300):
    groups = rng.permutation(len(clips))[:n_clips].reshape(-1, 3)
    return [np.vstack([clips[i] for i in own]) for own in groups], labels[groups]


def spot(title, model, clips, labels, rest, step=1):
    """Set 120 clips in rest, and compare the spotter with its classifier."""
    chosen = rng.permutation(len(clips))[:120]
    parts = [part for index in chosen for part in (rest(), clips[index])]
    edges = np.cumsum(list(map(len, parts))).reshape(-1, 2) // step
    truth = [(label, *span) for label, span in zip(labels[chosen], edges, strict=True)]
    spotter = Spotter(model)
    hits, others = tally(spotter.update(np.concatenate([*parts, rest()])) + spotter.finish(), truth)
    accuracy = model.score([clips[index] for index in chosen], labels[chosen])
    print(
        f"{title}: classifier {accuracy:.1%}, spotter {len(hits) / 120:.1%}, {len(others)} others"
    )


X, y, X_test, y_test = load_split("character_trajectories")[:4]
model, new = ContinuousRecognizer(PHMMClassifier()).fit(*connected(X, y)), connected(X_test, y_test)
default, exact = model.score(*new), model.set_params(beam=None).score(*new)
print(f"Connected pen strokes: default beam {default:.1%}, exact search {exact:.1%}")

for name in ("japanese_vowels", "character_trajectories", "racket_sports", "libras"):
    X, y, X_test, y_test = load_split(name)[:4]
    spread = 0.05 * np.vstack(X).std(axis=0)

    def near_zero(spread=spread):
        return spread * rng.normal(size=(rng.integers(60, 140), len(spread)))

    spot(f"{name} in rest", PHMMClassifier().fit(X, y), X_test, y_test, near_zero)


def near_silence():
    return rng.normal(0, 3e-4, rng.integers(6000, 12000))


train, test = (load_fsdd(data_home() / "fsdd", split=part) for part in ("train", "test"))
model = make_pipeline(MFCC(sample_rate=RATE), Deltas(), PHMMClassifier())
model.fit(train.data[::3], train.target[::3])
clips = list(map(read, test.data))
spot("Digits in near-silence", model, clips, np.array(test.target), near_silence, STEP)
