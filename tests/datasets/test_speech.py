"""The loaders on local copies, and their downloads from a server on the loopback interface."""

import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
import soundfile

from sk_hidden.datasets import _speech, load_an4, load_fsdd
from sk_hidden.datasets._download import digest_samples

FILES = {
    "FSDD": ["recordings/3_ann_4.wav", "recordings/7_bob_5.wav"],
    "AN4": ["wav/an4_clstk/ann/a1-ann-b.wav", "wav/an4test_clstk/bob/a2-bob-b.wav"],
}


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Serve a tiny corpus, point its loader at it, and return the archive's path."""
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def publish(name, tamper=False):
        root = tmp_path / "source" / "commit"
        paths = [root / file for file in FILES[name]]
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(path, np.linspace(-0.5, 0.5, 100), 8000)
        (root / "etc").mkdir()
        (root / "etc/an4_train.transcription").write_text("<s> GO ON </s> (a1-ann-b)\n")
        (root / "etc/an4_test.transcription").write_text("STOP (a2-bob-b)\n\n")
        url = f"http://127.0.0.1:{server.server_port}/corpus.tar.gz"
        corpus = getattr(_speech, name)._replace(url=url, digest=digest_samples(paths))
        monkeypatch.setattr(_speech, name, corpus)
        if tamper:
            soundfile.write(paths[0], np.linspace(-0.5, 0.4, 100), 8000)
        return Path(shutil.make_archive(tmp_path / "corpus", "gztar", root.parent, "commit"))

    yield publish
    server.shutdown()
    server.server_close()


def test_fsdd_is_downloaded_once(publish, tmp_path, capsys):
    archive = publish("FSDD")
    fsdd = load_fsdd(cache=tmp_path / "cache")
    assert "100%" in capsys.readouterr().err
    assert (fsdd.target.tolist(), fsdd.groups.tolist()) == ([3, 7], ["ann", "bob"])
    archive.unlink()
    X, _ = load_fsdd(cache=tmp_path / "cache", split="test", return_X_y=True)
    assert fsdd.data[:1] == X
    assert soundfile.info(X[0]).frames == 100


def test_an4_is_downloaded(publish, tmp_path):
    publish("AN4")
    an4 = load_an4(cache=tmp_path / "cache")
    assert an4.target == [["GO", "ON"], ["STOP"]]
    assert (an4.groups.tolist(), an4.is_test.tolist()) == (["ann", "bob"], [False, True])


@pytest.mark.parametrize("fault", ["other samples", "cut short", "missing"])
def test_a_bad_download_is_not_cached(publish, tmp_path, fault):
    archive = publish("FSDD", tamper=fault == "other samples")
    if fault == "cut short":
        archive.write_bytes(archive.read_bytes()[:200])
    elif fault == "missing":
        archive.unlink()
    with pytest.raises(OSError, match="Could not fetch fsdd"):
        load_fsdd(cache=tmp_path / "cache")
    assert list((tmp_path / "cache").iterdir()) == []


@pytest.mark.parametrize("load", [load_fsdd, load_an4])
def test_a_wrong_folder_is_named(load, tmp_path):
    with pytest.raises(FileNotFoundError, match=tmp_path.name):
        load(tmp_path)


def test_the_real_fsdd(data_home):
    fsdd = load_fsdd(data_home / "fsdd")
    assert (len(fsdd.data), fsdd.is_test.sum(), len(set(fsdd.groups))) == (3000, 300, 6)
    assert digest_samples(map(Path, fsdd.data)) == _speech.FSDD.digest


def test_the_real_an4(data_home):
    an4 = load_an4(data_home / "an4")
    _, transcripts = load_an4(data_home / "an4", split="test", return_X_y=True)
    assert (len(an4.data), len(transcripts), sum(map(len, transcripts))) == (1078, 130, 773)
    assert Path(an4.lexicon).is_file()
    assert Path(an4.language_model).is_file()
    assert digest_samples(map(Path, an4.data)) == _speech.AN4.digest
