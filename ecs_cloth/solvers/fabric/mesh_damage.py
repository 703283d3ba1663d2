"""A mesh's stiffness as its damage leaves it. It is a function of the damage alone, so a checkpoint can remake it."""

import math
from typing import NamedTuple

import numpy as np

from ...checks import Floats, Ints
from ...kernels.damage import DAMAGE, ENTRY, ONSET, Damage
from ...kernels.jit import inline, kernel
from ...kernels.memory import get_point
from ...kernels.simd import dot
from ...kernels.simd_types import WIDTH
from .mesh_forces import Shell
from .rope_damage import squared_trigger

# The triangle ahead of a tear starts at this share of the threshold. It then shields the others round it, so that
# the tear keeps to its line. The work to tear it is the same.
LEADING = 0.8


class Sound(NamedTuple):
    """The mesh's stiffness with no damage."""

    stiffness: Floats  # (f,) N m, of the membranes
    coupling: Floats  # (6, f) N m
    area: Floats  # (f,) m²
    shared: Floats  # (f,) the `stiffness_scale` that a whole triangle carries; its sides carry the rest as bars
    scale: Floats  # (m,)
    gain: Floats  # (m,) N/m³: a bar's stiffness over the area that it stands for


class FaceLimits(NamedTuple):
    """For a whole triangle, in each way: the weft's first. Both are alike unless it is woven."""

    threshold: (
        Floats  # (2, f) inf if it cannot soften as a whole, since a side is brittle, or far stronger than another
    )
    toughness: Floats  # (2, f) J/m
    ways: Ints  # (m,) by which each edge is judged
    angles: Floats  # (f,) of the warp; empty unless it is woven


def limits_of(edges: Damage, sides: Ints, ends: Ints, ways: Ints, angles: Floats) -> FaceLimits:
    """`sides` are (3, f), and `ends` (m, 2). A triangle with no side in some way borrows an edge from a corner."""
    found = np.zeros((2, 2, sides.shape[1]))
    for way in range(2 if len(angles) else 1):
        own, chosen = ways[sides] == way, sides
        if not own.all():
            at_particle = np.full(ends.max() + 1, -1)
            at_particle[ends[ways == way]] = np.flatnonzero(ways == way)[:, None]
            nearby = np.where(own.any(axis=0), (sides * own).max(axis=0), at_particle[ends[sides]].max(axis=(0, 2)))
            chosen = np.where(own | (nearby < 0), sides, nearby)
        threshold, toughness = edges.threshold[chosen], edges.toughness[chosen]
        highest = np.where(toughness > 0, threshold, np.inf).max(axis=0)
        found[0, way:] = np.where(LEADING * highest <= threshold.min(axis=0), highest, np.inf)
        found[1, way:] = toughness.mean(axis=0)
    return FaceLimits(found[0], found[1], ways, angles)


class MeshDamage(NamedTuple):
    edges: Damage
    faces: Floats  # (FACE_ROWS, f), by id
    ids: Ints  # (f,) of the faces as the shell has them
    sound: Sound
    limits: FaceLimits
    first: Ints  # (m + 1,) where each edge's faces start in `wings`
    wings: Ints  # (3 f,)
    trigger: Floats  # (4, f): the squared lengths of its sides, and the energy, over which a face is judged
    dashpots: Floats  # (f,)
    changed: Ints  # working space
    can_fail: bool


@inline
def _sides_hold(shell: Shell, g: MeshDamage, face: int) -> bool:
    sides, damage = shell.sides, g.edges.damage
    return bool(max(max(damage[sides[0, face]], damage[sides[1, face]]), damage[sides[2, face]]) < 1.0)


@inline
def is_whole(shell: Shell, g: MeshDamage, face: int) -> bool:
    return bool(g.sound.stiffness[face] > 0.0 and g.faces[DAMAGE, g.ids[face]] < 1.0 and _sides_hold(shell, g, face))


@inline
def _own_damage(d: Damage, edge: int) -> float:
    """That of an edge which softens by itself, and not with its triangles."""
    return float(d.damage[edge]) if d.onset[edge] > 0.0 else 0.0


@inline
def _weakest_side(shell: Shell, g: MeshDamage, face: int) -> float:
    """The share of its stiffness that its sides leave it; the others carry the rest as bars."""
    worst = 0.0
    for k in range(3):
        edge = shell.sides[k, face]
        worst = max(worst, 1.0 if g.edges.damage[edge] == 1.0 else _own_damage(g.edges, edge))
    return 1.0 - worst


