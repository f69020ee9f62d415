"""Vectors of numbers as values inside a kernel, for the loops that the compiler won't vectorise.

A vector lives in registers. Arithmetic and comparisons work lane by lane, and a number that meets
a vector takes its precision. LLVM cuts a vector into whatever registers the processor has. Arrays
are two-dimensional and C-ordered, and no index is checked or may be negative.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol, cast

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.datamodel import DataModelManager
from numba.core.typing import Context, Signature
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numba.np.arrayobj import populate_array

from .typing import Array

LANES = 8  # of a short vector, which runs over states
WIDE = 16  # of a vector that runs over Gaussians: a cache line of float32
# The lanes of a long vector, which runs over frames: four registers of float32 with AVX-512, and
# two without, where there are half as many registers.
TILE = 64 if binding.get_host_cpu_features().get("avx512f") else 16
BLOCK = 32  # of a vector of float32 that runs over filters
_CACHE_LINE = 64  # bytes


class Vector(Protocol):
    """What a type checker needs to know of a vector."""

    def __add__(self, other: Vector | float) -> Vector: ...
    def __sub__(self, other: Vector | float) -> Vector: ...
    def __mul__(self, other: Vector | float) -> Vector: ...
    def __truediv__(self, other: Vector | float) -> Vector: ...
    def __gt__(self, other: Vector | float) -> Vector: ...


class VectorType(types.Type):
    def __init__(self, dtype: types.Type, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"{count} x {dtype}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, kind: VectorType) -> None:
        lane = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, kind.count))


Generator = Callable[[BaseContext, ir.IRBuilder, Signature, Sequence[ir.Value]], ir.Value | None]
Instruction = tuple[Signature, Generator]


def _vector_intrinsic(definition: Callable[..., Instruction]) -> Callable[..., Vector]:
    return cast(Callable[..., Vector], intrinsic(definition))


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _shuffle(
    builder: ir.IRBuilder, first: ir.Value, second: ir.Value, lanes: Sequence[int]
) -> ir.Value:
    chosen = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes))
    return builder.shuffle_vector(first, second, chosen)


def _broadcast(builder: ir.IRBuilder, number: ir.Value, count: int) -> ir.Value:
    empty = ir.Constant(ir.VectorType(number.type, 1), None)
    single = builder.insert_element(empty, number, ir.IntType(32)(0))
    return _shuffle(builder, single, single, [0] * count)


def _vector_among(kinds: Sequence[types.Type]) -> VectorType:
    return next(kind for kind in kinds if isinstance(kind, VectorType))


def _as_vectors(
    context: BaseContext,
    builder: ir.IRBuilder,
    kinds: Sequence[types.Type],
    values: Sequence[ir.Value],
) -> list[ir.Value]:
    """Spread any numbers among these values over the lanes of the vector among them."""
    vector = _vector_among(kinds)
    return [
        value
        if kind == vector
        else _broadcast(builder, context.cast(builder, value, kind, vector.dtype), vector.count)
        for kind, value in zip(kinds, values, strict=True)
    ]


def _define(
    operation: Callable[..., object], emit: Callable[..., ir.Value], gives_mask: bool = False
) -> None:
    """Teach numba an operator with a vector on its left, and a vector or a number on its right."""

    @type_callable(operation)
    def infer(_: Context) -> Callable[..., VectorType | None]:
        def result(left: types.Type, right: types.Type) -> VectorType | None:
            if isinstance(left, VectorType) and (right == left or isinstance(right, types.Number)):
                return VectorType(types.boolean, left.count) if gives_mask else left
            return None

        return result

    @lower_builtin(operation, VectorType, VectorType)
    @lower_builtin(operation, VectorType, types.Number)
    def generate(
        context: BaseContext, builder: ir.IRBuilder, call: Signature, values: Sequence[ir.Value]
    ) -> ir.Value:
        return emit(builder, *_as_vectors(context, builder, call.args, values))


def _larger(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


for _operations, _emit in [
    ((operator.add, operator.iadd), ir.IRBuilder.fadd),
    ((operator.sub, operator.isub), ir.IRBuilder.fsub),
    ((operator.mul, operator.imul), ir.IRBuilder.fmul),
    ((operator.truediv,), ir.IRBuilder.fdiv),
]:
    for _operation in _operations:
        _define(_operation, _emit)
_define(operator.gt, lambda builder, *sides: builder.fcmp_ordered(">", *sides), gives_mask=True)


def _lanewise(
    result: types.Type, kinds: Sequence[types.Type], emit: Callable[..., ir.Value]
) -> Instruction:
    return result(*kinds), lambda _, builder, __, values: emit(builder, *values)


@_vector_intrinsic
def maximum(_: Context, left: VectorType, right: VectorType) -> Instruction:
    return _lanewise(left, [left, left], _larger)


@_vector_intrinsic
def absolute(_: Context, vector: VectorType) -> Instruction:
    def emit(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
        name = f"llvm.fabs.v{vector.count}{value.type.element.intrinsic_name}"
        return _call(builder, name, value.type, value)

    return _lanewise(vector, [vector], emit)


@_vector_intrinsic
def where(_: Context, mask: VectorType, chosen: types.Type, other: types.Type) -> Instruction:
    """Like ``np.where``. One of the two choices may be a number."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, call: Signature, values: Sequence[ir.Value]
    ) -> ir.Value:
        return builder.select(values[0], *_as_vectors(context, builder, call.args[1:], values[1:]))

    return _vector_among([chosen, other])(mask, chosen, other), generate


