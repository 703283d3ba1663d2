"""`Motion` and `Grip`."""

import numpy as np
import pytest

import ecs_cloth as ec
from validation.common import G, scene

from .helpers import frozen, sheet


def test_keyframes_are_joined_by_lines_and_held_at_the_ends():
    world, ball, seen = ec.World(dt=0.5), ec.SphereCollider((9, 9, 9), 1), []
    world.create_entity(ball, ec.Motion([(1, (0, 0, 0)), (2, (4, 0, 2))]))
    for _ in range(5):
        world.step()
        seen.append(ball.center.tolist())
    assert seen == [[0, 0, 0], [0, 0, 0], [2, 0, 1], [4, 0, 2], [4, 0, 2]]


def test_a_rotation_turns_about_the_middle_from_the_first_pose():
    world, bar, floor = ec.World(), ec.CapsuleCollider((1, 0, 0), (3, 0, 0), 0.1), ec.PlaneCollider()
    world.create_entity(bar, ec.Motion(lambda t: (0, 0, t), lambda t: (0, 0, t * np.pi / 2)))
    world.create_entity(floor, ec.Motion(rotation={0: (0, 0, 0), 1: (np.pi / 2, 0, 0)}))
    world.run(seconds=1)
    np.testing.assert_allclose([bar.a, bar.b, floor.normal], [(0, -1, 1), (0, 1, 1), (0, -1, 0)], atol=1e-12)


def test_a_turntable_carries_cloth_round_by_friction(material):
    made = material()
    made.damping = 1
    world, _ = scene(cloth := sheet(3, 3, 0.05, origin=(0.45, -0.05, 0), v=(0, 1, 0)), made)
    world.create_entity(ec.PlaneCollider(friction=5), ec.Motion(rotation=lambda t: (0, 0, t * np.pi / 4)))
    world.run(seconds=2)
    np.testing.assert_allclose(cloth.positions[4, :2], (0, 0.5), atol=0.02)


def test_a_spinning_bar_winds_cloth_over_itself_at_its_own_speed():
    cloth = ec.Cloth.grid(3, 3, size=(0.02, 0.02), origin=(-0.06, 0, 1), v=(0, 1, 0))
    world, _ = scene(cloth)
    world.create_entity(ec.CapsuleCollider((0, -1, 0), (0, 1, 0), 1, 2), ec.Motion(rotation=lambda t: (0, 0.1 * t, 0)))
    world.run(seconds=0.5)
    np.testing.assert_allclose(cloth.velocities[:, 0], 0.1, rtol=0.01)


def test_a_blade_cuts_from_the_start_of_its_path():
    world, _ = frozen(cloth := sheet(5, 5))
    path = ec.Motion([(0, (-1, 0, -2.5)), (world.dt, (2.5, 0, -2.5))])
    world.create_entity(ec.Blade((9, -1, -0.5), (9, 1, -0.5)), path)
    world.run(2)
    assert cloth.all_edges[~cloth.live].tolist() == [[10, 15], [11, 16], [12, 17]]


def test_a_gripped_point_is_on_its_target_in_the_same_frame(material):
    world, entity = scene(cloth := sheet(), material())
    world.create_entity(grip := ec.Grip((2, 0, 0)))
    grip.target = (2, 0.05, 0.02)
    world.step()
    assert {cloth: held.tolist() for cloth, held in grip.holding.items()} == {entity: [2]}
    np.testing.assert_allclose(cloth.positions[2], (2, 0.05, 0.02), atol=1e-15)


def test_a_grip_bears_the_weight_and_lets_go():
    world, _ = scene(cloth := ec.Cloth.grid(9, 9), ec.Drag(5))
    world.create_entity(grip := ec.Grip((0.5, 0, 0), radius=0.13))
    world.run(seconds=4)
    np.testing.assert_allclose(grip.force, (0, 0, -0.15 * G), atol=0.01)
    grip.release()
    world.run(seconds=2)
    assert (grip.holding, grip.force.tolist()) == ({}, [0, 0, 0])
    np.testing.assert_allclose(cloth.velocities[:, 2], -G / 5, rtol=0.01)
    grip.target = cloth.positions[40]
    grip.hold()
    world.step()
    assert 40 in grip.holding[1]


