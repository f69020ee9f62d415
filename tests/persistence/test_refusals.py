"""Models that can't be saved, files that can't be loaded, and writes that fail."""

import json
import os
import pickle
import shutil
import zipfile
from functools import reduce
from io import BytesIO
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
from persistence.write_fixtures import KINDS, QUICK, labelled_tables, outputs_of
from sklearn.decomposition import KernelPCA
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sk_hidden import HMMClassifier, load, save
from sk_hidden.preprocessing import FrameWise

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


@pytest.fixture(scope="module")
def model_and_input():
    return KINDS["hmm"]()


@pytest.fixture
def path(model_and_input, tmp_path):
    save(model_and_input[0], tmp_path / "model.skh")
    return tmp_path / "model.skh"


def rewrite(path, change, compression=zipfile.ZIP_STORED):
    """Let a function change the document and the other members, and write a sound archive."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(members.pop("sk_hidden.json"))
    change(document, members)
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in {"sk_hidden.json": json.dumps(document), **members}.items():
            archive.writestr(name, content)


@pytest.mark.parametrize(
    ("inner", "name"),
    [
        (KernelPCA(2), r"KernelPCA, found in FrameWise\.transformer"),
        (FunctionTransformer(np.tanh), r"numpy\.tanh, found in FunctionTransformer\.func"),
        (FunctionTransformer(lambda x: x), "<lambda>"),
    ],
)
def test_other_objects_are_refused_by_name(inner, name, path):
    before = path.read_bytes()
    model = make_pipeline(FrameWise(inner), HMMClassifier(**QUICK)).fit(*labelled_tables())
    with pytest.raises(TypeError, match=name):
        save(model, path)
    assert path.read_bytes() == before


def test_a_subclass_is_not_saved_as_its_parent(path):
    namesake = type("HMMClassifier", (HMMClassifier,), {"__module__": "mine"})
    with pytest.raises(TypeError, match=r"mine\.HMMClassifier"):
        save(namesake(**QUICK).fit(*labelled_tables()), path)


def test_mistaken_arguments(model_and_input, path):
    model = model_and_input[0]
    with pytest.raises(NotFittedError):
        save(HMMClassifier(), path)
    with pytest.raises(TypeError, match="a model and then a path"):
        save(path, model)
    with pytest.raises(ValueError, match="is a folder"):
        save(model, path.parent)
    with pytest.raises(FileNotFoundError, match="folder doesn't exist"):
        save(model, path.parent / "missing" / "model.skh")
    with pytest.raises(FileNotFoundError):
        load(path.parent / "missing")


@pytest.mark.parametrize("error", [OSError("No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file_and_no_other(path, monkeypatch, error):
    def fail(descriptor):
        raise error

    before, other = path.read_bytes(), KINDS["phmm"]()[0]
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(error)):
        save(other, path)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == before


@posix_only
def test_replacing_keeps_permissions_and_links(path):
    path.chmod(0o600)
    (link := path.with_name("latest")).symlink_to(path)
    save(KINDS["phmm"]()[0], link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert type(load(path)).__name__ == "PHMMClassifier"


def test_a_truncated_file(path):
    whole = path.read_bytes()
    for size in [*range(2, len(whole), 97), len(whole) - 1]:
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match=r"model\.skh is truncated"):
            load(path)


def test_a_flipped_bit_is_reported_or_harmless(model_and_input, path):
    model, X = model_and_input
    whole, expected, n_reported = path.read_bytes(), outputs_of(model, X), 0
    for bit in np.random.default_rng(0).integers(8 * len(whole), size=200).tolist():
        damaged = bytearray(whole)
        damaged[bit // 8] ^= 1 << bit % 8
        path.write_bytes(damaged)
        try:
            twin = load(path)
        except ValueError:
            n_reported += 1
        else:
            assert outputs_of(twin, X) == expected
    assert n_reported > 100


def test_foreign_files(model_and_input, path):
    np.savez(arrays := BytesIO(), np.ones(3))
    for content in (pickle.dumps(model_and_input[0]), arrays.getvalue(), b'{"model": 1}'):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="not an sk_hidden model file"):
            load(path)
    path.write_bytes(b"")
    with pytest.raises(ValueError, match="is empty"):
        load(path)


def test_a_newer_version(path):
    rewrite(path, lambda document, _: document.update(format_version=999, model={"new": 1}))
    with pytest.raises(ValueError, match=r"version 999.*newer.*Upgrade"):
        load(path)


def test_only_listed_types_are_built(path):
    outsider = {"object": "collections:Counter", "fields": {}}
    rewrite(path, lambda document, _: document.update(model=outsider))
    with pytest.raises(ValueError, match="names the type 'collections:Counter'"):
        load(path)


@pytest.mark.parametrize(
    "place",
    [
        [],
        ["model"],
        ["model", "parameters"],
        ["model", "fields"],
        ["model", "fields", "classes"],
        ["model", "fields", "models", "fields"],
    ],
    ids="/".join,
)
def test_an_unknown_key_is_refused(place, path):
    rewrite(path, lambda document, _: reduce(getitem, place, document).update(surprise={}))
    with pytest.raises(ValueError, match="unknown"):
        load(path)


def test_an_unknown_array_is_refused(path):
    rewrite(path, lambda _, members: members.update({"more.npy": members["model/classes.npy"]}))
    with pytest.raises(ValueError, match=r"unknown parts \['more.npy'\]"):
        load(path)


def test_a_missing_entry_is_refused(path):
    rewrite(path, lambda document, _: document["model"]["fields"].pop("models"))
    with pytest.raises(ValueError, match=r"lacks the entries \['models'\]"):
        load(path)


def test_a_width_that_disagrees_with_the_arrays_is_refused(path):
    rewrite(path, lambda document, _: document["model"]["fields"].update(n_features_in=3))
    with pytest.raises(ValueError, match=r"n_features is \d in HMMClassifier.* elsewhere"):
        load(path)


def test_a_pickled_array_is_not_opened(path):
    np.save(pickled := BytesIO(), np.array([{}]), allow_pickle=True)
    rewrite(path, lambda _, members: members.update({"model/classes.npy": pickled.getvalue()}))
    with pytest.raises(ValueError, match="allow_pickle=False"):
        load(path)


def test_compressed_members_are_not_expanded(path):
    rewrite(path, lambda *_: None, zipfile.ZIP_DEFLATED)
    with pytest.raises(ValueError, match="compressed"):
        load(path)


def test_a_parameter_newer_than_the_file_gets_its_default(path):
    rewrite(path, lambda document, _: document["model"]["parameters"].pop("max_iter"))
    assert load(path).max_iter == HMMClassifier().max_iter


@pytest.mark.parametrize(
    ("kind", "tag", "field", "wrong"),
    [
        *[
            (*place, wrong)
            for place in [
                ("hmm", "topology", "sources"),
                ("hmm", "topology", "targets"),
                ("hmm", "transitions", "sources"),
                ("hmm", "gaussian-emissions", "owners"),
                ("hmm", "gaussian-emissions", "units"),
                ("recognizer", "ngram-level", "contexts"),
                ("recognizer", "ngram-level", "last_words"),
            ]
            for wrong in (-1, 10**6)
        ],
        ("phmm", "gaussian-emissions", "lags", -1),
        ("hclp", "linear-predictor", "lags", -1),
    ],
)
def test_an_index_out_of_range_is_refused(kind, tag, field, wrong, tmp_path):
    def spoil(document, members):
        names = []

        def note(node):
            if node.get("object") == tag:
                names.append(f"{node['fields'][field]['array']}.npy")
            return node

        json.loads(json.dumps(document), object_hook=note)
        indices = np.load(BytesIO(members[names[0]]))
        indices[-1] = wrong
        np.save(spoiled := BytesIO(), indices)
        members[names[0]] = spoiled.getvalue()

    path = shutil.copy(Path(__file__).parent / f"fixtures/0.1.0/{kind}.skh", tmp_path)
    rewrite(path, spoil)
    with pytest.raises(ValueError, match=r"damaged.*in range"):
        load(path)
