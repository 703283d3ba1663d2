import subprocess
import sys
from xml.etree import ElementTree

import meshio
import numpy as np
import pytest
import trimesh
from PIL import Image

import ecs_cloth as ec
from ecs_cloth import fluid

from . import everything
from .helpers import HAS_USD, cli, sheet, system

if HAS_USD:
    from pxr import Usd, UsdGeom, UsdShade

# A 5 x 4 sheet, 2 m wide, from z = 3 down to 1.5, is stretched by a tenth along x. A cut then parts two of its
# columns: that retires 4 edges, gives each a point on both lips and each of the 3 diagonals two more, and turns
# 6 triangles into 3 each.
COUNTS = {0: (20, 24), 2: (20 + 2 * 4 + 2 * 3, 24 + 2 * 6)}
BOUNDS = [[0, 0, 1.5], [2.2, 0, 3]]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    Image.new("RGB", (4, 4), (200, 30, 60)).save(folder / "print.png")
    world, cloth = ec.World(dt=0.04, gravity=(0, 0, 0)), ec.Cloth.grid(5, 4, size=(2, 1.5), origin=(0, 0, 3))
    cloth.positions[:, 0] *= 1.1
    world.create_entity(ec.Name("my sheet"), cloth, ec.Springs(stiffness=0), ec.Style(texture=folder / "print.png"))
    world.add_system(system(800, lambda world, _: world.frame == 1 and cloth.cut_plane((0.8, 0, 0), (1, 0, 0))))
    return ec.record_run(world, folder / "run", frames=2)


def open_stage(path):
    return Usd.Stage.Open(str(path))


def check(frame, vertices, faces, uv):
    assert (len(vertices), len(faces)) == COUNTS[frame]
    assert np.array([vertices.min(axis=0), vertices.max(axis=0)]) == pytest.approx(np.array(BOUNDS), abs=1e-6)
    assert trimesh.Trimesh(vertices, faces, process=False).body_count == (2 if frame else 1)
    # UVs span the sheet; a lip's lies mid-edge, and its point a rest length's half from its particle.
    assert uv == pytest.approx((vertices[faces][..., [0, 2]] - (0, 1.5)) / (2.2, 1.5), abs=0.012 if frame else 1e-6)


@pytest.mark.parametrize("frame", COUNTS)
@pytest.mark.parametrize("suffix", [".usd", ".usda"])
def test_usd_core_reads_the_animation(run, tmp_path, frame, suffix):
    stage = open_stage(run.export(tmp_path / f"out{suffix}")[0])
    assert (UsdGeom.GetStageUpAxis(stage), UsdGeom.GetStageMetersPerUnit(stage)) == ("Z", 1)
    assert (stage.GetStartTimeCode(), stage.GetEndTimeCode(), stage.GetTimeCodesPerSecond()) == (0, 2, 25)
    mesh = UsdGeom.Mesh(stage.GetPrimAtPath("/Scene/my_sheet"))
    points, faces = np.array(mesh.GetPointsAttr().Get(frame)), np.array(mesh.GetFaceVertexIndicesAttr().Get(frame))
    primvars = UsdGeom.PrimvarsAPI(mesh)
    check(frame, points, faces.reshape(-1, 3), np.reshape(primvars.GetPrimvar("st").Get(frame), (-1, 3, 2)))
    assert list(mesh.GetFaceVertexCountsAttr().Get(frame)) == [3] * COUNTS[frame][1]
    assert max(primvars.GetPrimvar("strain").Get(frame)) == pytest.approx(0.1)
    surface = UsdShade.MaterialBindingAPI(mesh).ComputeBoundMaterial()[0].ComputeSurfaceSource()[0]
    texture = surface.GetInput("diffuseColor").GetConnectedSources()[0][0].source.GetInput("file").Get()
    with Image.open(texture.resolvedPath) as image:
        assert image.getpixel((0, 0)) == (200, 30, 60)


