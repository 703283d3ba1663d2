"""Water on meshes and on ground that erodes, and heights in files."""

import shutil
from pathlib import Path

import meshio
import numpy as np
import pytest
import trimesh
from PIL import Image

import ecs_cloth as ec
from ecs_cloth import fluid
from ecs_cloth.fluid import Fluid
from scenes import fountain
from validation import terrain as cases
from validation.water import G, mean_over, tank, wet_world

from .helpers import HAS_USD, check, cli, same_columns

DATA = Path(__file__).parent / "data"
SQUARE = ((-1, -1), (1, -1), (1, 1), (-1, 1))
RAMP = np.add.outer([0.0, 0.3, 0.9], [-0.2, 0.0, 0.05, 0.1])


@pytest.mark.parametrize(
    "case",
    [
        lambda: cases.half_space(cells=30),
        cases.corners,
        lambda: cases.still_in_a_mesh(width=0.24, seconds=3),
        lambda: cases.dam_over(fountain.dome(2, center=(0.9, 0.25, 0.12)), across=10, seconds=0.7),
        cases.radial_forces,
        lambda: cases.erosion(seconds=1.5),
        cases.settling,
    ],
    ids=["half space", "corners", "still", "dam", "radial", "gully", "settling"],
)
def test_validation(case):
    check(case())


@pytest.mark.parametrize("method", cases.METHODS[1:])
def test_no_wall_leaks(method):
    check(cases.leaks(method, across=8, seconds=1))


@pytest.mark.parametrize("inside_out", [False, True])
def test_a_mesh_that_moves_raises_the_level_and_bears_the_pressure(inside_out):
    box = trimesh.creation.box((0.1, 0.4, 0.8)).apply_translation((0.29, 0.06, 0.2))
    piston = ec.MeshCollider(box.vertices, box.faces[:, ::-1] if inside_out else box.faces)
    water = Fluid.block((0, 0, 0), (0.24, 0.12, 0.12), 0.02)
    world = wet_world(water, tank(0.3, 0.12, 1), piston)
    for _ in range(60):
        piston.vertices[:, 0] -= 0.08 / 60
        world.step()
    world.run(60)
    assert 2 * water.positions[:, 2].mean() == pytest.approx(0.18, rel=0.06)
    assert mean_over(world, 20, lambda: piston.force[0]) == pytest.approx(1000 * G * 0.18**2 / 2 * 0.12, rel=0.1)


def cup(thickness):
    rings = [(0, 0), (0, 0.2), (thickness, 0.2), (thickness, -thickness)]
    points = [(0.06 + x * (0.06 + out), 0.06 + y * (0.06 + out), z) for out, z in rings for x, y in SQUARE]
    sides = [(k, k + 4, k + 4 + step, k + step) for k, step in zip(range(12), (1, 1, 1, -3) * 3, strict=True)]
    return ec.MeshCollider(points, [(0, 1, 2, 3), (15, 14, 13, 12), *sides])


def untidy(two_sided, loose):
    box = cases.mesh_tank(0.12, 0.12, 0.3, levels=1)
    faces = np.r_[box.faces[::2], box.faces[1::2, ::-1]]
    faces = np.r_[faces, faces[:, ::-1]] if two_sided else faces
    return ec.MeshCollider(
        *(box.vertices[faces.ravel()], np.arange(faces.size).reshape(-1, 3)) if loose else (box.vertices, faces)
    )


def pit():
    heights = np.pad(np.zeros((25, 25)), 4, constant_values=0.3)
    return ec.HeightfieldCollider(heights, (0.16, 0.16), (-0.02, -0.02, 0))


@pytest.mark.parametrize(
    "vessel",
    [
        lambda: cup(0.001),
        lambda: cup(0.01),
        lambda: untidy(True, False),
        lambda: untidy(False, True),
        lambda: untidy(True, True),
        pit,
    ],
    ids=["thin", "thick", "two-sided", "unwelded", "both", "pit"],
)
def test_any_vessel_keeps_the_level(vessel):
    world = wet_world(water := Fluid.block((0, 0, 0), (0.12, 0.12, 0.16), 0.02), vessel())
    world.run(40)
    assert 2 * water.positions[:, 2].mean() == pytest.approx(0.16, rel=0.06)


