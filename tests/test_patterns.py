"""Outlines, fresh meshes, sewing patterns, and seams of unequal sides."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ecs_cloth as ec
from validation import dressing
from validation.common import area

from .helpers import check, cli, needs_meshes

BOX = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float)


def least_angle(cloth):
    corners = cloth.positions[cloth.faces]
    a, b, c = (np.linalg.norm(np.roll(corners, k, 1) - np.roll(corners, k + 1, 1), axis=2) for k in range(3))
    return np.degrees(np.arccos(((a * a + b * b - c * c) / (2 * a * b)).max()))


def border(cloth):
    sides, counts = np.unique(np.sort(cloth.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0, return_counts=True)
    return cloth.positions[sides[counts == 1]]


def length(segments):
    return np.linalg.norm(segments[:, 0] - segments[:, 1], axis=1).sum()


@given(st.lists(st.floats(0.7, 1), min_size=5, max_size=9), st.floats(0.04, 0.1), st.booleans())
def test_a_panel_fills_its_outline_evenly_and_leaves_its_hole(radii, spacing, backwards):
    angles = np.arange(len(radii)) * 2 * np.pi / len(radii)
    outline = np.c_[radii * np.cos(angles), radii * np.sin(angles)][:: -1 if backwards else 1]
    cloth = ec.Cloth.from_outline(outline, spacing, holes=[0.3 * BOX - 0.15])
    whole = (radii * np.roll(radii, 1)).sum() * np.sin(angles[1]) / 2
    assert area(cloth.positions, cloth.faces) == pytest.approx(whole - 0.09, rel=0.01)
    assert least_angle(cloth) > 20 and np.median(cloth.rest_lengths) == pytest.approx(spacing, rel=0.1)
    assert np.abs(cloth.positions[cloth.faces].mean(axis=1)).max(axis=1).min() > 0.15


@pytest.mark.parametrize(
    ("outline", "holes", "message"),
    [
        (BOX[[0, 1, 3, 2]], (), r"the outline crosses or touches itself at \(0.5, 0.5\)"),
        (BOX, [BOX + 0.5], r"holes\[0\] crosses or touches the outline"),
        (BOX, [BOX + 5], r"holes\[0\] lies outside the outline"),
        (BOX[:2], (), "3 or more"),
    ],
)
def test_a_bad_outline_is_named(outline, holes, message):
    with pytest.raises(ValueError, match=message):
        ec.Cloth.from_outline(outline, 0.1, holes)


def test_a_fresh_mesh_keeps_its_area_borders_seam_and_uvs(tmp_path):
    """A tube of slivers, whose UVs go once round it."""
    around, up = (own.ravel() for own in np.meshgrid(np.arange(201) / 200, np.arange(4) / 3))
    points = np.c_[0.2 * np.cos(2 * np.pi * around), 0.2 * np.sin(2 * np.pi * around), 0.6 * up]
    lines = [f"v {x} {y} {z}" for x, y, z in points] + [f"vt {u} {v}" for u, v in zip(around, up, strict=True)]
    for k in np.flatnonzero((around < 1) & (up < 1)):
        lines.append("f " + " ".join(f"{n + 1 - 200 * (n % 201 == 200)}/{n + 1}" for n in (k, k + 1, k + 202, k + 201)))
    (file := tmp_path / "tube.obj").write_text("\n".join(lines))
    with pytest.warns(ec.RepairWarning, match="unused vertices"):
        cloth = ec.Cloth.from_file(file, spacing=0.04)
    assert area(cloth.positions, cloth.faces) == pytest.approx(0.24 * np.pi, rel=0.01)
    assert least_angle(cloth) > 20 and np.median(cloth.rest_lengths) == pytest.approx(0.04, rel=0.15)
    assert length(rim := border(cloth)) == pytest.approx(0.8 * np.pi, rel=0.01)
    assert np.abs(rim[..., 2] - 0.3) == pytest.approx(0.3, abs=1e-4)
    uv, corners = cloth.run_state.shape.uv, cloth.positions[cloth.faces]
    assert np.ptp(uv[..., 0], axis=1).max() < 0.1, "no face spans the seam"
    expected = np.dstack([0.2 * np.cos(2 * np.pi * uv[..., 0]), 0.2 * np.sin(2 * np.pi * uv[..., 0]), 0.6 * uv[..., 1]])
    np.testing.assert_allclose(corners, expected, atol=0.002)


@needs_meshes
def test_a_real_dress_is_meshed_afresh():
    check(dressing.fresh_dress(0.025))


def panel(width, height, z, turn=0):
    """In cm. Its edges are the hem, a side, the top and the other side."""
    edges = [{"endpoints": [k, (k + 1) % 4]} for k in range(4)]
    corners = ((BOX - 0.5) * (width, height)).tolist()
    return {"vertices": corners, "edges": edges, "translation": [0, 0, z], "rotation": [0, turn, 0]}


def write(folder, panels, stitches=()):
    seams = [[{"panel": name, "edge": edge} for name, edge in (own[:2], own[2:])] for own in stitches]
    (file := folder / "pattern.json").write_text(json.dumps({"pattern": {"panels": panels, "stitches": seams}}))
    return file


def tube(folder, back=20):
    panels = {"front": panel(20, 12, 8), "back": panel(back, 14, -8, 180)}
    return write(folder, panels, [("front", 1, "back", 3), ("front", 3, "back", 1)])


@pytest.mark.parametrize(
    ("curvature", "gain"),
    [
        ({"type": "quadratic", "params": [[0.5, -0.3]]}, 0.3 / 3),  # two thirds of its triangle
        ([0.5, 0.3], -0.3 / 3),
        ({"type": "cubic", "params": [[1 / 3, -0.2], [2 / 3, -0.2]]}, 0.1),
        ({"type": "circle", "params": [50, 0, 1]}, np.pi / 8),
        ({"type": "circle", "params": [100, 0, 0]}, 3**0.5 / 4 - np.pi / 6),
    ],
)
def test_a_curved_edge_adds_its_area(curvature, gain, tmp_path):
    (square := panel(100, 100, 0))["edges"][0]["curvature"] = curvature
    cloth = ec.Cloth.from_pattern(write(tmp_path, {"square": square}), 0.03)
    assert area(cloth.positions, cloth.faces) == pytest.approx(1 + gain, abs=0.001)


@pytest.mark.parametrize(
    ("stitch", "message"),
    [
        (("front", 1, "back", 4), "stitch 0 names edge 4 of panel 'back', whose edges are 0 to 3"),
        (("front", 1, "bakc", 0), "stitch 0 names no panel 'bakc'.*back"),
        (("front", 1, "front", 1), "stitch 0 joins an edge to itself"),
    ],
)
def test_a_stitch_that_names_no_edge_is_named(stitch, message, tmp_path):
    with pytest.raises(ec.FileError, match=f"pattern.json: {message}"):
        ec.Cloth.from_pattern(write(tmp_path, {"front": panel(9, 9, 1), "back": panel(9, 9, -1)}, [stitch]), 0.02)


def test_each_panel_has_its_grain_up_its_own_length(tmp_path):
    """One hangs by its warp, and the other, which is turned, by its weft."""
    (turned := panel(50, 50, 50))["rotation"][2] = 90
    cloth, world = ec.Cloth.from_pattern(write(tmp_path, {"a": panel(50, 50, 0), "b": turned}), 0.05), ec.World()
    world.create_entity(cloth, ec.Fabric(0.2, (400, 100), shear=20), ec.Pins("top"), ec.Drag(20))
    world.run(seconds=1)
    hems = [np.intersect1d(cloth.select({"panel": name}), cloth.select("bottom")) for name in "ab"]
    drops = [-0.25 - cloth.positions[hem, 2].mean() for hem in hems]
    assert drops == pytest.approx([0.2 * 9.81 * 0.5**2 / 2 / own for own in (400, 100)], rel=0.05)


def sleeved(file, *more):
    world, cloth = ec.World(), ec.Cloth.from_pattern(file, 0.02)
    world.create_entity(ec.CylinderCollider((0, 0, -0.3), (0, 0, 0.3), 0.06))
    world.create_entity(ec.Name("tube"), cloth, ec.Fabric.preset("knit"), ec.SelfCollision(), ec.Drag(5), *more)
    return world, cloth


def test_panels_are_drawn_round_a_body_without_a_shock_or_a_fall(tmp_path):
    world, cloth = sleeved(tube(tmp_path), sewing := ec.Sewing(), ec.CountCrossings())
    world.run(6)
    ec.save_checkpoint(world, tmp_path / "saved.npz")
    twin = ec.load_checkpoint(tmp_path / "saved.npz")
    while sewing.gaps.max() > 1e-4 and world.time < 2:
        world.step()
        twin.step()
    assert world.time < 2 and np.array_equal(world.particles.position, twin.particles.position)
    assert world.history()["peak_strain"].max() < 0.2 and not world.history("tube")["crossings"].any()
    assert abs(cloth.positions[:, 2].mean()) < 0.01
    assert np.linalg.norm(cloth.positions[:, :2], axis=1) == pytest.approx(0.4 / (2 * np.pi), abs=0.012)
    assert len(twin.get_component(ec.Cloth)[0][1].select({"panel": "front"})) < len(cloth.positions)


def test_a_garment_that_is_being_fitted_leaves_a_finished_one_its_weight(tmp_path):
    world, file = ec.World(), tube(tmp_path)
    world.create_entity(done := ec.Cloth.from_pattern(file, 0.04), ec.Sewing(speed=2))
    world.run(40)
    world.create_entity(new := ec.Cloth.from_pattern(file, 0.04, origin=(5, 0, 0)), ec.Sewing(speed=0.1))
    before = np.average(done.velocities[:, 2], weights=done.masses)
    world.run(6)
    falls = [np.average(cloth.velocities[:, 2], weights=cloth.masses) for cloth in (done, new)]
    assert falls == pytest.approx([before - 0.981, 0], abs=0.02)


def test_stitches_that_nothing_sews_are_told_of(tmp_path):
    with pytest.warns(UserWarning, match="tube has .*stitches.* Sewing"):
        sleeved(tube(tmp_path))[0].step()


def test_a_scene_file_sews_a_pattern_and_its_run_draws_a_fit_map(tmp_path):
    tube(tmp_path)
    (tmp_path / "scene.toml").write_text("""
        [entities.tube]
        cloth = { pattern = "pattern.json", spacing = 0.03 }
        fabric = "knit"
        sewing = { speed = 1 }
        pins = { panel = "front" }
    """)
    cli("run", "scene.toml", "--out", "run", "--frames", 50, cwd=tmp_path)
    assert any((tmp_path / "run").rglob("pattern.json"))
    run = ec.open_run(tmp_path / "run")
    assert run.positions("tube")[:, 1] == pytest.approx(-0.08, abs=0.03)
    assert np.prod(ec.plot.pattern(run, color="major_strain").dataLim.size) > 0.2 * 0.26


@pytest.mark.parametrize("swapped", [False, True])
def test_unequal_sides_are_sewn_in_proportion_and_share_the_load(swapped):
    world = ec.World()
    upper, lower = ec.Cloth.grid(5, 3, (0.4, 0.2)), ec.Cloth.grid(12, 6, (0.44, 0.2), origin=(-0.02, 0, -0.25))
    one = world.create_entity(upper, pins := ec.Pins("top"), ec.Drag(10)), "bottom"
    other = world.create_entity(lower, ec.Drag(10)), {"along": [(-0.02, 0, -0.25), (0.42, 0, -0.25)]}
    lower.positions[:, 1] += 0.002 * (np.arange(72) % 2)  # so that it can gather
    world.create_entity(seam := ec.Seam(*other, *one) if swapped else ec.Seam(*one, *other))
    world.run(seconds=2)
    hem = upper.positions[10:]
    expected = np.transpose([np.interp(np.linspace(0, 4, 12), np.arange(5), own) for own in hem.T])
    np.testing.assert_allclose(lower.positions[:12], expected, atol=3e-4)
    assert seam.gaps.max() < 3e-4
    assert -pins.force[2] == pytest.approx(9.81 * (upper.masses.sum() + lower.masses.sum()), rel=0.02)


def test_along_follows_the_border_in_order():
    cloth = ec.Cloth.grid(4, 4, (3, 3), v=(0, 1, 0))
    assert cloth.select({"along": [(2, 0, 0), (0, 2.2, 0)]}).tolist() == [2, 1, 0, 4, 8]
    assert cloth.select({"along": [(1, 0, 0), (3, 1, 0), (3, 3, 0)]}).tolist() == [1, 2, 3, 7, 11, 15]