@pytest.mark.parametrize("frame", COUNTS)
def test_meshio_reads_the_vtk_series(run, tmp_path, frame):
    series = list(ElementTree.parse(run.export(tmp_path / "out.vtk")[0]).iter("DataSet"))
    assert [float(step.get("timestep")) for step in series] == [0, 0.04, 0.08]
    mesh = meshio.read(tmp_path / series[frame].get("file"))
    check(frame, mesh.points, faces := mesh.cells_dict["triangle"], mesh.point_data["uv"][faces])
    assert mesh.point_data["strain"][:20].max() == pytest.approx(0.1)


@pytest.mark.parametrize("frame", COUNTS)
@pytest.mark.parametrize("suffix", [".obj", ".ply", ".glb"])
def test_trimesh_reads_the_frames(run, tmp_path, frame, suffix):
    (mesh,) = trimesh.load_scene(run.export(tmp_path / f"out{suffix}")[frame], process=False).dump()
    vertices = np.array(mesh.vertices)
    if suffix == ".glb":
        vertices = vertices[:, [0, 2, 1]] * (1, -1, 1)  # glTF has y up
        assert mesh.visual.material.baseColorTexture.getpixel((0, 0)) == (200, 30, 60)
    check(frame, vertices, mesh.faces, mesh.visual.uv[mesh.faces])


@pytest.mark.parametrize("suffix", [".obj", ".ply", ".glb"])
def test_a_uv_seam_comes_back_as_it_went(tmp_path, suffix):
    uv = np.array([[(0, 0), (0.4, 0), (0, 0.4)], [(0.6, 0.6), (1, 1), (0.6, 1)]])
    world = ec.World()
    world.create_entity(ec.Cloth.from_mesh([(0, 0, 0), (1, 0, 0), (0, 1, 0), (1, 1, 0)], [(0, 1, 2), (1, 3, 2)], uv))
    (path,) = ec.record_run(world, tmp_path / "run", frames=0).export(tmp_path / f"out{suffix}")
    (mesh,) = trimesh.load_scene(path, process=False).dump()
    assert mesh.visual.uv[mesh.faces] == pytest.approx(uv, abs=1e-6)


def test_an_export_leaves_no_frames_of_an_earlier_one(run, tmp_path):
    (tmp_path / "other_000001.obj").touch()
    run.export(tmp_path / "out.obj")
    run.export(tmp_path / "out.obj", every=5)
    assert sorted(path.stem for path in tmp_path.glob("*.obj")) == ["other_000001", "out_000000", "out_000002"]


@pytest.fixture(scope="module")
def run_of_everything(tmp_path_factory):
    return ec.record_run(ec.load_scene(everything.SCENE, everything), tmp_path_factory.mktemp("all") / "run", frames=2)


@pytest.mark.skipif(not HAS_USD, reason="usd-core needs Python 3.14 or earlier")
def test_ropes_and_colliders_are_exported_to_usd(run_of_everything):
    run = run_of_everything
    cli("export", run.folder, "--format", "usd", "--every", 2)
    stage = open_stage(run.folder / "export" / "scene.usd")
    assert len(UsdGeom.BasisCurves(stage.GetPrimAtPath("/Scene/cord")).GetPointsAttr().Get(2)) == 4
    ball = np.array(UsdGeom.Mesh(stage.GetPrimAtPath("/Scene/ball")).GetPointsAttr().Get(0))
    assert np.linalg.norm(ball - (0.3, 0.22, 0.56), axis=1) == pytest.approx(0.05, abs=1e-6)


