import codecs
import struct
import warnings

import numpy as np
import pytest
import trimesh

import ecs_cloth as ec
from validation import garments
from validation.common import area

from .helpers import needs_meshes

SQUARE = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n"
SEAMED = SQUARE + "vt 0 0\nvt 1 0\nvt 1 1\nvt 0.5 0.5\nvt 0.2 0.2\nvt 0 1\nf 1/1 2/2 3/3\nf 1/4 3/5 4/6\n"
ELL = [(2, 1, 0), (1, 1, 0), (1, 2, 0), (0, 2, 0), (0, 0, 0), (2, 0, 0)]  # of area 3; a fan covers 4
PLY = "ply\nformat {} 1.0\nelement vertex 6\n" + "".join(f"property float {axis}\n" for axis in "xyz")
PLY += "element face 1\nproperty list uchar int vertex_indices\nend_header\n"


def ell_file(kind):
    rows = [" ".join(map(str, point)) + "\n" for point in ELL]
    if kind == "obj":
        return ("".join(f"v {row}" for row in rows) + "f -6 -5 -4 \\\n -3 -2 -1\n").encode()
    if kind == "ascii":
        return (PLY.format(kind) + "".join(rows) + "6 0 1 2 3 4 5\n").encode()
    order = "<" if "little" in kind else ">"
    return PLY.format(kind).encode() + struct.pack(f"{order}18fB6i", *np.ravel(ELL), 6, *range(6))


@pytest.fixture
def read(tmp_path):
    def write_and_read(name, content, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return ec.Cloth.from_file(tmp_path / name, **options)

    return write_and_read


def quietly(make, *arguments, **options):
    with warnings.catch_warnings(action="ignore", category=ec.RepairWarning):
        return make(*arguments, **options)


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: ("Made by hand\n" + text.replace(" ", "\t").replace("\n", " # caf\xe9\n").strip()).encode(
            "latin-1"
        ),
    ],
)
def test_a_uv_seam_splits_nothing_however_the_file_was_saved(read, save):
    cloth = read("Seamed.OBJ", save(SEAMED))
    assert cloth.positions.tolist() == [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]
    assert (len(cloth.edges), cloth.repairs) == (5, ())
    assert cloth.surface().uv[1].tolist() == [[0.5, 0.5], [0.2, 0.2], [0, 1]]


@pytest.mark.parametrize("kind", ["obj", "ascii", "binary_little_endian", "binary_big_endian"])
def test_a_concave_face_keeps_its_area_and_winding(read, kind):
    cloth = read("ell.obj" if kind == "obj" else "ell.ply", ell_file(kind))
    a, b, c = cloth.positions[cloth.faces.T]
    assert area(cloth.positions, cloth.faces) == pytest.approx(3)
    assert (np.cross(b - a, c - a)[:, 2] > 0).all()


@pytest.mark.parametrize("first", range(4))
def test_a_concave_quad_is_cut_along_its_inner_diagonal(first):
    cloth = ec.Cloth.from_mesh([(0, 0, 0), (2, 1, 0), (0, 2, 0), (1, 1, 0)], [np.roll(range(4), first)])
    assert area(cloth.positions, cloth.faces) == pytest.approx(1)


@pytest.mark.parametrize("kind", ["stl", "stl_ascii", "glb"])
def test_loose_triangles_weld_into_one_shell(read, kind):
    ball = trimesh.creation.icosphere(1)
    ball.unmerge_vertices()
    with pytest.warns(ec.RepairWarning, match="coincident vertices welded: 198"):
        cloth = read(f"ball.{kind[:3]}", ball.export(file_type=kind))
    assert (len(cloth.positions), len(cloth.edges), len(cloth.faces)) == (42, 120, 80)
    assert len(read(f"ball.{kind[:3]}", ball.export(file_type=kind), weld=False).positions) == 240


def test_gltf_brings_its_node_transforms_and_side_files(tmp_path):
    scene = trimesh.Scene()
    scene.add_geometry(trimesh.creation.box(), transform=trimesh.transformations.translation_matrix((0, 5, 0)))
    for name, content in scene.export(file_type="gltf").items():
        (tmp_path / name).write_bytes(content)
    cloth = ec.Cloth.from_file(tmp_path / "model.gltf", scale=2, up="y")
    np.testing.assert_allclose(cloth.positions.mean(axis=0), (0, 0, 10), atol=1e-6)


def test_layers_that_lie_on_each_other_are_welded_only_if_told(read):
    layers = SQUARE * 2 + "f 1 2 3 4\nf 5 6 7 8\n"
    assert read("layers.obj", layers).pieces().tolist() == [0] * 4 + [1] * 4
    assert len(quietly(read, "layers.obj", layers, weld=True).positions) == 4


