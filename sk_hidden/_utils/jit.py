"""How kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba import types

from .kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath assumes finite values, and -inf is how a kernel says "impossible".
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"contract", "reassoc", "arcp", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls: serial, free of the GIL, cached on disk."""
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # nowhere to write: compile in each process instead
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call, to be inlined into them."""
    return _inlined(function, counts_references=True)


def inner_loop(function: Function) -> Function:
    """Compile a subroutine that makes no array and returns none, and so may only borrow them.

    numba would count its references to each array with atomic instructions, on every call.
    """
    return _inlined(function, counts_references=False)


def _inlined(function: Function, counts_references: bool) -> Function:
    options = {
        **_OPTIONS,
        "no_cpython_wrapper": True,
        "forceinline": True,
        "_nrt": counts_references,
    }
    compiled = numba.njit(**options)(function)
    # numba would compile it again for each constant argument, which inlining folds in any case.
    resolve = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: resolve(tuple(map(types.unliteral, args)), kws)
    return cast(Function, compiled)
