import io
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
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
    with pytest.warns(UserWarning, match="lie apart"):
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


def clocked(times, **columns):
    return pd.DataFrame({"t": times, "x": range(len(times)), **columns})


@pytest.mark.parametrize(
    "times",
    [
        [*range(50), *range(30)],
        [*range(0, 500, 10), *range(203, 900, 10)],
        [*range(0, 500, 10), *range(5, 500, 50)],
        [*range(30, 0, -1), *range(40, 10, -1)],
        np.repeat([*range(9), *range(5)], 4),
    ],
    ids=["from zero", "in part", "slower", "newest first", "coarse"],
)
def test_two_runs_are_not_interleaved(times):
    with pytest.raises(ValueError, match="'t' goes back in row"):
        from_dataframe(clocked(times), None, time="t")


@pytest.mark.parametrize("seed", range(10))
def test_one_run_out_of_order_is_sorted(seed):
    rng = np.random.default_rng(seed)
    table = clocked(np.arange(600) * 20 + rng.integers(-2, 3, 600))
    late = (np.arange(600) + rng.exponential(5, 600) * (rng.random(600) < 0.1)).argsort()
    files = rng.permutation(np.arange(600).reshape(12, -1)).ravel()
    for rows in (late, files, rng.permutation(600), late[::-1]):
        assert values(from_dataframe(table.iloc[rows], None, time="t")[0]) == [list(range(600))]


def test_only_the_recordings_that_run_backwards_are_turned():
    table = clocked([5, 5, 6, 6, 6, 6, 5, 5], take=list("aaaabbbb"))
    assert values(from_dataframe(table, "take", time="t")[0]) == [[0, 1, 2, 3], [7, 6, 5, 4]]


def test_an_id_that_comes_back_is_not_merged():
    with pytest.raises(ValueError, match="take=1 comes back in row 10"):
        from_dataframe(pd.DataFrame({"take": np.repeat([1, 2, 1, 2], 5), "x": 0.0}), "take")
    devices = pd.DataFrame({"take": [1, 2] * 3, "x": range(6)})
    assert values(from_dataframe(devices, "take")[0]) == [[0, 2, 4], [1, 3, 5]]


@pytest.mark.parametrize("kinds", [[1, 2, 3], list("xyz")])
def test_rows_of_kinds_sorted_by_time(kinds):
    table = clocked(np.arange(8).repeat(3), axis=kinds * 8).drop(index=7)
    with pytest.raises(ValueError, match=r"pivot.*'axis'"):
        from_dataframe(table, None, time="t", features=["x"])


COUNTERS = {
    "n": np.arange(120),
    "within": np.arange(120) % 30,
    "wrapping": np.arange(120) % 16,
    "jittered": 1.7e9 + np.arange(120) / 50 + np.random.default_rng(0).normal(0, 1e-3, 120),
    "events": np.random.default_rng(0).exponential(1, 120).cumsum(),
    "uneven": np.random.default_rng(0).exponential(1, (4, 30)).cumsum(axis=1).ravel(),
    "Time (s)": np.arange(120) % 30 // 10,
}


