"""Kernels on eight numbers or vectors at once. Nothing here checks an index, so arrays must come from `padded`."""

from typing import Any

from numpy.typing import NDArray

from ..collision.narrow_phase import Weights, point_to_triangle
from ..core.schedule import World
from ..core.store import Store, table_of
from ..kernels.jit import frame_kernel, inline, kernel
from ..kernels.matrices import Matrix, cofactors, symmetric_product, times
from ..kernels.memory import (
    add,
    append_where,
    fetch,
    gather,
    gather_points,
    get,
    get_point,
    load,
    load_points,
    padded,
    padded_copy,
    padded_points,
    put,
    put_point,
    scatter_add,
    scatter_add_points,
    store,
    store_points,
    store_where,
)
from ..kernels.rows import Particles
from ..kernels.simd import (
    TINY,
    Mask,
    Real,
    Vector,
    absolute,
    along,
    bits,
    cross,
    dot,
    first_lanes,
    has_wide_registers,
    inverse_sqrt,
    largest,
    like,
    maximum,
    minimum,
    norm,
    quick_total,
    rough_inverse_sqrt,
    spread,
    sqrt,
    square_plus,
    vector,
    where,
)
from ..kernels.simd_types import WIDTH
from ..world import state_of

__all__ = [
    "TINY",
    "WIDTH",
    "Mask",
    "Matrix",
    "Particles",
    "Real",
    "Vector",
    "Weights",
    "absolute",
    "add",
    "along",
    "append_where",
    "bits",
    "by_axis",
    "cofactors",
    "cross",
    "dot",
    "fetch",
    "first_lanes",
    "frame_kernel",
    "gather",
    "gather_points",
    "get",
    "get_point",
    "has_wide_registers",
    "inline",
    "inverse_sqrt",
    "kernel",
    "largest",
    "like",
    "load",
    "load_points",
    "maximum",
    "minimum",
    "norm",
    "padded",
    "padded_copy",
    "padded_points",
    "particles_of",
    "point_to_triangle",
    "put",
    "put_point",
    "quick_total",
    "rough_inverse_sqrt",
    "scatter_add",
    "scatter_add_points",
    "spread",
    "sqrt",
    "square_plus",
    "store",
    "store_points",
    "store_where",
    "symmetric_product",
    "times",
    "vector",
    "where",
]


def by_axis(store: Store, column: str) -> NDArray[Any]:
    """A column as kernels take it: (rows,) or (k, rows), and padded. It is good until rows are added."""
    return table_of(store).columns[column].data


def particles_of(world: World) -> Particles:
    """The particles of all cloths, by row of `world.particles`."""
    return state_of(world).storage.p
