"""Colliders, rigid bodies, and cloth against cloth."""

import gc
import itertools
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ecs_cloth as ec
from components.torus import TorusCollider
from ecs_cloth.geometry.boxes import overlapping
from validation import contact, layers
from validation.common import G, scene
from validation.contact import ground, level
from validation.crossings import crossings, merged

from .helpers import check, system


def test_the_crossing_test_sees_a_crossing_and_no_touch():
    flat, face = np.array([(0, 0, 0), (4, 0, 0), (0, 4, 0)], float), np.array([[0, 1, 2]])
    for depth, expected in ((-1e-300, 2), (0, 0), (1e-300, 0)):
        spike = np.array([(1, 1, depth), (1, 2, 1), (2, 1, 1)])
        assert crossings(*merged((flat, face), (spike, face))) == expected


@pytest.mark.parametrize("kind", contact.GROUNDS)
def test_friction_and_weight_on_every_kind_of_ground(kind):
    check(contact.incline(kind, seconds=1))


@pytest.mark.parametrize("kind", contact.GROUNDS)
def test_every_kind_of_ground_stops_a_fast_cloth_and_carries_it_when_moved(material, kind):
    world, _ = scene(cloth := level(4, 0.3, 0.3), made := material(), ec.Drag(0))
    made.damping, cloth.velocities = 1, (0, 0, -20)
    start = np.array((floor := ground(kind, 1.0)).get_pivot())
    world.create_entity(floor, ec.Motion(lambda t: start + np.array([0.2 * t, 0, 0])))
    world.run(seconds=0.5)
    assert -1e-6 < cloth.positions[:, 2].min() <= cloth.positions[:, 2].max() < 0.01
    np.testing.assert_allclose(cloth.velocities[:, 0], 0.2, rtol=0.02)


@pytest.mark.parametrize(
    "case",
    [
        contact.capstan,
        contact.thin_bar,
        contact.dragged,
        contact.wrapped,
        lambda: contact.pinched(seconds=1),
        contact.hammock,
        lambda: layers.pile(n=10, drag=4),
        lambda: layers.crumple(n=14, drag=4),
        lambda: layers.tangled(n=14),
    ],
    ids=["capstan", "thin bar", "dragged", "wrapped", "pinched", "hammock", "pile", "crumple", "tangled"],
)
def test_a_small_version_of_a_validation_case(case):
    check(case())


@pytest.mark.parametrize("kind", contact.PROJECTILES)
def test_nothing_gets_through_an_untearable_sheet(kind):
    check(contact.projectile(kind, n=16))


@pytest.mark.parametrize("other", contact.MISSILES)
def test_a_collision_keeps_momentum(other):
    check(contact.collision(other, n=8))


def test_springs_hang_on_a_thin_bar_too():
    world, _ = scene(cloth := level(4, 60, 10), ec.Springs(0.2), gravity=(0, 0, -60))
    world.create_entity(bar := ec.CapsuleCollider((0, -99, 0), (0, 99, 0), 0.1))
    world.run(400)
    assert cloth.positions[:, 2].max() > -10
    assert bar.force[2] == pytest.approx(-16 * 0.2 * 60, rel=0.05)


def test_a_spike_between_particles_holds_a_face():
    world, _ = scene(cloth := level(2, height=0.01), ec.Pins("left"), ec.Drag(5))
    spike = [(0.2, 0.1, 0), (0.19, 0.1, -1), (0.21, 0.11, -1), (0.21, 0.09, -1)]
    world.create_entity(ec.MeshCollider(spike, [(0, 1, 2), (0, 2, 3), (0, 3, 1)]))
    world.run(seconds=1)
    assert crossings(*merged((cloth.positions, cloth.faces), (np.array(spike), np.array([(0, 1, 2)])))) == 0
    assert cloth.positions[3, 2] > 0


def test_a_hollow_box_keeps_cloth_in_and_a_solid_one_lifts_it_out():
    world, _ = scene(thrown := level(5, 0.2), gravity=(3, 0, -G))
    thrown.velocities = (25, 10, 0)
    world.create_entity(ec.BoxCollider((0, 0, 0), (1, 1, 1), inside=True))
    for _ in range(30):
        world.step()
        assert np.abs(thrown.positions).max() < 0.5
    world, _ = scene(sunk := level(5, 0.2, -0.1))
    world.create_entity(ground("box"))
    world.run(10)
    assert 0 < sunk.positions[:, 2].min() <= sunk.positions[:, 2].max() < 0.005


