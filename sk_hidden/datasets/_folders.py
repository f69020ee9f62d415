"""Recordings sorted into a folder for each class."""

import glob
import os
import re
import unicodedata
import warnings
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from .._utils.sklearn import validate_params
from .._utils.sound_files import has_sound_suffix
from .._utils.typing import Array

Pattern = str | re.Pattern[str]


@validate_params(
    {
        "path": [str, os.PathLike],
        "labels": [str, re.Pattern, None],
        "groups": [str, re.Pattern, None],
        "return_X_y": ["boolean"],
    },
    prefer_skip_nested_validation=True,
)
def load_audio_folder(
    path: str | os.PathLike[str],
    *,
    labels: Pattern | None = None,
    groups: Pattern | None = None,
    return_X_y: bool = False,
) -> Bunch | tuple[list[str], Array]:
    """List the audio files in a folder, with their classes.

    A file's class is the subfolder that it lies in, at any depth, or a part of its name. Hidden
    files, and files that are not audio by their suffix, are passed over. Nothing is decoded until
    ``MFCC`` reads the paths.

    Parameters
    ----------
    path : path-like
        The folder.
    labels : str or re.Pattern, default=None
        A regular expression that finds the class in a file's name, as its first parenthesised
        group or else its whole match. ``"^[^_]+"`` finds ``yes`` in ``yes_ann_07.wav``. By
        default, each subfolder is a class.
    groups : str or re.Pattern, default=None
        The same for the speaker or session: ``"_(.+)_"`` finds ``ann`` there.
    return_X_y : bool, default=False
        Return ``(data, target)`` alone.

    Returns
    -------
    Bunch
        ``data`` (a sorted list of paths), ``target`` (each file's class, as text) and
        ``groups`` (None without a pattern).
    """
    root = Path(path).expanduser().absolute()
    if not root.is_dir():
        raise FileNotFoundError(f"{root} is not a folder.")
    found = sorted(map(Path, glob.iglob("**/*.*", root_dir=root, recursive=True)))
    audio = [file for file in found if has_sound_suffix(file.name) and not (root / file).is_dir()]
    if labels is None:
        files = _in_class_folders(root, audio, found)
        target = [file.parts[0] for file in files]
    elif files := audio:
        target = [_find(labels, file, "label") for file in files]
    else:
        raise ValueError(f"{root} has no audio files.")
    data = [str(root / file) for file in files]
    # macOS stores accents apart from their letters, and other systems don't.
    classes = np.array([unicodedata.normalize("NFC", label) for label in target])
    if return_X_y:
        return data, classes
    speakers = None if groups is None else np.array([_find(groups, f, "group") for f in files])
    return Bunch(data=data, target=classes, groups=speakers)


def _in_class_folders(root: Path, audio: list[Path], found: list[Path]) -> list[Path]:
    files = [file for file in audio if len(file.parts) > 1]
    if not files:
        raise ValueError(
            f"{root} has no audio files in subfolders. Each class needs a folder of its own, as "
            "in yes/take1.wav, unless `labels` finds it in the files' names."
        )
    if loose := [file for file in audio if len(file.parts) == 1]:
        warnings.warn(
            f"Left out {len(loose)} files outside the class folders, such as {root / loose[0]}.",
            stacklevel=4,
        )
    classes = {file.parts[0] for file in files}
    if unheard := [file for file in found if len(file.parts) > 1 and file.parts[0] not in classes]:
        warnings.warn(
            f"Left out the folders {sorted({file.parts[0] for file in unheard})}, in which no file "
            f"has an audio suffix: see {root / unheard[0]}.",
            stacklevel=4,
        )
    return files


def _find(pattern: Pattern, file: Path, what: str) -> str:
    try:
        match = re.search(pattern, unicodedata.normalize("NFC", file.name))
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}.") from error
    if match is None or not (text := match[min(match.re.groups, 1)]):
        raise ValueError(f"The pattern {pattern!r} finds no {what} in the name of {file}.")
    return text
