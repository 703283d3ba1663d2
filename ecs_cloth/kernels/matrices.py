"""3 x 3 matrices in kernels. Each is a tuple of its three columns, which may be vectors or lanes of them."""

from typing import Any, TypeAlias

from .jit import inline
from .simd import Vector, along, cross, vector

Matrix: TypeAlias = tuple[Any, Any, Any]


@inline
def times(m: Matrix, v: Vector) -> Vector:
    """A matrix, given as its three columns, times a vector."""
    return m[0] * along(v, 0) + m[1] * along(v, 1) + m[2] * along(v, 2)


@inline
def cofactors(m: Matrix) -> Matrix:
    """The determinant's derivative by each column."""
    return cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1])


@inline
def _rolled(v: Vector) -> Vector:
    return vector(along(v, 1), along(v, 2), along(v, 0))


@inline
def symmetric_product(a: Matrix, b: Matrix) -> tuple[Vector, Vector]:
    """The symmetric part of `a bᵀ`, as (xx, yy, zz) and (xy, yz, zx)."""
    upper = a[0] * _rolled(b[0]) + a[1] * _rolled(b[1]) + a[2] * _rolled(b[2])
    lower = b[0] * _rolled(a[0]) + b[1] * _rolled(a[1]) + b[2] * _rolled(a[2])
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2], (upper + lower) * 0.5
