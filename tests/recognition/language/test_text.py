"""Transcripts as other toolkits write them."""

import numpy as np
import pytest

from sk_hidden import HMMClassifier
from sk_hidden.recognition import ContinuousRecognizer, Lexicon, NGramModel, word_error_rate
from sk_hidden.recognition.language._text import as_transcripts

SAID = [["go", "left"], ["stop"], []]


@pytest.mark.parametrize(
    "lines",
    [
        ["<s> go left </s> (ann/one)\n", "<s> stop </s> (ann/two)\n", "<s> </s> (bob/one)\n"],
        ["\ufeff<s> go(2) <sil> left </s> (a)", "stop", ""],
        ["go left (a1 -2210)", "stop (a2 -975)", " (a3 -12)"],
        [["go", "left", "(a1)"], ["stop", "(a2)"], ["(a3)"]],
        ["ann-001 go left", "ann-002\tstop", "bob-001"],
        ["84-121123-0000 go left", "84-121123-0001 stop", "84-121123-0002"],
    ],
    ids=["sphinx", "aligned", "hypotheses", "split", "kaldi", "librispeech"],
)
def test_marks_and_ids_are_dropped(lines):
    assert as_transcripts(lines) == SAID


@pytest.mark.parametrize(
    "lines",
    [
        ["well (laughs)", "so (laughs)"],
        ["well (laughs)"],
        ["1984 was cold", "2003 was hot"],
        ["move1 move2", "move3 move4"],
        ["move1", "move2"],
        ["r2d2 stop", "go r2d2"],
        ["swipe(1) swipe(2)", "swipe(2)"],
    ],
)
def test_words_that_resemble_ids_are_kept(lines):
    assert as_transcripts(lines) == [line.split() for line in lines]


def test_errors_are_counted_by_id():
    assert (
        word_error_rate(["utt1 go left", "utt2 stop now"], ["stop now (utt2)", "go (utt1)"]) == 0.25
    )


def test_a_language_model_in_the_other_unicode_form(tmp_path):
    model = NGramModel.from_text(["ne\u0301 ici", "n\u00e9"], order=2)
    model.to_arpa(path := tmp_path / "a.arpa")
    path.write_text(path.read_text("utf-8").replace("\u00e9", "e\u0301"), "utf-8")
    assert NGramModel.from_arpa(path).words == model.words == ("<s>", "n\u00e9", "ici", "</s>")


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz"])
def test_compressed_files(suffix, tmp_path):
    model = NGramModel.from_text(SAID)
    model.to_arpa(path := tmp_path / f"a.arpa{suffix}")
    assert NGramModel.from_arpa(path).score("go left") == pytest.approx(model.score("go left"))
    with pytest.raises(ValueError, match="compressed one must be named"):
        NGramModel.from_arpa(path.rename(tmp_path / "a.arpa"))


@pytest.mark.parametrize("text", ["UP DOWN [noise]", "UP DOWN LEFT 1"])
def test_a_language_model_in_another_case_is_refused(text):
    lexicon = Lexicon({"up": "a", "down": "b", "left": "a b", "1": "b a", "[noise]": "a a"})
    X = list(np.random.default_rng(0).normal(size=(4, 40, 2)))
    recognizer = ContinuousRecognizer(HMMClassifier(2), lexicon, NGramModel.from_text([text]))
    with pytest.raises(ValueError, match="Case matters"):
        recognizer.fit(X, ["up down"] * 4)