@_vector_intrinsic
def shift_up(_: Context, below: VectorType, vector: VectorType) -> Instruction:
    """Move each value up a lane; the last of ``below`` comes in at the bottom."""
    lanes = range(vector.count - 1, 2 * vector.count - 1)
    return _lanewise(vector, [below, vector], partial(_shuffle, lanes=lanes))


@_vector_intrinsic
def shift_down(_: Context, vector: VectorType, above: VectorType) -> Instruction:
    """Move each value down a lane; the first of ``above`` comes in at the top."""
    lanes = range(1, vector.count + 1)
    return _lanewise(vector, [vector, above], partial(_shuffle, lanes=lanes))


def _reduction(combine: Callable[..., ir.Value]) -> Callable[[Vector], float]:
    def emit(builder: ir.IRBuilder, vector: ir.Value) -> ir.Value:
        while half := vector.type.count // 2:
            halves = (_shuffle(builder, vector, vector, range(at, at + half)) for at in (0, half))
            vector = combine(builder, *halves)
        return builder.extract_element(vector, ir.IntType(32)(0))

    def reduce(_: Context, vector: VectorType) -> Instruction:
        return _lanewise(vector.dtype, [vector], emit)

    return cast(Callable[[Vector], float], intrinsic(reduce))


sum_of_lanes = _reduction(ir.IRBuilder.fadd)
max_of_lanes = _reduction(_larger)


def _bits(_: Context, mask: VectorType) -> Instruction:
    def emit(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
        return builder.zext(builder.bitcast(value, ir.IntType(mask.count)), ir.IntType(64))

    return _lanewise(types.int64, [mask], emit)


as_bits = cast(Callable[[Vector], int], intrinsic(_bits))  # a comparison's lanes, from bit zero


def _lowest_bit(_: Context, bits: types.Integer) -> Instruction:
    return _lanewise(bits, [bits], lambda builder, value: builder.cttz(value, cgutils.true_bit))


lowest_bit = cast(Callable[[int], int], intrinsic(_lowest_bit))  # the place of the first one


def _address(
    context: BaseContext, builder: ir.IRBuilder, call: Signature, values: Sequence[ir.Value]
) -> ir.Value:
    """Point to the element that a call's first three arguments name: array, row and column."""
    array = context.make_array(call.args[0])(context, builder, values[0])
    return cgutils.get_item_pointer(context, builder, call.args[0], array, values[1:3])


def _lanes_before(builder: ir.IRBuilder, column: ir.Value, stop: ir.Value) -> ir.Value:
    lanes = ir.Constant(ir.VectorType(stop.type, LANES), list(range(LANES)))
    return builder.icmp_signed("<", lanes, _broadcast(builder, builder.sub(stop, column), LANES))


def _loader(count: int) -> Callable[..., Vector]:
    def load(_: Context, array: types.Array, row: types.Type, column: types.Type) -> Instruction:
        def generate(
            context: BaseContext, builder: ir.IRBuilder, call: Signature, values: Sequence[ir.Value]
        ) -> ir.Value:
            vector = context.get_value_type(call.return_type)
            pointer = builder.bitcast(_address(context, builder, call, values), vector.as_pointer())
            return builder.load(pointer, align=1)

        return VectorType(array.dtype, count)(array, types.intp, types.intp), generate

    return _vector_intrinsic(load)


load = _loader(LANES)  # load(array, row, column) is array[row, column : column + LANES]
load_wide = _loader(WIDE)
load_tile = _loader(TILE)
load_block = _loader(BLOCK)


@_vector_intrinsic
def store(
    _: Context, array: types.Array, row: types.Type, column: types.Type, vector: VectorType
) -> Instruction:
    """Write a vector from ``array[row, column]`` on, in the array's precision."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, call: Signature, values: Sequence[ir.Value]
    ) -> None:
        value, stored = values[3], context.get_value_type(VectorType(array.dtype, vector.count))
        if value.type != stored:
            convert = builder.fpext if array.dtype == types.float64 else builder.fptrunc
            value = convert(value, stored)
        pointer = builder.bitcast(_address(context, builder, call, values), stored.as_pointer())
        builder.store(value, pointer, align=1)

    return types.void(array, types.intp, types.intp, vector), generate


def _partial_loader(beyond: float) -> Callable[..., Vector]:
    def load(
        _: Context, array: types.Array, row: types.Type, column: types.Type, stop: types.Type
    ) -> Instruction:
        def generate(
            context: BaseContext, builder: ir.IRBuilder, call: Signature, values: Sequence[ir.Value]
        ) -> ir.Value:
            vector = context.get_value_type(call.return_type)
            pointer = _address(context, builder, call, values)
            mask, rest = _lanes_before(builder, *values[2:]), ir.Constant(vector, [beyond] * LANES)
            name = f"llvm.masked.load.v{LANES}f64.p0"
            return _call(builder, name, vector, pointer, ir.IntType(32)(1), mask, rest)

        return VectorType(types.float64, LANES)(array, *[types.intp] * 3), generate

    return _vector_intrinsic(load)


# load_before(array, row, column, stop) reads float64, and has zero for the columns from stop on.
load_before = _partial_loader(0.0)
load_logs_before = _partial_loader(-np.inf)


@_vector_intrinsic
def store_before(
    _: Context,
    array: types.Array,
    row: types.Type,
    column: types.Type,
    stop: types.Type,
    vector: VectorType,
) -> Instruction:
    """Like ``store`` of float64, but leave alone the columns from ``stop`` on."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, call: Signature, values: Sequence[ir.Value]
    ) -> None:
        pointer = _address(context, builder, call, values)
        mask = _lanes_before(builder, *values[2:4])
        name = f"llvm.masked.store.v{LANES}f64.p0"
        _call(builder, name, ir.VoidType(), values[4], pointer, ir.IntType(32)(1), mask)

    return types.void(array, *[types.intp] * 3, vector), generate


