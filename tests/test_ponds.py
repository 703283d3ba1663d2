"""Shallow water."""

import copy
import pickle

import meshio
import numpy as np
import pytest
import trimesh

import ecs_cloth as ec
from ecs_cloth import fluid, soft
from ecs_cloth.fluid import ShallowWater
from tests.helpers import HAS_USD, check, cli
from validation import ponds as cases
from validation.common import G
from validation.ponds import flat
from validation.water import mean_over, wet_world

SCENE = """
[world]
frames = 10
[entities.pond]
shallow_water = { level = 0.25, spacing = 0.05, current = [0, 0.2], color = "teal" }
heightfield_collider = { heights = [[0, 0, 0.4], [0, 0, 0.4]], size = [2, 1] }
[entities.crate]
box_collider = { center = [0.4, 0.5, 0.3], size = [0.3, 0.2, 0.2], rotation = [0.2, 0.1, 0.5] }
rigid_body = { mass = 6, velocity = [1, 0, 0] }
[entities.sheet]
cloth = { grid = [4, 4], size = [0.2, 0.2], origin = [0.9, 0.1, 0.25], v = [0, 1, 0] }
"""


@pytest.mark.parametrize("case", [lambda: cases.still_pond(2), cases.ritter, cases.floating, cases.towed_sheet])
def test_validation(case):
    check(case())


def test_a_bore_runs_at_stokers_speed():
    world, pond = flat((20, 0.2), 0.2, 0.05, roughness=0, dt=0.1)
    pond.depths[:, :200] = 1
    world.run(seconds=2)
    middle = 0.507871  # the root of 2 (sqrt(g) - sqrt(g h)) = (h - 0.2) sqrt(g (h + 0.2) / (0.4 h))
    front = pond.centers[0, (pond.depths[0] > (middle + 0.2) / 2).sum(), 0]
    assert (front - 10) / 2 == pytest.approx(np.sqrt(G * middle * (middle + 0.2) / 0.4), rel=0.01)
    assert pond.depths[0, 260] == pytest.approx(middle, rel=0.01)


@pytest.mark.parametrize("axis", range(2))
def test_a_tank_sloshes_at_merians_period_in_cells_that_are_not_square(axis):
    pond = ShallowWater(0.1)
    world = wet_world((ec.HeightfieldCollider(np.zeros((41, 31)), (2, 2)), pond))
    pond.depths += 1e-4 * (wave := np.cos(np.pi * pond.centers[..., axis] / 2))
    world.run(seconds=4 / np.sqrt(G * 0.1))
    assert 2 * ((pond.depths - 0.1) * wave).mean() == pytest.approx(1e-4, rel=0.01)


