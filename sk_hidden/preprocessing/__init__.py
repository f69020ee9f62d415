"""Transformers that take sequences, or audio, and give sequences."""

from ._deltas import Deltas
from ._framewise import FrameWise
from ._front_ends import make_front_end
from ._interpolate import Interpolate
from ._mfcc import MFCC
from ._scaling import SequenceScaler, normalize_by_group
from ._trim import TrimSilence

__all__ = [
    "MFCC",
    "Deltas",
    "FrameWise",
    "Interpolate",
    "SequenceScaler",
    "TrimSilence",
    "make_front_end",
    "normalize_by_group",
]