@pytest.mark.parametrize("on_a_collider", [False, True])
def test_a_grip_turns_what_it_holds(on_a_collider):
    world, _ = scene(cloth := ec.Cloth.grid(3, 2, size=(0.2, 0.1), origin=(0.4, 0, 0)), ec.Drag(5))
    pivot, hand = ((0, 0, 0), [ec.SphereCollider((0, 0, 0), 0.1)]) if on_a_collider else ((0.5, 0, 0), [])
    path = ec.Motion(lambda t: np.add(pivot, (0, 0, t)), lambda t: (0, 0, t * np.pi / 2))
    world.create_entity(ec.Grip((0.5, 0, 0), radius=0.11), path, *hand)
    world.run(seconds=1)
    expected = [(pivot[0], x - pivot[0], 1) for x in (0.4, 0.5, 0.6)]
    np.testing.assert_allclose(cloth.positions[:3], expected, atol=1e-9)


def test_a_grip_follows_a_collider_that_is_moved_by_hand():
    world, _ = scene(cloth := sheet())
    world.create_entity(hand := ec.SphereCollider((0, 0, 1), 0.5), ec.Grip((0, 0, 0)))
    for _ in range(3):
        hand.center[1] += 0.01
        world.step()
    np.testing.assert_allclose(cloth.positions[0], (0, 0.03, 0), atol=1e-15)


@pytest.mark.parametrize(
    "change",
    [
        lambda world, cloth: world.delete_entity(1),
        lambda world, cloth: world.delete_entity(2),
        lambda world, cloth: cloth.place(cloth.positions),
    ],
)
def test_a_grip_is_released_when_its_cloth_goes_and_holds_again_on_restore(change):
    world, _ = scene(cloth := sheet(), ec.Pins(5))
    world.create_entity(grip := ec.Grip((0, 0, 0)))
    world.step()
    saved = world.snapshot()
    world.run(5)
    expected = cloth.positions.copy()
    change(world, cloth)
    world.step()
    assert grip.holding == {}
    assert (world.particles.inverse_mass == 0).sum() <= 1
    world.restore(saved)
    world.run(5)
    np.testing.assert_array_equal(cloth.positions, expected)


def test_pins_take_a_particle_from_a_grip_and_keep_it():
    world, _ = scene(cloth := sheet(), pins := ec.Pins(5))
    world.create_entity(grip := ec.Grip((0, 0, 0)))
    world.step()
    pins.add(0)
    grip.release()
    world.run(10)
    assert cloth.positions[0].tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: ec.Motion([(1, (0, 0, 0)), (0, (1, 0, 0))]), "in order of time"),
        (lambda: ec.Motion([(0, (0, 0))]), "position"),
        (lambda: ec.Motion((1, 2, 3)), "keyframes"),
        (lambda: ec.Motion(), "needs a position"),
        (lambda: ec.Grip((0, 0, 0), radius=0), "radius"),
    ],
)
def test_bad_arguments_are_refused(make, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        make()


def test_a_new_motion_takes_held_cloth_along_and_turns_from_the_first_pose():
    world, _ = scene(cloth := sheet(), gravity=(0, 0, 0))
    hand = world.create_entity(ec.Grip((0, 0, 0)))
    crate = world.create_entity(box := ec.BoxCollider((50, 0, 0), (1, 1, 1)), ec.Motion(rotation=[(0, (0, 0, 0.5))]))
    world.step()
    world.add_component(hand, ec.Motion([(0, (0, 0.1, 0))]))
    world.add_component(crate, ec.Motion(rotation=[(0, (0, 0, 0.5))]))
    world.step()
    np.testing.assert_allclose([cloth.positions[0], box.rotation[:, 0]], [(0, 0.1, 0), (np.cos(0.5), np.sin(0.5), 0)])
