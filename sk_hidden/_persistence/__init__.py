"""Model files of JSON and arrays. ``docs/persistence.rst`` describes the format."""

from ._file import load, save

__all__ = ["load", "save"]