def test_ropes_and_colliders_are_exported_too(run_of_everything):
    run = run_of_everything
    for kind in ("vtk", "obj", "ply", "glb"):
        cli("export", run.folder, "--format", kind, "--every", 2)
    assert meshio.read(run.folder / "export" / "scene_cord_000002.vtu").cells_dict["line"].tolist() == [[0, 1], [1, 2]]
    assert meshio.read(run.folder / "export" / "scene_right_000002.vtu").point_data["pestered"].sum() == 4
    geometry = trimesh.load_scene(run.folder / "export" / "scene_000002.glb").geometry
    assert geometry["table"].volume == pytest.approx(0.2 * 0.2 * 0.16, rel=1e-4) and "cord" in geometry


def usd_mesh(stage, name):
    return UsdGeom.Mesh(stage.GetPrimAtPath(f"/Scene/{name}"))


def test_glb_needs_no_scipy_and_colliders_have_their_own_normals(tmp_path):
    world = ec.World()
    world.create_entity(ec.Name("sheet"), sheet(origin=(0, 9, 0)))
    world.create_entity(ec.Name("ball"), ec.SphereCollider((1, 2, 3), 0.5))
    world.create_entity(ec.Name("rod"), ec.CapsuleCollider((-1, 0, 0), (1, 0, 0), 0.5))
    world.create_entity(ec.Name("box"), ec.BoxCollider((0, 0, 0), (2, 2, 2)))
    run = ec.record_run(world, tmp_path, frames=0)
    hidden = "import sys; sys.modules['scipy'] = None; import ecs_cloth as ec; ec.open_run('.').export('a.glb')"
    subprocess.run([sys.executable, "-c", hidden], cwd=run.folder, check=True)
    with (tmp_path / "a.glb").open("rb") as file:
        stored = trimesh.exchange.gltf.load_glb(file)["geometry"]
    ball, rod = stored["ball"], stored["rod"]
    assert ball["vertex_normals"] == pytest.approx((ball["vertices"] - (1, 3, -2)) / 0.5, abs=0.01)
    on_axis = np.clip(rod["vertices"], (-1, 0, 0), (1, 0, 0))
    assert rod["vertex_normals"] == pytest.approx((rod["vertices"] - on_axis) / 0.5, abs=0.04)
    assert np.abs(stored["sheet"]["vertex_normals"]) == pytest.approx(np.tile((0, 0, 1), (30, 1)))
    box = stored["box"]
    sides = np.trunc(1.001 * box["vertices"][box["faces"]].mean(axis=1, keepdims=True))
    assert box["vertex_normals"][box["faces"]] == pytest.approx(sides.repeat(3, axis=1))
    solid = trimesh.Trimesh(ball["vertices"], ball["faces"], process=False)
    assert solid.is_watertight and solid.volume == pytest.approx(4 / 3 * np.pi * 0.5**3, rel=0.01)


def test_usd_has_normals_and_the_velocities_of_a_fall_and_of_a_collider_that_stops(tmp_path):
    world = ec.World(dt=0.02)
    world.create_entity(ec.Name("sheet"), ec.Cloth.grid(4, 4, v=(0, 1, 0)))
    path = ec.Motion(position=[(0, (5, 0, 0)), (0.08, (5.16, 0, 0))])
    world.create_entity(ec.Name("box"), ec.BoxCollider((5, 0, 0), (1, 1, 1)), path)
    stage = open_stage(ec.record_run(world, tmp_path, frames=10).export(tmp_path / "a.usd", every=2)[0])
    cloth, box = usd_mesh(stage, "sheet"), usd_mesh(stage, "box")
    falling = np.tile((0, 0, -9.81 * 0.16), (16, 1))
    assert np.array(cloth.GetVelocitiesAttr().Get(8)) == pytest.approx(falling, rel=0.02, abs=1e-5)
    assert np.abs(cloth.GetNormalsAttr().Get(8)) == pytest.approx(np.tile((0, 0, 1), (16, 1)), abs=1e-5)
    assert np.array(box.GetVelocitiesAttr().Get(2)) == pytest.approx(np.tile((2, 0, 0), (8, 1)), abs=1e-4)
    assert box.GetVelocitiesAttr().GetTimeSamples() == box.GetPointsAttr().GetTimeSamples()
    for time, x in ((2.5, 5.1), (9.5, 5.16)):  # as a renderer finds them between frames
        assert np.mean(box.ComputePointsAtTime(time, time), axis=0) == pytest.approx((x, 0, 0), abs=1e-5)
    corners = np.array(box.GetPointsAttr().Get(0))[np.array(box.GetFaceVertexIndicesAttr().Get(0))] - (5, 0, 0)
    sides = np.trunc(corners.reshape(-1, 3, 3).mean(axis=1) * 2.001).repeat(3, axis=0)
    assert box.GetNormalsInterpolation() == "faceVarying"
    assert np.array(box.GetNormalsAttr().Get(0)) == pytest.approx(sides)


