import gzip

import pytest
from sklearn.base import clone

from sk_hidden.recognition import Lexicon

EXPECTED = {"A": (("AH",), ("EY",)), "CAFÉ": (("K", "AE", "F", "EY"),)}
SPHINX = "## a comment\nA      AH\nA(2)   EY\nCAFÉ   K AE F EY\n"


def read(tmp_path, content, **options):
    path = tmp_path / "words.dict"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Lexicon.from_file(path, **options).pronunciations


@pytest.mark.parametrize(
    "content",
    [
        SPHINX,
        ";;; # CMUdict\nA  AH\nA(1)  EY\nCAFÉ  K AE F EY # French\n",
        "A AH\nCAFÉ\tK AE F EY\nA EY\nA EY",
        "A 1 AH\nA 2.5e-1 EY\nCAFÉ 1.0 K AE F EY\n",
        "\ufeff" + SPHINX.replace("\n", " \r\n\r\n"),
        SPHINX.replace("   ", "\u00a0"),
    ],
    ids=["sphinx", "cmudict", "kaldi", "kaldi-probabilities", "windows", "no-break-spaces"],
)
def test_spellings_read_alike(tmp_path, content):
    assert read(tmp_path, content) == EXPECTED


def test_gzip(tmp_path):
    (tmp_path / "words.gz").write_bytes(gzip.compress(SPHINX.encode()))
    assert Lexicon.from_file(tmp_path / "words.gz").pronunciations == EXPECTED


def test_punctuation_may_begin_a_word(tmp_path):
    words = read(tmp_path, "#HASH-MARK  HH\n;SEMI-COLON  S\n(PAREN  P\n(2)  T\n")
    assert list(words) == ["#HASH-MARK", ";SEMI-COLON", "(PAREN", "(2)"]


def test_numbered_phones_are_not_probabilities(tmp_path):
    assert read(tmp_path, "wave 1 2\nclap 3 1\n") == {"wave": (("1", "2"),), "clap": (("3", "1"),)}


def test_stress_is_stripped_on_request(tmp_path):
    content = "the DH AH0\nthe(2) DH AH1\n"
    assert read(tmp_path, content)["the"] == (("DH", "AH0"), ("DH", "AH1"))
    assert read(tmp_path, content, strip_stress=True)["the"] == (("DH", "AH"),)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_refused_until_named(tmp_path, encoding):
    with pytest.raises(ValueError, match=r"line \d: this is not utf-8 text"):
        read(tmp_path, SPHINX.encode(encoding))
    assert read(tmp_path, SPHINX.encode(encoding), encoding=encoding) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("A AH\n\nB\n", "words.dict, line 3: 'B' has no phones"),
        ("A AH\nB 1.5 B IY\n", "line 2: 1.5 stands where a phone"),
        (";;; nothing\n", "no words"),
    ],
)
def test_malformed_files_give_the_line(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)


def test_from_a_dict():
    lexicon = Lexicon({"A": [["AH"], ["EY"]], "CAFÉ": "K AE F EY"})
    assert lexicon.pronunciations == EXPECTED
    assert clone(lexicon) is lexicon
    with pytest.raises(ValueError, match="one pronunciation of 'two' or several"):
        Lexicon({"two": ["T", "UW"]})
    with pytest.raises(ValueError, match="'two' has no phones"):
        Lexicon({"two": ""})


@pytest.mark.parametrize(
    "text",
    [
        "go\t0.99\t0.2\t1.31\t0.87\tg ow\nno\t1\t0.5\t1.0\t1\tn ow\n",
        "go\t0.99\t0.2\t1.31\t0.87\tg ow\nno\t1\tn ow\n",
        "go 1 0.2 1.31 0.87 g ow\nno 0.5 0.5 1 1 n ow\n",
        "go 1.0\tg ow\nno 1e-05\tn ow #1\n",
        "go\tg\tow\nno n ow\n",
    ],
    ids=["aligner", "aligner, in part", "lexiconp_silprob", "lexiconp_disambig", "tabs"],
)
def test_columns_that_are_not_phones(text, tmp_path):
    (tmp_path / "words").write_text(text)
    lexicon = Lexicon.from_file(tmp_path / "words")
    assert lexicon.pronunciations == {"go": (("g", "ow"),), "no": (("n", "ow"),)}


def test_phones_that_are_digits_and_words_with_spaces(tmp_path):
    (tmp_path / "words").write_text("oeuf\t1.0\t9 f\neux\t2\nNew York\tn u j O k\n")
    lexicon = Lexicon.from_file(tmp_path / "words")
    assert (lexicon["oeuf"], lexicon["eux"]) == ((("9", "f"),), (("2",),))
    assert len(lexicon["New York"][0]) == 5


def test_both_unicode_forms_are_one_word():
    lexicon = Lexicon({"n\u00e9": "n e", "ne\u0301": "n E"})
    assert list(lexicon) == ["n\u00e9"]
    assert lexicon["ne\u0301"] == (("n", "e"), ("n", "E"))
