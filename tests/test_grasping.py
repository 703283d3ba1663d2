"""Driven fingers, placing, pinches, and cloth that has crossed something."""

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

import ecs_cloth as ec
from benchmarks.peers.contact_scenes import icosphere
from scenes import folding
from validation import grasping
from validation.common import irregular_cloth
from validation.crossings import crossings, merged

from .helpers import check


@pytest.mark.parametrize("case", [(2, 0.5, 2), (10, 0.2, 1), (10, 0.8, 2)])
def test_a_finger_stops_at_its_force_and_cloth_slips_by_coulombs_law(case):
    check(grasping.coulomb(*case))


def test_a_free_finger_keeps_to_its_path_and_a_weak_one_falls_behind():
    world, pads = ec.World(), [ec.BoxCollider((0, y, 0), (0.02, 0.04, 0.06)) for y in (0, 1)]
    for pad, force in zip(pads, (50, 0.1), strict=True):
        path = ec.Motion([(0, pad.center.copy()), (1, pad.center + np.array([2, 0, 0]))], lambda t: (0, 0, t))
        world.create_entity(pad, path, ec.RigidBody(0.1), ec.Drive(force))
    world.run(seconds=0.5)
    assert pads[0].center == pytest.approx([1, 0, 0], abs=1e-3)
    assert pads[1].center == pytest.approx([0.5 * 1 * 0.5**2, 1, 0], abs=2e-3)
    corner = pads[0].get_nodes()[0] - pads[0].center
    assert np.arctan2(corner[1], corner[0]) % np.pi == pytest.approx(np.arctan(2) + 0.5, abs=0.01)


@pytest.mark.parametrize("driven", [False, True])
def test_the_torque_is_that_of_the_weight_that_it_bears(driven):
    world, shelf = ec.World(), ec.BoxCollider((0, 0, 0), (1, 1, 0.1))
    parts = ec.Motion([(0, (0, 0, 0))]), ec.RigidBody(1), ec.Drive(20)
    world.create_entity(ec.Name("shelf"), shelf, *parts * driven)
    world.create_entity(cloth := ec.Cloth.grid(5, 5, (0.2, 0.2), (0.2, 0, 0.053), v=(0, 1, 0)), ec.Drag(10))
    world.run(seconds=0.5)
    weight = 9.81 * cloth.masses.sum()
    assert shelf.torque == pytest.approx([-0.1 * weight, 0.3 * weight, 0], abs=0.002 * weight)
    if driven:
        assert [world.history("shelf")[name][-1] for name in ("force_z", "torque_y")] == [
            shelf.force[2],
            shelf.torque[1],
        ]


def test_a_new_motion_does_not_take_a_stalled_finger_through_a_wall():
    world = ec.World()
    world.create_entity(ec.BoxCollider((0, 0, -0.01), (1, 1, 0.02)))
    path = ec.Motion([(0, (0, 0, 0.03)), (0.1, (0, 0, -0.2))])
    finger = world.create_entity(pad := ec.SphereCollider((0, 0, 0), 0.02), ec.RigidBody(0.05), path, ec.Drive(0.5))
    world.run(20)
    world.add_component(finger, ec.Motion([(0, (0, 0, -0.2))]))
    world.run(5)
    assert pad.center[2] == pytest.approx(0.02, abs=0.001) and pad.force[2] == pytest.approx(0.5, rel=0.1)


def test_a_drive_keeps_the_pose_that_its_motion_leaves_out():
    world, pad = ec.World(), ec.BoxCollider((0, 0, 0), (0.1, 0.2, 0.3))
    finger = world.create_entity(pad, ec.RigidBody(1), ec.Motion([(0, (0, 0, 0)), (0.1, (0.1, 0, 0))]), ec.Drive(200))
    pad.place(rotation=(0, 0, np.pi / 2))
    world.run(12)
    assert np.ptp(pad.get_nodes(), axis=0) == pytest.approx([0.2, 0.1, 0.3], abs=1e-4)
    world.add_component(finger, ec.Motion(rotation=[(0, (0, 0, 0))]))
    world.run(12)
    assert pad.center == pytest.approx([0.1, 0, 0], abs=1e-4) and pad.rotation == pytest.approx(np.eye(3), abs=1e-3)