def test_a_deforming_mesh_lifts_cloth():
    world, _ = scene(cloth := level(5, 0.2, 0.01, at=(2, 0)), ec.Fabric(friction=2))
    world.create_entity(ramp := ground("mesh"))
    world.step()
    for _ in range(30):
        ramp.vertices[1:3, 2] += 0.02
        world.step()
    assert cloth.positions[:, 2].mean() == pytest.approx(0.6 * 6 / 8, abs=0.01)


def test_a_heightfields_rows_run_along_y():
    slope = ec.HeightfieldCollider([[0, 0, 0], [1, 1, 1]], (4, 1), origin=(10, 0, 5))
    distances, normals = slope.distance(np.array([(13, 0.5, 6.5), (0, 0, 0)]))
    np.testing.assert_allclose(distances, [0.5**0.5, np.inf])
    np.testing.assert_allclose(normals[0], [0, -(0.5**0.5), 0.5**0.5])


def test_a_motion_turns_a_users_shape():
    world, _ = scene(cloth := level(3, 0.02, 0.6), ec.Drag(3))
    upright = ec.Motion(rotation=[(0, (np.pi / 2, 0, 0))])
    world.create_entity(TorusCollider((0, 0, 0), 0.4, 0.1, friction=2), upright)
    world.run(seconds=1)
    assert cloth.positions[4, 2] == pytest.approx(0.5, abs=0.002)


@pytest.mark.parametrize(
    ("shape", "height"),
    [
        (lambda: ec.SphereCollider((0, 0, 0.5), 0.1), 0.1),
        (lambda: ec.BoxCollider((0, 0, 0.5), (0.4, 0.3, 0.1), rotation=(0.2, 0.3, 0)), 0.05),
        (lambda: ec.CapsuleCollider((0, 0, 0.5), (0.3, 0, 0.6), 0.05), 0.05),
    ],
)
@pytest.mark.parametrize("kind", ["plane", "box"])
def test_a_rigid_body_falls_and_lies_down(shape, height, kind):
    world, body = ec.World(), ec.RigidBody(2)
    world.create_entity(solid := shape(), body)
    world.create_entity(floor := ground(kind))
    world.run(seconds=0.2)
    assert body.velocity[2] == pytest.approx(-G * 0.2)
    world.run(seconds=2)
    assert solid.get_pivot()[2] == pytest.approx(height, abs=0.002)
    assert floor.force[2] == pytest.approx(-2 * G, rel=0.01)


def test_a_ball_rolls_downhill_at_five_sevenths_of_the_pull():
    world, body = ec.World(gravity=(1, 0, -G)), ec.RigidBody()
    world.create_entity(ec.SphereCollider((0, 0, 0.1), 0.1), body)
    world.create_entity(ec.PlaneCollider())
    world.run(seconds=1)
    assert (body.velocity[0], body.angular_velocity[1]) == pytest.approx((5 / 7, 50 / 7), rel=0.01)


def test_fresh_lips_do_not_fling_each_other_apart():
    world, _ = scene(cloth := level(10), ec.SelfCollision(), ec.Fabric(thickness=0.15), gravity=(0, 0, 0))
    cloth.cut_plane((0, 0, 0), (1, 0.3, 0))
    world.run(10)
    assert np.abs(cloth.velocities).max() < 1e-9


def test_sheets_lie_their_thickness_apart_and_grip_by_their_friction():
    def thick(friction):
        return ec.Fabric(thickness=0.02, friction=friction)

    world, _ = scene(level(6, 0.5), thick(0.1), ec.Pins(np.arange(36)))
    world.create_entity(upper := level(4, 0.15, 0.03, at=(-0.1, 0)), thick(0.9))
    world.run(seconds=0.3)
    np.testing.assert_allclose(upper.positions[:, 2], 0.02, rtol=0.01)
    world.gravity = (4, 0, -G)
    world.run(seconds=0.3)
    assert upper.velocities[:, 0].mean() == pytest.approx((4 - 0.3 * G) * 0.3, rel=0.05)


def test_cloths_far_apart_take_no_more_substeps_than_one():
    world = ec.World()
    for x in (0, 3):
        world.create_entity(level(8, at=(x, 0)), ec.Pins("top"))
    world.create_entity(ec.BoxCollider((9, 0, 0), (1, 1, 1)))
    assert world.profile(5).substeps == 5


