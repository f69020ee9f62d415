import gzip
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sk_hidden.recognition import NGramModel

# "b b" is absent although "a b b" ends with it, as happens in pruned models.
ARPA = """Any text, even one that mentions \\data\\ in passing.

\\data\\
ngram 1=4
ngram 2=3
ngram 3=2

\\1-grams:
-99\t<s>\t-0.3
-0.7\t</s>
-0.4\ta\t-0.2
-0.5\tb\t-0.1

\\2-grams:
-0.25\ta b\t-0.05
-0.35\t<s> a\t-0.15
-0.45\tb </s>

\\3-grams:
-0.11\t<s> a b
-0.22\ta b b

\\end\\
"""
SCORES = {
    "a b": -0.35 - 0.11 + (-0.05 - 0.45),
    "a b b a": -0.35 - 0.11 - 0.22 + (-0.1 - 0.4) + (-0.2 - 0.7),
    "b": (-0.3 - 0.5) - 0.45,
    "": -0.3 - 0.7,
}
texts = st.lists(st.lists(st.sampled_from("abcd"), min_size=1, max_size=6), min_size=1, max_size=8)


def read(tmp_path, content):
    path = tmp_path / "model.arpa"
    path.write_bytes(content.encode())
    return NGramModel.from_arpa(path)


@pytest.mark.parametrize(
    "content",
    [ARPA, "\ufeff" + ARPA[ARPA.index("\\data\\\n") :].replace("\n", " \r\n").replace("\t", "  ")],
    ids=["clean", "windows"],
)
def test_backing_off_by_hand(tmp_path, content):
    model = read(tmp_path, content)
    assert_allclose([model.score(sentence) for sentence in SCORES], list(SCORES.values()))
    assert model.score("a b", start=False, end=False) == pytest.approx(-0.4 - 0.25)


def test_scores_equal_pocketsphinx(tmp_path):
    pocketsphinx = pytest.importorskip("pocketsphinx")
    rng = np.random.default_rng(0)
    sentences = [[f"w{word}" for word in rng.zipf(1.5, 6) % 30] for _ in range(250)]
    estimated = NGramModel.from_text(sentences[:200], vocabulary=[f"w{i}" for i in range(30)])
    estimated.to_arpa(tmp_path / "model.arpa")
    ours = NGramModel.from_arpa(tmp_path / "model.arpa")
    log_math = pocketsphinx.LogMath()
    theirs = pocketsphinx.NGramModel(pocketsphinx.Config(), log_math, str(tmp_path / "model.arpa"))
    for sentence in sentences[190:]:
        words = ["<s>", *sentence, "</s>"]
        scores = [theirs.prob(words[last::-1][:3]) for last in range(1, len(words))]
        assert ours.score(sentence) == pytest.approx(log_math.log_to_log10(sum(scores)), abs=2e-3)
        assert ours.score(sentence) == pytest.approx(estimated.score(sentence), abs=1e-5)


@settings(max_examples=25)
@given(texts, st.integers(1, 4))
def test_every_history_gives_a_distribution(text, order):
    model = NGramModel.from_text(text, order, vocabulary="abcde")
    for history in [(), *product("ae"), *product("abe", repeat=2), text[0][:3]]:
        scores = [model.score([*history, word], end=False) for word in "abcde"]
        scores.append(model.score(history))
        assert np.sum(10 ** (np.array(scores) - model.score(history, end=False))) == pytest.approx(
            1
        )


def test_a_word_that_follows_only_one_other_is_unlikely_elsewhere():
    text = ["san francisco"] * 9 + ["my glasses", "his glasses", "her glasses", "old san"]
    model = NGramModel.from_text(text, order=2)
    assert model.score("old glasses", end=False) > model.score("old francisco", end=False)


def test_uniform():
    assert NGramModel.uniform("abc").score("c a") == pytest.approx(3 * np.log10(1 / 4))


def test_text_from_a_file_with_sentence_marks(tmp_path):
    (tmp_path / "text").write_bytes(b"\xef\xbb\xbf<s> a b </s>\r\n\r\nb\r\n")
    expected = NGramModel.from_text([["a", "b"], ["b"]]).score("b a")
    assert NGramModel.from_text(tmp_path / "text").score("b a") == expected


def test_gzip(tmp_path):
    path = tmp_path / "model.arpa.gz"
    read(tmp_path, ARPA).to_arpa(path)
    assert gzip.decompress(path.read_bytes()).startswith(b"\\data\\")
    assert NGramModel.from_arpa(path).score("a b") == pytest.approx(SCORES["a b"])
    path.write_bytes(path.read_bytes()[:60])
    with pytest.raises(ValueError, match="compressed data is broken"):
        NGramModel.from_arpa(path)


def test_unknown_words(tmp_path):
    with pytest.raises(ValueError, match="lacks the word 'z'"):
        read(tmp_path, ARPA).score("a z")
    model = NGramModel.from_text(["a <unk>", "a a"])
    assert model.score("a z") == model.score("a <unk>")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-0.4\ta", "-0,4\ta", "line 11: expected a log probability"),
        ("-0.4\ta", "nan\ta", "line 11: expected a log probability"),
        ("-0.4\ta", "0.4\ta", "line 11: expected a log probability of at most 0"),
        ("\tb </s>", "\tb", "line 17: expected .* 2 word"),
        ("\tb </s>", "\tb z", "line 17: the word 'z' is not among the 1-grams"),
        ("\tb </s>", "\ta b", "line 17: this 2-gram is a repeat"),
        ("\ta b b", "\tb a b", "line 21: all but its last word should be listed as a 2-gram"),
        ("ngram 2=3", "ngram 2=4", "line 19: the header promises 4 2-grams, but 3 came"),
        ("\\3-grams:", "\\4-grams:", "line 19: expected .3-grams:"),
        ("\\end\\", "", "line 21: the file ends here"),
        ("\n\\data\\", "\n", "without a line that says .data"),
    ],
)
def test_malformed_files_give_the_line(tmp_path, old, new, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, ARPA.replace(old, new))