def test_crushed_water_is_reported():
    lid = (ec.PlaneCollider((0, 0, 0.08), (0, 0, -1)), ec.Motion([(0, (0, 0, 0.08)), (0.2, (0, 0, 0.05))]))
    with pytest.warns(ec.AccuracyWarning, match="water is compressed|did not converge") as said:
        wet_world(Fluid.block((0, 0, 0), (0.08,) * 3, 0.02), tank(0.08, 0.08, 1), lid).run(8)
    assert any("water is compressed" in str(one.message) for one in said)


def test_no_rain_appears_in_a_solid_but_it_does_in_a_tank():
    ball, rain = trimesh.creation.icosphere(2, 0.3), fluid.Rain((-0.3,) * 3, (0.3, 0.3, 0.2), rate=0.1, speed=0)
    room = trimesh.creation.box((2, 2, 2))
    solids = (*(ec.MeshCollider(mesh.vertices, mesh.faces) for mesh in (ball, room)), ec.PlaneCollider())
    wet_world(water := Fluid(0.02), rain, *solids, gravity=(0, 0, 0)).run(6)
    assert len(water.positions) > 30 and np.linalg.norm(water.positions, axis=1).min() > 0.29
    assert water.positions[:, 2].min() > 0


def test_rain_gives_its_depth_over_its_area():
    world = wet_world((water := Fluid(0.01), fluid.Rain((0, 0, 1), (0.5, 0.4, 1.2), rate=0.02, stop=0.25)))
    world.run(seconds=0.4)
    assert world.history(1)["mass"][-1] == pytest.approx(1000 * 0.02 * 0.2 * 0.25, rel=0.01)
    assert water.positions[:, :2].mean(axis=0) == pytest.approx([0.25, 0.2], abs=0.02)


def sheet_flow(soil, *more, frames=3):
    """A layer slides over level ground, and does not slow."""
    ground = ec.HeightfieldCollider(np.zeros((7, 7)), (0.12, 0.12))
    water = Fluid.block((0, 0, 0), (0.12, 0.12, 0.06), 0.02, velocities=(1, 0, 0))
    world = wet_world(water, (ground, soil, *more), fluid.Periodic((0, 0, 0), (0.12, 0.12, 1), "xy"))
    world.run(frames)
    return world, ground


def test_soil_is_lifted_at_the_stated_rate_and_only_above_the_critical_stress():
    world, _ = sheet_flow(fluid.Erodible(critical_stress=2, erodibility=0.1, hardness=4, roughness=0.005))
    assert world.history(2)["cut"][-1] == pytest.approx(0.1 * (5 - 2) / 4 * 0.12**2 * 0.05, rel=0.03)
    assert not sheet_flow(fluid.Erodible(critical_stress=5.5, roughness=0.005))[1].heights.any()


def defect(reason):
    return pytest.mark.xfail(strict=True, raises=AssertionError, reason=reason)


@pytest.mark.parametrize(
    ("method", "frames"),
    [
        ("triangles", 3),
        ("forces", 1),
        ("layer", 3),
        pytest.param("forces", 3, marks=defect("the wall pushes the water a spacing off the bed")),
    ],
)
def test_every_kind_of_wall_erodes_at_the_stated_rate(method, frames):
    soil = fluid.Erodible(critical_stress=0.01, erodibility=0.1, roughness=0.005)
    world, _ = sheet_flow(soil, fluid.Wall(method=method), frames=frames)
    stress = 0.005 * 1000 * 1**2
    assert world.history(2)["cut"][-1] == pytest.approx(0.1 * (stress - 0.01) * 0.12**2 * frames / 60, rel=0.03)


def test_ground_that_moves_is_cut_under_the_water():
    ground, soil = ec.HeightfieldCollider(np.zeros((21, 21)), (0.4, 0.4), (-0.2, -0.2, 0)), fluid.Erodible()
    slide = ec.Motion([(0, (-0.2, -0.2, 0)), (1, (-0.2, 2.8, 0))])
    wet_world(
        Fluid.block((-0.04, -0.04, 0), (0.04, 0.04, 0.02), 0.02, velocities=(1, 3, 0)), (ground, soil, slide)
    ).run(3)
    assert np.average(np.linspace(-0.2, 0.2, 21), weights=soil.change.sum(axis=1)) == pytest.approx(0, abs=0.002)


