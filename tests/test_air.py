"""`Wind` and `Pressure`."""

import numpy as np
import pytest
import trimesh

import ecs_cloth as ec
from validation import air
from validation.common import G, scene

from .helpers import check


@pytest.mark.parametrize("degrees", [90, 30, 0])
def test_a_fixed_plate_feels_drag_and_lift(degrees):
    sine, cosine = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    cloth, pins = ec.Cloth.grid(4, 3, size=(2, 1), u=(cosine, 0, -sine), v=(0, 1, 0)), ec.Pins(np.arange(12))
    world, _ = scene(cloth, pins, gravity=(0, 0, 0))
    world.create_entity(ec.Wind((5, 0, 0), drag=1.1, lift=0.7, skin=0.03))
    world.step()
    coefficients = np.array([1.1 * sine**2 + 0.03, 0, 0.7 * sine * cosine])
    np.testing.assert_allclose(pins.force, 0.5 * 1.2 * 5**2 * 2 * coefficients, atol=1e-9)


def test_a_level_sheet_falls_through_still_air_at_its_terminal_speed():
    world, _ = scene(cloth := ec.Cloth.grid(2, 2, v=(0, 1, 0)), ec.Fabric(bend=1), ec.Wind(skin=0))
    cloth.masses = np.bincount(cloth.faces.ravel()) * 0.15 / 6  # in step with each corner's share of the faces
    world.run(seconds=1)
    np.testing.assert_allclose(cloth.velocities[:, 2], -np.sqrt(2 * 0.15 * G / (1.2 * 1.2)), rtol=1e-3)


def test_a_cloths_own_wind_shelters_it_and_torn_faces_catch_none(material):
    world, pins = ec.World(gravity=(0, 0, 0)), [ec.Pins(np.arange(9)) for _ in range(2)]
    world.create_entity(ec.Cloth.grid(3, 3), material(), pins[0], ec.Wind())
    world.create_entity(torn := ec.Cloth.grid(3, 3, origin=(5, 0, 0)), material(), pins[1])
    world.create_entity(ec.Wind((0, 2, 0), skin=0))
    torn.cut_plane((0, 0, -0.25), (0, 0, 1))
    world.step()
    assert [holder.force[1] for holder in pins] == pytest.approx([0, 0.5 * 1.2 * 1.2 * 2**2 * 0.5])


def test_gusts_are_seeded_and_as_strong_as_asked():
    def speeds(seed):
        cloth, pins = ec.Cloth.grid(2, 2, size=(0.01, 0.01)), ec.Pins(np.arange(4))
        wind = ec.Wind((10, 0, 0), gust=0.2, drag=0, lift=0, skin=1)
        world, _ = scene(cloth, pins, wind, gravity=(0, 0, 0), seed=seed)
        forces = np.array([world.step() or pins.force for _ in range(600)]) / (0.5 * 1.2 * 1e-4)
        return forces / np.linalg.norm(forces, axis=1, keepdims=True) ** 0.5

    first = speeds(1)
    assert np.sqrt(((first - (10, 0, 0)) ** 2).sum(axis=1).mean()) == pytest.approx(2, rel=0.2)
    assert (first == speeds(1)).all() and (first != speeds(2)).all()


def test_a_flags_drag_does_not_depend_on_the_frame_rate():
    check(air.flag_drag(columns=12, rows=8, seconds=12))


def test_an_inflated_sphere_has_the_tension_of_laplaces_law():
    check(air.inflated_sphere(subdivisions=2))


def volume(cloth):
    return abs(trimesh.Trimesh(cloth.positions, cloth.faces, process=False).volume)


@pytest.mark.parametrize("winding", [1, -1])
def test_a_sealed_gas_follows_boyles_law_and_escapes_through_a_tear(winding):
    shape = air.ball(subdivisions=1)
    cloth, gas = ec.Cloth.from_mesh(shape.positions, shape.faces[:, ::winding]), ec.Pressure(5000, sealed=True)
    before = volume(cloth)
    world, _ = scene(cloth, gas, ec.Drag(20), gravity=(0, 0, 0))
    gas.inflow = 0.1 * before
    world.run(seconds=0.5)
    assert volume(cloth) > 1.05 * before
    assert (101_325 + gas.gauge) * volume(cloth) == pytest.approx((106_325 + 0.05 * 101_325) * before, rel=1e-3)
    gas.inflow = 0
    cloth.break_edges([0])
    world.run(seconds=0.5)
    assert abs(gas.gauge) < 1


def test_a_sealed_gas_needs_a_volume():
    world, _ = scene(ec.Cloth.grid(3, 3), ec.Pressure(10, sealed=True), ec.Name("flat"))
    with pytest.raises(ValueError, match="flat: .* encloses a volume"):
        world.step()
