"""Transformers that take sequences, or audio, and give sequences."""

from ._deltas import Deltas
from ._mfcc import MFCC
from ._scaling import SequenceScaler, normalize_by_group

__all__ = ["MFCC", "Deltas", "SequenceScaler", "normalize_by_group"]
