"""Print the path of the newest Python on the PATH or under pyenv."""

import os
import subprocess
from pathlib import Path

pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
folders = [*map(Path, os.get_exec_path()), *pyenv.glob("versions/*/bin")]


def minor_version(python):
    answer = subprocess.run([python, "-c", "import ensurepip"], capture_output=True)
    return int(python.suffix[1:]) if answer.returncode == 0 else 0


print(max((p for folder in folders for p in folder.glob("python3.[1-9][0-9]")), key=minor_version))
