import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline

import sk_hidden
from sk_hidden import HMMClassifier, PHMMClassifier
from sk_hidden.preprocessing import Deltas
from sk_hidden.recognition import (
    Alignment,
    ContinuousRecognizer,
    Lexicon,
    NGramModel,
    Span,
    adapt_by_group,
    search_unit_structures,
    word_error_rate,
    write_ctm,
)

PHONES = {"a": [4, 0, 0], "b": [0, 4, 0], "c": [0, 0, 4], "d": [-3, -3, 0]}
SPELLINGS = {"one": "a b", "two": ["c d", "c a d"], "three": "b c b d"}
LEXICON = Lexicon(SPELLINGS)


def speak(words, rng, lexicon=LEXICON):
    """Return the frames, and where each word lies."""
    levels, spans = [[0, 0, 0]] * rng.integers(4, 10), []
    for word in words:
        start = len(levels)
        for phone in lexicon[word][rng.integers(len(lexicon[word]))]:
            levels = levels + [PHONES[phone]] * rng.integers(5, 9)
        spans.append((word, start, len(levels)))
        levels = levels + [[0, 0, 0]] * rng.choice([0, 8])
    return rng.normal(levels + [[0, 0, 0]] * 4, 0.4), spans


def corpus(n_utterances, seed):
    rng = np.random.default_rng(seed)
    y = [rng.choice(list(LEXICON), rng.integers(1, 4)).tolist() for _ in range(n_utterances)]
    X, spans = zip(*(speak(words, rng) for words in y), strict=True)
    return list(X), y, spans


X, Y, _ = corpus(40, seed=0)
X_TEST, Y_TEST, SPANS = corpus(12, seed=1)


def plain(**params):
    return HMMClassifier(**{"n_mix": 1, "max_iter": 3, "tol": 0, **params})


@pytest.fixture(scope="module")
def fitted():
    return ContinuousRecognizer(plain(), LEXICON).fit(X, Y)


@pytest.fixture
def recognizer(fitted):
    return pickle.loads(pickle.dumps(fitted))


@pytest.mark.parametrize("units", ["word", "phone", "demisyllable"])
@pytest.mark.parametrize(
    "estimator",
    [HMMClassifier(), PHMMClassifier(), PHMMClassifier.paper(lag=2, n_mix=2, max_iter=3, tol=0)],
    ids=["hmm", "phmm", "paper"],
)
def test_words_and_their_times_are_recovered(estimator, units):
    model = ContinuousRecognizer(estimator, LEXICON, units=units).fit(X, Y)
    assert model.score(X_TEST, Y_TEST) > 0.9
    alignments = model.align(X_TEST, Y_TEST)
    assert [[span.label for span in found.words] for found in alignments] == Y_TEST
    found = [span[1:] for alignment in alignments for span in alignment.words]
    true = [span[1:] for spans in SPANS for span in spans]
    assert np.mean(np.abs(np.subtract(found, true)) <= 3) > 0.9
    for frames, (_, spans) in zip(X_TEST, alignments, strict=True):
        assert [0, *(span.end for span in spans)] == [*(span.start for span in spans), len(frames)]


def test_alternative_pronunciations_are_told_apart(fitted):
    for spelling in SPELLINGS["two"]:
        frames = speak(["two"], np.random.default_rng(0), Lexicon({"two": spelling}))[0]
        units = [span.label for span in fitted.align([frames])[0].units]
        assert [unit for unit in units if unit in PHONES] == spelling.split()


def test_a_new_word_backs_off_to_shared_glides():
    # Every context in training is common, so nothing falls to the shared on-glides by itself.
    model = ContinuousRecognizer(plain(), LEXICON, min_glide_count=1).fit(X, Y)
    assert "a-b" in model.units_
    assert "a-c" not in model.units_
    model.set_params(lexicon=Lexicon({**SPELLINGS, "four": "a c"}))
    frames = speak(["one", "four"], np.random.default_rng(0), model.lexicon)[0]
    assert model.predict([frames]) == [["one", "four"]]
    assert "*-c" in [span.label for span in model.align([frames])[0].units]
    acoustic = model._acoustic
    state = acoustic.layout.first_state[model.units_.index("*-c")]
    emissions = acoustic.model.emissions
    mean = acoustic.scaling.restore(emissions.means[emissions.first_component[state]])
    assert_allclose(mean, [PHONES["c"]], atol=1)


def test_a_language_model_decides_between_words_that_sound_alike(recognizer):
    recognizer.set_params(lexicon=Lexicon({"won": "a b", **SPELLINGS, "wun": "a b"}))
    frames = speak(["two", "one", "three", "one"], np.random.default_rng(0))[0]
    assert recognizer.predict([frames]) == [["two", "one", "three", "one"]]  # commonest in training
    recognizer.set_params(language_model=NGramModel.from_text(["two won three one"] * 5))
    assert recognizer.predict([frames]) == [["two", "won", "three", "one"]]