def test_water_that_is_absent_from_a_frame_has_no_points_in_it(tmp_path):
    world = ec.World(gravity=(0, 0, 0))
    world.add_plugin(fluid.plugin)
    world.create_entity(ec.Name("water"), fluid.Fluid(spacing=0.02))
    run = ec.record_run(world, tmp_path / "dry", frames=1)
    assert [b"element vertex 0\n" in path.read_bytes() for path in run.export(tmp_path / "a.ply")] == [True, True]

    def come_and_go(world, _):
        if world.frame == 3:
            drop = fluid.Fluid.block((0, 0, 0), (0.06, 0.06, 0.06), spacing=0.02, velocities=(0.1, 0, 0))
            world.create_entity(ec.Name("drop"), drop)
        if world.frame == 5:
            world.delete_entity(world.entity("drop"))

    world.add_system(system(800, come_and_go))
    stage = open_stage(ec.record_run(world, tmp_path / "wet", frames=7).export(tmp_path / "a.usd")[0])
    drop = usd_mesh(stage, "drop")
    for name in ("points", "normals", "velocities", "faceVertexCounts", "faceVertexIndices"):
        assert [k for k in range(1, 9) if len(drop.GetPrim().GetAttribute(name).Get(k))] == [4, 5]
    assert [k for k in range(1, 9) if drop.ComputeVisibility(k) != "invisible"] == [4, 5]
    assert np.mean(drop.GetVelocitiesAttr().Get(4), axis=0) == pytest.approx((0.1, 0, 0), abs=0.01)


def test_a_pvd_part_keeps_its_number_when_another_goes(tmp_path):
    world = ec.World()
    for offset, name in enumerate(("first", "second")):
        world.create_entity(ec.Name(name), sheet(origin=(0, offset, 0)))
    world.add_system(system(800, lambda world, _: world.frame == 1 and world.delete_entity(1)))
    index = ElementTree.parse(ec.record_run(world, tmp_path, frames=3).export(tmp_path / "a.pvd")[0])
    parts = [(step.get("name"), step.get("part")) for step in index.iter("DataSet")]
    assert parts == [("first", "0"), ("second", "1")] * 2 + [("second", "1")] * 2


@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("a.png", np.array([[0, 64 * 257, 128 * 257, 65535]], np.uint16)),
        ("a.tif", np.array([[0, 64 * 257, 128 * 257, 65535]], ">u2")),
        ("a.pgm", np.array([[0, 64 * 257, 128 * 257, 65535]], np.int32)),  # older Pillow writes 16 bits only from this
        ("a.tif", np.array([[0, 64 / 255, 128 / 255, 1]], np.float32)),
    ],
)
def test_a_deep_texture_keeps_its_greys(tmp_path, name, levels):
    Image.fromarray(levels).save(tmp_path / name)
    world = ec.World()
    world.create_entity(sheet(), ec.Style(texture=tmp_path / name))
    with Image.open(ec.record_run(world, tmp_path / "run", frames=0).export(tmp_path / "out.usd")[1]) as image:
        assert np.array(image).tolist() == [[[grey, grey, grey, 255] for grey in (0, 64, 128, 255)]]
