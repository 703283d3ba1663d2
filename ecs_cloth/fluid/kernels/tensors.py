"""Symmetric 3 x 3 matrices, each as two vectors: (xx, yy, zz), and (xy, yz, zx)."""

from ecs_cloth.ext.simd import Vector, along, inline, vector


@inline
def rolled(v: Vector) -> Vector:
    """(y, z, x)"""
    return vector(along(v, 1), along(v, 2), along(v, 0))


@inline
def times(straight: Vector, crossed: Vector, v: Vector) -> Vector:
    return straight * v + crossed * rolled(v) + rolled(rolled(crossed * v))


@inline
def inverse(straight: Vector, crossed: Vector) -> tuple[Vector, Vector]:
    next_straight, next_crossed = rolled(straight), rolled(crossed)
    diagonal = next_straight * rolled(next_straight) - next_crossed * next_crossed
    beside = next_crossed * rolled(next_crossed) - crossed * rolled(next_straight)
    scale = 1.0 / along(times(straight, crossed, vector(along(diagonal, 0), along(beside, 0), along(beside, 2))), 0)
    return diagonal * scale, beside * scale