def test_a_body_that_has_tumbled_is_placed_upright_and_at_rest():
    world = ec.World(gravity=(0, 0, 0))
    world.create_entity(box := ec.BoxCollider((0, 0, 0), (0.1, 0.2, 0.3)), ec.RigidBody(1, (1, 0, 0), (1, 2, 3)))
    world.run(20)
    box.place((0, 0, 0), (0, 0, 0))
    world.run(5)
    assert box.center == pytest.approx([0, 0, 0]) and box.rotation == pytest.approx(np.eye(3), abs=1e-9)


def test_cloth_comes_out_of_a_mirrored_piece_as_out_of_its_twin():
    (points, faces), world = icosphere(2), ec.World(gravity=(0, 0, 0))
    ball = 0.1 * points + np.array([0.15, 0, 0])
    world.create_entity(ec.MeshCollider(np.r_[ball, ball * (-1, 1, 1)], np.r_[faces, faces + len(points)]))
    world.create_entity(cloth := ec.Cloth.grid(25, 13, (0.6, 0.3), (-0.3, -0.15, 0.085), v=(0, 1, 0)), ec.Drag(5))
    world.run(30)
    assert not world.crossings() and cloth.positions[:, 2].min() > 0.05


def test_a_drive_needs_a_body_and_a_motion():
    world = ec.World()
    with pytest.raises(ValueError, match="a Drive needs a RigidBody and a Motion"):
        world.create_entity(ec.SphereCollider((0, 0, 0), 1), ec.Drive(1))
        world.step()


def test_a_pinch_goes_on_alike_from_a_checkpoint(tmp_path):
    world, *_ = grasping.held_strip(2, 0.5)
    ec.save_checkpoint(world, tmp_path / "saved.npz")
    twin = ec.load_checkpoint(tmp_path / "saved.npz")
    for each in (world, twin):
        each.run(3)
    assert np.array_equal(world.particles.position, twin.particles.position)


@pytest.mark.parametrize("rewind", ["reset", "restore"])
@pytest.mark.parametrize(
    "make",
    [
        lambda: ec.BoxCollider((0, 0.3, 0.1), (0.01, 0.025, 0.06)),
        lambda: ec.SphereCollider((0, 0.3, 0.1), 0.03),
        lambda: ec.CapsuleCollider((0, 0.3, 0.05), (0, 0.3, 0.15), 0.01),
        lambda: ec.MeshCollider([(0, 0.3, 0), (0.1, 0.3, 0), (0, 0.3, 0.1)], [(0, 1, 2)]),
    ],
)
def test_a_collider_is_placed_beyond_a_cloth_without_touching_it(rewind, make):
    world, cloth = ec.World(), ec.Cloth.grid(8, 8, size=(0.4, 0.4), origin=(-0.2, 0, 0.42))
    world.create_entity(cloth, ec.Pins("top"))
    world.create_entity(collider := make())
    world.run(3)
    saved = world.snapshot()
    world.reset() if rewind == "reset" else world.restore(saved)
    collider.place((0, -0.6, 0.1), rotation=(0, 1, 0))
    world.step()
    assert not cloth.positions[:, 1].any() and collider.get_nodes()[:, 1].max() < -0.2


@pytest.mark.parametrize("gap", [0, 0.0003, 0.001])
def test_a_pinched_fold_is_lifted_and_let_go(gap):
    check(grasping.pinched_fold(gap))


@pytest.mark.parametrize(("depth", "as_mesh"), [(0.003, True), (0.02, True), (0.003, False)])
def test_cloth_that_starts_a_little_inside_comes_out(depth, as_mesh):
    check(grasping.starts_inside(depth, as_mesh))


@pytest.mark.parametrize(("kind", "radius"), [("capsule", 0.005), ("capsule", 0.07), ("sphere", 0.07)])
def test_edges_and_faces_stay_out_of_round_colliders(kind, radius):
    check(grasping.edges_on(kind, radius))


