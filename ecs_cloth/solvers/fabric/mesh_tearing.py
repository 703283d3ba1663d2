"""Tearing a mesh within its cycles.

When a brittle edge fails its triangles go with it, and leave their other sides behind as weak bars. With a toughness
the triangles soften instead, and an edge is as damaged as the soundest of them. A triangle starts to soften when a
side passes its threshold or, if a tear is heading into it, when its greatest principal strain comes near.
"""

import math
from typing import Any

from ...checks import Bools
from ...kernels.damage import (
    DAMAGE,
    ENTRY,
    HEADING,
    LENGTH,
    ONSET,
    PLACE,
    damage_at,
    note_strain,
    onset_of,
    raise_damage,
    soften_edge,
    time_of,
)
from ...kernels.jit import inline
from ...kernels.memory import load
from ...kernels.simd import bits, dot, norm
from ...kernels.simd_types import WIDTH
from .crack_path import cross_face, gradient_of, tension_angle
from .measured import WARP, WEFT
from .mesh_damage import LEADING, MeshDamage, is_whole, length_squared, renew_round
from .mesh_forces import Shell
from .rope_damage import strain_of

# Of a triangle whose side has failed, the share that each other side keeps as a bar: the half of its own third that
# is on the lip. With all of it, the bars snap one by one, and their shocks break the lips.
FRAYED = 1 / 6


@inline
def _nearest_to_tearing(shell: Shell, g: MeshDamage, face: int) -> tuple[int, float]:
    """The way, and the strain in it: a yarn's, or else the greatest principal one."""
    a, b = gradient_of(shell, face)
    if not len(g.limits.angles):
        return 0, math.sqrt(0.5 * (dot(a, a) + dot(b, b)) + math.hypot(0.5 * (dot(a, a) - dot(b, b)), dot(a, b))) - 1.0
    cosine, sine, threshold = math.cos(g.limits.angles[face]), math.sin(g.limits.angles[face]), g.limits.threshold
    weft, warp = norm(a * sine - b * cosine) - 1.0, norm(a * cosine + b * sine) - 1.0
    return (WARP, warp) if warp / threshold[WARP, face] > weft / threshold[WEFT, face] else (WEFT, weft)


@inline
def _lead_on(shell: Shell, g: MeshDamage, face: int, way: int) -> float:
    """Take the tear's line across a face, into the next. Returns the m of tear that the face stands for."""
    corners, sides, own = shell.membranes.corners, shell.sides, g.ids[face]
    if len(g.limits.angles):  # square to the yarns that are failing
        angle = g.limits.angles[face] + 0.5 * math.pi * (way == WEFT)
    else:
        angle = tension_angle(shell, g.first, g.wings, face)
    entry = int(g.faces[ENTRY, own]) - 1, g.faces[PLACE, own], g.faces[HEADING, own]
    side, place, heading, length = cross_face(shell, face, angle, *entry)
    for wing in range(g.first[sides[side, face]], g.first[sides[side, face] + 1]):
        other = g.wings[wing]
        for k in range(0 if g.faces[ENTRY, g.ids[other]] else 3):
            if sides[k, other] == sides[side, face]:
                same = corners[(k + 1) % 3, other] == corners[(side + 1) % 3, face]
                g.faces[ENTRY, g.ids[other]], g.faces[PLACE, g.ids[other]] = 1 + k, place if same else 1.0 - place
                g.faces[HEADING, g.ids[other]] = heading if same else -heading
    return length


@inline
def _soften_face(shell: Shell, g: MeshDamage, free: Bools, face: int, passed: int, excess: float, time: float) -> bool:
    """`passed` is a side at `excess` times its threshold, or -1. Returns whether its damage rose."""
    (way, strain), stored = _nearest_to_tearing(shell, g, face), g.sound.stiffness[face] * shell.stored[face]
    threshold, toughness = (
        g.limits.threshold[way, face],
        0.5 * (g.limits.toughness[0, face] + g.limits.toughness[1, face]),
    )
    if not (threshold < math.inf and stored < math.inf and is_whole(shell, g, face)):
        return False
    if passed < 0 and not strain > LEADING * threshold:
        return False
    state, own = g.faces, g.ids[face]
    if state[ONSET, own] == 0.0:
        if not state[ENTRY, own]:  # a new tear, which runs both ways from the middle of that side
            state[ENTRY, own], state[PLACE, own], state[HEADING, own] = (
                1 + passed,
                0.5,
                0.0,
            )
        state[ONSET, own], state[LENGTH, own] = onset_of(stored, excess), _lead_on(shell, g, face, way)
        state[LENGTH, own] *= g.limits.toughness[way, face] / toughness  # so that the way need not be remembered
    damage = damage_at(stored, state[ONSET, own], toughness * state[LENGTH, own])
    if not damage > state[DAMAGE, own]:
        return False
    state[DAMAGE, own], g.dashpots[face] = (
        damage,
        math.nan,
    )  # at rest, or its viscosity would add to the toughness
    for k in range(3):
        edge, least = shell.sides[k, face], 1.0
        if not (free[shell.bars.ends[0, edge]] or free[shell.bars.ends[1, edge]]):
            continue  # a rip along a clamp leaves what is in the clamp whole
        for wing in range(g.first[edge], g.first[edge + 1]):
            other = g.wings[wing]
            least = min(least, g.faces[DAMAGE, g.ids[other]] if is_whole(shell, g, other) else 1.0)
        raise_damage(g.edges, edge, least, strain_of(length_squared(shell, edge), shell.bars.rest[edge]), time)
    return True