@inline
def length_squared(shell: Shell, edge: int) -> float:
    start, end = shell.places[shell.bars.ends[0, edge]], shell.places[shell.bars.ends[1, edge]]
    span = get_point(shell.points, end) - get_point(shell.points, start)
    return float(dot(span, span))


@inline
def _entry(row: int, column: int) -> int:
    """Of a symmetric matrix that is kept as 00, 11, 22, 12, 20, 01."""
    return row if row == column else 6 - row - column


@inline
def _free_side(coupling: Floats, face: int, k: int) -> None:
    """As `mesh_stiffness` does for a side with no hinge."""
    i, j, own = (k + 1) % 3, (k + 2) % 3, coupling[k, face]
    a, b = coupling[_entry(k, i), face], coupling[_entry(k, j), face]
    if own > 0.0:
        coupling[i, face] -= a * a / own
        coupling[j, face] -= b * b / own
        coupling[_entry(i, j), face] -= a * b / own
        coupling[k, face] = coupling[_entry(k, i), face] = coupling[_entry(k, j), face] = 0.0


@inline
def _renew_face(shell: Shell, g: MeshDamage, face: int) -> float:
    """Set its stiffness and its triggers from the damage round it. Returns the energy that it lost, in J."""
    h, whole = shell.hinges, is_whole(shell, g, face)
    left = (1.0 - g.faces[DAMAGE, g.ids[face]]) * _weakest_side(shell, g, face)
    lost = (shell.membranes.stiffness[face] - g.sound.stiffness[face] * left) * shell.stored[face]
    shell.membranes.stiffness[face] = g.sound.stiffness[face] * left
    for entry in range(6):
        h.coupling[entry, face] = g.sound.coupling[entry, face] * left
    for k in range(3):
        edge = shell.sides[k, face]
        g.trigger[k, face] = squared_trigger(g.edges, edge, shell.bars.rest[edge])
        for wing in range(g.first[edge], g.first[edge + 1]):
            other = g.wings[wing]
            if g.faces[DAMAGE, g.ids[other]] == 1.0 or not _sides_hold(shell, g, other):
                _free_side(h.coupling, face, k)
    threshold, g.trigger[3, face] = min(g.limits.threshold[0, face], g.limits.threshold[1, face]), math.inf
    if whole and threshold < math.inf and g.faces[ONSET, g.ids[face]] > 0.0:
        g.trigger[3, face] = g.faces[ONSET, g.ids[face]] / g.sound.stiffness[face]
    elif whole and g.faces[ENTRY, g.ids[face]]:  # unless it is woven, no strain can reach that with less energy
        g.trigger[3, face] = 0.0 if len(g.limits.angles) else 0.5 * (LEADING * threshold) ** 2
    return float(lost)


@inline
def _renew_bar(shell: Shell, g: MeshDamage, edge: int) -> float:
    """Returns the energy that it lost, in J."""
    bars, area, own = shell.bars, 0.0, _own_damage(g.edges, edge)
    for wing in range(g.first[edge], g.first[edge + 1]):
        face = g.wings[wing]
        shared = g.sound.shared[face] * _weakest_side(shell, g, face)
        area += (g.sound.scale[edge] * (1.0 - own) - shared) * g.sound.area[face] * (1.0 - g.faces[DAMAGE, g.ids[face]])
    left = 1.0 if own else 1.0 - g.edges.damage[edge]
    before, bars.stiffness[edge] = bars.stiffness[edge], area * g.sound.gain[edge] * left
    bars.in_use[edge // WIDTH] |= bars.stiffness[edge] > 0.0
    if before == bars.stiffness[edge]:
        return 0.0
    stretch = max(math.sqrt(length_squared(shell, edge)) - bars.rest[edge], 0.0)
    return float(0.5 * (before - bars.stiffness[edge]) * stretch * stretch)


@kernel
def follow_damage(shell: Shell, g: MeshDamage) -> None:
    """Make the triggers and the stiffness what the thresholds and the damage say."""
    for eight in range(len(shell.bars.in_use)):
        shell.bars.in_use[eight] = False
    for face in range(shell.membranes.size):
        _renew_face(shell, g, face)
    for edge in range(len(g.edges.damage)):
        _renew_bar(shell, g, edge)


@inline
def renew_round(shell: Shell, g: MeshDamage, face: int) -> float:
    """After a face or one of its sides has weakened. Returns the energy lost, in J."""
    lost = 0.0
    for k in range(3):
        edge = shell.sides[k, face]
        lost += _renew_bar(shell, g, edge)
        for wing in range(g.first[edge], g.first[edge + 1]):
            lost += _renew_face(shell, g, g.wings[wing])
    return lost
