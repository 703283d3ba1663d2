"""Making soft solids, what they refuse, and their files and pictures."""

import copy
import pickle

import meshio
import numpy as np
import pytest
import trimesh

import ecs_cloth as ec
from ecs_cloth import fluid, soft
from ecs_cloth.fluid import Elastic, Fluid
from ecs_cloth.plot.viewer.session import Live
from ecs_cloth.soft import NeoHookean, Tetrahedra
from tests.helpers import HAS_USD, cli, same_columns
from tests.test_soft import both_kinds, cube
from validation.soft import weightless

CORNER = np.r_[[(0, 0, 0)], np.eye(3)]
SCENE = """
[world]
frames = 12
[entities.jaw]
attach = { cloth = "jelly", particles = [[-1, -1, 0.119], [1, 1, 1]] }
[entities.jelly]
elastic = { young = 2e4, poisson = 0.4 }
fluid = { block = [[0, 0, 0.08], [0.04, 0.04, 0.12]], spacing = 0.01, density = 800 }
[entities.pad]
clamp = { lower = [-1, -1, 0], upper = [1, 1, 0] }
neo_hookean = { young = 1e4, poisson = 0.3, density = 100 }
tetrahedra = { file = "pad.vtk", scale = 0.06 }
[entities.ball]
fluid = { file = "ball.obj", size = 0.04, origin = [0.02, 0.02, 0.054], spacing = 0.008 }
elastic = { young = 2e4, poisson = 0.4 }
"""


@pytest.fixture
def scene(tmp_path):
    pad = Tetrahedra.box((0, 0, 0), (1, 1, 0.5), 0.25)
    meshio.write_points_cells(tmp_path / "pad.vtk", pad.positions, [("tetra", pad.cells), ("triangle", pad.faces)])
    trimesh.creation.icosphere(1).export(tmp_path / "ball.obj")
    (path := tmp_path / "scene.toml").write_text(SCENE)
    return path


def solid_of(particles, **settings):
    weightless().create_entity(particles, Elastic(1e5, 0.3, **settings))
    return particles.solid


def test_a_filled_mesh_is_the_surface_with_its_texture_and_gives_the_mass():
    ring = trimesh.creation.torus(0.05, 0.02, 12, 8)
    mesh = ec.Cloth.from_mesh(ring.vertices, ring.faces, uv=ring.vertices[:, :2] * 5 + 0.5)
    solid = solid_of(particles := Fluid.inside(mesh, 0.006, density=700))
    assert solid.volume == pytest.approx(ring.volume) and solid.masses.sum() == pytest.approx(700 * ring.volume)
    surface, count = solid.surface(), len(particles.positions)
    assert solid.positions[count : count + len(ring.vertices)] == pytest.approx(mesh.positions, abs=1e-12)
    assert surface.uv == pytest.approx(surface.vertices[surface.faces][..., :2] * 5 + 0.5)


def test_the_surface_follows_particles_that_are_written_before_or_after_they_join():
    shear = np.array([[1, 0.2, 0], [0, 1, 0], [0, 0, 1.1]])
    (particles := Fluid.sphere((0, 0, 0), 0.05, 0.01)).positions @= shear
    (world := weightless()).create_entity(particles, Elastic(1e5, 0.3))
    solid, skin = particles.solid, slice(len(particles.positions), None)
    assert np.linalg.norm(solid.positions[skin] @ np.linalg.inv(shear), axis=1) == pytest.approx(0.05)
    before = solid.positions.copy()
    particles.positions[:] += 1
    particles.velocities[:, 0] = 6
    world.step()
    assert solid.positions == pytest.approx(before + np.array([1.1, 1, 1]), abs=1e-9)


def test_loose_particles_get_the_sides_of_their_cubes():
    points = Fluid.block((0, 0, 0), (0.06, 0.06, 0.03), 0.01).positions
    solid = solid_of(Fluid(0.01, points := points[points[:, :2].min(axis=1) < 0.03]))
    assert solid.volume == pytest.approx(len(points) * 1e-6)