def test_the_penalty_removes_words_and_the_beam_changes_nothing(recognizer):
    assert recognizer.predict(X_TEST) == Y_TEST
    assert recognizer.set_params(beam=None).predict(X_TEST) == Y_TEST
    assert not any(recognizer.set_params(word_penalty=1e6).predict(X_TEST))


def test_long_short_and_silent_utterances(fitted):
    words = ["one", "two", "three"] * 30
    rng = np.random.default_rng(0)
    inputs = [speak(words, rng)[0], speak([], rng)[0], np.zeros((1, 3))]
    assert fitted.predict(inputs) == [words, [], []]


def test_numbered_gestures_without_rest():
    rng = np.random.default_rng(0)
    shapes = {7: np.linspace(0, 5, 14), 9: np.linspace(0, -5, 20)}
    y = rng.choice([7, 9], (30, 3))
    signals = [rng.normal(np.concatenate([shapes[label] for label in row]), 0.2) for row in y]
    model = ContinuousRecognizer(plain(), silence=False).fit(signals[:24], y[:24])
    assert model.predict(signals[24:]) == y[24:].tolist()
    assert sorted(model.units_) == [7, 9]


def test_long_models_are_scored_only_where_they_are_alive():
    rng = np.random.default_rng(0)
    shapes = {name: rng.normal(size=(120, 2)).cumsum(axis=0) for name in "pqr"}
    y = [[name] for name in shapes] * 4 + [["q", "p", "r"]]
    signals = [rng.normal(np.concatenate([shapes[name] for name in row]), 0.2) for row in y]
    model = ContinuousRecognizer(plain(n_states=60), silence=False).fit(signals[:-1], y[:-1])
    assert model.transcriber().decoder.is_sparse
    assert model.predict(signals[-2:]) == y[-2:]


def test_in_a_pipeline_and_a_grid_search():
    pipeline = make_pipeline(Deltas(), ContinuousRecognizer(plain(), LEXICON, 2, units="phone"))
    grid = {"continuousrecognizer__word_penalty": [1e6, 0.0]}
    search = GridSearchCV(pipeline, grid, cv=GroupKFold(2)).fit(X, Y, groups=np.arange(40) % 2)
    assert search.best_params_ == {"continuousrecognizer__word_penalty": 0.0}
    assert search.predict(X_TEST) == Y_TEST
    assert sk_hidden.align(search, X_TEST, Y_TEST)[0].words[0].label == Y_TEST[0][0]


def test_threads_units_of_measure_and_sphinx_marks_change_nothing(fitted):
    text = [f"<s> {' '.join(words)} </s>" for words in Y]
    other = clone(fitted).set_params(estimator__n_jobs=2).fit([1e3 * x + 7 for x in X], text)
    assert_allclose(other.loss_curve_, fitted.loss_curve_)
    assert other.align([1e3 * x + 7 for x in X_TEST]) == fitted.align(X_TEST)


def test_saving_without_pickle(tmp_path):
    model = ContinuousRecognizer(plain(), LEXICON, NGramModel.from_text(Y)).fit(X, Y)
    sk_hidden.save(model, tmp_path / "model")
    assert sk_hidden.load(tmp_path / "model").align(X_TEST) == model.align(X_TEST)


def test_segments_keep_their_past(fitted):
    segments, labels = fitted.segments(X_TEST[:1], Y_TEST[:1])
    assert_array_equal(np.concatenate(list(segments)), X_TEST[0])
    assert labels[0] == "<sil>"
    assert labels[2] == LEXICON[Y_TEST[0][0]][0][0]
    start, end = segments.starts[2], segments.stops[2]
    assert_array_equal(segments[2:3].pack(3).past(3), X_TEST[0][start - 3 : end - 3])


def test_the_search_finds_each_units_lag():
    rng = np.random.default_rng(0)
    echoes = {"near": 1, "middle": 2, "far": 3}

    def echo(words):
        noise = rng.normal(size=40)
        return lfilter([1], [1, *[0] * (echoes[words[0]] - 1), -0.6], noise)

    y = [[word] for word in echoes] * 30
    signals = list(map(echo, y))
    estimator = PHMMClassifier(1, n_mix=1, lag=2, conditioning=1.0)
    common = ContinuousRecognizer(estimator, silence=False).fit(signals, y)
    searched, search = search_unit_structures(
        common,
        signals,
        y,
        {"lag": [1, 2, 3]},
        groups=np.arange(90) % 2,
        cv=GroupKFold(2),
        min_evidence=0,
        random_state=0,
    )
    assert search.best_params_ == {"lag": echoes}
    searched.fit(signals, y)
    assert dict(zip(searched.units_, searched.lag_, strict=True)) == echoes


