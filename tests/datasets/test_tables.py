import io
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sk_hidden.datasets import from_dataframe

pytestmark = pytest.mark.filterwarnings("error")

CSV = """\
take,who,t,move,x
2,ann,2024-03-01 09:59:59,up,1
2,ann,2024-03-01 10:00:00,up,2
10,bob,2024-03-01 10:00:01,down,4
10,bob,2024-03-01 10:00:00,down,3
"""


def read(text):
    return from_dataframe(
        pd.read_csv(io.StringIO(text)), "take", time="t", label="move", group="who"
    )


def values(X):
    return [x["x"].tolist() for x in X]


@pytest.fixture
def log():
    return pd.DataFrame({"file": ["a"] * 7 + ["b"] * 2, "move": list("uuuudduuu"), "x": range(9)})


@settings(max_examples=25)
@given(lengths=st.lists(st.integers(1, 5), min_size=1, max_size=6), seed=st.integers(0, 99))
def test_row_order_does_not_matter(lengths, seed):
    rows = [
        (index // 2, index % 2, time, f"class{index}", 10 * index + time)
        for index, length in enumerate(lengths)
        for time in range(length)
    ]
    table = pd.DataFrame(rows, columns=["who", "take", "t", "move", "x"])
    shuffled = table.sample(frac=1, random_state=seed)
    X, y, groups = from_dataframe(shuffled, ["who", "take"], time="t", label="move", group="who")
    assert values(X) == [[10 * i + t for t in range(n)] for i, n in enumerate(lengths)]
    assert y.tolist() == [f"class{index}" for index in range(len(lengths))]
    assert groups.tolist() == [index // 2 for index in range(len(lengths))]
    assert pd.concat(X).index.equals(table.index)


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        CSV + ",,,,\n",
        CSV.replace("\n", ",\n"),
        CSV.replace("up,2", "up ,2").replace("bob", " bob", 1),
        CSV.replace(":00,", ":00Z,")
        .replace(":01,", ":01Z,")
        .replace(" 09:59:59", "T10:59:59+01:00"),
    ],
)
def test_files_as_people_save_them(text):
    X, y, groups = read(text)
    assert values(X) == [[1, 2], [3, 4]]
    assert (list(X[0]), y.tolist(), groups.tolist()) == (["x"], ["up", "down"], ["ann", "bob"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CSV.replace("up,2", "down,2"), "'move' changes from 'up' to 'down' within take=2"),
        (CSV.replace("ann", "cy", 1), "'who' changes"),
        (CSV.replace("up,2", 'up,"2,5"'), "'x' holds '2,5' in row 1"),
        (CSV.replace("up,2", ",2"), "'move' is empty in 1 rows, first in row 1"),
        (CSV.replace("2024-03-01", "01/03/2024"), "'t' holds '01/03/2024"),
        (CSV.replace(",", ";"), "no column 'take'"),
        (CSV.splitlines()[0], "no rows"),
        (pd.read_csv(io.StringIO(CSV)).to_csv(), "index_col=0"),
    ],
)
def test_refusals_name_the_cause(text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_the_label_is_never_a_feature(log):
    with pytest.raises(ValueError, match="'x' cannot also be a feature"):
        from_dataframe(log, "file", label="x", features=["x"])


def test_rows_with_the_same_time_keep_their_order():
    table = pd.DataFrame({"t": [1, 0] * 50, "x": range(100)})
    X, y, _ = from_dataframe(table, None, time="t")
    assert values(X) == [[*range(1, 100, 2), *range(0, 100, 2)]]
    assert y is None


def test_nanosecond_counts_are_ordered_exactly():
    table = pd.DataFrame({"t": 1_700_000_000_000_000_000 + np.array([2, 0, 1]), "x": [2, 0, 1]})
    assert values(from_dataframe(table, None, time="t")[0]) == [[0, 1, 2]]


def test_nullable_and_categorical_columns(log):
    table = log.convert_dtypes().astype({"file": "category", "move": "category"})
    table.loc[1, "x"] = pd.NA
    X, y, _ = from_dataframe(table, "file", label="move", cut_at_label=True)
    assert X[0]["x"].isna().tolist() == [False, True, False, False]
    assert y.tolist() == list("uduu")


def test_cut_where_the_label_changes(log):
    X, y, groups = from_dataframe(log, "file", label="move", cut_at_label=True)
    assert values(X) == [[0, 1, 2, 3], [4, 5], [6], [7, 8]]
    assert (y.tolist(), groups.tolist()) == (list("uduu"), list("aaab"))


def test_windows_stay_within_a_label(log):
    with pytest.warns(UserWarning, match="Left out 1 of 4"):
        X, y, groups = from_dataframe(log, "file", label="move", window=2, step=1)
    assert values(X) == [[0, 1], [1, 2], [2, 3], [4, 5], [7, 8]]
    assert (y.tolist(), groups.tolist()) == (list("uuudu"), list("aaaab"))
    with pytest.raises(ValueError, match="longest has 4 rows"):
        from_dataframe(log, "file", label="move", window=5)


@pytest.mark.parametrize("dates", [False, True])
def test_gaps_are_reported_or_cut(dates):
    seconds = np.array([0.5, 0.6, 0.7, 0.8, 3.0, 3.1, 0, 5, 10])
    time = pd.to_datetime(seconds, unit="s") if dates else seconds
    table = pd.DataFrame({"file": list("aaaaaabbb"), "t": time, "x": range(9)})
    with pytest.warns(UserWarning, match="1 gap.* in file=a"):
        assert len(from_dataframe(table, "file", time="t")[0]) == 2
    X, _, groups = from_dataframe(table, "file", time="t", on_gap="cut")
    assert (values(X), groups.tolist()) == ([[0, 1, 2, 3], [4, 5], [6, 7, 8]], list("aab"))
    limit = timedelta(seconds=3) if dates else 3
    assert len(from_dataframe(table, "file", time="t", on_gap="cut", max_interval=limit)[0]) == 4


def test_spaces_around_categories_are_dropped(log):
    log = log.assign(file=pd.Categorical(["a", "a "] * 4 + ["b"]), move=pd.Categorical(["u "] * 9))
    X, y, groups = from_dataframe(log, "file", label="move")
    assert ([len(x) for x in X], y.tolist(), groups.tolist()) == ([8, 1], ["u", "u"], ["a", "b"])
    assert log["file"].nunique() == 3


def test_a_cell_of_spaces_is_empty():
    X, _, _ = read(CSV.replace("up,1", "up, ").replace(",up", ", up"))
    np.testing.assert_array_equal(values(X), [[np.nan, 2], [3, 4]])


def test_ids_that_mix_numbers_and_text_are_refused():
    # read_csv does this to a long file whose first id with a letter comes late.
    table = pd.DataFrame({"take": [7, 7, "7", "7b"], "x": range(4)})
    with pytest.raises(ValueError, match="'take' mixes text"):
        from_dataframe(table, "take")


def test_a_timedelta_is_not_compared_with_bare_numbers():
    table = pd.DataFrame({"ms": [0, 10, 20], "x": range(3)})
    with pytest.raises(ValueError, match="'ms' holds plain numbers"):
        from_dataframe(table, None, time="ms", max_interval=timedelta(milliseconds=15))


@pytest.mark.parametrize(("origin", "dtype"), [(1.7e9, "f8"), (0, "f4")])
def test_rounded_times_make_no_gaps(origin, dtype):
    times = origin + np.delete(np.arange(100), 60) / 100
    table = pd.DataFrame({"t": times.astype(dtype), "x": 0.0})
    X, _, _ = from_dataframe(table, None, time="t", max_interval=0.01, on_gap="cut")
    assert [len(x) for x in X] == [60, 39]


def test_an_infinite_time_is_refused():
    with pytest.raises(ValueError, match="'t' holds infinity"):
        from_dataframe(pd.DataFrame({"t": [0, np.inf, 2], "x": 0}), None, time="t")