def test_hard_ground_stands_and_bedrock_stops_the_cut():
    hardness = np.where(np.arange(7)[:, None] < 3, np.full((7, 7), 1e9), 1.0)
    _, ground = sheet_flow(soil := fluid.Erodible(erodibility=5, hardness=hardness, depth=0.001), frames=20)
    assert ground.heights[:3].min() > -1e-9 and ground.heights[3:] == pytest.approx(-0.001, rel=0.05)
    assert ground.heights.min() >= -0.001 - 1e-12 and soil.change == pytest.approx(ground.heights)


def same_mud(one, other):
    heights = [world.get_component(ec.HeightfieldCollider)[0][1].heights for world in (one, other)]
    return (
        np.array_equal(*heights)
        and same_columns(one.stores["water"], other.stores["water"])
        and all(same_columns(one.history(name), other.history(name)) for name in ("water", "ground"))
    )


def test_replay_resume_and_threads_give_the_same_bits(tmp_path):
    world, shared = (ec.load_scene(DATA / "muddy.toml") for _ in range(2))
    world.threads, shared.threads = 1, 3
    world.run(5)
    ec.save_checkpoint(world, tmp_path / "mud.npz")
    saved, loaded = world.snapshot(), ec.load_checkpoint(tmp_path / "mud.npz")
    for each, frames in ((world, 7), (loaded, 7), (shared, 12)):
        each.run(frames)
    assert world.history("water")["sediment_out"][-1] > 0
    assert same_mud(world, loaded) and same_mud(world, shared)
    world.restore(saved)
    world.run(7)
    assert same_mud(world, shared)
    world.reset(seed=0)
    world.run(12)
    assert same_mud(world, shared)


def test_a_wet_run_of_format_1_opens_whole_resumes_and_exports_its_sediment(tmp_path):
    folder = shutil.copytree(DATA / "muddy_v1", tmp_path / "run")
    stored, fresh = ec.load_checkpoint(folder / "checkpoint.npz"), ec.load_scene(folder / "scene.toml")
    fresh.run(stored.frame)
    shapes = [
        [(e, type(c), sorted(vars(c).keys() - {"_found", "_turn", "_claimed_by"})) for e, c in w.get_component(object)]
        for w in (stored, fresh)
    ]
    solvers_own = {"warm_smooth", "warm_rough", "warm_unborne"}  # which they add as they need them
    assert shapes[0] == shapes[1] and set(stored.stores["water"]) == set(fresh.stores["water"]) - solvers_own
    cli("run", DATA / "muddy.toml", "--out", folder, "--frames", 5, "--resume")
    run = ec.open_run(folder)
    water, ground = run.history("water"), run.history("ground")
    assert water["sediment"][0] > 0 and len(water["sediment"]) == 5
    assert water["sediment"] + water["sediment_out"] == pytest.approx(ground["cut"] - ground["fill"], rel=1e-9)
    run.export(tmp_path / "mud.pvd")
    particles = meshio.read(tmp_path / "mud_water_000005.vtu")
    assert particles.point_data["sediment"].sum() == pytest.approx(water["sediment"][-1], rel=1e-5)
    if not HAS_USD:
        pytest.skip("the rest needs usd-core, which has no build for this Python")
    from pxr import Usd, UsdGeom

    stage = Usd.Stage.Open(str(run.export(tmp_path / "mud.usd")[0]))
    assert max(UsdGeom.PrimvarsAPI(stage.GetPrimAtPath("/Scene/water")).GetPrimvar("sediment").Get(5)) > 0
    heights = [np.array(UsdGeom.Mesh(stage.GetPrimAtPath("/Scene/ground")).GetPointsAttr().Get(k)) for k in (0, 5)]
    drawn = ec.plot.terrain(run, change=True).collections[0].get_array()
    assert drawn.min() < 0 and drawn.ravel().data == pytest.approx((heights[1] - heights[0])[:, 2], abs=1e-7)


def test_a_run_with_no_cloth_is_plotted_by_its_energy(tmp_path):
    ec.record_run(sheet_flow(fluid.Erodible())[0], tmp_path / "run", frames=2)
    assert "kinetic_energy.png" in cli("plot", "run", cwd=tmp_path)


