"""`Attach`, the forces and energies in the history, and the cylinder."""

import numpy as np
import pytest

import ecs_cloth as ec
from validation.common import G, scene

TOP, BOTTOM = np.arange(4), np.arange(20, 24)


def strip(**settings):
    world, entity = scene(cloth := ec.Cloth.grid(4, 6, (0.3, 0.5)), ec.Fabric(0.2, 1000), ec.Drag(20), **settings)
    return world, entity, cloth


def test_opposed_jaws_each_have_their_force_and_it_plots_against_travel():
    world, entity, _ = strip(gravity=(0, 0, 0))
    world.create_entity(ec.Name("upper"), ec.Attach(entity, "top"))
    world.create_entity(ec.Name("lower"), ec.Attach(entity, "bottom"), ec.Motion([(0, (5, 5, 5)), (0.5, (5, 5, 4.95))]))
    world.run(seconds=0.8)
    upper, lower = world.history("upper"), world.history("lower")
    assert (upper["force_z"][-1], lower["force_z"][-1]) == pytest.approx((-30, 30), rel=1e-3)
    assert (upper["travel"][-1], lower["travel"][-1]) == pytest.approx((0, 0.05))
    axes = ec.plot.against(world, "force", "travel", "upper", x_entity="lower")
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("travel (m)", "force (N)")
    assert axes.lines[0].get_xydata()[-1] == pytest.approx((0.05, 30), rel=1e-3)


def test_a_jaw_turns_its_particles_about_their_middle():
    world, entity, cloth = strip()
    world.create_entity(ec.Attach(entity, "top"), ec.Motion(rotation=[(0, (0, 0, 0)), (0.2, (0, 0, np.pi / 2))]))
    world.run(seconds=0.2)
    assert cloth.positions[TOP] == pytest.approx(np.c_[[0.15] * 4, np.linspace(-0.15, 0.15, 4), [0] * 4])


def test_a_new_jaw_on_a_path_that_has_begun_goes_on_from_where_its_particles_are():
    world, entity, cloth = strip()
    jaw = world.create_entity(ec.Attach(entity, "top"), ec.Motion(lambda t: (3, 0, 0.1 * t), lambda t: (0, 0, t)))
    world.run(seconds=0.5)
    world.remove_component(jaw, ec.Attach)
    world.add_component(jaw, ec.Attach(entity, "top"))
    world.run(seconds=0.5)
    along = np.outer(np.linspace(-0.15, 0.15, 4), (np.cos(1), np.sin(1), 0))
    assert cloth.positions[TOP] == pytest.approx(along + np.array([0.15, 0, 0.1]))


def test_a_grip_and_a_seam_record_the_weight_that_they_carry():
    world, upper, _ = strip()
    lower = world.create_entity(ec.Cloth.grid(4, 6, (0.3, 0.5), (0, 0, -0.5)), ec.Fabric(0.2, 1000), ec.Drag(20))
    seam = world.create_entity(ec.Seam(upper, "bottom", lower, "top"))
    grip = world.create_entity(ec.Grip((0.15, 0, 0.05), radius=0.16))
    world.run(seconds=1)
    assert world.history(grip)["force"][-1] == pytest.approx(0.06 * G, rel=0.01)
    assert world.history(seam)["force"][-1] == pytest.approx(0.03 * G, rel=0.02)


def test_what_falls_turns_potential_energy_into_kinetic():
    world, cloth = scene(ec.Cloth.grid(3, 3, origin=(0, 0, 2)), ec.Fabric(0.2))
    ball = world.create_entity(ec.SphereCollider((5, 0, 3), 0.5), ec.RigidBody(2.0, angular_velocity=(0, 4, 0)))
    world.run(seconds=0.5)
    for entity, start in ((cloth, 0.2 * G * 1.5), (ball, 2 * G * 3 + 0.4 * 2 * 0.25 * 16 / 2)):
        history = world.history(entity)
        assert history["kinetic_energy"] + history["potential_energy"] == pytest.approx(start, rel=0.015)
        assert history["kinetic_energy"][-1] > 0.3 * start


