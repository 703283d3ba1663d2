from xml.etree import ElementTree

import meshio
import numpy as np
import pytest
import trimesh
from PIL import Image
from pxr import Usd, UsdGeom, UsdShade

import ecs_cloth as ec

from . import everything
from .helpers import cli, system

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


def check(frame, vertices, faces, uv):
    assert (len(vertices), len(faces)) == COUNTS[frame]
    assert np.array([vertices.min(axis=0), vertices.max(axis=0)]) == pytest.approx(np.array(BOUNDS), abs=1e-6)
    assert trimesh.Trimesh(vertices, faces, process=False).body_count == (2 if frame else 1)
    # UVs span the sheet; a lip's lies mid-edge, and its point a rest length's half from its particle.
    assert uv == pytest.approx((vertices[faces][..., [0, 2]] - (0, 1.5)) / (2.2, 1.5), abs=0.012 if frame else 1e-6)


@pytest.mark.parametrize("frame", COUNTS)
@pytest.mark.parametrize("suffix", [".usd", ".usda"])
def test_usd_core_reads_the_animation(run, tmp_path, frame, suffix):
    stage = Usd.Stage.Open(str(run.export(tmp_path / f"out{suffix}")[0]))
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
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["other_000001", "out_000000", "out_000002"]


def test_ropes_and_colliders_are_exported_too(tmp_path):
    run = ec.record_run(ec.load_scene(everything.SCENE, everything), tmp_path / "run", frames=2)
    for kind in ("usd", "vtk", "obj", "ply", "glb"):
        cli("export", run.folder, "--format", kind, "--every", 2)
    stage = Usd.Stage.Open(str(run.folder / "export" / "scene.usd"))
    assert len(UsdGeom.BasisCurves(stage.GetPrimAtPath("/Scene/cord")).GetPointsAttr().Get(2)) == 4
    ball = np.array(UsdGeom.Mesh(stage.GetPrimAtPath("/Scene/ball")).GetPointsAttr().Get(0))
    assert np.linalg.norm(ball - (0.3, 0.22, 0.56), axis=1) == pytest.approx(0.05, abs=1e-6)
    assert meshio.read(run.folder / "export" / "scene_cord_000002.vtu").cells_dict["line"].tolist() == [[0, 1], [1, 2]]
    assert meshio.read(run.folder / "export" / "scene_right_000002.vtu").point_data["pestered"].sum() == 4
    geometry = trimesh.load_scene(run.folder / "export" / "scene_000002.glb").geometry
    assert geometry["table"].volume == pytest.approx(0.2 * 0.2 * 0.16, rel=1e-4) and "cord" in geometry
