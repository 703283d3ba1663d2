"""Edges that fail within the cycles, with and without a toughness."""

import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ecs_cloth as ec
from components.rubber import Rubber
from components.torus import TorusCollider
from ecs_cloth import ext, fluid
from scenes import cushion
from systems import rubber  # noqa: F401
from validation import rips
from validation.air import ball
from validation.common import rope

from .helpers import chain, check, pairs, system, tears

KINDS = pytest.mark.parametrize("mesh", [False, True], ids=rips.kind_of)
STRETCH = 2000


def pulled(kind, *parts, n=10, seed=0, speed=1.0, fabric=None, **options):
    """Its lower end is drawn down. A sheet is notched."""
    if kind == "rope":
        cloth, pins = rope(np.linspace((0, 0, 0), (0, 0, -0.18), n)), ec.Pins(0, n - 1)
        cloth.stiffness_scale[seed % (n - 1)] = 0.8
    else:
        cloth, pins = rips.sheet(kind == "mesh", n, n, 0.18 / (n - 1), seed=seed), ec.Pins("top", "bottom")
        cloth.cut((-1, 0, -0.09), (0.05, 0, -0.09))
    world = ec.World(gravity=(0, 0, 0), **options)
    world.create_entity(cloth, fabric or ec.Fabric(0.2, STRETCH, shear=700), pins, *parts)
    if speed:
        world.add_system(Pull(speed))
    return world, cloth, pins


class Pull(ec.System):
    priority = ec.Priority.FRAME_START

    def __init__(self, speed=1.0):
        self.speed = speed

    def process(self, world, dt):
        for _, pins in world.get_component(ec.Pins):
            pins.targets[pins.targets[:, 2] < -0.1, 2] -= self.speed * dt


@KINDS
@pytest.mark.parametrize("fps", [30, 240])
def test_a_notched_strip_rips_along_a_line(mesh, fps):
    check(rips.notched_strip(mesh, 1.0, fps, 20, 40, spacing=0.025))


@KINDS
def test_a_ball_loses_the_same_energy_at_any_frame_rate(mesh):
    check(rips.ball_through(mesh, (30, 3000)))


@KINDS
def test_a_slit_strip_rips_at_griffiths_strain(mesh):
    check(rips.clamped_strip(mesh, 12))


@KINDS
def test_a_trouser_tear_takes_half_the_toughness(mesh):
    check(rips.trouser(mesh, 12 if mesh else 16))


@pytest.mark.parametrize(("pattern", "degrees"), [("right", 30), ("equilateral", 15)])
def test_a_rip_does_not_follow_the_mesh(pattern, degrees):
    check(rips.direction(pattern, degrees))


def test_an_overfilled_sheet_splits_and_the_water_falls_through():
    check(rips.overfilled(False, 0.3, 16))


def test_a_rip_along_a_clamp_leaves_the_clamped_edges_whole():
    world, cloth = ec.World(gravity=(0, 0, 0)), rips.sheet(True, 12, 3, 0.02)
    top, bottom = (np.flatnonzero(cloth.positions[:, 2] == end(cloth.positions[:, 2])) for end in (np.max, np.min))
    world.create_entity(cloth, ec.Fabric(0.2, STRETCH), pins := ec.Pins(top, bottom), ec.Tearing(0.1, toughness=1.5))
    for _ in range(30):
        pins.targets[np.isin(pins.indices, bottom), 2] -= 0.002
        world.step()
    assert cloth.live[np.isin(cloth.all_edges, pins.indices).all(axis=1)].all()
    assert np.abs(pins.forces).max() < 0.5 and cloth.pieces().max() == 1


@pytest.mark.parametrize("toughness", [None, 10.0])
def test_a_rope_takes_its_toughness_to_break_or_else_what_one_edge_held(toughness):
    cloth, pins = chain([0]), ec.Pins(0, 1)
    world, work = ec.World(gravity=(0, 0, 0)), 0.0
    world.create_entity(cloth, ec.Fabric(0.01, 1000, damping=0), pins, ec.Tearing(0.1, toughness=toughness))
    events = tears(world)
    for _ in range(300):
        pins.targets[1, 0] += 0.001
        world.step()
        work += pins.forces[0, 0] * 0.001
    exact, at = toughness or 0.5 * 1000 * 0.1**2, 2 * toughness / (1000 * 0.1) if toughness else 0.1
    assert (work, world.history()["tear_energy"][-1]) == pytest.approx((exact, exact), rel=0.01)
    assert [event.strain for event in events] == pytest.approx([at], rel=0.002)
    assert np.nanmax(world.history()["peak_strain_before_tear"]) == pytest.approx(0.1, rel=0.002)


