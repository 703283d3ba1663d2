"""Cloth at rest under its own weight."""

import numpy as np

import ecs_cloth as ec
from components.rail import Rail
from systems.rail import HoldOnRail

from .common import DENSITY, G, Result, come_to_rest, irregular_cloth, irregular_sheet, rope, scene
from .explicit import Explicit

ELASTICA = {0.5: 0.0623, 1: 0.1235, 3: 0.3397, 8: 0.6406, 20: 0.8299, 100: 0.9375}  # Gamma: tip drop / L
CATENARY = {1.05: 0.1393, 1.1: 0.2003, 1.2: 0.2923, 1.5: 0.5026}  # length / span: sag / span


def hanging_strip(n, fps, stretch, columns=None):
    """A square metre hung by its top edge, with no drag: its own damping has to settle it."""
    cloth, pins = ec.Cloth.grid(columns or n, n), ec.Pins("top")
    world, _ = scene(cloth, ec.Fabric(DENSITY, stretch), pins, dt=1 / fps)
    world.run(seconds=7 if stretch < 500 else 2)
    name, top = f"{n} a side, {fps} fps, {stretch} N/m", DENSITY * G / stretch
    return [
        Result(f"top strain, {name}", world.peak_strain(), top, 0.05),
        Result(f"lengthening, {name}", -cloth.positions[cloth.select("bottom"), 2].mean() - 1, top / 2, 0.05),
        Result(f"pin force, {name}", -pins.force[2], DENSITY * G, 0.01),
    ]


def over_a_bar(radius, shape="bar", hanging=0.5, stretch=2000, n=101):
    length, width = 2 * hanging + np.pi * radius, 0.1 if shape == "bar" else 0.004
    cloth = ec.Cloth.grid(
        n, 4 if shape == "bar" else 2, size=(length, width), origin=(-length / 2, -width / 2, 0), v=(0, 1, 0)
    )
    along, across, _ = cloth.positions.T
    angle = np.clip(along / radius, -np.pi / 2, np.pi / 2)
    fabric = ec.Fabric(DENSITY, stretch, bend=0, thickness=0, friction=0)
    cloth.place(np.stack([radius * np.sin(angle), across, radius * np.cos(angle) - np.abs(along - angle * radius)], 1))
    world, _ = scene(cloth, fabric, ec.Drag(8))
    bar = ec.CapsuleCollider((0, -1, 0), (0, 1, 0), radius) if shape == "bar" else ec.SphereCollider((0, 0, 0), radius)
    world.create_entity(bar)
    world.run(seconds=1.5)
    exact = DENSITY * G * (hanging + radius) / stretch
    return [Result(f"peak strain over a {shape} of radius {radius} m", world.peak_strain(), exact, 0.1)]


def on_a_rail(n=32, stretch=2000):
    """The worked plug-in constraint holds the top edge, in place of pins."""
    cloth = ec.Cloth.grid(n, n)
    world, _ = scene(cloth, ec.Fabric(DENSITY, stretch), Rail(cloth.select("top")))
    world.add_system(HoldOnRail())
    world.run(seconds=1.5)
    return [
        Result("top strain on a plug-in's rail", world.peak_strain(), DENSITY * G / stretch, 0.05),
        Result("distance from the rail (m)", float(np.abs(cloth.positions[:n, 1:]).max()), None, 1e-12),
    ]


def irregular_strip(fabric, name, columns=26, rows=81, **settings):
    cloth = irregular_cloth(columns, rows, 0.3, 1.0)
    world, _ = scene(cloth, fabric, ec.Pins(np.arange(columns)), ec.Drag(10), **settings)
    world.run(seconds=1.5)
    exact = fabric.density * G / (2 * fabric.stretch)
    measured = -cloth.positions[-columns:, 2].mean() - 1
    return [Result(f"lengthening, {len(cloth.positions)} vertices, {name}", measured, exact, 0.15)]


def irregular_against_explicit(columns=26, rows=81, dt=5e-6):
    flat, faces = irregular_sheet(columns, rows, 0.3, 1.0)
    points, cotton = flat @ np.array([(1, 0, 0), (0, 0, -1.0)]), ec.Fabric.preset("cotton")
    cloth = ec.Cloth.from_mesh(points, faces)
    world, _ = scene(cloth, cotton, ec.Pins(np.arange(columns)), ec.Drag(10))
    world.run(seconds=1.5)
    reference = Explicit.mesh(flat, points, faces, np.arange(columns), cotton.density, cotton.stretch, dt)
    reference.run(0.1, drag=200)
    exact = reference.peak_strain(cloth.all_edges, cloth.initial_lengths)
    return [
        Result("cotton's peak strain less the explicit one", abs(world.peak_strain() - exact), None, world.tolerance),
        Result("cotton's peak strain against the explicit one", world.peak_strain(), exact, 0.15),
    ]


def cantilever(gamma, mesh=False, n=42, columns=None, seed=0):
    """Two rows are clamped, and the overhang of 0.2 m is measured from midway between them."""
    overhang, columns = 0.2, columns or (11 if mesh else 4)
    spacing = overhang / (n - 1.5)
    size = ((columns - 1) * spacing, (n - 1) * spacing)
    if mesh:
        cloth = irregular_cloth(columns, n, *size, v=(0, 1, 0), regular_rows=2, seed=seed)
    else:
        cloth = ec.Cloth.grid(columns, n, size=size, v=(0, 1, 0))
    fabric = ec.Fabric(DENSITY, 5000, bend=DENSITY * G * overhang**3 / gamma)
    world, _ = scene(cloth, fabric, ec.Pins(np.arange(2 * columns)), ec.Drag(20))
    come_to_rest(world, cloth, seconds=4)
    drop = -cloth.positions[-columns:, 2].mean() / overhang
    # A mesh is too stiff in bending. That does not show in a strip so limp that it hangs nearly straight down.
    name = f"tip drop / L, Gamma {gamma}, {'irregular mesh' if mesh else 'grid'}"
    return [Result(name, drop, ELASTICA[gamma], 0.03, known_defect=mesh and gamma < 100)]


def catenary(length, n=81):
    """A rope over a span of 1 m."""
    cloth, pins = rope(np.linspace(0, length, n)[:, None] * [1, 0, 0]), ec.Pins(0, n - 1)
    world, _ = scene(cloth, ec.Fabric(density=0.05, stretch=5000, bend=0), pins, ec.Drag(6))
    for x in np.linspace(length, 1, 60):
        pins.targets[1, 0] = x
        world.step()
    come_to_rest(world, cloth)
    return [Result(f"sag / span, length / span {length}", -cloth.positions[:, 2].min(), CATENARY[length], 0.01)]
