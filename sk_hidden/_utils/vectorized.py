"""``exp`` and ``log`` of a number or a vector inside a kernel. Unlike libm's, they vectorise.

Both are good to about 1e-14 in float64 and 1e-5 in float32, relatively.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, TypeVar, cast

from llvmlite import ir
from numba import types
from numba.core.typing import Context
from numba.extending import intrinsic
from numpy.polynomial import Chebyshev, Polynomial

from .simd import Instruction, Vector

Number = TypeVar("Number", float, Vector)

_LOG_2 = math.log(2.0)
# Products may fuse with sums, but sums may not be reordered, which would undo the rounding trick.
_IN_ORDER = ("contract",)
_LONGEST_CHAIN = 6  # of multiplications that each need the one before


class _Format(NamedTuple):
    n_bits: int
    n_fraction_bits: int
    flush_below: float  # early enough to keep results clear of subnormals, which are slow
    exp_degree: int
    log_degree: int


_FORMATS = {"double": _Format(64, 52, -300.0, 10, 8), "float": _Format(32, 23, -60.0, 4, 2)}


class _Emitter:
    """Writes instructions on numbers of one type, or on vectors of them."""

    def __init__(self, builder: ir.IRBuilder, kind: ir.Type) -> None:
        self.builder, self.floats = builder, kind
        self.count = getattr(kind, "count", None)
        self.format = _FORMATS[str(getattr(kind, "element", kind))]
        self.integers = self.integers_of(self.format.n_bits)

    def integers_of(self, n_bits: int) -> ir.Type:
        return ir.VectorType(ir.IntType(n_bits), self.count) if self.count else ir.IntType(n_bits)

    def constant(self, value: float) -> ir.Constant:
        kind = self.integers if isinstance(value, int) else self.floats
        return ir.Constant(kind, [value] * self.count if self.count else value)

    def multiply_add(self, left: ir.Value, right: ir.Value, term: ir.Value) -> ir.Value:
        product = self.builder.fmul(left, right, flags=_IN_ORDER)
        return self.builder.fadd(product, term, flags=_IN_ORDER)

    def polynomial(self, coefficients: Sequence[float], x: ir.Value) -> ir.Value:
        if len(coefficients) > _LONGEST_CHAIN:
            # The even and the odd powers don't wait for each other.
            square = self.builder.fmul(x, x, flags=_IN_ORDER)
            even, odd = (self.polynomial(coefficients[first::2], square) for first in (0, 1))
            return self.multiply_add(odd, x, even)
        value = self.constant(coefficients[-1])
        for coefficient in coefficients[-2::-1]:
            value = self.multiply_add(value, x, self.constant(coefficient))
        return value


def _exp_series(degree: int) -> list[float]:
    """The polynomial that is exactly one at zero, and near ``exp`` within ``log(2) / 2`` of it."""
    slope = Polynomial([1 / math.factorial(power) for power in range(1, 20)])
    fitted = Chebyshev.interpolate(slope, degree - 1, [-_LOG_2 / 2, _LOG_2 / 2])
    return [1.0, *map(float, fitted.convert(kind=Polynomial).coef)]


def _exp(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    emit = _Emitter(builder, x.type)
    n_fraction_bits = emit.format.n_fraction_bits
    # A sum this large has no fraction, so its last bits hold the nearest whole number.
    rounder = emit.constant(1.5 * 2.0**n_fraction_bits)
    rounded = emit.multiply_add(x, emit.constant(1 / _LOG_2), rounder)
    doublings = builder.fsub(rounded, rounder, flags=_IN_ORDER)
    rest = emit.multiply_add(doublings, emit.constant(-_LOG_2), x)
    near_one = emit.polynomial(_exp_series(emit.format.exp_degree), rest)
    exponent = builder.shl(builder.bitcast(rounded, emit.integers), emit.constant(n_fraction_bits))
    bits = builder.add(builder.bitcast(near_one, emit.integers), exponent)
    matters = builder.fcmp_ordered(">", x, emit.constant(emit.format.flush_below))
    return builder.select(matters, builder.bitcast(bits, x.type), emit.constant(0.0))


def _log(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    emit = _Emitter(builder, x.type)
    shift, one = emit.constant(emit.format.n_fraction_bits), emit.constant(1.0)
    bits, root_half = (builder.bitcast(v, emit.integers) for v in (x, emit.constant(0.5**0.5)))
    doublings = builder.ashr(builder.sub(bits, root_half), shift)
    near_one = builder.bitcast(builder.sub(bits, builder.shl(doublings, shift)), x.type)
    ratio = builder.fdiv(builder.fsub(near_one, one), builder.fadd(near_one, one))
    atanh_series = [2 / (2 * power + 1) for power in range(emit.format.log_degree + 1)]
    series = emit.polynomial(atanh_series, builder.fmul(ratio, ratio))
    whole = builder.sitofp(builder.trunc(doublings, emit.integers_of(32)), x.type)
    return emit.multiply_add(whole, emit.constant(_LOG_2), builder.fmul(series, ratio))


class _Function(Protocol):
    def __call__(self, x: Number, /) -> Number: ...


def _function(emit: Callable[[ir.IRBuilder, ir.Value], ir.Value]) -> _Function:
    def apply(_: Context, x: types.Type) -> Instruction:
        return x(x), lambda _, builder, __, values: emit(builder, *values)

    return cast(_Function, intrinsic(apply))


exp = _function(_exp)  # for x <= 0; zero for NaN, and below -300 (in float32, -60)
log = _function(_log)  # for finite x > 0; zero gives about -709 (in float32, -88)