def test_a_fluid_sets_and_melts_and_its_density_can_change():
    world = ec.World()
    world.add_plugin(fluid.plugin)
    entity = world.create_entity(particles := Fluid.block((0, 0, 0), (0.04, 0.04, 0.04), 0.01))
    world.run(3)
    falling = particles.velocities.copy()
    world.add_component(entity, Elastic(1e5, 0.3))
    assert not len(world.stores["water"]) and np.array_equal(particles.velocities, falling)
    particles.density = 500
    assert particles.solid.masses.sum() == pytest.approx(500 * 0.04**3)
    world.run(3)
    world.remove_component(entity, Elastic)
    assert not len(world.particles) and len(world.stores["water"]) == 64
    world.run(3)
    assert particles.velocities[:, 2] == pytest.approx(-9.81 * 9 / 60)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Elastic(1e5, 0.5), "poisson must be below 0.5"),
        (lambda: NeoHookean(1e5, 0.5), "poisson must be below 0.5"),
        (lambda: NeoHookean(0, 0.3), "young must be"),
        (lambda: NeoHookean(1, 0.3, plane_strain="w"), "plane_strain must be"),
        (lambda: solid_of(Fluid.block((0, 0, 0), (0.1, 0.1, 0.015), 0.01)), "too thin for its spacing of 0.01 m"),
        (lambda: solid_of(Fluid(0.01, [(0, 0, 0)])), "too thin"),
        (lambda: solid_of(Fluid(0.01)), "has none"),
        (lambda: Tetrahedra.box((0, 0, 0), (1, 1, 0.01), 0.1), "0.01 m along z, too thin"),
        (lambda: Tetrahedra.box((0, 0, 0), (1, 1, 1), 1e-4), "over the limit"),
        (lambda: Tetrahedra.from_cells(CORNER, []), "no tetrahedra"),
        (lambda: Tetrahedra.from_cells(CORNER * (1, 1, 0), [(0, 1, 2, 3)]), "tetrahedron 0 has no volume"),
        (lambda: Tetrahedra.from_cells(CORNER, [(0, 1, 2, 3), (1, 0, 2, 3)]), "overlap"),
        (lambda: cube("tetrahedra", ec.Tearing()), "a solid cannot tear"),
        (lambda: cube("particles", fluid.Absorbent()), "takes up no water"),
        (lambda: cube("particles")[1].cut_plane((0, 0, 0.03), (0, 0, 1)), "cannot be torn or cut"),
        (lambda: cube("particles", soft.Clamp((1, 1, 1), (2, 2, 2)))[0].step(), "no free particle in it"),
        (lambda: ec.suggest_threshold(cube("tetrahedra")[0], 1), "a solid, which cannot tear"),
        (lambda: cube("particles", fluid.Emitter((0, 0, 1), (0, 0, 1), 0.1)), "its Emitter cannot pour"),
        (lambda: weightless().create_entity(Fluid(0.1), NeoHookean(1, 0)), "made a solid by an Elastic"),
        (lambda: weightless().create_entity(ec.Cloth.grid(3, 3), NeoHookean(1, 0)), "a material for solids"),
        (lambda: weightless().create_entity(ec.Cloth.grid(3, 3), Elastic(1, 0)), "use Fluid.inside"),
        (lambda: weightless().create_entity(Tetrahedra.box((0, 0, 0), (1, 1, 1), 1), ec.Fabric()), "for sheets"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize("axis", range(3))
def test_an_open_surface_is_refused_whichever_way_its_hole_faces(axis):
    box = trimesh.creation.box((0.1, 0.1, 0.1))
    with pytest.raises(ValueError, match="open"):
        solid_of(Fluid.inside(ec.Cloth.from_mesh(box.vertices, box.faces[box.face_normals[:, axis] < 0.5]), 0.02))


def test_settings_that_a_solid_would_ignore_are_refused_before_it_moves():
    for change, message in (
        (lambda world, solid: solid.rest_lengths.__imul__(2), "rest_lengths and stiffness_scale"),
        (lambda world, solid: setattr(world.component_for_entity(1, Fluid), "viscosity", 1), "for a liquid"),
    ):
        change(*(made := cube("particles")))
        with pytest.raises(ValueError, match=message):
            made[0].step()
        assert made[0].frame == 0


def test_a_file_with_no_tetrahedra_or_no_mesh_is_named(tmp_path):
    meshio.write_points_cells(tmp_path / "skin.vtu", CORNER, [("triangle", [(0, 1, 2)])])
    (tmp_path / "junk.msh").write_text("junk")
    for name, message in (("skin.vtu", "no tetrahedra.*triangle"), ("junk.msh", "cannot read"), ("no.vtk", "No such")):
        with pytest.raises(ec.FileError, match=f"{name}: .*{message}"):
            Tetrahedra.from_file(tmp_path / name)


def test_a_quadratic_mesh_with_spare_points_is_repaired_aloud(tmp_path):
    points = np.r_[CORNER, CORNER[[(0, 1), (1, 2), (0, 2), (0, 3), (1, 3), (2, 3)],].mean(axis=1)]
    meshio.write_points_cells(tmp_path / "one.vtu", points, [("tetra10", [range(10)])])
    with pytest.warns(ec.RepairWarning, match="higher order.*: 1; points in no tetrahedron removed: 6"):
        assert Tetrahedra.from_file(tmp_path / "one.vtu", size=2).volume == pytest.approx(8 / 6)


@both_kinds
def test_the_worlds_tearing_and_blades_pass_over_a_solid(kind):
    world, solid = cube(kind)
    world.create_entity(sheet := ec.Cloth.grid(3, 3, origin=(5, 5, 5)))
    world.create_entity(ec.Tearing(0.01))
    world.create_entity(
        ec.Blade((-1, 0.031, 0.1), (1, 0.031, 0.1)), ec.Motion([(0, (0, 0.031, 0.1)), (0.1, (0, 0.031, -1))])
    )
    solid.positions *= 1.2
    sheet.positions *= 1.2
    world.run(6)
    assert solid.live.all() and not sheet.live.any() and np.isnan(world.history(1)["threshold"]).all()
    assert world.peak_strain(1) == world.history(1)["peak_strain"][-1] and world.live_edge_count(1) == len(solid.live)


def test_a_scene_replays_copies_and_resumes_to_the_bit(scene, tmp_path):
    (world := ec.load_scene(scene)).run(4)
    ec.save_checkpoint(world, tmp_path / "saved.npz")
    snapshot = world.snapshot()
    twins = [ec.load_checkpoint(tmp_path / "saved.npz"), copy.deepcopy(world), pickle.loads(pickle.dumps(world))]
    world.run(4)
    positions, history = world.particles.position.copy(), world.history("pad")
    assert history["peak_stress"].max() > 100 * 9.81 * 0.03 * 2  # the ball is on it
    world.restore(snapshot)
    for twin in (world, *twins):
        twin.run(4)
        assert np.array_equal(twin.particles.position, positions) and same_columns(twin.history("pad"), history)
        assert twin.component_for_entity(twin.entity("jelly"), Fluid).solid.masses.sum() == pytest.approx(0.0512)


def test_a_run_resumes_and_is_drawn_and_exported_with_its_fields(scene, tmp_path):
    cli("run", scene, "--out", folder := tmp_path / "run", "--frames", 6)
    cli("run", scene, "--out", folder, "--frames", 12, "--resume")
    (world := ec.load_scene(scene)).run(12)
    pad = world.component_for_entity(world.entity("pad"), Tetrahedra)
    for suffix in ("pvd", "glb", *["usda"] * HAS_USD):
        cli("export", folder, "--out", tmp_path / f"out.{suffix}")
    inside = meshio.read(tmp_path / "out_pad_inside_000012.vtu")
    assert np.array_equal(inside.cells_dict["tetra"], pad.cells) and inside.points == pytest.approx(
        pad.positions, abs=1e-6
    )
    assert inside.point_data["von_mises"] == pytest.approx(world.particles["von_mises"][pad.rows], rel=1e-5)
    assert len(meshio.read(tmp_path / "out_jelly_inside_000012.vtu").cells_dict["vertex"]) == 64
    cli("plot", folder, "--column", "peak_stress", "--out", tmp_path / "stress.png")
    cli("render", folder, "--color", "von_mises", "--frame", 12, "--out", tmp_path / "still.png")


@both_kinds
def test_the_camera_sees_its_surface_where_it_is(kind):
    world, solid = cube(kind)
    solid.velocities = (0, 0, 0.6)
    world.run(10)
    picture = ec.Camera((0.03, 0.03, 1), (0.03, 0.03, 0), up=(0, 1, 0), size=(32, 32)).render(world)
    assert picture.depth[16, 16] == pytest.approx(1 - 0.16, abs=1e-4)


def test_a_closed_clamp_keeps_its_box():
    world, solid = cube("particles", clamp := soft.Clamp((-1, -1, -1), (1, 1, 0.006)))
    clamp.upper = (1, 1, 0.016)
    world.step()
    assert len(clamp.holding[1]) == 72 and np.abs(solid.velocities).max() < 1e-9
    with pytest.raises(ValueError, match="cannot change once a Clamp has closed"):
        clamp.upper = (1, 1, 1)


@pytest.mark.parametrize("height", [0, -0.063])
def test_a_side_is_on_the_skin(height):
    solid = solid_of(Fluid.block((0, 0, height), (0.06, 0.06, height + 0.06), 0.01))
    assert solid.positions[solid.select("top"), 2] == pytest.approx([height + 0.06] * 16)


def test_a_liquid_from_a_checkpoint_still_sets_in_the_shape_that_it_filled(tmp_path):
    (world := weightless()).create_entity(Fluid.sphere((0, 0, 0), 0.03, 0.008))
    ec.save_checkpoint(world, tmp_path / "saved.npz")
    (world := ec.load_checkpoint(tmp_path / "saved.npz")).add_component(1, Elastic(1e5, 0.3))
    solid = world.component_for_entity(1, Fluid).solid
    assert np.linalg.norm(solid.positions[solid.faces], axis=2) == pytest.approx(0.03)


def test_the_viewers_knife_passes_over_a_solid():
    world, solid = cube("tetrahedra")
    world.create_entity(sheet := ec.Cloth.grid(6, 6, size=(0.1, 0.1), origin=(0.1, 0, 0.08)))
    Live(world).cut(np.array([0.15, -1, 0.031]), np.array([-1, 0, 0.031]), np.array([1, 0, 0.031]))
    assert solid.live.all() and (~sheet.live).sum() == 6
