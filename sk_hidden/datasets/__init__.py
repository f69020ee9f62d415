"""Readers for your own recordings and tables, and data sets to try."""

from ._speech import load_an4, load_fsdd
from ._vowels import load_japanese_vowels

__all__ = ["load_an4", "load_fsdd", "load_japanese_vowels"]