@pytest.mark.parametrize(("name", "error"), [("hill.npy", 0), ("hill.png", 1.1 / 65535), ("HILL.NPY", 0)])
def test_heights_come_back_from_a_file(name, error, tmp_path):
    ec.HeightfieldCollider(RAMP, (3, 2)).save(tmp_path / name)
    assert ec.HeightfieldCollider.from_file(tmp_path / name, (3, 2)).heights == pytest.approx(RAMP, abs=error)


@pytest.mark.parametrize("suffix", [".obj", ".ply", ".stl"])
def test_ground_is_saved_as_a_mesh_that_faces_up(suffix, tmp_path):
    ec.HeightfieldCollider(RAMP, (3, 2), (1, 1, 1)).save(path := tmp_path / f"hill{suffix}")
    mesh = trimesh.load_mesh(path)
    assert mesh.bounds == pytest.approx(np.array([[1, 1, 0.8], [4, 3, 2]]), abs=1e-6)
    assert len(mesh.faces) == 12 and (mesh.face_normals[:, 2] > 0).all()


@pytest.mark.parametrize(("dtype", "mode"), [(np.uint8, "L"), (np.uint8, "RGB"), (np.uint16, "I;16")])
def test_white_is_the_height_and_the_top_of_an_image_is_far(dtype, mode, tmp_path):
    white = np.iinfo(dtype).max
    Image.fromarray(np.array([[white, 0], [0, white // 5]], dtype)).convert(mode).save(tmp_path / "hill.png")
    scene = '[entities.hill]\nheightfield_collider = { file = "hill.png", size = [1, 1], height = 2 }'
    (tmp_path / "scene.toml").write_text(scene)
    ground = ec.load_scene(tmp_path / "scene.toml").component_for_entity(1, ec.HeightfieldCollider)
    assert ground.heights == pytest.approx(np.array([[0, 0.4], [2, 0]]))


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("hill.npy", np.where(RAMP > 0.5, np.nan, RAMP), "finite"),
        ("hill.npy", RAMP[:1], "2"),
        ("hill.npy", RAMP[0], "shape"),
        ("hill.npy", RAMP.astype(str), "numbers"),
        ("hill.png", np.zeros((1, 5), np.uint8), "2"),
        ("hill.png", np.full((3, 3, 3), (9, 9, 200), np.uint8), "colour"),
        ("hill.png", np.full((3, 3, 4), 9, np.uint8), "transparency"),
    ],
)
def test_bad_heights_are_refused_by_name(name, values, message, tmp_path):
    np.save(tmp_path / name, values) if "npy" in name else Image.fromarray(values).save(tmp_path / name)
    with pytest.raises(ValueError, match=f"{name}: .*{message}"):
        ec.HeightfieldCollider.from_file(tmp_path / name, (1, 1), 1)


def ramp():
    return ec.HeightfieldCollider(RAMP, (1, 1), (0, 0, -2))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ec.HeightfieldCollider([[0, np.nan], [0, 0]], (1, 1)), "finite"),
        (lambda: ec.HeightfieldCollider([[0, 1, 2]], (1, 1)), "2"),
        (lambda: (ec.PlaneCollider(), fluid.Erodible()), "needs a HeightfieldCollider"),
        (lambda: (ramp(), fluid.Erodible(hardness=np.ones((2, 2)))), r"heights' shape, \(3, 4\)"),
        (lambda: (ramp(), fluid.Erodible(hardness=RAMP)), "hardness must be"),
        (lambda: (ramp(), fluid.Wall(method="layers")), "layer"),
        (lambda: (ec.SphereCollider((0, 0, -2), 1), fluid.Wall(method="layer")), "no triangles"),
        (lambda: (ec.Cloth.grid(2, 2), fluid.Wall(method="layer")), "needs a box, mesh or heightfield"),
        (lambda: fountain.dome(1, (0, 0, -0.03)), "start inside"),
    ],
)
def test_bad_ground_gets_a_clear_error(make, message):
    with pytest.raises(ValueError, match=message):
        wet_world(Fluid.block((0, 0, 0.1), (0.04, 0.04, 0.14), 0.02), make()).step()
