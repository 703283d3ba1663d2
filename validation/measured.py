"""Measured fabric: curves, grain, and the stress in each face."""

import numpy as np

import ecs_cloth as ec

from .common import DENSITY, G, Result, come_to_rest, irregular_cloth, scene

KINDS = ("grid", "mesh", "woven mesh")
WARP, WEFT, SHEAR = 2000.0, 600.0, 150.0  # N/m
WEIGHTLESS = {"gravity": (0, 0, 0)}


def j_tension(strain):
    """N/m. Its slope grows twentyfold by a strain of 20%."""
    return 40 * np.expm1(15 * np.asarray(strain))


J_CURVE = ec.Curve(np.linspace(0, 0.3, 61), j_tension(np.linspace(0, 0.3, 61)))


def sheet(kind, columns, rows, width, length, v=(0, 0, -1), **fields):
    """A cloth whose warp runs along `v`, and its fabric."""
    if kind == "grid":
        return ec.Cloth.grid(columns, rows, (width, length), v=v), ec.Fabric(**fields)
    grain = {"grain": v} if kind == "woven mesh" else {}
    return irregular_cloth(columns, rows, width, length, v), ec.Fabric(**grain | fields)


def in_jaws(kind, stretch, strains, columns=7, rows=61, size=(0.1, 1), **fields):
    """N/m in a strip, at rest at each of the `strains`."""
    cloth, fabric = sheet(kind, columns, rows, *size, density=DENSITY, stretch=stretch, **fields)
    world, strip = scene(cloth, fabric, ec.Drag(100), **WEIGHTLESS)
    world.create_entity(fixed := ec.Attach(strip, np.arange(columns)))
    path = np.c_[np.zeros((2 * len(strains) + 1, 2)), -size[1] * np.append(0, np.repeat(strains, 2))]
    jaw = ec.Attach(strip, np.arange(columns) + columns * (rows - 1))
    world.create_entity(jaw, ec.Motion([(0.25 * k, place) for k, place in enumerate(path)]))
    for _ in strains:
        world.run(seconds=0.5)
        yield (jaw.force[2] - fixed.force[2]) / 2 / size[0]


def j_strip(kind, strains=(0.02, 0.05, 0.1, 0.15, 0.2), traces=None, **options):
    found = list(in_jaws(kind, J_CURVE, strains, **options))
    if traces is not None:
        traces[kind] = strains, found
    return [
        Result(f"tension (N/m) at {strain:.0%}, {kind}", tension, j_tension(strain), 0.05)
        for strain, tension in zip(strains, found, strict=True)
    ]


def straight_curve(kind, **options):
    curve, number = (list(in_jaws(kind, own, [0.1], **options)) for own in (ec.Curve([0.01, 0.04], [10, 40]), 1000))
    return [Result(f"tension (N/m), against that of the number, {kind}", curve[0], number[0], 1e-6)]


def off_axis_modulus(angle):
    c, s = np.cos(angle) ** 2, np.sin(angle) ** 2
    return 1 / (c * c / WARP + s * s / WEFT + s * c / SHEAR)


class _Pull(ec.System):
    priority = ec.Priority.FORCES

    def __init__(self, cloth, forces):
        self.cloth, self.forces = cloth, forces

    def process(self, world, dt):
        self.cloth.forces[:] += self.forces * min(world.time / 0.2, 1)


def off_axis(degrees, columns=9, rows=25, traces=None):
    """An even pull on both ends of a free strip, to a strain of 0.2%."""
    angle, exact = np.radians(degrees), off_axis_modulus(np.radians(degrees))
    fields = {"density": DENSITY, "stretch": (WARP, WEFT), "shear": SHEAR, "grain": (np.sin(angle), 0, -np.cos(angle))}
    cloth, fabric = sheet("woven mesh", columns, rows, 0.1, 0.3, **fields)
    world, _ = scene(cloth, fabric, ec.Drag(50), **WEIGHTLESS)
    forces = np.zeros((rows, columns, 3))
    for row, way in ((0, 1), (-1, -1)):
        x = cloth.positions.reshape(rows, columns, 3)[row, :, 0]
        forces[row, :, 2] = way * 0.002 * exact * np.diff(np.r_[0, (x[1:] + x[:-1]) / 2, 0.1])
    world.add_system(_Pull(cloth, forces.reshape(-1, 3)))
    world.run(seconds=0.6)
    strain = np.linalg.norm(cloth.positions[columns * (rows - 1)] - cloth.positions[0]) / 0.3 - 1
    if traces is not None:
        traces[degrees] = 0.002 * exact / strain
    return [Result(f"modulus (N/m) at {degrees}° to the warp", 0.002 * exact / strain, exact, 0.1)]


HANGS = {  # the sides of a square that are held, and gravity's direction
    "by its top": (["top"], (0, 0, -1)),
    "by its side, so along the weft": (["left"], (1, 0, 0)),
    "on the bias, by two sides": (["top", "left"], (0.5**0.5, 0, -(0.5**0.5))),
    "level, by its top and its left side": (["top", "left"], (0, 1, 0)),
    "level, in a frame": (["top", "left", "bottom", "right"], (0, 1, 0)),
}