def test_damage_is_for_good_and_the_peak_strain_leaves_it_out():
    cloth, pins, world = chain([0, 0]), ec.Pins(0, 1, 2), ec.World(gravity=(0, 0, 0))
    world.create_entity(cloth, ec.Fabric(0.01, 1000), pins, ec.Tearing(0.1, toughness=10))
    for length in (*np.linspace(1, 1.15, 16), 1.05, 1.05):
        pins.targets[1:, 0] = length, length + 1.02
        world.step()
    # The tension falls from 100 N at a strain of 0.1 to nothing at 0.2. So it is 50 N at 0.15, a third of 150.
    assert cloth.damage == pytest.approx([2 / 3, 0], abs=0.002)
    assert cloth.tensions == pytest.approx([50 / 3, 20], rel=0.01)
    assert (world.peak_strain(), world.history()["peak_strain"][-1]) == pytest.approx((0.02, 0.02))
    with pytest.raises(ValueError, match="read-only"):
        cloth.damage[0] = 0


@settings(max_examples=12)
@given(st.sampled_from(["grid", "mesh", "rope"]), st.sampled_from([None, 1.5]), st.integers(0, 99), st.floats(0.3, 3))
def test_no_edge_heals_or_goes_twice_and_the_pieces_feel_nothing_of_each_other(kind, toughness, seed, speed):
    tearing = ec.Tearing(0.1, toughness=toughness)
    world, cloth, _ = pulled(kind, tearing, seed=seed, speed=speed, dt=0.01 / speed)
    events, masses, damage, uncut = tears(world), cloth.masses.copy(), cloth.damage.copy(), cloth.live.copy()
    for _ in range(12):
        world.step()
        assert (cloth.damage >= damage).all() and np.array_equal(cloth.damage == 1, ~cloth.live)
        damage = cloth.damage.copy()
    assert sorted(pairs(events)) == [tuple(ends) for ends in cloth.all_edges[uncut & ~cloth.live].tolist()]
    assert [(e.frame, e.i, e.j) for e in events] == sorted((e.frame, e.i, e.j) for e in events)
    assert np.array_equal(cloth.masses, masses) and tearing.broken_total == len(events)

    upper = cloth.pieces() == cloth.pieces()[0]
    assert not upper[-1]
    twin = copy.deepcopy(world)
    twin.get_component(ec.Cloth)[0][1].velocities[~upper] += 1.0
    for own in (world, twin):
        own.get_component(ec.Tearing)[0][1].threshold = np.inf
        own.step()
    assert twin.particles.position[upper] == pytest.approx(world.particles.position[upper], abs=1e-6)


