"""``exp`` and ``log`` that the compiler can vectorise inside a kernel, unlike libm's.

Both are good to about 1e-14, relatively, over the ranges that they state.
"""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from .jit import subroutine

# Flushing early keeps products of two results clear of subnormals, which are slow.
_FLUSH_BELOW = -300.0
_LOG_2 = math.log(2.0)
_EXP_SERIES = tuple(1.0 / math.factorial(power) for power in range(11, -1, -1))
_ATANH_SERIES = tuple(2.0 / power for power in range(17, 0, -2))
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


@intrinsic
def _reinterpret(_: Any, value: Any) -> Any:
    """The same 64 bits, as an integer if they were a float and as a float if not."""
    other = types.int64 if value == types.float64 else types.float64

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(other))

    return other(value), generate


reinterpret: Any = _reinterpret


@subroutine
def exp(x: float) -> float:
    """``exp(x)`` for ``x <= 0``; zero for anything below -300, and for NaN."""
    safe = x if x > _FLUSH_BELOW else _FLUSH_BELOW
    doublings = np.floor(safe / _LOG_2 + 0.5)
    rest = safe - doublings * _LOG_2
    series = 0.0
    for coefficient in _EXP_SERIES:
        series = series * rest + coefficient
    power = reinterpret((np.int64(np.int32(doublings)) + 1023) << 52)
    return series * power if x > _FLUSH_BELOW else 0.0


@subroutine
def log(x: float) -> float:
    """``log(x)`` for finite ``x > 0``. Zero gives about -709."""
    bits = reinterpret(x)
    doublings = (bits - _ROOT_HALF_BITS) >> 52
    near_one = reinterpret(bits - (doublings << 52))
    ratio = (near_one - 1.0) / (near_one + 1.0)
    series = 0.0
    for coefficient in _ATANH_SERIES:
        series = series * (ratio * ratio) + coefficient
    return np.int32(doublings) * _LOG_2 + series * ratio