@pytest.mark.parametrize("name", COUNTERS)
def test_a_counter_is_a_feature_only_if_named(name):
    noise = np.random.default_rng(0).normal(size=120)
    table = pd.DataFrame({"take": np.arange(120) // 30, "x": noise, name: COUNTERS[name]})
    with pytest.raises(ValueError, match="counter or a clock"):
        from_dataframe(table, "take")
    assert list(from_dataframe(table, "take", features=["x", name])[0][0]) == ["x", name]


def test_readings_are_not_taken_for_counters():
    rng, steps = np.random.default_rng(0), np.arange(120)
    readings = {
        "walk": rng.normal(size=120).cumsum(),
        "wave": np.sin(steps / 5),
        "switch": steps > 70,
        "constant": 1.0,
        "reaction_time": rng.random(120),
        "dead": np.nan,
    }
    X, _, _ = from_dataframe(pd.DataFrame({"take": steps // 30, **readings}), "take")
    assert list(X[0]) == list(readings)


@pytest.mark.parametrize(
    "format",
    [
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%Y %I:%M:%S %p",
        "%d.%m.%Y %H:%M:%S.%f",
        "%Y/%m/%d %H:%M:%S",
        "%m/%d/%y %H:%M",
        "%Y-%m-%d %H-%M-%S",
        "%Y-%m-%d_%H-%M-%S",
        "%d/%b/%Y:%H:%M:%S +0200",
        "%d-%b-%Y %H:%M:%S",
        "%B %d, %Y %I:%M:%S %p",
        "%a, %d %b %Y %H:%M:%S +0100",
        "%a %b %d %H:%M:%S %Y",
    ],
)
def test_dates_with_one_reading(format):
    dates = pd.date_range("2024-04-27", periods=30, freq="7h")
    table = clocked(dates.strftime(format)).sample(frac=1, random_state=0)
    X, _, _ = from_dataframe(table, None, time="t", max_interval=timedelta(hours=7))
    assert values(X) == [list(range(30))]


@pytest.mark.parametrize(
    "times",
    [
        ["10:00:00.5", "9:59:59"],
        ["1:00 PM", "11:59 AM"],
        ["10", "9.5"],
        ["2024-03-05 10-00-01", "2024-03-05 10-00-00"],
        np.array(["2020", "1680"], dtype="datetime64[s]"),
        pd.PeriodIndex(["2024Q1", "2023Q4"], freq="Q"),
    ],
)
def test_other_kinds_of_time(times):
    assert values(from_dataframe(clocked(times), None, time="t")[0]) == [[1, 0]]


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["01/02/2024", "02/01/2024"], "day or the month first"),
        (["13/02/2024", "02/13/2024"], "day or the month first"),
        (["25/03/24", "26/03/24"], "the year, the day or the month first"),
        (["05 Mar 24", "06 Mar 24"], "only one reading"),
        (["5 Mar 2024", "soon"], "'soon'"),
        (["23:59:59", "00:00:00"], "midnight"),
    ],
)
def test_times_with_no_single_reading(times, message):
    with pytest.raises(ValueError, match=message):
        from_dataframe(clocked(times), None, time="t")


def test_text_is_a_feature_if_named(log):
    log = log.assign(key=["a ", None, *"bcabcab"], code=pd.Categorical([7, 8, 9] * 3))
    X, _, _ = from_dataframe(log, "file", features=["key", "code", "x"])
    assert X[0]["key"].fillna("-").tolist() == list("a-bcabc")
    assert (X[0]["code"].dtype, X[0]["x"].dtype) == ("category", float)
    with pytest.raises(ValueError, match="'x' holds '0,5'"):
        from_dataframe(log.assign(x=[f"{n},5" for n in range(9)]), "file", features=["x"])


def test_labels_by_frame(log):
    log.loc[1, "move"] = None
    X, y, _ = from_dataframe(log, "file", label="move", label_by_frame=True)
    assert [labels.tolist() for labels in y] == [["u", None, *"uuddu"], ["u", "u"]]
    X, y, _ = from_dataframe(
        log[:7], None, label="move", features="x", label_by_frame=True, window=3
    )
    assert (values(X)[1], y[1].tolist()) == ([3, 4, 5], list("udd"))


@pytest.mark.parametrize(
    "arguments",
    [
        {"time": ["x"]},
        {"label": np.zeros(9)},
        {"group": pd.Series(range(9))},
        {"features": [["x"]]},
        {"features": 3},
        {"id": np.arange(9)},
        {"label": "lists"},
        {"features": ["lists"]},
    ],
)
def test_a_wrong_column_argument_is_explained(log, arguments):
    log["lists"] = [[1, 2]] * 9
    with pytest.raises(ValueError, match=r"column's name|has no column|holds lists"):
        from_dataframe(log, **{"id": "file", "features": ["x"], **arguments})


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table])
def test_other_libraries_tables(log, convert):
    X, _, _ = from_dataframe(convert(log), ("file",), features=pd.Index(["x"]))
    assert values(X) == [list(range(7)), [7, 8]]


def test_both_unicode_forms_are_one_name():
    table = pd.DataFrame({"take": [1, 2], "who": ["Zo\u00eb", "Zoe\u0308"], "x": 0.0})
    assert from_dataframe(table, "take", group="who")[2].tolist() == ["Zo\u00eb"] * 2
