"""Fetching a corpus once, into a cache."""

import hashlib
import os
import shutil
import tarfile
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from .._utils.extras import require


class Corpus(NamedTuple):
    """A pinned commit of a public repository of recordings."""

    name: str
    url: str  # a .tar.gz that holds one folder
    recordings: str  # a glob, inside that folder
    digest: str  # of the samples, since an archive's bytes change with the host's compressor


def digest_samples(paths: Iterable[Path]) -> str:
    """Hash recordings' names, rates and 16-bit samples, whatever their file format."""
    soundfile = require("soundfile", "audio")
    digest = hashlib.sha256()
    for path in sorted(paths, key=lambda path: path.stem):
        samples, rate = soundfile.read(path, dtype="int16")
        digest.update(f"{path.stem} {rate} {len(samples)}\n".encode())
        digest.update(samples.astype("<i2").tobytes())
    return digest.hexdigest()


def fetch(corpus: Corpus, cache: str | os.PathLike[str] | None) -> Path:
    """Return the corpus's folder in the cache, which exists only once it is whole and verified."""
    pooch = require("pooch", "audio")
    home = Path(pooch.os_cache("sk_hidden") if cache is None else cache).expanduser()
    folder = home / f"{corpus.name}-{corpus.digest[:12]}"
    if folder.is_dir():
        return folder
    home.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=home) as scratch:
        archive, unpacked = Path(scratch, "archive"), Path(scratch, "unpacked")
        try:
            pooch.HTTPDownloader(progressbar=True)(corpus.url, archive, None)
            _unpack(archive, unpacked)
            (root,) = unpacked.iterdir()
            if digest_samples(root.glob(corpus.recordings)) != corpus.digest:
                raise ValueError("its recordings are not the expected ones")
        except (OSError, EOFError, RuntimeError, ValueError, tarfile.TarError) as error:
            raise OSError(
                f"Could not fetch {corpus.name} from {corpus.url}: {error}. If you have a copy, "
                "pass its folder as `path`."
            ) from error
        try:
            root.rename(folder)
        except OSError:
            if not folder.is_dir():  # otherwise another process got there first
                raise
    return folder


def _unpack(archive: Path, folder: Path) -> None:
    """Write out plain files only, and none outside ``folder``.

    ``extractall(filter="data")`` would do as much, but Python has it only from 3.11.4 on.
    """
    with tarfile.open(archive) as tar:
        for member in tar:
            target = (folder / member.name).resolve()
            if not target.is_relative_to(folder.resolve()):
                raise ValueError(f"it holds a file outside its folder, {member.name}")
            if member.isfile() and (content := tar.extractfile(member)):
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as file:
                    shutil.copyfileobj(content, file)
