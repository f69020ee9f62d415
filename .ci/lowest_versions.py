"""Print pip constraints that pin what users install to the lowest versions allowed."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
extras = [group for name, group in project["optional-dependencies"].items() if name != "test"]
for group in [project["dependencies"], *extras]:
    for requirement in group:
        name, _, version = requirement.partition(">=")
        if version:
            print(f"{name.partition('[')[0]}=={version}")