@inline
def _soften_alone(shell: Shell, g: MeshDamage, edge: int, strain: float, time: float) -> bool:
    """An edge that is brittle, or that the softening of its triangles would not part. Returns whether it weakened."""
    rest, area, led, held = shell.bars.rest[edge], 0.0, False, False
    for wing in range(g.first[edge], g.first[edge + 1]):
        face = g.wings[wing]
        area += g.sound.area[face]
        if is_whole(shell, g, face):
            softens = g.limits.threshold[g.limits.ways[edge], face] < math.inf
            led, held = led | softens, held | (not softens)
    stored = 0.5 * area * g.sound.scale[edge] * g.sound.gain[edge] * (strain * rest) ** 2
    return (held or not led) and soften_edge(g.edges, edge, strain, stored, 0.5 * area / rest, time)


@inline
def _note(g: MeshDamage, face: int, edge: int, strain: float) -> None:
    """The yarns of a triangle that is tearing say nothing of those beside it."""
    if not (len(g.limits.angles) and g.faces[DAMAGE, g.ids[face]] > 0.0):
        note_strain(g.edges, edge, strain)


@inline
def _judge_face(shell: Shell, g: MeshDamage, free: Bools, face: int, count: int, time: float) -> int:
    """Add the faces that it changes to the `count` that are listed."""
    passed, excess = -1, 1.0
    for k in range(3):
        if shell.longest[k, face] > g.trigger[k, face]:
            edge = shell.sides[k, face]
            strain, shell.longest[k, face] = strain_of(shell.longest[k, face], shell.bars.rest[edge]), 0.0
            _note(g, face, edge, strain)
            if strain > g.edges.threshold[edge] * excess:
                passed, excess = k, strain / g.edges.threshold[edge]
            if _soften_alone(shell, g, edge, strain, time):
                for wing in range(g.first[edge], g.first[edge + 1]):
                    g.changed[count], count = g.wings[wing], count + 1
                    if g.edges.damage[edge] == 1.0:
                        g.faces[DAMAGE, g.ids[g.wings[wing]]] = max(g.faces[DAMAGE, g.ids[g.wings[wing]]], 1.0 - FRAYED)
    if (passed >= 0 or shell.stored[face] > g.trigger[3, face]) and _soften_face(
        shell, g, free, face, passed, excess, time
    ):
        g.changed[count], count = face, count + 1
    return count


@inline
def _past_trigger(shell: Shell, g: MeshDamage, at: int) -> int:
    over = load(shell.stored, at) > load(g.trigger[3], at)
    for k in range(3):
        over = over | (load(shell.longest[k], at) > load(g.trigger[k], at))
    return int(bits(over))


@inline
def must_judge(shell: Shell, g: MeshDamage, faces: range) -> bool:
    found = 0
    if g.can_fail:
        for at in faces:
            found |= _past_trigger(shell, g, at)
    return found != 0


@inline
def judge(cycle: Any, shell: Shell, g: MeshDamage, m: Any) -> None:
    """After a cycle's forces."""
    size, count, sides, parts = shell.membranes.size, 0, shell.sides, shell.parts
    for part in range(len(parts.alerts)):
        for at in range(parts.faces[part], parts.faces[part + 1] * parts.alerts[part, 0], WIDTH):
            for face in range(at, min(at + WIDTH, size) if _past_trigger(shell, g, at) else 0):
                count = _judge_face(shell, g, m.free, face, count, time_of(cycle, 1.0))
    for index in range(count):
        g.edges.work[sides[0, g.changed[index]]] += renew_round(shell, g, g.changed[index])
    for k in range(3 if cycle.end == 1.0 else 0):
        for face in range(size):
            _note(g, face, sides[k, face], strain_of(shell.longest[k, face], shell.bars.rest[sides[k, face]]))
            shell.longest[k, face] = 0.0