def _hung(kind, hang, n):
    """A grid's worth of displacements (n, n, 3) in m."""
    from scipy.interpolate import griddata

    cloth, fabric = sheet(kind, n, n, 1, 1, density=1.0, stretch=(WARP, WEFT), shear=SHEAR)
    rest, (sides, way) = cloth.positions.copy(), HANGS[hang]
    numbers = np.arange(n * n).reshape(n, n)
    ends = {"top": numbers[0], "bottom": numbers[-1], "left": numbers[:, 0], "right": numbers[:, -1]}
    pins = ec.Pins(np.unique([ends[side] for side in sides]))
    world, _ = scene(cloth, fabric, pins, ec.Drag(8), gravity=G * np.array(way))
    come_to_rest(world, cloth, limit=1e-3, seconds=8)
    places = np.meshgrid(np.linspace(1e-9, 1 - 1e-9, n), np.linspace(-1e-9, 1e-9 - 1, n))
    return griddata(rest[:, ::2], cloth.positions - rest, tuple(places))


def hangs_as_the_grid(hang, n=25, kind="woven mesh"):
    grid, mesh = (_hung(own, hang, n) for own in ("grid", kind))
    apart = np.linalg.norm(mesh - grid) / np.linalg.norm(grid)
    return [Result(f"RMS distance from the grid, over the grid's RMS sag, {hang}", apart, None, 0.1)]


def strip_stresses(kind, stretch=WARP, columns=7, rows=61):
    """A face carries the weight below it. The pins keep an isotropic strip from narrowing, so the top is left out."""
    cloth, fabric = sheet(kind, columns, rows, 0.1, 1, density=DENSITY, stretch=stretch)
    below = 1 + cloth.positions[cloth.faces, 2].mean(axis=1)
    world, _ = scene(cloth, fabric, ec.Pins(np.arange(columns)), ec.Drag(100))
    areas = np.abs(np.linalg.det(np.diff(cloth.positions[cloth.faces][..., ::2], axis=1)))
    world.run(seconds=0.7)
    stresses, case = cloth.face_stresses(), kind + " with a curve" * isinstance(stretch, ec.Curve)
    results, exact = [], DENSITY * G * below
    for height in (0.2, 0.5, 0.8):
        band = areas * (np.abs(below - height) < 0.1)
        found, wanted = (np.average(own, weights=band) for own in (stresses.major, exact))
        results.append(Result(f"mean major stress (N/m) at {height} m from its end, {case}", found, wanted, 0.03))
    upper = areas * (np.abs(below - 0.7) < 0.2)
    for name, wanted in (("warp", exact), ("weft", 0), ("shear", 0)):
        error = np.average(((getattr(stresses, name) - wanted) / exact) ** 2, weights=upper) ** 0.5
        results.append(Result(f"a face's RMS error in {name} stress, over the load, {case}", error, None, 0.03))
    return results


def closed_cylinder(radius, length, around, seed=0):
    """About z, with round ends, and of irregular triangles."""
    from scipy.spatial import ConvexHull

    step, random, rings = 2 * np.pi * radius / around, np.random.default_rng(seed), []
    arc = length / 2 + np.pi * radius / 2
    for along in np.linspace(-arc, arc, round(2 * arc / (0.87 * step)) + 1):
        tilt = np.sign(along) * max(abs(along) - length / 2, 0) / radius
        count = max(round(around * np.cos(tilt)), 1)
        turns = (np.arange(count) + len(rings) / 2 + random.uniform(-0.1, 0.1, count)) * 2 * np.pi / count
        height = np.full(count, np.clip(along, -length / 2, length / 2) + radius * np.sin(tilt))
        on_ball = np.c_[np.cos(turns), np.sin(turns)] * np.cos(along / arc * np.pi / 2)
        on_ball = np.c_[on_ball, np.full(count, np.sin(along / arc * np.pi / 2))]
        rings.append(np.c_[radius * np.cos(tilt) * np.c_[np.cos(turns), np.sin(turns)], height, on_ball])
    points = np.concatenate(rings)
    faces = ConvexHull(points[:, 3:]).simplices
    inward = np.linalg.det(points[faces, 3:]) < 0
    return ec.Cloth.from_mesh(points[:, :3], np.where(inward[:, None], faces[:, ::-1], faces))


def inflated_cylinder(case, pressure=200, radius=0.1, around=40, worlds=None):
    """Its strain is small, and is allowed for: the stresses are for each metre at rest."""
    fields = {"stretch": (4 * WARP, 4 * WEFT), "shear": 4 * SHEAR, "grain": (0, 0, 1) if "woven" in case else None}
    fields |= {"stretch": J_CURVE} if "curve" in case else {}
    cloth = closed_cylinder(radius, 0.5, around)
    middle, rest = np.abs(cloth.positions[cloth.faces, 2].mean(axis=1)) < 0.1, cloth.positions.copy()
    world, _ = scene(cloth, ec.Fabric(DENSITY, **fields), ec.Pressure(pressure), ec.Drag(100), **WEIGHTLESS)
    world.run(seconds=0.4)
    used = np.unique(cloth.faces[middle])
    wider = np.linalg.norm((cloth.positions - cloth.positions.mean(axis=0))[used, :2], axis=1).mean() / radius
    longer, stresses = cloth.positions[used, 2].std() / rest[used, 2].std(), cloth.face_stresses()
    hoop, axial = pressure * radius * wider * longer, pressure * radius * wider**2 / 2
    worst = [
        max(own[middle], key=lambda value: abs(value - exact))
        for own, exact in ((stresses.major, hoop), (stresses.minor, axial))
    ]
    if worlds is not None:
        worlds.append(world)
    ratio = stresses.major[middle].mean() / stresses.minor[middle].mean()
    return [
        Result(f"hoop stress (N/m) in the worst face, {case}", worst[0], hoop, 0.03),
        Result(f"axial stress (N/m) in the worst face, {case}", worst[1], axial, 0.03),
        Result(f"hoop over axial, {case}", ratio, 2, 0.03),
    ]