@pytest.mark.parametrize("kind", ["box", "ball"])
def test_cloth_that_is_pressed_into_the_floor_is_whole_and_on_top_afterwards(kind):
    world, cloth = ec.World(), ec.Cloth.grid(11, 11, (0.2, 0.2), (-0.1, -0.1, 0.001), v=(0, 1, 0))
    world.create_entity(ec.BoxCollider((0, 0, -0.5), (1, 1, 1)))
    world.create_entity(cloth, ec.Fabric(), ec.Drag(5))
    press = ec.BoxCollider((0, 0, 0), (0.06,) * 3) if kind == "box" else ec.SphereCollider((0, 0, 0), 0.03)
    world.create_entity(
        press, ec.Motion([(t, (0, 0, z)) for t, z in ((0, 0.04), (0.2, 0.027), (0.4, 0.027), (0.6, 0.1))])
    )
    world.run(seconds=1)
    assert 0 < cloth.positions[:, 2].min() <= cloth.positions[:, 2].max() < 0.01
    assert world.history()["peak_strain"].max() < 0.2 and not world.crossings()


@given(st.integers(0, 1000))
def test_crossings_are_those_that_an_exact_test_finds(seed):
    random, world = np.random.default_rng(seed), ec.World()
    cloths = [irregular_cloth(5, 5, 1, 1, seed=seed + k) for k in range(2)]
    for cloth in cloths:
        world.create_entity(cloth)
        cloth.positions[:] += random.normal(0, 0.15, (25, 3))
    world.create_entity(wall := ec.MeshCollider(random.normal(0, 1, (3, 3)), [(0, 1, 2)]))
    exact = crossings(*merged(*((cloth.positions, cloth.faces) for cloth in cloths), (wall.vertices, wall.faces)))
    assert sum(map(len, world.crossings().values())) == exact


@pytest.mark.parametrize("depth", [0.005, 0.03])
def test_a_bump_that_starts_through_another_cloth_is_drawn_back(depth, tmp_path):
    world, flat = ec.World(gravity=(0, 0, 0)), ec.Cloth.grid(15, 15, (0.3, 0.3), (-0.15, -0.15, 0), v=(0, 1, 0))
    points = 0.93 * flat.positions
    points[:, 2] = 0.01 - (0.01 + depth) * np.exp(-(points**2).sum(axis=1) / 0.005)
    for cloth in (flat, bump := ec.Cloth.from_mesh(points, flat.faces)):
        world.create_entity(cloth, ec.Drag(5))
    world.run(2)
    assert world.crossings()
    ec.save_checkpoint(world, tmp_path / "saved.npz")
    twin = ec.load_checkpoint(tmp_path / "saved.npz")
    for each in (world, twin):
        each.run(25)
    assert crossings(*merged((flat.positions, flat.faces), (bump.positions, bump.faces))) == 0
    assert world.history()["peak_strain"].max() < 0.02
    assert np.array_equal(world.particles.position, twin.particles.position)


def test_cloths_that_are_pinned_through_each_other_are_told_of():
    world = ec.World()
    for name, v in (("level", (0, 1, 0)), ("upright", (0, 0, 1))):
        cloth = ec.Cloth.grid(3, 3, origin=np.multiply(v, -0.4) + 0.1 * v[1] * np.eye(3)[0], v=v)
        world.create_entity(ec.Name(name), cloth, ec.Pins(range(9)))
    with pytest.warns(ec.CrossingWarning, match=r"level passes through upright at \(.*could not be untangled"):
        world.run(seconds=1.2)


def test_what_cannot_be_untangled_is_told_of_with_its_place_and_counted():
    """A pinned sheet, with a pole through it."""
    world, cloth = ec.World(gravity=(0, 0, 0)), ec.Cloth.grid(6, 6, v=(0, 1, 0))
    sheet = world.create_entity(ec.Name("sheet"), cloth, ec.Pins(range(36)), ec.CountCrossings())
    pole = world.create_entity(
        ec.Name("pole"), ec.MeshCollider([(0.45, 0.3, -1), (0.451, 0.3, 1), (0.45, 0.301, 1)], [(0, 1, 2)])
    )
    with pytest.warns(ec.CrossingWarning, match=r"sheet passes through pole at \(0.45., 0.30., -?0.000\)"):
        world.run(seconds=1.2)
    ((entity, found),) = world.crossings().items()
    assert entity == pole and found["through"].tolist() == [sheet] * 2
    assert world.history()["crossings"][-1] == world.history("sheet")["crossings"][-1] == 2


def test_the_towel_is_folded_behind_gymnasiums_interface():
    check_env(env := folding.TowelFolding(), skip_render_check=True)
    assert folding.fold(env)[1]
    assert env.towel.positions[:, 0].max() < 0.04 and not env.world.crossings()