def test_a_current_slows_by_mannings_law_and_what_flows_in_is_counted():
    world, pond = flat((40, 1), 0.1, 0.25, current=(1, 0), roughness=0.03, dt=0.05)
    volume = pond.volume
    world.run(seconds=2)
    assert pond.velocities[2, 80, 0] == pytest.approx(1 / (1 + 2 * G * 0.03**2 / 0.1 ** (4 / 3)), rel=0.01)
    assert pond.volume - volume == pytest.approx(world.history(1)["inflow"][-1], abs=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_a_flood_over_rough_ground_keeps_its_volume_and_loses_energy(seed):
    heights = np.random.default_rng(seed).random((12, 12)) * 0.3
    pond = ShallowWater(0.6, 0.05, lower=(0, 0), upper=(0.7, 1.1))
    world = wet_world((ground := ec.HeightfieldCollider(heights, (2, 2)), pond))
    beds, volume = pond.levels - pond.depths, pond.volume

    def energy():
        return (pond.depths * (G * (beds + pond.depths / 2) + np.square(pond.velocities).sum(axis=2) / 2)).sum()

    start = energy()
    assert max(world.run(10) or energy() for _ in range(12)) < start and pond.depths.min() >= 0
    ground.heights = heights / 2
    world.run(10)
    assert pond.volume == pytest.approx(volume, rel=1e-12)


@pytest.mark.parametrize("kind", ["box", "mesh", "plane"])
def test_a_wall_holds_water_back_with_its_hydrostatic_force(kind):
    box = trimesh.creation.box(bounds=[(1, -1, 0), (1.2, 2, 1)])
    wall = {
        "box": ec.BoxCollider((1.1, 0.5, 0.5), (0.2, 3, 1)),
        "mesh": ec.MeshCollider(box.vertices, box.faces),
        "plane": ec.PlaneCollider((1, 0, 0), (-1, 0, 0)),
    }[kind]
    world, pond = flat((2, 1), 0.3, 0.05, wall, lower=(0, 0), upper=(1.1, 1))
    world.run(seconds=1)
    assert not pond.depths[:, 20:].any() and wall.force == pytest.approx((500 * G * 0.3**2, 0, 0), abs=1e-6)


def test_a_body_that_is_pushed_off_gives_its_momentum_to_the_water():
    body = ec.RigidBody(12, velocity=(1, 0, 0))
    world, pond = flat((8, 8), 0.3, 0.05, (ec.BoxCollider((4, 4, 0.3), (0.4, 0.3, 0.2)), body), roughness=0)
    world.run(seconds=1)
    momentum = 1000 * (pond.depths * pond.velocities[..., 0]).sum() * 0.05**2
    assert body.velocity[0] < 0.6 and momentum == pytest.approx(12 * (1 - body.velocity[0]), rel=0.1)


def test_what_is_denser_than_water_sinks_and_what_is_far_lighter_lies_calm():
    stone, ball = ec.SphereCollider((0.4, 0.5, 0.4), 0.1), ec.SphereCollider((1, 0.5, 0.6), 0.15)
    mail = ec.Cloth.grid(4, 4, (0.2, 0.2), (1.4, 0.2, 0.32), v=(0, 1, 0))
    jelly = soft.Tetrahedra.box((1.3, 0.6, 0.3), (1.6, 0.9, 0.4), 0.025)
    things = (stone, ec.RigidBody(10)), (ball, ec.RigidBody(0.1)), (mail, ec.Fabric(5, 300, thickness=0.001))
    world, pond = flat((2, 1), 0.3, 0.05, *things, (jelly, soft.NeoHookean(1e4, 0.3, 500)), roughness=0.05)
    world.run(seconds=3)
    level, height, middle = mean_over(
        world, 60, lambda: (pond.levels.mean(), ball.center[2], jelly.positions[:, 2].mean())
    )
    assert stone.center[2] == pytest.approx(0.1, abs=0.002) and mail.positions[:, 2].max() < 0.005
    assert level + 0.15 - height == pytest.approx(np.sqrt(1e-4 / (np.pi * 0.15)), rel=0.15)
    assert middle == pytest.approx(level, abs=0.005)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: wet_world(ShallowWater(1)).step(), "ShallowWater has no bed"),
        (lambda: ShallowWater(np.nan), "level must be"),
        (lambda: ShallowWater(1, lower=(0, 0)), "lower and upper must be"),
        (lambda: flat((1, 1), 1, 1e-6)[0].step(), "over the limit"),
        (lambda: setattr(flat((1, 1), 1, 0.1)[1], "depths", -1), "depths must not be negative"),
        (lambda: flat((1, 1), 1, 0.1, (ec.Cloth.grid(2, 2), ec.Springs()))[0].step(), "Springs has no units"),
        (lambda: wet_world((cases.island_bed(), ShallowWater(1)), gravity=(1, 0, -9)).step(), "straight down"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_scene_resumes_to_the_bit_and_is_drawn_and_exported(tmp_path):
    (path := tmp_path / "scene.toml").write_text(SCENE)
    (world := ec.load_scene(path)).run(5)
    ec.save_checkpoint(world, tmp_path / "saved.npz")
    twins = ec.load_checkpoint(tmp_path / "saved.npz"), copy.deepcopy(world), pickle.loads(pickle.dumps(world))
    snapshot = world.snapshot()
    world.run(5)
    ((_, pond),) = world.get_component(fluid.ShallowWater)
    depths, positions = pond.depths.copy(), world.particles.position.copy()
    world.restore(snapshot)
    for twin in (world, *twins):
        twin.run(5)
        assert np.array_equal(twin.component_for_entity(1, ShallowWater).depths, depths)
        assert np.array_equal(twin.particles.position, positions)
    cli("run", path, "--out", folder := tmp_path / "run")
    picture = ec.Camera((1.025, 0.825, 1), (1.025, 0.825, 0), size=(65, 65)).render(ec.open_run(folder))
    assert picture.depth[32, 32] == pytest.approx(1 - pond.levels[16, 20], abs=1e-3)
    assert picture.color[32, 32, 1] > picture.color[32, 32, 0] + 10
    for suffix in ("pvd", "glb", *["usda"] * HAS_USD):
        cli("export", folder, "--out", tmp_path / f"out.{suffix}", "--frame", 10)
    assert meshio.read(tmp_path / "out_pond_water_000010.vtu").points[17 * 42 + 21, 2] == pytest.approx(
        pond.levels[16, 20]
    )


def test_a_pier_that_comes_or_is_moved_raises_the_level_by_its_volume_and_no_storm():
    world, pond = flat((2, 2), 0.3, 0.05)
    world.run(frames=2)
    world.create_entity(pier := ec.BoxCollider((1, 1, 0.5), (0.4, 0.4, 1)))
    for place in ((1, 1, 0.5), (1.05, 1, 0.5)):
        pier.place(place)
        world.run(frames=10)
        assert pond.depths.max() == pytest.approx(1.2 / (4 - 0.16), rel=0.01)
        assert pond.volume == pytest.approx(1.2)


def test_an_edge_pulls_no_hull_out_and_what_is_buried_has_no_buoyancy():
    world, _ = flat((2, 2), 0.3, 0.05)
    world.create_entity(box := ec.BoxCollider((1.9, 1, 0.3), (0.3, 0.3, 0.2)))
    world.create_entity(ball := ec.SphereCollider((1, 1, -1), 0.2))
    world.run(frames=3)
    assert np.abs(box.force[:2]).max() < 0.01 * box.force[2]
    assert not ball.force.any()


def test_a_hull_floats_however_its_faces_are_wound():
    world, _ = flat((2, 2), 0.3, 0.05)
    box = trimesh.creation.box(bounds=[(0.8, 0.8, 0.2), (1.2, 1.2, 0.5)])
    faces = np.where(np.arange(12)[:, None] % 2, box.faces, box.faces[:, ::-1])
    world.create_entity(hull := ec.MeshCollider(box.vertices, faces))
    world.run(frames=2)
    assert hull.force[2] == pytest.approx(1000 * G * 0.4 * 0.4 * 0.1, rel=0.02)


@pytest.mark.parametrize(("x", "turn"), [(1, 0), (1.025, 0), (1, 0.2)])
def test_a_wall_thinner_than_a_cell_holds_water_back(x, turn):
    world, pond = flat((2, 1), 0.3, 0.05, lower=(0, 0), upper=(0.7, 1))
    world.create_entity(ec.BoxCollider((x, 0.5, 0.5), (0.01, 1.4, 1), rotation=(0, 0, turn)))
    world.run(seconds=1)
    assert not pond.depths[:, 26:].any()


def test_looking_at_a_pond_does_not_fill_it_for_good_and_its_levels_follow_its_depths():
    world = wet_world((ground := ec.HeightfieldCollider(np.zeros((2, 2)), (2, 2)), pond := ShallowWater(0.3, 0.05)))
    world.create_entity(ec.SphereCollider((1, 1, 0.3), 0.05))
    assert pond.volume == pytest.approx(1.2)
    ground.heights, pond.level = np.full((2, 2), -0.5), 0.31
    world.run(frames=2)
    pond.depths += 0.2
    assert pond.levels.mean() == pytest.approx(0.51, rel=1e-3)
    ground.size = (4, 4)
    with pytest.raises(ValueError, match="laid on ground of size"):
        world.run(frames=1)
