"""Measured fabric in a world: curves, grain, regions, and what each face carries."""

import copy

import numpy as np
import pytest

import ecs_cloth as ec
from validation import measured
from validation.common import G, irregular_cloth, rope, scene
from validation.measured import J_CURVE, KINDS, WEIGHTLESS, j_tension, sheet

from .helpers import check

each_kind = pytest.mark.parametrize("kind", KINDS)
woven_kinds = pytest.mark.parametrize("kind", ["grid", "woven mesh"])
SMALL = {"columns": 4, "rows": 25}


def deformed(kind, change, **fields):
    """Held by all its particles, with x (the weft) and z (the warp) changed by a matrix."""
    cloth, fabric = sheet(kind, 5, 5, 1, 1, v=(0, 0, 1), **fields)
    world, _ = scene(cloth, fabric, **WEIGHTLESS)
    cloth.positions[:, ::2] = cloth.positions[:, ::2] @ np.transpose(change)
    world.add_component(1, ec.Pins(np.arange(25)))
    world.run(20)
    return world, cloth


@each_kind
def test_a_strip_follows_its_curve(kind):
    check(measured.j_strip(kind, (0.02, 0.1, 0.2), **SMALL))


@each_kind
def test_a_straight_curve_is_its_number(kind):
    check(measured.straight_curve(kind, **SMALL))


@pytest.mark.parametrize("degrees", [0, 22.5, 45, 90])
def test_a_grain_follows_the_off_axis_formula(degrees):
    check(measured.off_axis(degrees, 4, 8))


def test_a_woven_mesh_hangs_as_the_grid_does_and_an_isotropic_one_does_not():
    check(measured.hangs_as_the_grid("on the bias, by two sides", 13))
    assert not measured.hangs_as_the_grid("on the bias, by two sides", 13, "mesh")[0].passed


@each_kind
def test_a_hanging_strips_faces_carry_the_weight_below_them(kind):
    check(measured.strip_stresses(kind, J_CURVE, 4, 41))


@pytest.mark.parametrize("case", ["isotropic", "woven, with a curve"])
def test_a_cylinders_hoop_stress_is_twice_its_axial(case):
    check(measured.inflated_cylinder(case, around=24))


def test_a_rope_follows_its_curve():
    cord = rope(np.linspace((0, 0, 0), (0, 0, -1), 21))
    world, _ = scene(cord, ec.Fabric(10.0, J_CURVE), ec.Pins(0), ec.Drag(30))
    world.run(seconds=2)
    assert j_tension(cord.strains) == pytest.approx(10 * G * np.linspace(0.975, 0.025, 20), rel=0.02)


@woven_kinds
@pytest.mark.parametrize("angle", [0.1, -0.1, 0.8])
def test_shear_locks(kind, angle):
    """In a picture frame the yarns keep their lengths. Cloth that stiff to bend does not wrinkle."""
    locking = ec.Curve([0.5, 0.9], [10, 410])
    world, cloth = deformed(kind, [[1, np.sin(angle)], [0, np.cos(angle)]], shear=locking, bend=100.0)
    assert cloth.face_strains().shear == pytest.approx(angle)
    assert cloth.face_stresses().shear == pytest.approx(np.sign(angle) * locking(abs(angle)), rel=0.01)
    angles = np.linspace(0, abs(angle), 999)
    work = locking(angles) @ np.cos(angles) * angles[1]
    assert world.history()["elastic_energy"][-1] == pytest.approx(work, rel=0.01)


@woven_kinds
def test_poisson_couples_the_yarns(kind):
    _, cloth = deformed(kind, np.diag([1 - 0.4 * 0.01, 1.01]), stretch=(2000, 600), poisson=0.4)
    assert cloth.face_stresses().warp == pytest.approx(20, rel=0.01)
    assert cloth.face_stresses().weft == pytest.approx(0, abs=0.01)


@each_kind
def test_principal_strains_are_the_singular_values(kind):
    _, cloth = deformed(kind, change := [[1.1, 0.2], [-0.05, 0.95]])
    major, minor = np.linalg.svd(change, compute_uv=False) - 1
    assert (cloth.face_strains().major, cloth.face_strains().minor) == (pytest.approx(major), pytest.approx(minor))
    cloth.break_edges([7])
    assert len(cloth.face_strains().warp) == len(cloth.face_stresses().minor) == len(cloth.faces) < 32


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_grain_is_an_angle_from_the_patterns_v_axis(mirrored):
    plain = irregular_cloth(4, 4, 1, 1, v=(0, 1, 0))
    uv = plain.positions[:, :2] * (-1 if mirrored else 1, 1)
    cloth = ec.Cloth.from_mesh(plain.positions, plain.faces, uv=uv)
    scene(cloth, ec.Fabric(grain=0.5))
    warp = np.array([np.sin(0.5) * (1 if mirrored else -1), np.cos(0.5), 0])
    cloth.positions[:] += 0.1 * np.outer(cloth.positions @ warp, warp)
    assert cloth.face_strains().warp == pytest.approx(0.1)
    assert cloth.face_strains().weft == pytest.approx(0, abs=1e-12)


