"""The model file: an uncompressed ZIP archive of one JSON document and ``.npy`` arrays."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from io import BytesIO
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4
from zipfile import ZIP_STORED, ZipFile, ZipInfo

from numpy.lib.format import read_array, write_array
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._utils.typing import Array, Estimator
from .migrations import FORMAT_VERSION, migrate
from .tree import decode, encode

_DOCUMENT = "sk_hidden.json"
_WRITERS = {"sk_hidden": "sk_hidden", "scikit-learn": "sklearn"}
_ZIP_HEADER = 30  # bytes before the first member's name


def save(model: Estimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to a file that holds no code, and that later releases can open.

    The file is replaced only once the new one is complete. See :doc:`/persistence`.

    Parameters
    ----------
    model : estimator, Pipeline, Lexicon, NGramModel or Spotter
        A fitted estimator of this package, or a pipeline, ensemble or search of them.
    path : str or path-like
        Where to write. The suffix is up to you; ``.skh`` is the custom.

    Raises
    ------
    TypeError
        If the model holds something that a file cannot, such as a function. The message
        names it.

    Examples
    --------
    >>> import tempfile
    >>> from sk_hidden import HMMClassifier, load, save
    >>> from sk_hidden.datasets import make_sequences
    >>> X, y = make_sequences(20, random_state=0)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(HMMClassifier().fit(X, y), f"{folder}/model.skh")
    ...     load(f"{folder}/model.skh").classes_
    array([0, 1])
    """
    tree, arrays = encode(model)
    if not (isinstance(tree, dict) and "object" in tree):
        raise TypeError(f"save takes a model and then a path, not a {type(model).__name__} first.")
    if isinstance(model, BaseEstimator):
        check_is_fitted(model)
    document = {
        "format_version": FORMAT_VERSION,
        "written_by": {
            name: import_module(module).__version__ for name, module in _WRITERS.items()
        },
        "model": tree,
    }
    # A bare ZipInfo has no date, so the same model gives the same bytes.
    with _replacing(Path(path)) as file, ZipFile(file, "w") as archive:
        archive.writestr(ZipInfo(_DOCUMENT), json.dumps(document, allow_nan=False))
        for name, array in arrays.items():
            with archive.open(ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                write_array(member, array, allow_pickle=False)


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a new file that takes the path's place, and its permissions, once it is on disk."""
    path = path.resolve()  # a link stays a link
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {path}: its folder doesn't exist.")
    if path.exists() and not path.is_file():
        raise ValueError(f"Cannot save to {path}, which is a folder or a device.")
    draft = path.with_name(f".{uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def load(path: str | os.PathLike[str]) -> Estimator:
    """Read a model that :func:`save` wrote, in this release or an earlier one.

    Nothing is unpickled, and only classes from a fixed list are built.

    Parameters
    ----------
    path : str or path-like
        The file.

    Returns
    -------
    estimator, Pipeline, Lexicon, NGramModel or Spotter

    Raises
    ------
    ValueError
        If the file is of another kind, is damaged, has parts that disagree, or has a newer format.
    """
    with Path(path).open("rb") as file:
        start = file.read(_ZIP_HEADER + len(_DOCUMENT))
        if not start.startswith(b"PK") or not _DOCUMENT.encode().startswith(start[_ZIP_HEADER:]):
            problem = "is not an sk_hidden model file" if start else "is empty"
            raise ValueError(f"{path} {problem}. load reads only what sk_hidden.save wrote.")
        with _reporting_damage(path):
            archive = ZipFile(file)
            document = json.loads(_read(archive, _DOCUMENT))
            version, release = document["format_version"], document["written_by"]["sk_hidden"]
            if type(version) is not int or version < 1:
                raise ValueError(f"Its format version is {version!r}.")
        if version > FORMAT_VERSION:
            raise ValueError(
                f"{path} has format version {version}, from sk_hidden {release}, which is newer "
                f"than the version {FORMAT_VERSION} that this release reads. Upgrade sk_hidden."
            )

        unread = set(archive.namelist()) - {_DOCUMENT}

        @cache
        def array(name: str) -> Array:
            unread.discard(f"{name}.npy")
            return read_array(BytesIO(_read(archive, f"{name}.npy")), allow_pickle=False)

        with _reporting_damage(path):
            model = decode(migrate(document["model"], version), array)
            unknown = document.keys() - {"format_version", "written_by", "model"}
            if unknown := unknown | (unread if version == FORMAT_VERSION else set()):
                raise ValueError(f"It has the unknown parts {sorted(unknown)}.")
            return model


def _read(archive: ZipFile, name: str) -> bytes:
    """Read a whole member, which verifies its checksum."""
    if archive.getinfo(name).compress_type != ZIP_STORED:  # or a small file could fill memory
        raise ValueError(f"Its member {name} is compressed.")
    return archive.read(name)


@contextmanager
def _reporting_damage(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except (ImportError, MemoryError):
        raise
    except Exception as error:  # damage can surface as almost any error
        raise ValueError(f"{path} is truncated or damaged. {error}") from error
