from pathlib import Path

import pytest

from sk_hidden.datasets import load_audio_folder


@pytest.fixture
def folder(tmp_path):
    root = tmp_path / "takes [2024]"
    for name in (
        "yes/bob_1.WAV",
        "yes/day2/ann_2.flac",
        "yes/._bob_1.WAV",
        "yes/notes.txt",
        "no/ann_1.wav",
        ".trash/ann_9.wav",
        "README.md",
    ):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


@pytest.mark.parametrize("pattern", ["^[a-z]+", r"(\w+)_\d"])
def test_classes_and_groups(folder, pattern):
    found = load_audio_folder(folder, groups=pattern)
    assert [Path(path).name for path in found.data] == ["ann_1.wav", "bob_1.WAV", "ann_2.flac"]
    assert found.target.tolist() == ["no", "yes", "yes"]
    assert found.groups.tolist() == ["ann", "bob", "ann"]


def test_files_outside_the_classes_are_reported(folder):
    (folder / "stray.wav").touch()
    with pytest.warns(UserWarning, match="stray.wav"):
        X, _ = load_audio_folder(folder, return_X_y=True)
    assert len(X) == 3


def test_refusals(folder):
    with pytest.raises(ValueError, match=r"no group .*bob_1"):
        load_audio_folder(folder, groups="ann")
    with pytest.raises(ValueError, match="folder of its own"):
        load_audio_folder(folder / "no")
    with pytest.raises(FileNotFoundError, match="maybe"):
        load_audio_folder(folder / "maybe")


def test_a_class_with_no_audio_suffix_is_reported(folder):
    (folder / "maybe").mkdir()
    (folder / "maybe/ann_1.m4v").touch()
    with pytest.warns(UserWarning, match=r"\['maybe'\].*ann_1\.m4v"):
        load_audio_folder(folder)


def test_labels_from_the_names(tmp_path):
    for name in ["7_ann_1.m4a", "cafe\u0301_bob_1.webm", "old/caf\u00e9_ann_2.wav", "notes.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = load_audio_folder(tmp_path, labels="^[^_]+", groups="_(.+)_")
    assert found.target.tolist() == ["7", "caf\u00e9", "caf\u00e9"]
    assert found.groups.tolist() == ["ann", "bob", "ann"]
    with pytest.raises(ValueError, match=r"no label .*bob_1"):
        load_audio_folder(tmp_path, labels=r"^\d")
    with pytest.raises(ValueError, match="not a regular expression"):
        load_audio_folder(tmp_path, labels="*_")
