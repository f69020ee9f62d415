"""Recordings sorted into a folder for each class."""

import glob
import os
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .._utils.sklearn import validate_params

_READABLE = ".aif .aifc .aiff .au .caf .flac .mp3 .oga .ogg .opus .rf64 .sph .w64 .wav .wave"
_UNREADABLE = ".3gp .aac .amr .m4a .webm .wma"  # listed, so that MFCC names them and none is lost
_SUFFIXES = {*_READABLE.split(), *_UNREADABLE.split()}


@validate_params(
    {"path": [str, os.PathLike], "groups": [str, re.Pattern, None], "return_X_y": ["boolean"]},
    prefer_skip_nested_validation=True,
)
def load_audio_folder(
    path: str | os.PathLike[str],
    *,
    groups: str | re.Pattern[str] | None = None,
    return_X_y: bool = False,
) -> Any:
    """List the audio files in a folder whose subfolders are the classes.

    Files may lie at any depth below their class's folder. Hidden files, and files that are not
    audio by their suffix, are passed over. Nothing is decoded until ``MFCC`` reads the paths.

    Parameters
    ----------
    path : path-like
        The folder.
    groups : str or re.Pattern, default=None
        A regular expression that finds the speaker or session in a file's name, as its first
        parenthesised group or else its whole match. ``"^[^_]+"`` finds ``ann`` in ``ann_07.wav``.
    return_X_y : bool, default=False
        Return ``(data, target)`` alone.

    Returns
    -------
    Bunch
        ``data`` (a sorted list of paths), ``target`` (each file's class folder, by name) and
        ``groups`` (None without a pattern).
    """
    root = Path(path).expanduser().absolute()
    if not root.is_dir():
        raise FileNotFoundError(f"{root} is not a folder.")
    found = sorted(map(Path, glob.iglob("**/*.*", root_dir=root, recursive=True)))
    audio = [
        file for file in found if file.suffix.lower() in _SUFFIXES and not (root / file).is_dir()
    ]
    files = [file for file in audio if len(file.parts) > 1]
    if not files:
        raise ValueError(
            f"{root} has no audio files in subfolders. Each class needs a folder of its own, as "
            "in yes/take1.wav."
        )
    if loose := [file for file in audio if len(file.parts) == 1]:
        warnings.warn(
            f"Left out {len(loose)} files outside the class folders, such as {root / loose[0]}.",
            stacklevel=3,
        )
    classes = {file.parts[0] for file in files}
    if unheard := [file for file in found if len(file.parts) > 1 and file.parts[0] not in classes]:
        warnings.warn(
            f"Left out the folders {sorted({file.parts[0] for file in unheard})}, in which no file "
            f"has an audio suffix: see {root / unheard[0]}.",
            stacklevel=3,
        )
    data, target = [str(root / file) for file in files], np.array([file.parts[0] for file in files])
    if return_X_y:
        return data, target
    found_groups = None if groups is None else np.array([_group(groups, file) for file in files])
    return Bunch(data=data, target=target, groups=found_groups)


def _group(pattern: str | re.Pattern[str], file: Path) -> str:
    match = re.search(pattern, file.name)
    if match is None or not (group := match[min(match.re.groups, 1)]):
        raise ValueError(f"The pattern {pattern!r} finds no group in the name of {file}.")
    return group
