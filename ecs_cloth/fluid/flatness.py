"""What a flat world may hold."""

import numpy as np

from ecs_cloth import (
    BoxCollider,
    CapsuleCollider,
    Cloth,
    PlaneCollider,
    SphereCollider,
    World,
)
from ecs_cloth.ext import Pose, state_of
from ecs_cloth.ext.checks import Floats

from .components import Emitter, Rain
from .currents import Flat, Inflow, Outflow
from .erodible import Erodible
from .fluid import liquids
from .kernels.smoothing import REACH
from .solids import Surroundings
from .store import water_store

SOLID_KINDS = {
    Cloth: "use a thin BoxCollider, or no Flat",
    Emitter: "use an Inflow",
    Rain: "use an Inflow",
    Erodible: "remove it, or the Flat",
    SphereCollider: "use a CapsuleCollider along the flat axis",
}
STRAIGHT = 1e-6  # rad, and spacings


def flat_axis(world: World) -> int:
    """-1 if it has three dimensions."""
    axes = {flat.axis for _, flat in world.get_component(Flat)}
    if len(axes) > 1:
        raise ValueError(f"a world can be Flat along one axis only, but it has {sorted(axes)}")
    return "xyz".index(axes.pop()) if axes else -1


def check_flat(world: World, around: Surroundings) -> None:
    if (axis := flat_axis(world)) < 0:
        return
    letter, spacing, store = "xyz"[axis], liquids(world)[0][1].spacing, water_store(world)

    def refuse(entity: int, problem: str) -> None:
        raise ValueError(f"{state_of(world).label(entity)}: the world is Flat along {letter}, but {problem}")

    if world.gravity[axis]:
        refuse(world.get_component(Flat)[0][0], "gravity has a part along that; choose another axis, or other gravity")
    for kind, advice in SOLID_KINDS.items():
        for entity, _ in world.get_component(kind):
            refuse(entity, f"its {kind.__name__} is three-dimensional; {advice}")
    inflows = world.get_component(Inflow)
    middles = [*store.position[:1, axis], *((one.lower + one.upper)[axis] / 2 for _, one in inflows)]
    if not middles:
        return
    for entity, fluid in liquids(world):
        if (np.abs(fluid.positions[:, axis] - middles[0]) > STRAIGHT * spacing).any():
            refuse(entity, f"its Fluid is not in the one layer at {letter} = {middles[0]:g}; make it one spacing thick")
        if fluid.velocities[:, axis].any() or store.force[fluid.rows, axis].any():
            refuse(entity, "its Fluid has a velocity or a force along that")
    for entity, inflow in inflows:
        sides = np.array([inflow.lower[axis], inflow.upper[axis]]) - middles[0]
        if np.abs(sides / spacing - (-0.5, 0.5)).max() > STRAIGHT or inflow.velocity[axis]:
            span = f"from {middles[0] - spacing / 2:g} to {middles[0] + spacing / 2:g}"
            refuse(entity, f"its Inflow does not keep to the water's layer, {span}")
    for entity, outflow in world.get_component(Outflow):
        if outflow.normal[axis]:
            refuse(entity, "its Outflow faces along that")
    for wall in around.poses:
        if not _is_prism(wall.pose, wall.by_triangles, axis, middles[0], spacing):
            name = type(wall.pose.collider).__name__
            reach = f", for {REACH:g} spacings on each side of the water" * wall.by_triangles
            refuse(wall.pose.collider.run_state.entity, f"its {name} is not the same all along that{reach}")


def _is_prism(pose: Pose, by_triangles: bool, axis: int, middle: float, spacing: float) -> bool:
    shape, nodes = pose.collider, pose.nodes
    if isinstance(shape, PlaneCollider):
        return _is_square_on(nodes[1:2] - nodes[0], axis)
    if isinstance(shape, CapsuleCollider):
        return bool(np.abs(np.delete(nodes[-1] - nodes[0], axis)).max() <= STRAIGHT * abs(nodes[-1] - nodes[0])[axis])
    if isinstance(shape, BoxCollider) and not by_triangles:
        return _is_square_on(nodes[[4, 2, 1]] - nodes[0], axis)
    if pose.skeleton is None:  # only its normals can tell, and the water is kept to its layer whatever they are
        return True
    reach = REACH * spacing * (1 - STRAIGHT)
    if not nodes[:, axis].min() <= middle - reach < middle + reach <= nodes[:, axis].max():
        return False
    a, b, c = corners = nodes[pose.skeleton.triangles].transpose(1, 0, 2)
    near = (corners[..., axis].min(axis=0) < middle + reach) & (corners[..., axis].max(axis=0) > middle - reach)
    normals = np.cross(b - a, c - a)[near]
    return bool((np.abs(normals[:, axis]) <= STRAIGHT * np.linalg.norm(normals, axis=1)).all())


def _is_square_on(ways: Floats, axis: int) -> bool:
    """Whether each lies along the axis, or across it."""
    cosines = np.abs(ways[:, axis]) / np.linalg.norm(ways, axis=1)
    return bool((np.minimum(cosines, 1 - cosines) < STRAIGHT).all())