@pytest.mark.parametrize("kind", ["grid", "mesh", "rope"])
def test_a_failed_edge_carries_nothing_before_it_is_retired(kind):
    world, cloth, _ = pulled(kind, ec.Tearing(0.1), ec.Drag(300), speed=0.2, dt=0.3)
    impulses, live = [], cloth.live.sum()
    world.add_system(system(350, lambda *_: impulses.append((ext.arrays(cloth).pull[2, 0], cloth.live.sum()))))
    world.step()
    forces = np.abs(np.diff(np.array(impulses)[:, 0]))
    assert impulses[-1][1] == live > cloth.live.sum()
    assert forces[-len(forces) // 10 :].max() < 1e-3 * forces.max()


@pytest.mark.parametrize("kind", ["grid", "mesh", "rope"])
@pytest.mark.parametrize("toughness", [None, 4.0])
def test_above_the_highest_strain_of_any_cycle_it_moves_as_with_no_tearing_and_just_below_it_tears(kind, toughness):
    def struck(*parts):
        world, cloth, _ = pulled(kind, *parts, speed=0)
        cloth.velocities[:, 1:] = np.random.default_rng(0).normal(0, 2, (len(cloth.masses), 2))
        world.run(5)
        return cloth, world.history()

    free, history = struck()
    worst = history["peak_strain_before_tear"].max()
    assert worst > 1.5 * history["peak_strain"].max()
    held, _ = struck(tearing := ec.Tearing(worst, toughness=toughness))
    assert np.array_equal(held.positions, free.positions) and np.array_equal(held.damage, free.damage)
    assert tearing.peak_strain_last_step == history["peak_strain_before_tear"][-1]
    assert struck(ec.Tearing(worst * 0.999, toughness=toughness))[0].damage.sum() > free.damage.sum()


@pytest.mark.parametrize(("kind", "n"), [("grid", 60), ("mesh", 14), ("rope", 10)])
@pytest.mark.parametrize("toughness", [None, 1.5])
def test_a_rip_has_the_same_bits_on_any_threads_and_across_a_checkpoint(kind, n, toughness, tmp_path):
    def outcome(world):
        world.run(150 - world.frame)
        history = world.history()
        return world.particles.position.tobytes(), history["tear_energy"][-1], history["tear_length"][-1]

    world, cloth, _ = pulled(kind, ec.Tearing(0.1, toughness=toughness), n=n, speed=2, dt=2e-4, threads=1)
    before = cloth.damage.sum()
    while cloth.damage.sum() <= before + 3 * (kind != "rope"):
        world.step()
    ec.save_checkpoint(world, tmp_path / "rip.npz")
    snapshot, during = world.snapshot(), cloth.damage.sum()
    expected = outcome(world)
    assert cloth.damage.sum() > during or (kind, toughness) == ("rope", None)
    assert outcome(ec.load_checkpoint(tmp_path / "rip.npz", lambda own: own.add_system(Pull(2)))) == expected
    world.restore(snapshot)
    assert outcome(world) == expected


@pytest.mark.parametrize("toughness", [None, 1.5])
def test_threads_that_share_a_ripping_grid_get_the_bits_of_one(toughness):
    def run(threads):
        world, cloth, _ = pulled("grid", ec.Tearing(0.1, toughness=toughness), n=80, threads=threads)
        world.run(2)
        assert cloth.pieces().max() > 0
        return cloth.positions.tobytes(), cloth.damage.tobytes(), world.history()["tear_energy"].tobytes()

    assert run(1) == run(2) == run(4)


@KINDS
def test_the_history_has_the_length_of_a_tear(mesh):
    world, cloth = ec.World(), rips.sheet(mesh, 30, 30, 0.01)
    world.create_entity(cloth)
    world.step()
    cloth.cut_plane((0, 0, -0.145), (0, 0, 1))
    world.step()
    assert world.history(1)["tear_length"] == pytest.approx([0, 0.29], rel=0.04)


@pytest.mark.parametrize(
    "shape", [ec.SphereCollider((0.5, 0.5, 0.1), 0.05), TorusCollider((0.5, 0.5, 0.1), 0.05, 0.03)], ids=type
)
def test_a_failed_face_stops_no_collider_in_the_same_frame(shape):
    world, cloth, shape = ec.World(gravity=(0, 0, 0), dt=0.1), ec.Cloth.grid(2, 2, v=(0, 1, 0)), copy.deepcopy(shape)
    world.create_entity(cloth, ec.Pins(0, 1), ec.Tearing(1e-3))
    cloth.rest_lengths[[1, 2]] = 0.99  # so both warp yarns fail at once
    world.create_entity(shape, ec.Motion({0: (0.5, 0.5, 0.1), 0.1: (0.5, 0.5, -0.1)}))
    world.step()
    assert len(cloth.faces) == 0 and not shape.force.any()


def test_water_passes_a_face_in_the_frame_in_which_it_fails():
    world, cloth = rips.wet_world(gravity=(0, 0, 0), dt=0.1), ec.Cloth.grid(2, 2, v=(0, 1, 0))
    world.create_entity(cloth, pins := ec.Pins("corners"), ec.Tearing(1e-3))
    world.create_entity(water := fluid.Fluid.block((0.39, 0.49, 0.02), (0.41, 0.51, 0.04), 0.02, velocities=(0, 0, -1)))
    pins.targets[pins.targets[:, 1] > 0.5, 1] += 0.1
    world.step()
    assert water.velocities[0] == pytest.approx((0, 0, -1))


@pytest.mark.parametrize("air", [lambda: ec.Pressure(100.0), lambda: ec.Wind((0, 0, 10))], ids=["pressure", "wind"])
def test_air_leaves_a_face_within_a_substep_of_its_failure(air):
    def impulse(threshold):
        world = ec.World(gravity=(0, 0, 0), dt=0.1)
        world.create_entity(ec.Cloth.grid(2, 2, v=(0, 1, 0)), pins := ec.Pins("corners"), air(), ec.Tearing(threshold))
        pins.targets[pins.targets[:, 1] > 0.5, 1] += 0.004
        world.step()
        return pins.force[2]

    assert impulse(0.001) / impulse(np.inf) == pytest.approx(0.25, abs=1 / 48)


@pytest.mark.parametrize("fps", [10, 1000])
def test_a_seam_rips_at_its_strength_at_any_frame_rate(fps):
    world, pins = ec.World(gravity=(0, 0, 0), dt=1 / fps), ec.Pins("bottom")
    top, impulse = ec.Pins("top"), 0.0
    for origin, own in (((0, 0, 0), top), ((0, 0, -0.2), pins)):
        world.create_entity(ec.Cloth.grid(5, 5, (0.2, 0.2), origin), ec.Fabric(0.2, STRETCH), own)
    world.create_entity(seam := ec.Seam(1, "bottom", 2, "top", strength=100))
    for _ in range(fps // 10):
        pins.targets[:, 2] -= 0.3 * world.dt
        world.step()
        impulse -= top.force[2] * world.dt
    assert not seam.intact.any()
    # The pull rises in a straight line to 100 N/m over 0.2 m, as 0.4 m of cloth is stretched by 5%.
    assert impulse == pytest.approx(20 / 2 * 0.02 / 0.3, rel=0.1)


def test_a_users_material_rips_along_a_line_and_spends_its_toughness():
    world, cloth, _ = pulled("mesh", ec.Tearing(0.3, toughness=1), n=16, speed=0.3, fabric=Rubber())
    world.step()
    before = world.history()["tear_length"][-1]
    world.run(50)
    history = world.history()
    assert rips.shares_of_mass(cloth)[:2].sum() > 0.99 > rips.shares_of_mass(cloth)[0]
    assert history["tear_energy"][-1] == pytest.approx(1 * (history["tear_length"][-1] - before), rel=0.25)


def test_sealed_gas_escapes_through_a_seam_that_rips():
    (world := cushion.build()).dt = 1 / 60
    cushion.inflate(world, until=1000)
    gas = world.component_for_entity(1, ec.Pressure)
    gas.sealed, world.component_for_entity(1, ec.Seam).strength = True, 50
    world.run(5)
    assert abs(gas.gauge) < 10


def test_a_seam_to_something_else_lets_no_gas_out():
    world, skin = ec.World(gravity=(0, 0, 0)), ball(0.1, 1)
    world.create_entity(skin, gas := ec.Pressure(5000, sealed=True), ec.Drag(50))
    world.create_entity(rope([(1, 0, 0), (2, 0, 0)]), ec.Fabric(0.1, 100))
    world.create_entity(seam := ec.Seam(1, [5], 2, [0], strength=1e-3))
    world.run(3)
    assert not seam.intact.any() and gas.gauge > 500


def test_a_damaged_mesh_is_as_weak_in_another_world_and_its_tensions_say_so():
    world, cloth, pins = pulled("mesh", ec.Tearing(0.1, toughness=4), ec.Drag(200), speed=0.1)
    world.run(20)
    world.remove_system(Pull)
    world.run(20)
    force = pins.forces[:10, 2].sum()
    assert cloth.tensions.max() < 1.5 * STRETCH * 0.1 < STRETCH * cloth.strains.max() / 2
    world.delete_entity(1)
    other = ec.World(gravity=(0, 0, 0))
    other.create_entity(cloth, ec.Fabric(0.2, STRETCH), pins := ec.Pins(np.r_[:10, 90:100]), ec.Drag(200))
    other.run(2)
    assert pins.forces[:10, 2].sum() == pytest.approx(force, rel=1e-3)
