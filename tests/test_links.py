"""`Seam` and `Tie`."""

import numpy as np
import pytest

import ecs_cloth as ec
from validation.common import G, rope, scene

from .helpers import sheet, system


def sewn(gap=0.0, **options):
    """Two half-metre panels, the lower hanging from the upper."""
    upper, lower = (ec.Cloth.grid(6, 9, size=(0.5, 0.5), origin=(0, 0, z)) for z in (0, -0.5 - gap))
    world, _ = scene(upper, ec.Fabric(0.2, 1000), pins := ec.Pins("top"), ec.Drag(8))
    world.create_entity(lower, ec.Fabric(0.2, 1000), ec.Drag(8))
    world.create_entity(seam := ec.Seam(1, "bottom", 2, "top", **options))
    return world, upper, lower, pins, seam


def test_a_seam_closes_and_carries_the_lower_panel_without_false_strain():
    world, upper, lower, pins, seam = sewn(gap=0.1, speed=0.4)
    world.run(seconds=0.2)
    assert 0.01 < upper.positions[-1, 2] - lower.positions[5, 2] <= 0.1 - 0.4 * 0.2
    world.run(seconds=1.3)
    np.testing.assert_allclose(upper.positions[-6:], lower.positions[:6], atol=1e-12)
    np.testing.assert_allclose(seam.tensions, 0.2 * G * 0.5, rtol=0.01)
    assert world.peak_strain(1) == pytest.approx(0.2 * G * (1 - 0.5 / 16) / 1000, rel=0.01)
    assert pins.force[2] == pytest.approx(-0.2 * G * 0.5, rel=0.01)


@pytest.mark.parametrize(("share", "holds"), [(1.05, True), (0.95, False)])
def test_a_seam_rips_at_its_own_strength(share, holds):
    world, _, lower, _, seam = sewn()
    world.run(seconds=1)
    seam.strength = share * 0.2 * G * 0.5
    world.run(seconds=0.5)
    assert seam.intact.tolist() == [holds] * 6
    assert (lower.positions[0, 2] > -0.51) == holds
    assert world.history()["broken_total"][-1] == 0


def test_a_cloth_sewn_to_itself_keeps_its_momentum(material):
    cloth, made = sheet(12, 3, 0.1), material()
    made.damping = 1
    cloth.positions[:, 1] = 0.1 * np.sin(cloth.positions[:, 0] / 1.1 * np.pi)
    world, entity = scene(cloth, made, gravity=(0, 0, 0))
    world.add_component(entity, ec.Seam(entity, "left", entity, "right", speed=2))
    world.run(seconds=1)
    np.testing.assert_allclose(cloth.positions[0::12], cloth.positions[11::12], atol=1e-12)
    np.testing.assert_allclose(cloth.masses @ cloth.velocities, 0, atol=1e-9)


def test_a_tie_pulls_both_ways():
    cord, pins = rope(np.linspace(0.5, 0, 6)[:, None] * [0, 0, 1] + (0.5, 0, 0)), ec.Pins(0)
    world, _ = scene(cord, ec.Fabric(density=0.1, stretch=500), pins, ec.Drag(8))
    world.create_entity(cloth := ec.Cloth.grid(5, 5), ec.Drag(8))
    world.create_entity(tie := ec.Tie(1, 5, 2, [1, 2, 3]))
    world.run(seconds=3)
    np.testing.assert_allclose(cord.positions[5], cloth.positions[1:4].mean(axis=0), atol=1e-12)
    np.testing.assert_allclose(tie.force, (0, 0, -0.15 * G), atol=0.01)
    np.testing.assert_allclose(pins.force, (0, 0, -0.2 * G), atol=0.01)
    assert cord.strains[-1] == pytest.approx((0.15 + 0.005) * G / 500, rel=0.01)


def test_deleting_a_cloth_releases_its_seam_and_restoring_sews_it_again():
    world, _, lower, _, seam = sewn()
    world.run(3)
    saved = world.snapshot()
    world.run(5)
    expected = lower.positions.copy()
    world.delete_entity(1)
    world.run(20)
    assert not seam.intact.any() and lower.positions[0, 2] < -0.7
    world.restore(saved)
    world.run(5)
    np.testing.assert_array_equal(lower.positions, expected)


def test_cloths_can_be_made_and_sewn_inside_one_frame():
    def sew(world, _):
        if world.frame == 0:
            world.create_entity(ec.Seam(world.create_entity(sheet()), 0, world.create_entity(sheet()), 0))

    world = ec.World()
    world.add_system(system(800, sew))
    world.run(2)
    assert world.component_for_entity(3, ec.Seam).intact.tolist() == [True]


@pytest.mark.parametrize(
    ("link", "cause"),
    [
        (lambda: ec.Seam(1, "bottom", 2, 0), "6 particles cannot be sewn along a single one"),
        (lambda: ec.Seam(1, "top", 3, "top"), "entity 3, which has no Cloth"),
        (lambda: ec.Seam(1, "top", 1, "top"), "joined to itself"),
        (lambda: ec.Seam(1, [99], 2, [0]), "index 99"),
        (lambda: ec.Seam(1, 0, 2, 0, strength=0), "strength"),
        (lambda: ec.Tie(1, "top", 2, 0), "end must be one particle"),
    ],
)
def test_a_link_that_does_not_fit_is_refused(link, cause):
    world = sewn()[0]
    with pytest.raises(ValueError, match=cause):
        world.create_entity(link())
    assert world.create_entity() == 4


def test_wind_grips_and_seams_replay_to_the_bit_on_one_thread_and_two():
    def replay(threads):
        world = sewn(strength=3)[0]
        world.threads = threads
        world.create_entity(ec.Wind((0, 6, 0), gust=0.3))
        world.create_entity(ec.Grip((0, 0, -1)), ec.Motion(lambda t: (0, t, -1)))
        world.run(5)
        saved = world.snapshot()
        paths = []
        for _ in range(2):
            world.run(15)
            paths.append(world.particles.position.tobytes())
            world.restore(saved)
        return paths

    assert len({*replay(1), *replay(2)}) == 1


def test_a_sewn_cloth_that_is_put_elsewhere_is_drawn_back_gently():
    world, _, lower, _, _ = sewn()
    world.run(10)
    lower.place(lower.positions + np.array([0, 1, 0]))
    world.step()
    assert np.abs(world.particles.velocity).max() < 1
