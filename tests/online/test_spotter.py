import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from sk_hidden import HCLPClassifier, HMMClassifier, PHMMClassifier
from sk_hidden._online.distractors import Distractors
from sk_hidden.datasets import load_japanese_vowels
from sk_hidden.preprocessing import Deltas
from sk_hidden.recognition import Spotter

ANGLES = np.linspace(0, np.pi, 30)
ARC = 4 * np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
SHAPES = {"over": ARC, "under": -ARC}
EVENTS = [("over", 200), ("under", 500), ("under", 530), ("over", 560), ("over", 970)]


def noisy(signal, seed):
    return np.random.default_rng(seed).normal(signal, 0.3)


Y = list(SHAPES) * 15
X = [noisy(SHAPES[label], seed) for seed, label in enumerate(Y)]
STREAM = np.zeros((1000, 2))
for name, first in EVENTS:
    STREAM[first : first + 30] = SHAPES[name]
STREAM = noisy(STREAM, 99)


@pytest.fixture(scope="module")
def classifier():
    return HMMClassifier(n_states=6).fit(X, Y)


def spot(spotter, frames, size=10**9):
    chunks = (frames[first : first + size] for first in range(0, len(frames), size))
    return [event for chunk in chunks for event in spotter.update(chunk)] + spotter.finish()


@pytest.mark.parametrize(
    "model",
    [
        HMMClassifier(),
        PHMMClassifier(),
        PHMMClassifier(n_states=6, transitions="observed"),
        make_pipeline(Deltas(), HMMClassifier(n_states=6)),
    ],
    ids=["hmm", "phmm", "observed", "pipeline"],
)
def test_events_are_found_however_the_stream_is_cut(model):
    spotter = Spotter(model.fit(X, Y))
    found = spot(spotter, STREAM)
    assert [event.label for event in found] == [label for label, _ in EVENTS]
    assert_allclose([event[1:3] for event in found], [(t, t + 30) for _, t in EVENTS], atol=7)
    assert min(event.score for event in found) >= spotter.threshold_
    spotter.reset()
    again = spot(spotter, STREAM, size=7)
    assert [event[:3] for event in again] == [event[:3] for event in found]
    assert_allclose([event.score for event in again], [event.score for event in found])


@pytest.mark.parametrize("max_delay", [0, 10, 50])
def test_the_delay_is_bounded(classifier, max_delay):
    spotter = Spotter(classifier, max_delay=max_delay)
    delays = [
        spotter.n_frames - event.end for frame in STREAM[:700] for event in spotter.update(frame)
    ]
    assert delays == [max_delay] * 4


def test_memory_does_not_grow(classifier):
    spotter, sizes = Spotter(classifier), []
    for _ in range(12):
        assert len(spotter.update(np.roll(STREAM, 100, axis=0)[150:])) == 4
        sizes.append(len(pickle.dumps(spotter)))
    assert sizes[-1] < sizes[1] + 100


def test_steady_signals_and_half_events_raise_no_alarm(classifier):
    steady = np.repeat([[0, 0], ARC[0], [0, 0], ARC[15], [30, 30]], 1000, axis=0)
    half = np.concatenate([np.zeros((100, 2)), ARC[:15], np.zeros((100, 2))])
    assert spot(Spotter(classifier), noisy(np.concatenate([steady, half]), 0)) == []


def test_a_high_threshold_finds_nothing(classifier):
    assert spot(Spotter(classifier, threshold=1e4), STREAM) == []


def test_recordings_of_a_look_alike_silence_it(classifier):
    stream = noisy(np.concatenate([STREAM[:200] * 0, 0.85 * ARC, STREAM[:99] * 0, -ARC]), 0)
    assert [event.label for event in spot(Spotter(classifier), stream)] == ["over", "under"]
    background = [noisy(0.85 * ARC, seed) for seed in range(20)]
    assert [event.label for event in spot(Spotter(classifier, background), stream)] == ["under"]


def test_bad_input(classifier):
    with pytest.raises(NotFittedError):
        Spotter(HMMClassifier())
    with pytest.raises(ValueError, match="HCLPClassifier does not give"):
        Spotter(HCLPClassifier().fit(X, Y))
    with pytest.raises(ValueError, match="'max_delay' parameter"):
        Spotter(classifier, max_delay=-1)
    with pytest.raises(ValueError, match="Infinity"):
        Spotter(classifier).update([[0.0, np.inf]])


@pytest.fixture(scope="module")
def vowels():
    """A classifier, the labels that it gives some new clips, and those clips set in rest."""
    clips, labels = load_japanese_vowels(return_X_y=True)
    model, new, rng = (
        PHMMClassifier().fit(clips[::2], labels[::2]),
        clips[1::12],
        np.random.default_rng(0),
    )
    parts = [part for clip in new for part in (rng.normal(0, 0.02, (70, 12)), clip)]
    middles = np.cumsum(list(map(len, parts)))[1::2] - [len(clip) // 2 for clip in new]
    return model, model.predict(new), np.concatenate(parts), middles


@pytest.mark.parametrize("glitch", [None, -9999.0, np.nan])
def test_clips_set_in_rest_are_found_as_their_classifier_names_them(vowels, glitch):
    model, expected, stream, middles = vowels
    if glitch is not None:
        stream = stream.copy()
        stream[middles, 0] = glitch
    found = spot(Spotter(model), stream)
    hits = [
        any(event.label == label and event.start <= middle < event.end for event in found)
        for label, middle in zip(expected, middles, strict=True)
    ]
    assert np.mean(hits) > 0.9
    assert len(found) <= len(hits)


def test_rest_alone_raises_no_alarm_from_the_first_frame(vowels):
    rng = np.random.default_rng(1)
    for level in (0.0, vowels[2][vowels[3]].mean(axis=0)):
        assert spot(Spotter(vowels[0]), rng.normal(level, 0.02, (500, 12))) == []


def among_look_alikes(seed):
    """A classifier of arcs in a plane, and a stream of 200 arcs. Only every tenth is in the plane.

    Most of the others run backwards, but some have the very course of an event.
    """
    rng, flat = np.random.default_rng(seed), np.pad(ARC, [(0, 0), (0, 1)])
    model = HMMClassifier(n_states=6).fit(list(noisy([flat, -flat] * 15, 0)), Y)
    arcs = rng.choice([-1, 1], (200, 1, 1)) * flat[::-1]
    arcs[54::10] = arcs[54::10, ::-1]
    arcs[..., 2] = rng.uniform(0.7, 1.0, (200, 1))
    arcs[9::10] = flat
    return model, rng.normal(np.pad(arcs, [(0, 0), (30, 0), (0, 0)]).reshape(-1, 3), 0.3)


def test_look_alikes_are_learned_from_the_stream(monkeypatch):
    streams = [among_look_alikes(seed) for seed in range(5)]

    def count_hits_and_alarms():
        found = [event for model, stream in streams for event in spot(Spotter(model), stream)]
        hits = sum((event.start + event.end) // 2 % 600 >= 570 for event in found)
        return hits, len(found) - hits

    hits, alarms = count_hits_and_alarms()
    monkeypatch.setattr(Distractors, "hear", lambda *_: None)
    assert hits == 100
    assert alarms < count_hits_and_alarms()[1] / 2


def test_look_alikes_are_learned_however_the_stream_is_cut():
    model, stream = among_look_alikes(0)
    whole, cut = (spot(Spotter(model), stream[:4000], size) for size in (4000, 7))
    assert [event[:3] for event in cut] == [event[:3] for event in whole]
    assert_allclose([event.score for event in cut], [event.score for event in whole])
