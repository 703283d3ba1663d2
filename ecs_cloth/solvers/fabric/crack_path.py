"""Steering a tear across a mesh: local crack tracking, as in Saloustros, Pelà and Cervera (2015).

A band of softening triangles left to itself runs along the mesh's lines. So the tear is kept as a line. Where it
enters a triangle it goes on square to the greatest tension round about, and the triangle that it reaches is the next.
"""

import math

from ...checks import Floats, Ints
from ...kernels.jit import inline
from ...kernels.memory import get_point
from ...kernels.simd import TINY, Vector, cross, dot, norm, vector
from .laws import membrane
from .mesh_forces import Shell

RINGS = 3  # of triangles round the tip, over which the tension is averaged
CLEARANCE = 0.02  # of a side; the line keeps so far from a corner, so that it always crosses a side


@inline
def gradient_of(shell: Shell, face: int) -> tuple[Vector, Vector]:
    """The columns of the deformation gradient."""
    corners, frame = shell.membranes.corners, shell.membranes.frame
    origin = get_point(shell.points, corners[0, face])
    first = get_point(shell.points, corners[1, face]) - origin
    second = get_point(shell.points, corners[2, face]) - origin
    return first * frame[0, face], first * frame[1, face] + second * frame[2, face]


@inline
def tension_angle(shell: Shell, first: Ints, wings: Ints, face: int) -> float:
    """Of the greatest mean tension, from the face's first axis. Each way of taking `RINGS` steps from it has a vote."""
    x, y = gradient_of(shell, face)
    x = x * (1.0 / (norm(x) + TINY))
    y = y - x * dot(x, y)
    y, mean = y * (1.0 / (norm(y) + TINY)), vector(0.0, 0.0, 0.0)
    for way in range(4**RINGS):
        other = face
        for step in range(RINGS):
            side = way >> 2 * step & 3
            if side < 3:
                edge = shell.sides[side, other]
                other = wings[first[edge + 1] - 1] if wings[first[edge]] == other else wings[first[edge]]
        a, b = gradient_of(shell, other)
        poisson, buckling = shell.membranes.poisson, shell.membranes.buckling[other]
        aa, bb, ab, _ = membrane(dot(a, a), dot(b, b), dot(a, b), poisson, buckling, 1.0, None)
        ax, ay, bx, by = dot(a, x), dot(a, y), dot(b, x), dot(b, y)
        difference = aa * (ax * ax - ay * ay) + bb * (bx * bx - by * by) + 2.0 * ab * (ax * bx - ay * by)
        shear = aa * ax * ay + bb * bx * by + ab * (ax * by + bx * ay)
        mean += vector(difference, 2.0 * shear, 0.0) * shell.membranes.stiffness[other]
    return 0.5 * math.atan2(dot(mean, vector(0.0, 1.0, 0.0)), dot(mean, vector(1.0, 0.0, 0.0)))


@inline
def _corner(frame: Floats, face: int, k: int) -> Vector:
    """At rest, in the face's own plane."""
    base, height = 1.0 / frame[0, face], 1.0 / frame[2, face]
    return vector((0.0, base, -frame[1, face] * base * height)[k % 3], height * (k % 3 == 2), 0.0)


@inline
def _turn(a: Vector, b: Vector) -> float:
    return float(dot(cross(a, b), vector(0.0, 0.0, 1.0)))


@inline
def cross_face(
    shell: Shell, face: int, angle: float, side: int, place: float, heading: float
) -> tuple[int, float, float, float]:
    """From where the line enters to where it leaves: the side, place and heading; and the m of tear that it stands for.

    `angle` is the pull's. A place is the share of the way along a side, as the face runs.
    A heading is the cosine of the line to that side.
    """
    frame = shell.membranes.frame
    apex, start, stop = _corner(frame, face, side), _corner(frame, face, side + 1), _corner(frame, face, side + 2)
    along = (stop - start) * (1.0 / norm(stop - start))
    inward = cross(vector(0.0, 0.0, 1.0), along)
    before = along * heading + inward * math.sqrt(max(1.0 - heading * heading, 0.0))
    onward = vector(-math.sin(angle), math.cos(angle), 0.0)
    onward = onward * math.copysign(1.0, dot(onward, before)) + before  # half way, so that noise cancels
    onward, entry = onward * (1.0 / norm(onward)), start + (stop - start) * place
    to_stop = _turn(onward, apex - entry) > 0.0 if dot(onward, inward) > 0.0 else dot(onward, along) > 0.0
    lone, leaving = (stop, side + 1) if to_stop else (start, side + 2)
    reach = _turn(entry - lone, onward) / _turn(apex - lone, onward) if dot(onward, inward) > 0.0 else 0.0
    reach = min(reach, 1.0 - CLEARANCE) if reach > CLEARANCE else CLEARANCE
    runs = (apex - lone) * ((1.0 if to_stop else -1.0) / norm(apex - lone))
    # The middles of the two cut sides are half the third apart.
    length = 0.5 * abs(dot(apex - (start if to_stop else stop), onward))
    return leaving % 3, reach if to_stop else 1.0 - reach, float(dot(onward, runs)), length
