"""Model files of JSON and arrays. ``docs/persistence.rst`` describes the format."""

from .file import load, save

__all__ = ["load", "save"]