@woven_kinds
@pytest.mark.parametrize("way", [0, 1])
def test_each_yarn_has_its_own_rigidity(kind, way):
    """Rolled to a radius of 2 m, cloth holds bend / 8 in each square metre."""
    plain = ec.Cloth.grid(41, 41)
    cloth = plain if kind == "grid" else ec.Cloth.from_mesh(plain.positions, plain.faces)
    fabric = ec.Fabric(stretch=1e-3, shear=1e-3, bend=(3e-4, 1e-4), grain=None if kind == "grid" else (0, 0, 1))
    world, _ = scene(cloth, fabric, **WEIGHTLESS)
    turn = cloth.positions[:, 2 - 2 * way] / 2
    cloth.positions[:, 1], cloth.positions[:, 2 - 2 * way] = 2 * np.cos(turn), 2 * np.sin(turn)
    world.add_component(1, ec.Pins(np.arange(41 * 41)))
    world.step()
    assert world.history()["elastic_energy"][-1] == pytest.approx(fabric.bend[way] / 8, rel=0.06)


@each_kind
def test_a_region_has_its_own_stiffness_and_weight(kind):
    plain = ec.Cloth.grid(3, 21, (0.05, 1))
    cloth = plain if kind == "grid" else ec.Cloth.from_mesh(plain.positions, plain.faces)
    hem = ec.Region(np.arange(30, 63), density=1.0, stretch=100)
    grain = (0, 0, 1) if kind == "woven mesh" else None
    world, _ = scene(cloth, ec.Fabric(0.2, 1000, grain=grain, regions=[hem]), ec.Pins(np.arange(3)), ec.Drag(40))
    world.run(seconds=1)
    assert cloth.masses.sum() == pytest.approx(0.05 * 0.6)
    heights = cloth.positions[:, 2].reshape(21, 3).mean(axis=1)
    exact = G * 0.5 * np.array([0.55 / 1000, 0.25 / 100])
    assert -np.diff(heights[::10]) - 0.5 == pytest.approx(exact, rel=0.03)


@woven_kinds
@pytest.mark.parametrize(
    ("change", "tears"), [((1, 1.15), False), ((1.04, 1), False), ((1.06, 1), True), ((1, 1.25), True)]
)
def test_each_yarn_has_its_own_threshold(kind, change, tears):
    world, cloth = deformed(kind, np.diag(change), stretch=J_CURVE)
    world.add_component(1, ec.Tearing((0.2, 0.05)))
    world.step()
    assert cloth.live.all() != tears


def test_a_weave_is_not_torn_by_shear_alone():
    world, cloth = deformed("woven mesh", [[1, np.sin(0.5)], [0, np.cos(0.5)]])
    world.add_component(1, ec.Tearing(0.05))
    world.step()
    assert cloth.live.all()
    assert cloth.strains.max() > 0.15
    peaks = world.peak_strain(), *(world.history()[name][-1] for name in ("peak_strain", "peak_strain_before_tear"))
    assert peaks == pytest.approx([0, 0, 0], abs=1e-9)
    world.component_for_entity(1, ec.Fabric).grain = None
    world.step()
    assert not cloth.live.all()


@each_kind
def test_principal_stresses_are_those_of_the_forces_that_hold_it(kind):
    change = np.array([[1.05, np.sin(0.7)], [0, 1.1 * np.cos(0.7)]])
    world, cloth = deformed(kind, change, stretch=J_CURVE, shear=ec.Curve([0.5, 0.9], [50, 900]))
    piola = -world.component_for_entity(1, ec.Pins).forces[:, ::2].T @ cloth.positions[:, ::2] @ np.linalg.inv(change).T
    left, _, right = np.linalg.svd(change)
    minor, major = np.linalg.eigvalsh(((biot := (left @ right).T @ piola) + biot.T) / 2)
    stresses = cloth.face_stresses()
    assert np.c_[stresses.major, stresses.minor] - (major, minor) == pytest.approx(0, abs=0.005 * major)


def test_a_pattern_is_drawn_at_life_size_whatever_its_uvs():
    plain = ec.Cloth.grid(7, 3, (3, 1))
    world, _ = scene(ec.Cloth.from_mesh(plain.positions, plain.faces, uv=plain.positions[:, ::2] / (3, 1)))
    assert ec.plot.pattern(world).dataLim.size == pytest.approx((3, 1))


