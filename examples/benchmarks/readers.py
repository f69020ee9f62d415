"""Time each reader and transformer on a small input and on one 100 times as large."""

import io
import tempfile
from functools import partial
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
import soundfile
from sklearn.decomposition import PCA

from sk_hidden.datasets import from_dataframe, load_ts
from sk_hidden.preprocessing import (
    MFCC,
    Deltas,
    FrameWise,
    Interpolate,
    SequenceScaler,
    TrimSilence,
)
from sk_hidden.recognition import Lexicon, NGramModel

rng = np.random.default_rng(0)


def seconds(job):
    job()
    times = []
    while len(times) < 3 and sum(times) < 1:
        start = process_time()
        job()
        times.append(process_time() - start)
    return min(times)


def transformer_jobs(scale):
    X = list(rng.normal(size=(100 * scale, 100, 12)))
    gappy = [np.where(rng.random(x.shape) < 0.1, np.nan, x) for x in X]
    tables = [pd.DataFrame(x, columns=list("abcdefghijkl")) for x in X]
    for step in (Deltas(), SequenceScaler(), TrimSilence(), FrameWise(PCA(4))):
        yield repr(step), partial(step.fit_transform, X)
    yield "Interpolate(), 10 % gaps", partial(Interpolate().fit_transform, gappy)
    yield "Deltas(), 10 % gaps", partial(Deltas().fit_transform, gappy)
    yield "Deltas(), DataFrames", partial(Deltas().fit_transform, tables)


def sound_jobs(scale):
    for format in ("WAV", "FLAC", "MP3"):
        soundfile.write(file := io.BytesIO(), rng.normal(0, 0.1, 16000), 16000, format=format)
        yield f"MFCC(), {format}", partial(MFCC().fit_transform, [file.getvalue()] * 10 * scale)


def table_jobs(scale, folder):
    rows = np.arange(10_000 * scale)
    table = pd.DataFrame(rng.normal(size=(len(rows), 6)), columns=list("abcdef"))
    table["take"], table["t"] = np.char.add("take", (rows // 100).astype(str)), rows
    dated = table.assign(t=pd.to_datetime(rows + 20 * 86400, unit="s").strftime("%d/%m/%Y %X"))
    for name, given in [("in order", table), ("shuffled", table.sample(frac=1)), ("dates", dated)]:
        yield f"from_dataframe, {name}", partial(from_dataframe, given, "take", time="t")
    case = ":".join(",".join(f"{value:.5f}" for value in row) for row in rng.normal(size=(6, 100)))
    (path := folder / "a.ts").write_text("@data\n" + f"{case}:a\n" * 100 * scale)
    yield "load_ts", partial(load_ts, path)


def language_jobs(scale, folder):
    lines = (f"w{word}\t0.9\t0.1\t1.0\t1.0\tk a t s\n" for word in range(1000 * scale))
    (path := folder / "a.dict").write_text("".join(lines))
    yield "Lexicon.from_file", partial(Lexicon.from_file, path)
    text = [" ".join(map(str, row)) for row in rng.zipf(1.3, (500 * scale, 10)) % 20_000]
    yield "NGramModel.from_text", partial(NGramModel.from_text, text)
    NGramModel.from_text(text).to_arpa(path := folder / "a.arpa")
    yield "NGramModel.from_arpa", partial(NGramModel.from_arpa, path)


results = {}
with tempfile.TemporaryDirectory() as scratch:
    for scale in (1, 100):
        for jobs in (
            transformer_jobs(scale),
            sound_jobs(scale),
            table_jobs(scale, Path(scratch)),
            language_jobs(scale, Path(scratch)),
        ):
            for name, job in jobs:
                results.setdefault(name, []).append(1000 * seconds(job))
print(f"{'CPU milliseconds':45}{'small':>9}{'large':>9}")
for name, (small, large) in results.items():
    print(f"{name:45}{small:9.1f}{large:9.0f}")
