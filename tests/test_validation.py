"""Small versions of the cases in `make validate`, held to the same bounds."""

from itertools import product

import pytest

import ecs_cloth as ec
from validation import dynamics, garments, statics, tearing
from validation.__main__ import row
from validation.common import Result

from .helpers import check, needs_meshes

both_kinds = pytest.mark.parametrize("mesh", [False, True], ids=["grid", "mesh"])


@pytest.mark.parametrize("case", [(16, 30, 100), (16, 240, 10_000), (64, 60, 1000), (128, 60, 10_000)])
def test_a_hanging_strip_reads_its_true_strain(case):
    check(statics.hanging_strip(*case, columns=4))


@pytest.mark.parametrize("case", [(0.05, "bar"), (0.15, "bar"), (0.15, "sphere")])
def test_a_collider_invents_no_strain(case):
    check(statics.over_a_bar(*case))


def test_a_plug_in_constraint_invents_no_strain():
    check(statics.on_a_rail(n=16))


def test_a_swing_agrees_with_an_independent_integration():
    check(dynamics.swing(n=16, dt=5e-5))


@pytest.mark.parametrize("fabric", [ec.Fabric(0.2, 100), ec.Fabric.preset("cotton")])
def test_an_irregular_strip_lengthens_as_it_should(fabric):
    check(statics.irregular_strip(fabric, "small", columns=8, rows=25))


def test_an_irregular_strip_agrees_with_an_independent_integration():
    check(statics.irregular_against_explicit(columns=8, rows=25, dt=2e-5))


too_stiff = pytest.mark.xfail(strict=True, raises=AssertionError, reason="an irregular mesh is too stiff in bending")


@pytest.mark.parametrize(
    ("gamma", "mesh"),
    [
        *((gamma, False) for gamma in (1, 8, 100)),
        pytest.param(1, True, marks=too_stiff),
        pytest.param(8, True, marks=too_stiff),
        (100, True),
    ],
)
def test_a_cantilever_drops_as_the_elastica_does(gamma, mesh):
    check(statics.cantilever(gamma, mesh, n=24, columns=6))


def test_a_rope_hangs_in_a_catenary():
    check(statics.catenary(1.2, n=41))


@pytest.mark.parametrize("n", [8, 16, 32])
def test_a_strip_breaks_at_its_strength(n):
    check(tearing.pulled_strip(n))


@both_kinds
def test_a_notched_sheet_tears_from_the_notch(mesh):
    check(tearing.notched_sheet(20, mesh))


@both_kinds
@pytest.mark.parametrize(("damping", "distance"), [(0, 0), (10, 1000)])
def test_free_fall(damping, distance, mesh):
    check(dynamics.free_fall(damping, distance, mesh))


def test_a_curved_garment_stays_at_rest_without_gravity():
    check(dynamics.weightless(dynamics.sleeve(), "a sleeve", seconds=1))


@pytest.mark.parametrize(
    "knock",
    [
        1e-6,
        pytest.param(0.01, marks=pytest.mark.xfail(strict=True, reason="it goes on trembling at its buckling strain")),
    ],
)
def test_a_damped_triangle_with_no_load_stops_trembling(knock):
    for damping, height in product((0.1, 0.3, 1), (0.003, 0.005, 0.007, 0.009)):
        cloth = ec.Cloth.from_mesh([(0, 0, 0), (0.01, 0, 0), (0.005, height, 0)], [(0, 1, 2)])
        world = ec.World(gravity=(0, 0, 0))
        world.create_entity(cloth, ec.Fabric(damping=damping), ec.Pins([0, 1]))
        cloth.velocities[2] = 0, knock, 0
        world.run(seconds=0.5)
        assert abs(cloth.velocities).max() < knock / 1000


@both_kinds
def test_a_thrown_cloth_keeps_its_momentum(mesh):
    check(dynamics.thrown(mesh))


@both_kinds
def test_energy_does_not_grow(mesh):
    check(dynamics.energy(mesh, damping=0, frames=1500))


@pytest.mark.parametrize(
    ("measured", "known_defect", "as_expected", "words"),
    [
        (1.01, False, True, "| case |"),
        (1.2, False, False, "fails"),
        (1.2, True, True, "(**known defect**)"),
        (1.01, True, False, "passes, but"),
        (float("nan"), True, False, "fails"),
    ],
)
def test_a_known_defect_must_miss_its_bound_and_any_other_case_meet_it(measured, known_defect, as_expected, words):
    result = Result("case", measured, 1, 0.05, known_defect)
    assert result.as_expected == as_expected
    assert words in row("Title", [Result("exact", 1, 1, 0.05), result])


@needs_meshes
@pytest.mark.parametrize("name", ["dedo_tshirt.obj", "dedo_backpack.obj"])
def test_a_real_garment_comes_to_rest(name):
    check(garments.hung_garment(name))
