"""Symbols, counts and mixed columns, as a user meets them."""

import pickle
import tracemalloc
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

import sk_hidden
from sk_hidden import HMMClassifier, PHMMClassifier, Sequences
from sk_hidden._classifiers.gaussian import symbol_shapes
from sk_hidden.model_selection import GeneticStructureSearchCV
from sk_hidden.recognition import Spotter

BASES = np.array(list("ACGT"))
MIXED = {"clicks": "poisson"}


def chains(n_sequences=40, seed=0):
    """Two classes with the same letter frequencies, which step opposite ways round the letters."""
    rng, y = np.random.default_rng(seed), np.arange(n_sequences) % 2
    steps = [
        np.where(rng.random(n) < 0.6, 1 - 2 * label, rng.integers(4, size=n))
        for label, n in zip(y, rng.integers(20, 40, len(y)), strict=True)
    ]
    return ["".join(BASES[own.cumsum() % 4]) for own in steps], y


def motifs(n_sequences=150, seed=0):
    """Random strings of one length, in which only the letters at three places tell the class."""
    rng, y = np.random.default_rng(seed), np.arange(n_sequences) % 2
    codes = rng.integers(4, size=(n_sequences, 30))
    codes[:, [7, 15, 22]] = y[:, None]
    return ["".join(row) for row in BASES[codes]], y


def visits(n_sequences=60, seed=0):
    """Tables in which each of three kinds of column tells one bit of the class."""
    rng, y, tables = np.random.default_rng(seed), np.arange(n_sequences) % 8, []
    for label in y:
        n, (slow, busy, shopping) = rng.integers(15, 25), np.unravel_index(label, (2, 2, 2))
        pages = rng.choice(
            ["home", "cart", "help"], n, p=[0.2, 0.7, 0.1] if shopping else [0.7, 0.1, 0.2]
        )
        columns = {
            "page": pages,
            "seconds": rng.normal(10 + 6 * slow, 3, n),
            "clicks": rng.poisson(1 + 3 * busy, n),
        }
        tables.append(pd.DataFrame(columns))
    return tables, y


def counts(n_sequences=40, seed=0):
    tables, y = visits(n_sequences, seed)
    return [table[["clicks"]].to_numpy() for table in tables], y // 2 % 2


KINDS = {"symbols": (chains, "auto"), "counts": (counts, "poisson"), "mixed": (visits, MIXED)}
every_kind = pytest.mark.parametrize("kind", KINDS)


@cache
def fitted(kind):
    make, emissions = KINDS[kind]
    return PHMMClassifier(emissions=emissions).fit(*make()), *make(seed=1)


@every_kind
def test_defaults_classify_new_sequences(kind):
    model, X, y = fitted(kind)
    assert model.score(X, y) >= 0.9
    assert [len(path) for path in model.align(X)] == list(map(len, X))


@pytest.mark.parametrize("seed", range(3))
def test_the_fit_finds_whether_order_or_position_matters(seed):
    by_order, by_position = (PHMMClassifier().fit(*make(seed=seed)) for make in (chains, motifs))
    assert by_order.lag_.min() >= 1
    assert by_order.score(*chains(seed=9)) >= 0.95
    assert by_position.n_states_.tolist() == [30, 30]
    assert by_position.score(*motifs(seed=9)) >= 0.95


def test_shapes_are_tried_on_a_part_of_large_data(monkeypatch):
    monkeypatch.setattr(symbol_shapes, "_FRAMES_FOR_TRIALS", 3000)
    model = HMMClassifier().fit(*motifs(400))
    assert model.n_states_.tolist() == [30, 30]
    assert model.score(*motifs(seed=9)) == 1


