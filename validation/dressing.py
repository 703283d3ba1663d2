"""Garments on bodies that were made elsewhere. These cases run only where the files are found."""

import shutil
import tempfile
import warnings
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import ecs_cloth as ec

from .common import Result, area, speed
from .crossings import crossings, merged
from .garments import DRESS, FOLDER, SCALES, load
from .skinning import skinned

WALKER = FOLDER / "cesium_man.glb"


def shirt_world():
    with tempfile.TemporaryDirectory() as folder:
        for name in ("garmentcode_shirt.json", "garmentcode_body.obj"):
            shutil.copy(FOLDER / name, folder)
        return ec.load_scene(shutil.copy(Path(__file__).parents[1] / "scenes" / "shirt.toml", folder))


def sewn(points, faces, stitches):
    """With the ends of each stitch taken as one point."""
    same = connected_components(coo_array((np.ones(len(stitches)), stitches.T), (len(points),) * 2))[1]
    return points[np.unique(same, return_index=True)[1]], same[faces]


def inside(points, vertices, faces):
    """By point, from the winding number (Van Oosterom and Strackee 1983)."""
    turns = []
    for point in points:
        a, b, c = (vertices - point)[faces.T]
        la, lb, lc = np.linalg.norm([a, b, c], axis=2)
        below = la * lb * lc + (a * b).sum(axis=1) * lc + (b * c).sum(axis=1) * la + (c * a).sum(axis=1) * lb
        turns.append(np.arctan2((a * np.cross(b, c)).sum(axis=1), below).sum() / (2 * np.pi))
    return np.abs(turns) > 0.5


def clear_of(body, meshes, case):
    skin = body.vertices, body.faces
    crossed = crossings(*merged(*meshes, skin)) - crossings(*skin)
    return [
        Result(f"crossings, {case}", crossed, None, 0),
        Result(f"particles in the body, {case}", inside(merged(*meshes)[0], *skin).sum(), None, 0),
    ]


def shirt(worlds):
    worlds.append(world := shirt_world())
    ((_, (cloth, fabric, sewing)),) = world.get_components(ec.Cloth, ec.Fabric, ec.Sewing)
    world.run(seconds=5)
    closed = sewn(cloth.positions, cloth.faces, cloth.run_state.shape.stitches)
    return [
        Result("widest gap in a seam (mm), shirt", 1e3 * sewing.gaps.max(), None, 1e3 * fabric.thickness),
        Result("RMS speed after 5 s (mm/s), shirt", 1e3 * speed(cloth), None, 1),
        *clear_of(world.get_component(ec.MeshCollider)[0][1], [closed], "shirt"),
    ]


def skin():
    world, worst = ec.World(dt=0.137), 0.0
    world.create_entity(body := ec.MeshCollider.from_file(WALKER, animation=0, loop=True))
    for _ in range(30):
        world.step()
        worst = max(worst, np.linalg.norm(body.vertices - skinned(WALKER, world.time % 2), axis=1).max())
    return [Result("distance from an independent skinning (mm)", 1e3 * worst, None, 0.1)]


def cone(center, radii, flare, length, around=48, rows=14):
    """Open at both ends. Its top is an ellipse, and is the first `around` particles."""
    down, angle = np.meshgrid(np.linspace(0, 1, rows), np.arange(around) * 2 * np.pi / around, indexing="ij")
    x, y = (own + flare * down for own in radii)
    points = np.stack([x * np.cos(angle), y * np.sin(angle), -length * down], axis=2).reshape(-1, 3) + center
    row, column = np.divmod(np.arange(around * (rows - 1)), around)
    corners = row * around + np.array([column, (column + 1) % around])
    return ec.Cloth.from_mesh(points, np.c_[corners[0], corners[0] + around, corners[1] + around, corners[1]])


def walker_world(rate):
    world = ec.World(dt=1 / rate)
    body = world.create_entity(ec.Name("body"), ec.MeshCollider.from_file(WALKER, up="y", animation=0, loop=True))
    skirt = cone((0.008, -0.028, 0.72), (0.125, 0.115), 0.19, 0.3)
    outline = [(-0.07, 0), (-0.25, -0.55), (0.25, -0.55), (0.07, 0)]
    cape = ec.Cloth.from_outline(outline, 0.022, origin=(-0.055, -0.03, 1.115), u=(0, 1, 0), v=(0.8, 0, 0.6))
    for name, cloth, colour in (("skirt", skirt, "tab:blue"), ("cape", cape, "tab:red")):
        parts = (
            ec.Name(name),
            cloth,
            ec.Fabric.preset("cotton"),
            ec.SelfCollision(),
            ec.Drag(2),
            ec.Tearing(0.05),
            ec.Style(colour),
        )
        world.create_entity(ec.Attach(world.create_entity(*parts), "top", to=body, max_strain=0.005))
    return world


def walker(worlds, rates=(30, 120), seconds=10):
    results = []
    for rate in rates:
        worlds.append(world := walker_world(rate))
        world.run(seconds=seconds)
        meshes = [(cloth.positions, cloth.faces) for _, cloth in world.get_component(ec.Cloth)]
        results += clear_of(world.get_component(ec.MeshCollider)[0][1], meshes, f"{rate} frames a second")
    for column, when in (("peak_strain", "as a frame ends"), ("peak_strain_before_tear", "in any cycle")):
        slow, fast = (world.history()[column].max() for world in worlds[-2:])
        results.append(Result(f"peak strain {when}, at {rates[0]} frames a second against {rates[1]}", slow, fast, 0.2))
    return results


def fresh_dress(spacing):
    old = load(DRESS)
    with warnings.catch_warnings(action="ignore", category=ec.RepairWarning):
        new = ec.Cloth.from_file(FOLDER / DRESS, scale=SCALES[DRESS], up="y", spacing=spacing)
    corners = new.positions[new.faces]
    one, other = np.roll(corners, 1, axis=1) - corners, np.roll(corners, -1, axis=1) - corners
    angles = np.degrees(np.arctan2(np.linalg.norm(np.cross(one, other), axis=2), (one * other).sum(axis=2)))
    areas, case = [area(cloth.positions, cloth.faces) for cloth in (new, old)], f"{1e3 * spacing:g} mm"
    return [
        Result(f"angles under 20°, {case}", (angles < 20).sum(), None, 0),
        Result(f"area (m²), {case}", *areas, 0.01),
    ]