def test_a_curve_that_its_table_blurs_is_warned_of():
    world, _ = scene(ec.Cloth.grid(3, 3), ec.Fabric(stretch=ec.Curve([0.005, 0.01, 0.02, 2], [5, 500, 3000, 6000])))
    with pytest.warns(ec.AccuracyWarning, match="corner too sharp"):
        world.step()


@each_kind
def test_a_slack_cloth_does_not_pay_for_its_curves_steep_end(kind):
    def cycles(stretch):
        return scene(*sheet(kind, 8, 8, 0.1, 0.1, stretch=stretch), ec.Pins(np.arange(8)))[0].profile(frames=5).cycles

    assert cycles(J_CURVE) < 1.2 * cycles(600) < cycles(12_000) / 2


def jerked(kind, threads=1, **fields):
    """A jaw pulls it up its curve within one frame, and on until it rips."""
    cloth, fabric = sheet(kind, 8, 8, 0.2, 0.2, stretch=J_CURVE, **fields)
    world, own = scene(
        cloth, fabric, ec.Pins(np.arange(8)), ec.Tearing((0.2, 0.25), toughness=(30, 20)), threads=threads
    )
    path = [(0.02, (0, 0, 0)), (0.03, (0, 0, -0.03)), (0.2, (0.02, 0.03, -0.15))]
    world.create_entity(ec.Name("jaw"), ec.Attach(own, np.arange(56, 64)), ec.Motion(path))
    return world


@each_kind
def test_a_jerk_up_the_curve_is_stable_and_the_jaws_work_is_accounted_for(kind):
    world = jerked(kind)
    world.dt, world.gravity = 1 / 2000, (0, 0, 0)
    world.run(seconds=0.2)
    cloth, jaw = world.history(1), world.history("jaw")
    assert cloth["broken_total"][-1] > 0
    steps = np.diff(
        [np.interp(jaw["time"], [0.02, 0.03, 0.2], own) for own in ([0, 0, 0.02], [0, 0, 0.03], [0, -0.03, -0.15])],
        prepend=0,
    )
    work = -np.cumsum((steps * [jaw[f"force_{axis}"] for axis in "xyz"]).sum(axis=0))
    held = cloth["elastic_energy"] + cloth["kinetic_energy"] + cloth["tear_energy"]
    assert (held <= 1.02 * work + 1e-9).all()
    assert held[-1] > 0.4 * work[-1]


@each_kind
def test_copies_and_checkpoints_go_on_to_the_same_bits(kind, tmp_path):
    world, threaded = (jerked(kind, k, regions=[ec.Region(np.arange(16), stretch=9000)]) for k in (1, 2))
    world.run(3)
    threaded.run(3)
    ec.save_checkpoint(world, tmp_path / "saved.npz")
    others = [threaded, copy.deepcopy(world), ec.load_checkpoint(tmp_path / "saved.npz")]
    world.run(8)
    assert world.history()["broken_total"][-1] > 0
    for other in others:
        other.run(8)
        assert np.array_equal(other.particles.position, world.particles.position)
        assert np.array_equal(other.history("jaw")["travel"], world.history("jaw")["travel"])


def test_a_curve_says_that_it_takes_no_extra_strain():
    world, _ = scene(*sheet("grid", 4, 4, 1, 1, stretch=J_CURVE), ec.Pins("top"), extra_strain=0.01)
    with pytest.warns(ec.AccuracyWarning, match="extra_strain"):
        world.step()


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: ec.Fabric(grain=45), "grain is in radians"),
        (lambda: ec.Fabric(shear=ec.Curve([30], [10])), "angles are in radians"),
        (lambda: ec.Fabric(poisson=1), "poisson must be from 0"),
        (lambda: ec.Fabric(bend=(1, 2, 3)), "2 for the warp and the weft"),
        (lambda: ec.Region("top"), "one or more of density"),
        (lambda: ec.Tearing.preset("silk"), "no measured strength"),
        (lambda: scene(ec.Cloth.grid(3, 3), ec.Fabric(grain=0.5)), "a grid's warp runs along its v"),
        (lambda: scene(irregular_cloth(3, 3, 1, 1), ec.Fabric(grain=(0, 1, 0))), "square to the cloth"),
        (lambda: scene(measured.closed_cylinder(1, 1, 8), ec.Fabric(grain=0)), "an angle needs UVs"),
        (lambda: scene(ec.Cloth.grid(3, 3), ec.Fabric(regions=[ec.Region([0], bend=1)])), "holds no whole edge"),
        (lambda: scene(ec.Cloth.grid(3, 3), ec.Fabric(regions=[ec.Region("top", density=1)])), "holds no whole face"),
        (lambda: rope([(0, 0, 0), (1, 0, 0)]).face_strains(), "no faces"),
    ],
)
def test_a_fabric_that_cannot_be_is_refused(make, words):
    with pytest.raises(ValueError, match=words):
        make()