def test_a_weld_distance_closes_a_gap(read):
    apart = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 1.004 0 0\nv 1 1 0\nv 0 1.004 0\nf 1 2 3\nf 4 5 6\n"
    assert [len(quietly(read, "gap.obj", apart, weld=weld).positions) for weld in (0.003, 0.005)] == [6, 4]


def test_it_says_what_it_repaired():
    vertices = [(9, 9, 9), (0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (2, 0, 0), (2, 1, 0)]
    with pytest.warns(ec.RepairWarning):
        cloth = ec.Cloth.from_mesh(vertices, [(1, 2, 3), (1, 4, 3), (2, 5, 6, 3), (1, 2, 5), (2, 3, 1)])
    assert cloth.repairs == (
        "faces with no area dropped: 1",
        "repeated faces dropped: 1",
        "unused vertices dropped: 1",
        "faces turned to match their neighbours: 1",
    )
    np.testing.assert_array_equal(cloth.positions, vertices[1:])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.obj", "", "empty"),
        ("a.obj", SQUARE, "no faces"),
        ("a.obj", SQUARE + "v 1 2", "line 5.*truncated"),
        ("a.obj", SEAMED[:-3], "line 12.*truncated"),
        ("a.obj", SQUARE * 9 + "f 1 2 3", "truncated"),
        ("a.obj", SQUARE + "f 1 2 9\n", "line 5: vertex 9"),
        ("a.obj", SQUARE + "f 0 1 2\n", "line 5.*start at 1"),
        ("a.obj", "v 0,5 0 0\n", "line 1.*decimal point"),
        ("a.obj", "v nan 0 0\n", "line 1.*not finite"),
        ("a.obj", SQUARE + "f 1 1 2\n", "no face with any area"),
        ("a.ply", ell_file("ascii")[:-6], "truncated"),
        ("a.ply", ell_file("binary_little_endian")[:-1], "truncated"),
        ("a.ply", ell_file("ascii").replace(b"4 5\n", b"4 6\n"), "index 6"),
        ("a.ply", "ply\nformat ascii 1.0\n", "header"),
        ("a.stl", trimesh.creation.box().export(file_type="stl")[:-9], "truncated"),
        ("a.stl", trimesh.creation.box().export(file_type="stl_ascii")[:900], "truncated"),
        ("a.glb", trimesh.creation.box().export(file_type="glb")[:-30], "truncated"),
        ("a.gltf", '{"asset": {', "truncated"),
        ("a.fbx", "x", "must end in"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_a_bad_file_is_refused_by_name(read, name, content, cause):
    with pytest.raises(ec.FileError, match=f"{name}: .*{cause}"):
        read(name, content)


def test_a_missing_file_is_refused_by_name(tmp_path):
    with pytest.raises(ec.FileError, match="nowhere.obj: No such file"):
        ec.Cloth.from_file(tmp_path / "nowhere.obj")


@needs_meshes
def test_every_real_mesh_loads_and_steps():
    paths = [path for path in garments.FOLDER.iterdir() if path.suffix != ".md"]
    assert paths
    for path in paths:
        world, cloth = ec.World(), quietly(ec.Cloth.from_file, path)
        world.create_entity(cloth, ec.Springs())
        world.run(2)
        assert cloth.initial_lengths.min() > 0
        assert abs(world.peak_strain()) < 1e-6
    concave = ec.Cloth.from_file(garments.FOLDER / "assimp_concave_polygon.obj")
    assert area(concave.positions, concave.faces) == pytest.approx(0.2455, abs=1e-4)


@needs_meshes
def test_a_real_shirt_is_one_piece_that_drapes_over_a_sphere_and_tears(material):
    world, shirt, made = ec.World(), garments.load("diffcloth_tshirt.obj"), material()
    assert (len(shirt.positions), shirt.pieces().max()) == (1426, 0)
    x, y, z = (shirt.positions - shirt.positions.mean(axis=0)).T
    shirt.place(np.stack([x, z, y - y.min() + 0.2], axis=1))
    world.create_entity(shirt, made, ec.Drag(3), tearing := ec.Tearing(np.inf))
    world.create_entity(ec.SphereCollider((0, 0, 0), 0.2, friction=1))
    world.run(seconds=1)
    assert np.linalg.norm(shirt.positions, axis=1).min() == pytest.approx(0.201, abs=1.001e-3)
    assert shirt.positions[:, 2].min() < 0 < 0.19 < shirt.positions[:, 2].max()
    tearing.threshold = world.peak_strain() / 2
    world.run(5)
    assert tearing.broken_total > 0
