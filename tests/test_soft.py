"""The physics of soft solids."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.spatial.transform import Rotation

import ecs_cloth as ec
from ecs_cloth import fluid, soft
from tests.helpers import check
from validation import soft as cases
from validation.common import G
from validation.soft import block, centre, momentum, weightless

both_kinds = pytest.mark.parametrize("kind", cases.KINDS)


def cube(kind, *others, world=None, young=1e5, poisson=0.3, **settings):
    world = world or weightless()
    return world, block(world, kind, (0, 0, 0), (0.06, 0.06, 0.06), 0.01, young, poisson, 1000, *others, **settings)


@both_kinds
@pytest.mark.parametrize("case", [cases.rotation, cases.hanging_bar, cases.cushion, cases.crushed])
def test_validation(case, kind):
    check(case(kind))


@pytest.mark.parametrize(
    "case",
    [
        cases.inverted,
        cases.collision,
        lambda: cases.collision(("particles", "particles")),
        lambda: cases.cantilever("particles", 6),
        lambda: cases.turek_hron(6, 1),
        lambda: cases.floating_jelly("tetrahedra", seconds=2),
    ],
)
def test_validation_of_one_kind(case):
    check(case())


@both_kinds
def test_an_even_small_strain_has_hookes_stress_in_the_turned_axes(kind):
    world, solid = cube(kind, ec.Pins(box := ((-1, -1, -1), (1, 1, 1))))
    strain, turn = 1e-5 * np.array([[3, 1, 0], [1, -2, 2], [0, 2, 1]]), Rotation.from_rotvec((1, 2, 0.5)).as_matrix()
    solid.place(solid.positions @ (turn @ (np.eye(3) + strain)).T)
    stress = 1e5 / 1.3 * (strain + 0.3 / 0.4 * np.trace(strain) * np.eye(3))
    assert len(solid.select(box)) == len(solid.strain_tensors())
    assert np.abs(solid.strain_tensors() - turn @ strain @ turn.T).max() < 1e-11
    assert np.abs(solid.stress_tensors() - turn @ stress @ turn.T).max() < 1e-3 * np.abs(stress).max()
    world.step()
    a, b, c = np.linalg.eigvalsh(stress)
    row = {name: values[-1] for name, values in world.history(1).items()}
    assert row["peak_stress"] == pytest.approx(np.sqrt(((a - b) ** 2 + (b - c) ** 2 + (c - a) ** 2) / 2), rel=1e-3)
    assert world.particles["von_mises"] == pytest.approx(row["peak_stress"], rel=1e-3)
    assert row["peak_principal_strain"] == pytest.approx(np.linalg.eigvalsh(strain)[-1], rel=1e-4)
    assert row["elastic_energy"] == pytest.approx((stress * strain).sum() / 2 * 0.06**3, rel=1e-3)
    assert row["volume"] == pytest.approx(0.06**3 * np.linalg.det(np.eye(3) + strain), rel=1e-9)


@both_kinds
@pytest.mark.parametrize("roughness", [0.001, 0.01])
def test_the_forces_are_the_slope_of_the_energy_even_where_it_is_inverted(kind, roughness):
    (world, solid), random = cube(kind), np.random.default_rng(1)
    world.step()
    solver, fields = ec.ext.state_of(world).solvers.of(solid.run_state), soft.Fields.empty(len(solid.positions))
    start, way = solid.positions + random.normal(0, roughness, solid.positions.shape), random.normal(size=(1, 3))
    way = way * random.normal(size=(len(start), 1))

    def energy(step):
        solid.place(start + step * way)
        return solver.survey(fields)

    slope = (energy(1e-7) - energy(-1e-7)) / 2e-7
    solid.place(start)
    assert -(solid.elastic_forces() * way).sum() == pytest.approx(slope, rel=1e-3)


def test_rubber_at_twice_its_length_pulls_as_the_neo_hookean_law_says():
    """Its ends hold it only along its length, so the stretch is even."""
    _, solid = cube("tetrahedra", poisson=0.45)
    bulk, shear = 1e5 * 0.45 / 1.45 / 0.1, 1e5 / 2.9
    across = brentq(lambda s: shear * (s - 1 / s) + bulk * (2 * s * s - 1) * 2 * s, 0.1, 1)
    solid.positions *= (2, across, across)
    forces, end = solid.elastic_forces(), solid.positions[:, 0] > 0.119
    assert np.abs(forces[:, 1:]).max() < 1e-9
    assert -forces[end, 0].sum() / 0.06**2 == pytest.approx(shear * 1.5 + bulk * (2 * across**2 - 1) * across**2)


@both_kinds
def test_a_spinning_solid_keeps_its_momentum_and_its_spin(kind):
    world, solid = cube(kind)
    solid.velocities = np.cross((3, 5, 4), solid.positions - centre(solid)) + np.array([1, 0, 0])

    def spin():
        return solid.masses @ np.cross(solid.positions - centre(solid), solid.velocities)

    before = spin()
    world.run(seconds=1)
    assert momentum(solid) == pytest.approx((0.216, 0, 0), abs=1e-10)
    assert np.linalg.norm(spin() - before) < 0.01 * np.linalg.norm(before)


@both_kinds
def test_damping_slows_a_swing_as_a_dashpot_would(kind):
    world = weightless(dt=0.001)
    bar = block(world, kind, (0, 0, 0), (0.2, 0.02, 0.02), 0.01, 1e5, 0, damping=4e-4)
    bar.velocities[:, 0] = 0.01 * np.cos(np.pi * bar.positions[:, 0] / 0.2)
    world.run(200)
    energy, frequency = (h := world.history(1))["kinetic_energy"] + h["elastic_energy"], np.pi * 10 / 0.2
    rate = np.log(energy[20:40].mean() / energy[180:].mean()) / 0.16
    assert rate == pytest.approx(4e-4 * frequency**2, rel=0.1)


@both_kinds
def test_a_rigid_plate_sinks_into_it_by_hookes_law_and_the_floor_bears_both(kind):
    world, solid = cube(kind, ec.Drag(40), world=ec.World(), poisson=0, thickness=1e-4)
    floor, plate = ec.PlaneCollider((0, 0, -5e-5), (0, 0, 1)), ec.BoxCollider((0.03, 0.03, 0.0701), (0.1, 0.1, 0.02))
    world.create_entity(floor)
    world.create_entity(plate, ec.RigidBody(2.0), ec.Drag(40))
    world.run(seconds=1)
    assert -floor.force[2] == pytest.approx(2.216 * G, rel=0.01)
    assert 0.06 - np.ptp(solid.positions[:, 2]) == pytest.approx(2.108 * G / 0.06 / 1e5, rel=0.1)


@both_kinds
@pytest.mark.parametrize("seed", range(3))
def test_a_tumbling_solid_gains_no_energy_from_the_floor(kind, seed):
    (world, solid), random = cube(kind, world=ec.World()), np.random.default_rng(seed)
    points = Rotation.from_rotvec(random.normal(size=3)).apply(solid.positions - 0.03)
    solid.place(points + np.array([0, 0, 0.15]), np.cross(random.normal(0, 10, 3), points) + random.normal(size=3))
    world.create_entity(ec.PlaneCollider((0, 0, 0), (0, 0, 1)))
    gaps = [world.step() or solid.positions[:, 2].min() for _ in range(90)]
    # A velocity is half a cycle behind its position, so the sum cannot be trusted during a blow.
    energy = sum(world.history(1)[f"{part}_energy"] for part in ("kinetic", "elastic", "potential"))
    in_flight = np.array(gaps) > 0.005
    assert in_flight[15:].any() and energy[in_flight].max() < 1.001 * energy[0] and min(gaps) > -1e-9


@both_kinds
def test_it_hangs_from_pins_and_from_a_jaw_with_its_whole_weight(kind):
    top = ((-1, -1, 0.0599), (1, 1, 1))
    world, solid = cube(kind, pins := ec.Pins(top), ec.Drag(40), world=ec.World())
    world.run(seconds=0.5)
    assert -pins.force[2] == pytest.approx(0.216 * G, rel=0.005)
    pins.release()
    world.create_entity(jaw := ec.Attach(1, top), ec.Motion([(0.5, (0.03, 0.03, 0.06)), (0.7, (0.03, 0.03, 0.16))]))
    world.run(seconds=0.8)
    assert -jaw.force[2] == pytest.approx(0.216 * G, rel=0.005) and centre(solid)[2] == pytest.approx(0.13, abs=0.001)


@both_kinds
def test_a_clamp_that_turns_twists_it(kind):
    world, solid = cube(kind, ec.Drag(40), soft.Clamp((-1, -1, -1), (1, 1, 0.006)))
    turning = soft.Clamp((0, 0, 0.054), (0.06, 0.06, 0.06))
    world.create_entity(turning, ec.Motion(rotation=[(0, (0, 0, 0)), (0.1, (0, 0, 0.2))]))
    rest = solid.positions - 0.03
    world.run(seconds=0.4)
    now = solid.positions - 0.03
    angles = np.angle((now[:, 0] + 1j * now[:, 1]) * (rest[:, 0] - 1j * rest[:, 1]))
    outer = np.linalg.norm(rest[:, :2], axis=1) > 0.01
    assert angles[outer & (np.abs(rest[:, 2]) < 0.006)].mean() == pytest.approx(0.1, rel=0.03)
    assert angles[turning.holding[1]][outer[turning.holding[1]]] == pytest.approx(0.2)


def drowned(kind, spacing, carve=True):
    water = fluid.Fluid.block((-0.06, -0.06, -0.06), (0.12, 0.12, 0.15), 0.015, carve=carve)
    world = cases.wet_world(water, ec.BoxCollider((0.03, 0.03, 0.14), (0.18, 0.18, 0.4), inside=True))
    clamp = soft.Clamp((0.02, 0.02, 0.02), (0.04, 0.04, 0.04))
    block(world, kind, (0, 0, 0), (0.06, 0.06, 0.06), spacing, 5e4, 0.3, 1000, clamp)
    return world, clamp


@both_kinds
def test_water_that_starts_in_a_solid_is_refused(kind):
    with pytest.raises(ValueError, match="64 of its 2,016 particles start inside the solid of entity 3"):
        drowned(kind, 0.01, carve=False)[0].step()


DIMPLED = pytest.mark.xfail(strict=True, raises=AssertionError, reason="coarse water presses dimples in a fine jelly")


@pytest.mark.parametrize(
    ("kind", "spacing"), [("particles", 0.01), ("tetrahedra", 0.02), pytest.param("tetrahedra", 0.006, marks=DIMPLED)]
)
def test_a_drowned_solid_as_dense_as_water_weighs_nothing(kind, spacing):
    world, clamp = drowned(kind, spacing)
    world.run(seconds=0.4)
    assert abs(cases.mean_over(world, 24, lambda: clamp.force[2])) < 0.1 * 0.216 * G


@both_kinds
def test_under_even_pressure_it_calms_down_at_the_strain_of_its_bulk_modulus(kind):
    world, solid = cube(kind, ec.Pressure(-500), young=2e4)
    world.run(seconds=4)
    energies = world.history(1)["kinetic_energy"]
    assert energies[-30:].mean() < 0.5 * energies[:30].mean()
    assert np.trace(solid.strain_tensors().mean(axis=0)) == pytest.approx(-500 * 3 * 0.4 / 2e4, rel=0.1)


@pytest.mark.xfail(strict=True, raises=AssertionError, reason="the skin yields too, even at the shortest step")
def test_under_even_pressure_a_small_jellys_surface_sinks_as_its_particles_do():
    world, solid = cube("particles", ec.Pressure(-500), ec.Drag(40), young=2e4)
    world.run(seconds=1)
    assert 1 - solid.volume / 0.06**3 == pytest.approx(500 * 3 * 0.4 / 2e4, rel=0.1)


@both_kinds
def test_a_rope_that_is_tied_to_it_bears_its_weight(kind):
    world, solid = cube(kind, ec.Drag(10), world=ec.World(), young=1e5)
    knot = int(np.linalg.norm(solid.positions - (0.02, 0.02, 0.06), axis=1).argmin())
    rope = ec.Cloth.from_edges(solid.positions[knot] + np.outer((0.1, 0.05, 0), (0, 0, 1)), [(0, 1), (1, 2)])
    line = world.create_entity(rope, ec.Fabric(density=0.01, stretch=1000), ec.Pins([0]), ec.Drag(10))
    world.create_entity(tie := ec.Tie(line, 2, 1, [knot]))
    world.run(seconds=2)
    assert -tie.force[2] == pytest.approx(0.216 * G, rel=0.01)
