"""Imports of optional dependencies."""

from importlib import import_module
from typing import Any


def require(module: str, extra: str) -> Any:
    """Import a module that one of the package's extras installs."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"This needs {error.name}, which comes with sk_hidden's {extra!r} extra. Install it "
            f"with: pip install {module.partition('.')[0]}"
        ) from error
