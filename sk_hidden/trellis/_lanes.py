"""Eight floats that a kernel adds and multiplies at once.

The compiler won't vectorise a loop of eight, so kernels that need it hold a ``Lanes`` value
where scalar code would hold a float.
"""

import operator
from collections.abc import Callable
from typing import Protocol, Self, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic, models, overload, register_model

from .._utils.typing import Floats

N_LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), N_LANES)
_Values = tuple[ir.Value, ...]
_Intrinsic = tuple[Signature, Callable[[BaseContext, ir.IRBuilder, Signature, _Values], object]]


class _LanesType(types.Type):
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: _Values
) -> ir.Value:
    """Point at ``array[row]``, where the first two values are the array and the row."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.gep(builder.bitcast(array.data, _VECTOR.as_pointer()), [values[1]])


def _load(_: object, array: types.Array, row: types.Integer) -> _Intrinsic:
    return _LANES(array, types.intp), lambda context, builder, signature, values: builder.load(
        _address(context, builder, signature, values), align=8
    )


def _store(_: object, array: types.Array, row: types.Integer, lanes: _LanesType) -> _Intrinsic:
    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: _Values
    ) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=8)

    return types.void(array, types.intp, _LANES), generate


def _fill(_: object, value: types.Float) -> _Intrinsic:
    return _LANES(types.float64), lambda context, builder, signature, values: _spread(
        builder, values[0]
    )


def _spread(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    single = builder.insert_element(_VECTOR(None), value, cgutils.int32_t(0))
    return builder.shuffle_vector(single, single, ir.VectorType(cgutils.int32_t, N_LANES)(None))


def _define(function: Callable, emit: Callable[..., ir.Value]) -> None:
    """Let kernels call ``function`` on two ``Lanes``; ``emit`` writes its instructions."""

    def typed(_: object, left: _LanesType, right: _LanesType) -> _Intrinsic:
        return _LANES(left, right), lambda context, builder, _, values: emit(builder, *values)

    apply = cast(Callable, intrinsic(typed))
    overload(function)(
        lambda a, b: (lambda a, b: apply(a, b)) if a is _LANES and b is _LANES else None
    )


_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


class Lanes(Protocol):
    """What a kernel can do with them, as far as a type checker needs to know."""

    def __add__(self, other: Self) -> Self: ...
    def __sub__(self, other: Self) -> Self: ...
    def __mul__(self, other: Self) -> Self: ...
    def __truediv__(self, other: Self) -> Self: ...
    def __gt__(self, other: Self) -> bool: ...


# ``load(array, row)`` and ``store(array, row, lanes)`` take a C-ordered (n_rows, N_LANES) array.
load = cast(Callable[[Floats, int], Lanes], intrinsic(_load))
store = cast(Callable[[Floats, int, Lanes], None], intrinsic(_store))
fill = cast(Callable[[float], Lanes], intrinsic(_fill))