def test_contact_replays_to_the_bit_on_one_thread_and_two():
    def replay(threads):
        world = ec.World(threads=threads)
        for layer in range(2):
            world.create_entity(level(10 + layer, 0.5, 0.12 + 0.02 * layer), ec.SelfCollision(), ec.Tearing(0.01))
        world.create_entity(ec.BoxCollider((0, 0, 0.05), (0.2, 0.2, 0.1)), ec.PlaneCollider())
        world.create_entity(ball := ec.SphereCollider((0.03, 0, 0.22), 0.05), ec.RigidBody(0.3))
        world.add_system(system(100, lambda world, _: world.record("force", ball.force[2])))
        world.run(10)
        saved, paths = world.snapshot(), []
        for _ in range(2):
            world.run(8)
            paths.append(world.particles.position.tobytes() + world.history()["force"].tobytes())
            world.restore(saved)
        assert world.history()["force"].max() > 0
        return paths

    assert len({*replay(1), *replay(2)}) == 1


class Shapeless(ec.Collider):
    pass


@pytest.mark.parametrize(
    ("components", "cause"),
    [
        (lambda: [ec.CapsuleCollider((0, 0, 0), (1, 0, 0), 0)], "radius"),
        (lambda: [ec.BoxCollider((0, 0, 0), (1, 0, 1))], "size"),
        (lambda: [ec.BoxCollider((0, 0, 0), (1, 1, 1), 2 * np.eye(3))], "rotation"),
        (lambda: [ec.MeshCollider([], [])], "vertices is empty"),
        (lambda: [ec.MeshCollider(np.eye(3), [(0, 1, 3)])], "index 3"),
        (lambda: [ec.HeightfieldCollider([[0, 1]], (1, 1))], "2 rows"),
        (lambda: [ec.HeightfieldCollider([[0, 1], [np.nan, 0]], (1, 1))], "heights"),
        (lambda: [Shapeless()], "must define distance"),
        (lambda: [ec.RigidBody(), ec.PlaneCollider()], "sphere, box or capsule"),
        (lambda: [ec.RigidBody(0)], "mass"),
        (lambda: [ec.Motion([(0, (0, 0, 0))])], "no collider, grip or blade"),
    ],
)
def test_bad_input_gets_a_clear_error(components, cause):
    world = ec.World()
    with pytest.raises((ValueError, TypeError), match=cause):
        world.create_entity(*components())
        world.step()


def test_a_sheet_that_is_struck_meets_the_next_in_the_same_frame():
    world, sheets = ec.World(gravity=(0, 0, 0)), [level(8, 0.4, height) for height in (0, -0.1)]
    for cloth in sheets:
        world.create_entity(cloth)
    world.create_entity(ec.BoxCollider((0, 0, 0.1), (0.2, 0.2, 0.02)), ec.RigidBody(5, (0, 0, -20)))
    world.step()
    assert sheets[1].positions[27, 2] < sheets[0].positions[27, 2] < -0.15
    own = sum(crossings(cloth.positions, cloth.faces) for cloth in sheets)  # neither has SelfCollision
    assert crossings(*merged(*((cloth.positions, cloth.faces) for cloth in sheets))) - own == 0


@pytest.mark.parametrize(("kind", "mass"), [("plane", 1), ("plane", 20), ("box", 1)])
def test_a_heavy_ball_comes_to_rest_on_a_cloth_on_the_floor(kind, mass):
    world, _ = scene(level(10, height=0.01))
    world.create_entity(floor := ground(kind))
    world.create_entity(ball := ec.SphereCollider((0.01, 0.02, 0.12), 0.1), ec.RigidBody(mass))
    assert max(world.step() or ball.center[2] for _ in range(60)) < 0.12
    assert floor.force[2] == pytest.approx(-(mass + 0.15) * G, rel=0.02)


