"""Two small public speech corpora, read from a local copy or downloaded."""

import os
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from .._utils.sklearn import validate_params
from .._utils.typing import Array
from ._base import LOADER_CONSTRAINTS, select_split
from ._download import Corpus, fetch

Folder = str | os.PathLike[str] | None

FSDD = Corpus(
    name="fsdd",
    url="https://github.com/Jakobovski/free-spoken-digit-dataset/archive/"
    "26eb9aaf76e81b692f806f9140c2d2777410d7a1.tar.gz",
    recordings="recordings/[0-9]_*_*.wav",
    digest="cd555b78662b4cfe2433680678a6daec98b58fcdd4b88293b3e015abbadea681",
)
AN4 = Corpus(
    name="an4",
    url="https://github.com/cmusphinx/an4/archive/b567d132f43304e70a2b2eca6077f22255311812.tar.gz",
    recordings="wav/*/*/*.wav",
    digest="d18a8f2c956be6da7198444cee5a468b8a89ba498d508f1a5dac5f3ae95714c1",
)
_FSDD_DESCRIPTION = """\
Free Spoken Digit Dataset: six speakers say each digit 50 times, at 8 kHz. Takes 0 to 4 are the
official test set, so every speaker is in both parts.

By Zohar Jackson and contributors, under CC BY-SA 4.0:
https://github.com/Jakobovski/free-spoken-digit-dataset
"""
_AN4_DESCRIPTION = """\
AN4, the Census database: 948 training and 130 test utterances of spelled names, numbers and
dates, at 16 kHz. No speaker is in both parts.

Copyright Carnegie Mellon University, under the terms in the corpus's LICENSE file:
https://github.com/cmusphinx/an4
"""
_CONSTRAINTS = {
    **LOADER_CONSTRAINTS,
    "path": [str, os.PathLike, None],
    "cache": [str, os.PathLike, None],
}


@validate_params(_CONSTRAINTS, prefer_skip_nested_validation=True)
def load_fsdd(
    path: Folder = None, *, split: str | None = None, return_X_y: bool = False, cache: Folder = None
) -> Bunch | tuple[list[str], Array]:
    """Load the Free Spoken Digit Dataset: 3,000 recordings of single digits.

    It is by Zohar Jackson and contributors, under CC BY-SA 4.0.

    Parameters
    ----------
    path : path-like, default=None
        A local copy: the folder that holds ``recordings/``, or that folder itself. By default
        the corpus is downloaded, once.
    split : {"train", "test"}, default=None
        One part of the official split. By default, both.
    return_X_y : bool, default=False
        Return ``(data, target)`` alone.
    cache : path-like, default=None
        Where downloads are kept. By default, ``sk_hidden`` in the user's cache folder.

    Returns
    -------
    Bunch
        ``data`` (a list of WAV paths), ``target`` (the digit), ``groups`` (the speaker),
        ``is_test`` and ``DESCR``.
    """
    root = fetch(FSDD, cache) if path is None else Path(path).expanduser().absolute()
    paths = sorted(root.glob(FSDD.recordings)) or sorted(root.glob(Path(FSDD.recordings).name))
    if not paths:
        raise FileNotFoundError(f"{root} is not a copy of FSDD: it has no {FSDD.recordings}.")
    digits, speakers, takes = np.array([file.stem.split("_") for file in paths]).T
    fsdd = select_split(
        split,
        takes.astype(int) < 5,
        data=list(map(str, paths)),
        target=digits.astype(int),
        groups=speakers,
    )
    fsdd.DESCR = _FSDD_DESCRIPTION
    return (fsdd.data, fsdd.target) if return_X_y else fsdd


@validate_params(_CONSTRAINTS, prefer_skip_nested_validation=True)
def load_an4(
    path: Folder = None, *, split: str | None = None, return_X_y: bool = False, cache: Folder = None
) -> Bunch | tuple[list[str], list[list[str]]]:
    """Load Carnegie Mellon University's AN4: 1,078 utterances with their transcripts.

    Parameters
    ----------
    path : path-like, default=None
        A local copy: the folder that holds ``etc/`` and ``wav/``, with WAV or FLAC files. By
        default the corpus is downloaded, once.
    split : {"train", "test"}, default=None
        One part of the official split. By default, both.
    return_X_y : bool, default=False
        Return ``(data, target)`` alone.
    cache : path-like, default=None
        Where downloads are kept. By default, ``sk_hidden`` in the user's cache folder.

    Returns
    -------
    Bunch
        ``data`` (a list of audio paths), ``target`` (a list of transcripts, each a list of
        words), ``groups`` (the speaker), ``ids`` (the utterance's name), ``is_test``, ``DESCR``,
        and the paths ``lexicon`` (CMU format) and ``language_model`` (ARPA format).
    """
    root = fetch(AN4, cache) if path is None else Path(path).expanduser().absolute()
    parts = {part: _read_transcripts(root, part) for part in ("train", "test")}
    transcripts = parts["train"] | parts["test"]
    audio = {file.stem: file for kind in ("flac", "wav") for file in root.glob(f"wav/*/*/*.{kind}")}
    if missing := transcripts.keys() - audio.keys():
        raise FileNotFoundError(f"{root / 'wav'} has no recording of {min(missing)}.")
    an4 = select_split(
        split,
        np.array([name in parts["test"] for name in transcripts]),
        data=[str(audio[name]) for name in transcripts],
        target=list(transcripts.values()),
        groups=np.array([audio[name].parent.name for name in transcripts]),
        ids=np.array(list(transcripts)),
    )
    an4.lexicon, an4.language_model = str(root / "etc/an4.dic"), str(root / "etc/an4.lm")
    an4.DESCR = _AN4_DESCRIPTION
    return (an4.data, an4.target) if return_X_y else an4


def _read_transcripts(root: Path, part: str) -> dict[str, list[str]]:
    """Read lines such as ``<s> YES </s> (an251-fash-b)``."""
    lines = (root / "etc" / f"an4_{part}.transcription").read_text("utf-8").splitlines()
    return {
        name.strip("()"): [word for word in words if word not in ("<s>", "</s>")]
        for *words, name in filter(None, map(str.split, lines))
    }
