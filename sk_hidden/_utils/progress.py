"""Progress bars for long fits."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from .extras import require

Item = TypeVar("Item")


def progress(
    items: Iterable[Item], description: str, verbose: int, total: int | None = None
) -> Iterator[Item]:
    """Yield the items, under a progress bar if ``verbose``."""
    if verbose:
        items = require("tqdm.auto", "progress").tqdm(items, desc=description, total=total)
    return iter(items)