def test_attached_cloth_goes_with_a_turning_collider():
    world, entity, cloth = strip()
    bar = ec.CapsuleCollider((0, 0, 0.05), (0.3, 0, 0.05), 0.02)
    motion = ec.Motion([(0, (0.15, 0, 0.05)), (0.2, (0.15, 0.1, 0.05))], [(0, (0, 0, 0)), (0.2, (np.pi / 2, 0, 0))])
    world.create_entity(bar, jaw := ec.Attach(entity, "top"), motion)
    world.run(seconds=2)
    assert cloth.positions[TOP] == pytest.approx(np.c_[np.linspace(0, 0.3, 4), [0.15] * 4, [0.05] * 4])
    assert jaw.force == pytest.approx((0, 0, -0.03 * G), abs=0.01)


def test_attached_cloth_goes_with_a_deforming_mesh_also_after_a_checkpoint(tmp_path):
    world, entity, _ = strip()
    corners = [(-1, -1, 0.01), (1, -1, 0.01), (1, 1, 0.01), (-1, 1, 0.01)]
    world.create_entity(ec.MeshCollider(corners, [(0, 1, 2), (0, 2, 3)]), ec.Attach(entity, "top"))
    world.step()
    ec.save_checkpoint(world, tmp_path / "saved.npz")
    for own in (world, ec.load_checkpoint(tmp_path / "saved.npz")):
        own.component_for_entity(2, ec.MeshCollider).vertices[:, 0] *= 1.1
        own.step()
        assert own.particles.position[TOP] == pytest.approx(np.outer(np.linspace(0, 0.33, 4), (1, 0, 0)))


@pytest.mark.parametrize("let_go", [lambda world, jaw: jaw.release(), lambda world, jaw: world.delete_entity(2)])
def test_cloth_that_is_let_go_falls(let_go):
    world, entity, cloth = strip()
    world.create_entity(jaw := ec.Attach(entity, "top"))
    world.run(3)
    let_go(world, jaw)
    world.run(20)
    assert cloth.velocities[:, 2] == pytest.approx(-G / 20, rel=0.05)


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        (lambda: [ec.Attach(9, "bottom")], "entity 9, which has no Cloth"),
        (lambda: [ec.Attach(1, "left")], "particle 0 of .* is pinned or held already"),
        (lambda: [ec.Attach(1, [99])], "99"),
    ],
)
def test_a_jaw_that_cannot_hold_is_refused(parts, words):
    world, entity, _ = strip()
    world.add_component(entity, ec.Pins("top"))
    with pytest.raises(ValueError, match=words):
        world.create_entity(*parts())
    assert not world.get_component(ec.Attach)


def test_a_cylinders_distances():
    points = [(0, 0, 3), (2, 0, 1), (4, 0, 6), (0.9, 0, 1), (0, 0, 0.2)]
    distances, normals = ec.CylinderCollider((0, 0, 0), (0, 0, 2), 1).distance(np.array(points))
    assert distances == pytest.approx([1, 1, 5, -0.1, -0.2])
    assert normals == pytest.approx(np.array([(0, 0, 1), (1, 0, 0), (0.6, 0, 0.8), (1, 0, 0), (0, 0, -1)]))
    with pytest.raises(ValueError, match="length"):
        ec.CylinderCollider((0, 0, 1), (0, 0, 1), 1)


@pytest.mark.parametrize("height", [0.02, -0.002], ids=["dropped", "lifted out"])
def test_a_cylinders_flat_end_bears_a_cloth(height):
    cloth = ec.Cloth.grid(15, 15, (0.3, 0.3), (-0.15, -0.15, height), v=(0, 1, 0))
    world, _ = scene(cloth, ec.Fabric.preset("knit"), ec.Drag(10))
    over = np.linalg.norm(cloth.positions[:, :2], axis=1) < 0.05
    world.create_entity(post := ec.CylinderCollider((0, 0, -0.5), (0, 0, 0), 0.09))
    world.run(seconds=1)
    assert post.force[2] == pytest.approx(-cloth.masses.sum() * G, rel=0.02)
    assert cloth.positions[over, 2] == pytest.approx(0.002, abs=0.002)
    assert post.distance(cloth.positions)[0].min() > 0 > cloth.positions[:, 2].min() + 0.05