def _filler(count: int) -> Callable[[float], Vector]:
    def fill(_: Context, number: types.Float) -> Instruction:
        vector = VectorType(number, count)
        return _lanewise(vector, [number], partial(_broadcast, count=count))

    return _vector_intrinsic(fill)


spread = _filler(LANES)  # a number in every lane, in its own precision
spread_wide = _filler(WIDE)
spread_tile = _filler(TILE)
spread_block = _filler(BLOCK)


def padded(n_columns: int) -> int:
    """Round up to whole short vectors."""
    return -(-n_columns // LANES) * LANES


def _transpose(_: Context, array: types.Array, row: types.Type, column: types.Type) -> Instruction:
    def generate(
        context: BaseContext, builder: ir.IRBuilder, call: Signature, values: Sequence[ir.Value]
    ) -> None:
        vector, pointers = context.get_value_type(VectorType(array.dtype, LANES)), []
        for step in range(LANES):
            place = [values[0], builder.add(values[1], values[1].type(step)), values[2]]
            address = _address(context, builder, call, place)
            pointers.append(builder.bitcast(address, vector.as_pointer()))
        rows, half = [builder.load(pointer, align=1) for pointer in pointers], LANES // 2
        # A perfect shuffle of all the values rotates the bits of their indices by one.
        dealt = [lane // 2 + lane % 2 * LANES for lane in range(2 * LANES)]
        for _ in range(half.bit_length()):
            rows = [
                _shuffle(builder, upper, lower, lanes)
                for upper, lower in zip(rows[:half], rows[half:], strict=True)
                for lanes in (dealt[:LANES], dealt[LANES:])
            ]
        for value, pointer in zip(rows, pointers, strict=True):
            builder.store(value, pointer, align=1)

    return types.void(array, types.intp, types.intp), generate


# transpose(array, row, column) flips, in place, the square of side LANES that has that corner.
transpose = cast(Callable[[Array, int, int], None], intrinsic(_transpose))


def _scratch(
    _: Context, n_rows: types.Type, n_columns: types.Type, like: types.Array
) -> Instruction:
    kind = types.Array(like.dtype, 2, "C")

    def generate(
        context: BaseContext, builder: ir.IRBuilder, call: Signature, values: Sequence[ir.Value]
    ) -> ir.Value:
        element = context.get_data_type(like.dtype)
        item = values[0].type(context.get_abi_sizeof(element))
        strides = [builder.mul(values[1], item), item]
        size = builder.mul(values[0], strides[0])
        memory = context.nrt.meminfo_alloc_aligned(builder, size, _CACHE_LINE)
        data = builder.bitcast(context.nrt.meminfo_data(builder, memory), element.as_pointer())
        array = context.make_array(kind)(context, builder)
        populate_array(array, data, values[:2], strides, item, memory)
        return array._getvalue()

    return kind(types.intp, types.intp, like), generate


# scratch(n_rows, n_columns, like) is an empty array of another's dtype that starts on a cache line,
# since a vector that straddles two costs double.
scratch = cast(Callable[[int, int, Array], Array], intrinsic(_scratch))
