"""The one data set that comes with the package."""

from importlib.resources import files

import numpy as np
from sklearn.utils import Bunch

from .._data.sequences import split_sequences
from .._utils.sklearn import validate_params
from .._utils.typing import Array
from ._base import LOADER_CONSTRAINTS, select_split

_DESCRIPTION = """\
Japanese Vowels: nine men say the vowels /ae/, and the task is to tell who spoke. There are 270
training and 370 test utterances, each 7 to 29 frames of 12 linear-prediction coefficients.

Recorded and labelled by Mineichi Kudo, Jun Toyama and Masaru Shimbo, and published by the UCI
Machine Learning Repository. This copy is converted from the one in aeon. Please cite:

M. Kudo, J. Toyama and M. Shimbo (1999). Multidimensional curve classification using
passing-through regions. Pattern Recognition Letters 20(11-13), 1103-1111.
"""


@validate_params(LOADER_CONSTRAINTS, prefer_skip_nested_validation=True)
def load_japanese_vowels(
    *, split: str | None = None, return_X_y: bool = False
) -> Bunch | tuple[list[Array], Array]:
    """Load 640 short utterances by nine speakers. Nothing is downloaded.

    Kudo, Toyama and Shimbo recorded and labelled them; ``DESCR`` has the citation.

    Parameters
    ----------
    split : {"train", "test"}, default=None
        One part of the official split. By default, both.
    return_X_y : bool, default=False
        Return ``(data, target)`` alone.

    Returns
    -------
    Bunch
        ``data`` (a list of arrays of shape (n_frames, 12)), ``target`` (the speaker, 1 to 9),
        ``is_test`` and ``DESCR``.

    Examples
    --------
    >>> from sk_hidden.datasets import load_japanese_vowels
    >>> X, y = load_japanese_vowels(split="train", return_X_y=True)
    >>> len(X), X[0].shape
    (270, (20, 12))
    """
    resource = files(__package__) / "data" / "japanese_vowels.npz"
    with resource.open("rb") as file, np.load(file) as stored:
        vowels = select_split(
            split,
            stored["is_test"],
            data=split_sequences(stored["frames"].astype(float), stored["lengths"]),
            target=stored["labels"].astype(int),
        )
    vowels.DESCR = _DESCRIPTION
    return (vowels.data, vowels.target) if return_X_y else vowels
