"""Readers for your own recordings and tables, and data sets to try."""

from ._folders import load_audio_folder
from ._long_table import from_dataframe
from ._speech import load_an4, load_fsdd
from ._synthetic import make_sequences
from ._ts import load_ts
from ._vowels import load_japanese_vowels

__all__ = [
    "from_dataframe",
    "load_an4",
    "load_audio_folder",
    "load_fsdd",
    "load_japanese_vowels",
    "load_ts",
    "make_sequences",
]
