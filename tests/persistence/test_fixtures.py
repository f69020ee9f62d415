"""Every release's files still open, and still give what they gave."""

import pytest
from persistence import write_fixtures
from persistence.write_fixtures import FIXTURES, KINDS, outputs_of, read

from sk_hidden import load


def roughly(value):
    """Let floats differ as they may between machines, and nothing else."""
    if isinstance(value, list):
        return list(map(roughly, value))
    return pytest.approx(value, rel=1e-4, abs=1e-6) if isinstance(value, float) else value


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("*/*.skh")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_a_released_file_gives_its_recorded_outputs(path):
    X, expected = read(path)
    found = outputs_of(load(path), X)
    for name, values in expected.items():
        assert found[name] == roughly(values), name


def test_every_kind_has_a_fixture():
    assert set(KINDS) <= {path.stem for path in FIXTURES.glob("*/*.skh")}


def test_fixtures_are_overwritten_only_by_force(tmp_path, monkeypatch):
    monkeypatch.setattr(write_fixtures, "FIXTURES", tmp_path)
    monkeypatch.setattr(write_fixtures, "KINDS", {"hmm": KINDS["hmm"]})
    write_fixtures.main([])
    (path,) = tmp_path.glob("*/hmm.skh")
    path.write_bytes(b"released")
    with pytest.raises(SystemExit, match="--force"):
        write_fixtures.main([])
    assert path.read_bytes() == b"released"
    write_fixtures.main(["--force"])
    assert load(path).n_mix == 2
