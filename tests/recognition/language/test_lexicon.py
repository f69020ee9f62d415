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
        ("A AH\nB 0.5 B IY\n", "line 2: 0.5 stands where a phone should"),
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
