"""Compiled code on disk, in a small package that compiles its kernels as ours does."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sk_hidden._utils import jit, kernel_cache

SUBROUTINE = "from ._utils.jit import subroutine\n@subroutine\ndef answer(): return {}\n"
KERNEL = """
from ._utils.jit import kernel
from .parts import answer
@kernel
def ask(): return answer()
"""


@pytest.fixture
def package(tmp_path):
    (package := tmp_path / "toy").joinpath("_utils").mkdir(parents=True)
    for module in (jit, kernel_cache):
        shutil.copy(module.__file__, package / "_utils")
    (package / "__init__.py").write_text(KERNEL)
    (package / "parts.py").write_text(SUBROUTINE.format(1))
    return package


def ask(package, first="", **variables):
    """Return the kernel's answer in a new process, and whether it came from the cache."""
    program = f"from toy import ask\n{first}\nprint(ask(), len(ask.stats.cache_hits))"
    environment = os.environ | {"NUMBA_CACHE_DIR": ""} | variables
    command = [sys.executable, "-B", "-c", program]
    run = subprocess.run(command, cwd=package.parent, env=environment, capture_output=True)
    assert run.returncode == 0, run.stderr.decode()
    return tuple(map(int, run.stdout.split()))


def test_an_upgrade_in_place_reaches_the_kernels(package):
    assert ask(package) == (1, False)
    assert ask(package) == (1, True)
    (package / "parts.py").write_text(SUBROUTINE.format(2))
    assert ask(package) == (2, False)
    assert len(list(package.rglob("*.nbi"))) == 1


def test_a_full_disk_fails_nothing_and_brings_no_old_kernel_back(package):
    pytest.importorskip("resource")
    # The index is smaller than this limit, and the compiled code is larger.
    fill = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))"
    ask(package)
    (package / "parts.py").write_text(SUBROUTINE.format(2))
    assert ask(package, fill) == (2, False)
    assert ask(package) == (2, False)


def test_running_where_no_cache_can_be_made(package):
    # A file where each cache folder would be stops even the superuser.
    for blocked in (package / "__pycache__", home := Path(package.parent, "home")):
        blocked.touch()
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(home))
    assert ask(package, **homes) == ask(package, **homes) == (1, False)