LAYOUTS = {
    "lists": lambda X: list(map(list, X)),
    "tuples": lambda X: tuple(map(tuple, X)),
    "arrays": lambda X: [np.array(list(x)) for x in X],
    "columns": lambda X: [np.array(list(x), dtype=object)[:, None] for x in X],
    "array of strings": np.array,
    "2-D array": lambda X: np.array(list(map(list, X))),
    "Series of strings": lambda X: pd.Series(X, index=np.arange(len(X))[::-1]),
    "bytes": lambda X: [x.encode() for x in X],
    "words": lambda X: [[f"{letter} word" for letter in x] for x in X],
    "Series": lambda X: [pd.Series(list(x), dtype="string") for x in X],
    "tables": lambda X: [pd.DataFrame({"base": list(x)}) for x in X],
    "categories": lambda X: [pd.DataFrame({"base": list(x.encode())}, dtype="category") for x in X],
    "intervals": lambda X: [pd.cut(list(x.encode()), [64, 66, 70, 80, 90]) for x in X],
    "views": lambda X: Sequences.from_arrays(np.array(list(x))[:, None] for x in X),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_model(layout):
    (X, y), model = motifs(12), PHMMClassifier(2, lag=2, topology="linear")
    expected, given = model.fit(X, y).class_scores(X), LAYOUTS[layout](X)
    assert_allclose(model.fit(given, y).class_scores(given), expected)
    assert model.emissions_ == ["categorical"]


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_other_libraries_tables_give_the_same_model(library):
    module, (model, X, _) = pytest.importorskip(library), fitted("mixed")
    make = module.DataFrame if library == "polars" else module.table
    assert_allclose(model.class_scores([make(x.to_dict("list")) for x in X]), model.class_scores(X))


def test_numbers_are_symbols_only_when_asked():
    X, y = chains()
    numbers = [np.array(list(x.encode())) - 65 for x in X]  # a zero at an end is no padding
    model = PHMMClassifier(2, topology="linear", emissions="categorical").fit(numbers, y)
    assert model.symbols_[0].tolist() == [0, 2, 6, 19]
    assert_allclose(model.class_scores(numbers), clone(model).fit(X, y).class_scores(X))
    assert HMMClassifier(1).fit(numbers, y).emissions_ == ["gaussian"]


def test_a_name_that_ends_like_a_sound_file_is_still_text():
    assert HMMClassifier().fit(["shop.com.au", "news.org"], [0, 1]).emissions_ == ["categorical"]


def test_an_unseen_symbol_is_unlikely_but_not_fatal():
    model, X, y = fitted("symbols")
    spoilt = [f"{x[:5]}点{x[6:]}" for x in X]
    assert (model.class_scores(spoilt) < model.class_scores(X)).all()
    assert np.isfinite(model.predict_log_proba([*spoilt, "???"])).all()
    assert model.score(spoilt, y) >= 0.9


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
def test_a_missing_symbol_is_summed_out(gap):
    X, y = chains()
    X = [[gap if time % 7 == 0 else letter for time, letter in enumerate(x)] for x in X]
    model = HMMClassifier(3, shrinkage=0).fit(X, y)
    assert model.symbols_[0].tolist() == list("ACGT")
    filled = model.class_scores([["A", letter, "T", "T"] for letter in "ACGT"])
    assert_allclose(model.class_scores([["A", gap, "T", "T"]])[0], np.logaddexp.reduce(filled))


def test_one_state_has_the_mean_of_the_counts_that_were_observed():
    X = [np.array([[0, 4], [np.nan, 2], [3, np.nan], [0, 0]]), np.array([[7, 1.0], [9, 1]])]
    model = HMMClassifier(1, emissions="poisson", shrinkage=0).fit(X, [0, 1])
    expected = [
        [np.nansum(stats.poisson.logpmf(x, np.nanmean(own, axis=0))) for own in X] for x in X
    ]
    assert_allclose(model.class_scores(X), expected)


def test_the_scores_of_mixed_columns_add_up():
    X, y = visits()
    options = {"n_states": 1, "n_mix": 1, "lag": 2, "conditioning": 0.8, "criterion": "likelihood"}
    apart = 0
    for name, family in {"page": "auto", "seconds": "auto", **MIXED}.items():
        own = [x[[name]] for x in X]
        apart += PHMMClassifier(emissions=family, **options).fit(own, y).class_scores(own)
    for emissions in (MIXED, {2: "poisson"}, ["categorical", "auto", "poisson"]):
        model = PHMMClassifier(emissions=emissions, **options).fit(X, y)
        assert_allclose(model.class_scores(X), apart)
    assert model.emissions_ == ["categorical", "gaussian", "poisson"]


def test_mixed_columns_may_all_have_gaps():
    def with_gaps(X, y):
        rng = np.random.default_rng(0)
        return [x.mask(rng.random(x.shape) < 0.2) for x in X], y

    model = PHMMClassifier(emissions=MIXED).fit(*with_gaps(*visits()))
    assert model.score(*with_gaps(*visits(seed=1))) >= 0.85


def test_a_large_vocabulary_needs_no_table_of_pairs():
    rng, y = np.random.default_rng(0), np.arange(1000) % 2
    words = np.char.add("w", np.arange(50_000).astype(str))
    X = [
        [*own.tolist(), "ab"[label], "ba"[label], "."]
        for own, label in zip(rng.permutation(words).reshape(1000, -1), y, strict=True)
    ]
    PHMMClassifier(1, lag=2).fit(X[:4], y[:4])  # so that compiling isn't counted
    tracemalloc.start()
    model = PHMMClassifier(1, lag=2).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # pairs would take 20 GB a class
    assert model.predict([["new", "a", "b", "."], ["new", "b", "a", "."]]).tolist() == [0, 1]


@every_kind
def test_samples_are_of_their_class(kind):
    model, X, _ = fitted(kind)
    drawn = [model.sample(label, 25, random_state=0)[0] for label in model.classes_]
    if kind == "mixed":
        assert list(map(type, drawn[0][0])) == [str, float, int]
        drawn = [pd.DataFrame(frames, columns=X[0].columns) for frames in drawn]
    assert np.mean(model.predict(drawn) == model.classes_) > 0.8


@every_kind
@pytest.mark.parametrize("size", [1, 4])
def test_a_stream_ends_where_predict_does(kind, size):
    model, (x, *_), _ = fitted(kind)
    stream = sk_hidden.stream(model)
    for start in range(0, len(x), size):
        stream.update(x[start : start + size])
    assert_allclose(stream.finish(), model.predict_proba([x])[0], rtol=1e-6)


def test_a_stream_takes_single_tokens_and_records():
    X, y = chains()
    words = LAYOUTS["words"](X)
    by_word, (by_record, (x, *_), _) = PHMMClassifier().fit(words, y), fitted("mixed")
    gappy = [words[0][0], None, *words[0][2:]]
    feeds = [(by_word, gappy, gappy), (by_record, x, x.to_dict("records"))]
    for model, whole, frames in [*feeds, (by_record, x, [row for _, row in x.iterrows()])]:
        stream = sk_hidden.stream(model)
        for frame in frames:
            stream.update(frame)
        assert_allclose(stream.finish(), model.predict_proba([whole])[0], rtol=1e-6)


@every_kind
def test_saved_models_score_as_before(kind, tmp_path):
    model, X, _ = fitted(kind)
    sk_hidden.save(model, tmp_path / "model.skh")
    for copy in (sk_hidden.load(tmp_path / "model.skh"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict_proba(X), model.predict_proba(X))
        assert copy.emissions_ == model.emissions_


@every_kind
def test_the_structure_search_takes_them(kind):
    make, emissions = KINDS[kind]
    estimator = PHMMClassifier(emissions=emissions, criterion="likelihood")
    search = GeneticStructureSearchCV(
        estimator, {"n_states": [1, 2]}, cv=2, n_generations=2, random_state=0
    )
    assert search.fit(*make()).score(*make(seed=1)) >= 0.9


@pytest.mark.parametrize("emissions", ["categorical", "poisson", ["poisson", "gaussian"]])
def test_wlrm_raises_the_criterion_where_the_model_is_wrong(emissions):
    rng, y = np.random.default_rng(0), np.arange(300) % 2
    # Each sequence has a level of its own, which one state can't know.
    X = [rng.poisson(rng.gamma(4, [1 + label, 1]), (10, 2)) for label in y]
    ratios = []
    for criterion in ("likelihood", "wlrm"):
        scores = (
            HMMClassifier(1, emissions=emissions, criterion=criterion).fit(X, y).class_scores(X)
        )
        ratios.append(np.tanh(np.diff(scores)[:, 0] * (2 * y - 1) / 4).sum())
    assert ratios[1] > ratios[0]


def test_a_warm_start_learns_new_symbols_and_leaves_other_classes_alone():
    X, y = chains()
    model = PHMMClassifier(warm_start=True, criterion="likelihood").fit(X, y)
    before, lower = model.class_scores(X), [x.lower() for x in X]
    model.fit(lower, y + 1)
    assert "".join(model.symbols_[0]) == "ACGTacgt"
    assert_allclose(model.class_scores(X)[:, 0], before[:, 0])
    assert model.score([x.lower() for x in chains(seed=1)[0]], y + 1) >= 0.9


@pytest.mark.parametrize("emissions", ["categorical", "poisson", ["poisson", "categorical"]])
def test_one_odd_sequence_in_a_warm_start_does_not_erase_its_class(emissions):
    rng, y = np.random.default_rng(0), np.arange(100) % 2
    X, new = ([rng.poisson(3 + 2 * label, (20, 2)) for label in y] for _ in range(2))
    model = PHMMClassifier(2, emissions=emissions, warm_start=True).fit(X, y)
    assert model.fit([rng.poisson(15, (20, 2))], [0]).score(new, y) >= 0.9


def test_order_and_threads_make_no_difference():
    (model, X, _), (training, y) = fitted("symbols"), chains()
    other = clone(model).set_params(n_jobs=2).fit(training[::-1], y[::-1])
    assert_allclose(other.predict_proba(X), model.predict_proba(X), atol=1e-6)


def test_random_labels_get_no_confidence():
    X, y = chains(200)[0], np.random.default_rng(0).integers(2, size=200)
    assert cross_val_score(PHMMClassifier(), X, y, cv=2, scoring="neg_log_loss").mean() > -0.75


@pytest.mark.parametrize(
    ("emissions", "X", "message"),
    [
        (
            "poisson",
            [[1, 2], [3, 0, -1]],
            "Sequence 1 has -1 at frame 2, feature 0, which is not a count",
        ),
        (MIXED, [pd.DataFrame({"clicks": [1, 0.5]})] * 2, "Sequence 0 has 0.5 .* feature 'clicks'"),
        ("poisson", [[1, 2], [3, 0, np.inf]], "Sequence 1 contains infinity"),
        ("poisson", ["AC", "GT"], 'Sequence 0 has .A. .* emissions="categorical"'),
        ("gaussian", ["AC", "GT"], "Sequence 0 is text"),
        ("auto", ["AC", ""], "Sequence 1 is empty"),
        ("auto", ["one/a.wav", "two/b.WAV"], "MFCC"),
        ("auto", "AC", "must be a list of sequences"),
        ("auto", [[["a", "b"]], [["a"]]], "Sequence 1 has 1 features"),
        ("binomial", ["AC", "GT"], "emissions"),
        (["binomial"], ["AC", "GT"], "emissions must be among"),
        (["auto", "auto"], ["AC", "GT"], "2 entries for 1 features"),
        (MIXED, [pd.DataFrame({"taps": [1, 2]})] * 2, "names the column 'clicks'"),
    ],
)
def test_bad_training_data_is_refused_with_its_cause(emissions, X, message):
    with pytest.raises(ValueError, match=message):
        HMMClassifier(emissions=emissions).fit(X, [0, 1])


def test_input_that_would_be_misread_is_refused():
    (by_letter, X, y), (mixed, tables, _) = fitted("symbols"), fitted("mixed")
    with pytest.raises(ValueError, match="wrap a single sequence"):
        HMMClassifier(1).fit(LAYOUTS["words"](X), y).predict(["A word", "C word"])
    with pytest.raises(ValueError, match="in fit it had symbols such as 'A'"):
        by_letter.predict([np.array([0, 1, 2])])
    with pytest.raises(ValueError, match="same order"):
        mixed.predict([tables[0].iloc[:, ::-1]])
    with pytest.raises(ValueError, match='transitions="fixed"'):
        PHMMClassifier(transitions="observed").fit(X, y)
    with pytest.raises(ValueError, match="needs Gaussian features"):
        Spotter(by_letter)
    with pytest.raises(ValueError, match="lag must be whole numbers from 1"):
        PHMMClassifier(lag=0).fit(*visits())


@pytest.mark.parametrize("name", ["GMMHMM", "HCLP", "HCNN", "HCDM"])
@pytest.mark.parametrize("make", [chains, visits])
def test_models_of_numbers_name_one_that_takes_symbols(name, make):
    with pytest.raises(ValueError, match="For symbols, fit a PHMMClassifier"):
        getattr(sk_hidden, f"{name}Classifier")().fit(*make())


@every_kind
def test_the_displays_draw_them(kind):
    axes = pytest.importorskip("matplotlib.figure").Figure().subplots(3)
    from sk_hidden.plotting import AlignmentDisplay, EvidenceDisplay, StateGraphDisplay

    model, (x, *_), y = fitted(kind)
    shown = AlignmentDisplay.from_estimator(model, x, ax=axes[0])
    texts = {text.get_text() for text in shown.ax_.texts}
    assert texts >= {"symbols": set("ACGT"), "counts": set(), "mixed": {"home", "page"}}[kind]
    evidence = EvidenceDisplay.from_estimator(model, x, [0, 1], ax=axes[1]).evidence
    assert_allclose(evidence.sum(), -np.diff(model.class_scores([x])[0, :2]))
    StateGraphDisplay.from_estimator(model, y[0], ax=axes[2]).figure_.draw_without_rendering()
