"""Keeping the allocator from undoing each chunk's work."""

from functools import cache

import numpy as np

_LARGEST_TABLE = 2**24  # bytes


@cache
def keep_freed_memory() -> None:
    """Free one large block that was never touched, so that glibc keeps smaller ones for reuse.

    It hands memory back to the system whenever twice the largest block that it has seen is free.
    A chunk's few tables just pass that, and faulting them in again took an eighth of a fit.
    """
    np.empty(_LARGEST_TABLE, np.uint8)