@pytest.mark.parametrize("kind", ["plane", "box", "heightfield", "mesh"])
@pytest.mark.parametrize("sunk", [0, 0.01])
def test_what_is_put_exactly_on_the_ground_stays_on_it(kind, sunk):
    sunk *= kind != "mesh"  # which has no inside
    world, _ = scene(cloth := level(5, 0.3, -sunk, at=(1, 0.1)))
    world.create_entity(floor := ground(kind), ec.Motion(lambda t: start + np.array([0, 0, 0.1 * t])))
    start, boxes = floor.get_pivot().copy(), [ec.BoxCollider((0.3, 0.1, z - sunk), (0.2, 0.2, 0.2)) for z in (0.1, 0.3)]
    for box in boxes:
        world.create_entity(box, ec.RigidBody())
    assert max(world.step() or cloth.positions[:, 2].max() for _ in range(30)) < 0.06
    assert cloth.positions[:, 2].min() >= 0.05
    np.testing.assert_allclose([box.center for box in boxes], [(0.3, 0.1, 0.15), (0.3, 0.1, 0.35)], atol=0.003)


def test_a_grip_on_a_pad_within_the_skin_reports_the_weight():
    world, _ = scene(cloth := level(8), ec.Drag(8))
    world.create_entity(pad := ec.SphereCollider((0.5, 0.5, 0.051), 0.05), grip := ec.Grip((0.5, 0.5, 0), 0.06))
    world.run(seconds=3)
    assert grip.force[2] + pad.force[2] == pytest.approx(-cloth.masses.sum() * G, rel=0.05)
    assert np.linalg.norm(pad.force) < 2 * cloth.masses.sum() * G


@pytest.mark.parametrize("mass", [10, 100])
def test_a_heavy_cube_stays_on_a_light_one(mass):
    check(contact.stack(mass, seconds=5))


@given(st.lists(st.lists(st.integers(-4, 4), min_size=6, max_size=6), max_size=30))
def test_the_boxes_that_overlap_are_all_found_once(numbers):
    boxes = np.sort(np.reshape(numbers, (-1, 2, 3)).astype(float), axis=1)
    boxes[::7, 0], boxes[::5, 1] = -np.inf, np.inf
    pairs = itertools.combinations(range(len(boxes)), 2)
    expected = [[a, b] for a, b in pairs if (boxes[[a, b], 0].max(axis=0) <= boxes[[a, b], 1].min(axis=0)).all()]
    assert sorted(overlapping(boxes).tolist()) == expected


def test_bodies_that_are_put_inside_each_other_are_lifted_into_a_stack():
    world, balls = ec.World(), [ec.SphereCollider((0, 0, z), 0.1) for z in (0.02, 0.15, 0.36, 0.5)]
    world.create_entity(ec.PlaneCollider())
    for ball in balls:
        world.create_entity(ball, ec.RigidBody())
    world.step()
    assert [ball.center[2] for ball in balls] == pytest.approx([0.1, 0.3, 0.5, 0.7], abs=0.003)


def test_ten_times_the_bodies_take_no_more_than_ten_times_the_python():
    def calls(count):
        world, seen = ec.World(threads=1), []
        world.create_entity(ec.PlaneCollider())
        for k in range(count):
            world.create_entity(ec.SphereCollider((k % 10, k // 10, 0.1), 0.1), ec.RigidBody())
        world.run(2)
        gc.collect()  # or the finalisers of earlier tests' objects may be counted
        sys.setprofile(lambda *_: seen.append(0))
        world.step()
        sys.setprofile(None)
        return len(seen)

    assert calls(100) <= 10 * calls(10)


@pytest.mark.parametrize("kind", ["box", "ball"])
def test_a_body_that_is_squeezed_stays_put_and_drops_when_it_is_let_go(kind):
    world, reach = ec.World(gravity=(0, 0, 0)), 0.2002 if kind == "box" else 0.198
    shape = ec.BoxCollider((0, 0, 0), (0.2, 0.2, 0.2)) if kind == "box" else ec.SphereCollider((0, 0, 0), 0.1)
    world.create_entity(shape, body := ec.RigidBody())
    for side in (-1, 1):
        path = [(time, (side * x, 0, 0)) for time, x in ((0, 0.22), (0.3, reach), (2, reach), (2.1, 0.3))]
        world.create_entity(ec.BoxCollider(path[0][1], (0.2, 0.3, 0.3)), ec.Motion(path))
    world.run(seconds=1)
    world.gravity, start = (0, 0, -G), shape.center.copy()
    world.run(seconds=1)
    assert shape.center == pytest.approx(start, abs=1e-4)
    world.run(seconds=0.5)
    assert body.velocity == pytest.approx((0, 0, -G / 2), abs=0.1)
