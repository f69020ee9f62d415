import gzip

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sk_hidden.datasets import load_ts

NAN = np.nan
TEXT = """\
# Two channels, by hand
@problemName Moves
@timeStamps false
@dimensions 2
@equalLength false
@classLabel true Up down
@data
1,2.5,-3e-1:4,?,6:Up

7,NaN:8: DOWN
"""


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "a.ts").write_text(text)
        return load_ts(tmp_path / "a.ts")

    return load


def test_unequal_lengths_and_gaps(load, tmp_path):
    (tmp_path / "a.ts.gz").write_bytes(gzip.compress(TEXT.replace("\n", "\r\n").encode()))
    for X, y in (load(TEXT), load_ts(tmp_path / "a.ts.gz")):
        assert_array_equal(X[0], [[1, 4], [2.5, NAN], [-0.3, 6]])
        assert_array_equal(X[1], [[7, 8], [NAN, NAN]])
        assert y.tolist() == ["Up", "down"]


def test_targets_or_no_labels(load):
    X, y = load("@targetLabel true\n@data\n1,2:0.5\n3:-1\n")
    assert ([x.shape for x in X], y.tolist()) == ([(2, 1), (1, 1)], [0.5, -1])
    X, y = load("@classLabel false\n@data\n1,2:3,4\n")
    assert (X[0].tolist(), y) == ([[1, 3], [2, 4]], None)


@pytest.mark.parametrize("stamps", [(9, 10, 11), [f"2024-01-01 00:0{n}:00" for n in range(3)]])
def test_timestamps_line_the_channels_up(load, stamps):
    case = "({0},-1),({2},3e2):({1},?),({2},5):a".format(*stamps)
    X, y = load(f"@timeStamps true\n@classLabel true a\n@data\n{case}\n")
    assert_array_equal(X[0], [[-1, NAN], [NAN, NAN], [300, 5]])
    assert y.tolist() == ["a"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEXT.replace("2.5", "2;5"), "line 8: .*'2;5'"),
        (TEXT.replace(":8:", ":"), "line 10: this case has 1 channels, not 2"),
        (TEXT[: TEXT.index(":Up")], "line 8: expected a colon and a class label"),
        (TEXT[: TEXT.index("1,2.5")], "no cases"),
        ("1\t0.5\t0.7\n", "line 1: expected a tag"),
        ("@relation a\n@attribute x numeric\n", "ARFF"),
    ],
)
def test_faults_are_located(load, text, message):
    with pytest.raises(ValueError, match=message):
        load(text)
