"""One Viterbi step on a graph in which most arcs exist, eight nodes at a time.

The compiler won't vectorise a loop this short, so it is written in vector instructions.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .._utils.typing import Floats
from ._graph import Graph

LANES = 8
NO_TILES = np.empty((0, 0, LANES))


def as_tiles(graph: Graph, weights: Floats) -> Floats:
    """Lay out arc weights as (target // LANES, source, target % LANES), if that pays."""
    n_nodes = graph.n_nodes
    n_tiles = -(-n_nodes // LANES)
    if len(weights) < max(3, n_tiles) * n_nodes:
        return NO_TILES
    tiles = np.full((n_tiles, n_nodes, LANES), -np.inf)
    tile, lane = np.divmod(graph.targets, LANES)
    np.maximum.at(tiles, (tile, graph.sources, lane), weights)  # the better of parallel arcs
    return tiles


@intrinsic
def _step(_: Any, lattice: Any, old: Any, new: Any, tiles: Any, tile: Any, column: Any) -> Any:
    """``lattice[new, column:][:LANES] = max(lattice[old, :, None] + tiles[tile], axis=0)``.

    The node that gave each maximum goes in the same place in the row's second half.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.DoubleType(), LANES)
        zero = context.get_constant(types.intp, 0)
        values = context.make_array(lattice)(context, builder, arguments[0])
        weights = context.make_array(tiles)(context, builder, arguments[3])
        _, old_row, new_row, _, index, first_column = arguments

        def address(array_type: Any, array: Any, *indices: Any) -> Any:
            return cgutils.get_item_pointer(context, builder, array_type, array, indices)

        def lanes(pointer: Any) -> Any:
            return builder.bitcast(pointer, vector.as_pointer())

        def spread(value: Any) -> Any:
            single = builder.insert_element(ir.Constant(vector, None), value, zero)
            first_lane = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
            return builder.shuffle_vector(single, single, first_lane)

        best = cgutils.alloca_once_value(builder, ir.Constant(vector, [-np.inf] * LANES))
        origin = cgutils.alloca_once_value(builder, ir.Constant(vector, None))
        with cgutils.for_range(builder, builder.extract_value(weights.shape, 1)) as loop:
            value = builder.load(address(lattice, values, old_row, loop.index))
            arcs = builder.load(lanes(address(tiles, weights, index, loop.index, zero)), align=8)
            offer = builder.fadd(spread(value), arcs)
            held = builder.load(best)
            builder.store(builder.select(builder.fcmp_ordered(">", offer, held), offer, held), best)
            # The opposite test keeps the line above a single instruction.
            keeps = builder.fcmp_ordered("<=", offer, held)
            source = spread(builder.sitofp(loop.index, ir.DoubleType()))
            builder.store(builder.select(keeps, builder.load(origin), source), origin)
        half = builder.lshr(builder.extract_value(values.shape, 1), zero.type(1))
        for result, place in ((best, first_column), (origin, builder.add(first_column, half))):
            target = lanes(address(lattice, values, new_row, place))
            builder.store(builder.load(result), target, align=8)

    return types.void(lattice, types.intp, types.intp, tiles, types.intp, types.intp), generate


dense_step: Any = _step
