"""numba's cache of compiled code, made safe against upgrades and full disks."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from pathlib import Path

from numba.core.caching import FunctionCache, IndexDataCacheFile


@cache
def _stamp() -> str:
    digest = blake2b(digest_size=6)
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()


class KernelCache(FunctionCache):
    """Names its files after all the package's sources.

    numba looks only at a kernel's own file, and pip leaves the cache in place. So a change to a
    subroutine or a constant in another file would never reach the user.
    """

    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__(function)
        name, own_stamp = self._impl.filename_base, self._impl.locator.get_source_stamp()
        self._cache_file = IndexDataCacheFile(self.cache_path, f"{name}.{_stamp()}", own_stamp)

    def save_overload(self, signature: object, compiled: object) -> None:
        """Replace what other sources left. If nothing can be written, the kernel still runs."""
        with suppress(OSError):
            for path in Path(self.cache_path).glob("*.nb[ci]"):
                if _stamp() not in path.name:
                    path.unlink(missing_ok=True)
            super().save_overload(signature, compiled)