def test_the_search_on_demisyllables():
    common = ContinuousRecognizer(PHMMClassifier(n_mix=1, max_iter=2, tol=0), LEXICON).fit(X, Y)
    grid = {"lag": [1, 3], "n_states": [1, 2]}
    searched, _ = search_unit_structures(common, X[:15], Y[:15], grid, cv="train", n_generations=5)
    assert searched.fit(X, Y).score(X_TEST, Y_TEST) > 0.9


def test_adaptation_undoes_each_speakers_distortion(fitted):
    clean, y, _ = corpus(60, seed=2)
    groups = np.arange(60) % 2
    mixers = np.eye(3) + np.random.default_rng(0).normal(0, 0.15, (2, 3, 3))
    bent = [x @ mixers[group] + 0.5 * group for x, group in zip(clean, groups, strict=True)]

    def error(utterances):
        return np.abs(np.concatenate(utterances) - np.concatenate(clean)).mean()

    adapted = adapt_by_group(fitted, bent, groups)
    assert error(adapted) < error(bent) / 4
    assert error(adapt_by_group(fitted, bent, groups, y)) < error(bent) / 4
    assert_allclose(adapt_by_group(fitted, bent[::2], groups[::2])[1], adapted[2])


def test_a_short_utterance_is_left_out_by_index(fitted):
    with pytest.warns(UserWarning, match=r"Utterances \[40\] are too short"):
        model = clone(fitted).fit([*X, X[0][:5]], [*Y, ["three"]])
    assert model.predict(X_TEST) == Y_TEST
    with pytest.warns(UserWarning, match=r"Utterances \[1\] are too short"):
        alignments = model.align([X[0], X[0][:5]], [Y[0], ["three"]])
    assert alignments[1] == ([], [])


@pytest.mark.parametrize(
    ("params", "y", "message"),
    [
        ({}, [*Y[:-1], ["one", "ONE"]], r"lexicon lacks 1 word.*'ONE' \(transcript 39\)"),
        ({}, Y[:-1], "inconsistent numbers"),
        ({}, [[]] * 40, "no words"),
        ({}, [*Y[:-1], np.nan], "Transcript 39 is nan"),
        ({}, None, "list of transcripts"),
        ({"silence": False}, [*Y[:-1], []], "Transcript 39 is empty"),
        ({"lexicon": None, "units": "phone"}, Y, "need a lexicon"),
        ({"lexicon": "words.dict"}, Y, "'lexicon' parameter"),
        ({"language_model": NGramModel.uniform(["ONE"])}, Y, "No word of the language model"),
        ({"estimator__n_states": 200}, Y, "Every utterance is too short"),
        ({"estimator__n_states": 10**7}, Y, "the limit is"),
        ({"estimator__n_states": {"a": 2}}, Y, "no entry for the unit 'b'"),
        ({"estimator__n_mix": 0}, Y, "'n_mix' parameter"),
    ],
)
def test_bad_input_is_named_and_leaves_no_model(fitted, params, y, message):
    model = clone(fitted).set_params(**params)
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_words_with_untrained_phones_are_left_out(recognizer):
    recognizer.set_params(lexicon=Lexicon({**SPELLINGS, "five": "a z"}))
    with pytest.warns(UserWarning, match="'five'.* cannot be recognised"):
        assert sorted(recognizer.vocabulary_) == sorted(SPELLINGS)
    with pytest.raises(ValueError, match="'five', in transcript 0, needs a unit never trained"):
        recognizer.align(X[:1], ["five"])


def test_an_utterance_too_long_to_align_is_refused(fitted):
    with pytest.raises(ValueError, match=r"Utterance 0 has 100000 frames.*limit"):
        fitted.align([np.zeros((100_000, 3))], [["three"] * 300])


def test_ctm(tmp_path):
    alignment = Alignment([Span("café", 31, 71)], [Span("<sil>", 0, 31), Span("k", 31, 71)])
    write_ctm(tmp_path / "ctm", [alignment], ["u1"])
    assert (tmp_path / "ctm").read_text("utf-8") == "u1 1 0.310 0.400 café\n"
    write_ctm(tmp_path / "ctm", [alignment], ["u1"], frame_step=0.016, level="units")
    assert (tmp_path / "ctm").read_text() == "u1 1 0.000 0.496 <sil>\nu1 1 0.496 0.640 k\n"
    with pytest.raises(ValueError, match="cannot hold 'my file'"):
        write_ctm(tmp_path / "ctm", [alignment], ["my file"])


def test_word_error_rate_counts_labels_whole():
    assert word_error_rate([["swipe left", 3], []], [["swipe right", 3], [4]]) == 1.0
    assert word_error_rate(["a b c d"], [[]]) == 1.0
