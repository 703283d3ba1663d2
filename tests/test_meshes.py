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
CORNERS = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]
HALVES = np.array(CORNERS)[[[0, 1, 2], [0, 2, 3]]]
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


def square_ply(rows="0 0 0\n1 0 0\n1 1 0\n0 1 0\n", faces="4 0 1 2 3\n"):
    header = PLY.format("ascii").replace("vertex 6", f"vertex {len(rows.splitlines())}")
    return header.replace("face 1", f"face {len(faces.splitlines())}") + rows + faces


def binary_stl(header=b"", count=2):
    facets = [struct.pack("<12fH", 0, 0, 1, *np.ravel(half), 0) for half in HALVES]
    return struct.pack("<80sI", header, count) + b"".join(facets)


def text_stl(name="square", faces=HALVES):
    loops = ["".join(f"vertex {x} {y} {z}\n" for x, y, z in face) for face in faces]
    facets = "".join(f"facet normal 0 0 1\nouter loop\n{loop}endloop\nendfacet\n" for loop in loops)
    return f"solid {name}\n{facets}endsolid {name}\n"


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


WELDED = "coincident vertices welded: 2"
FACE = "f 1 2 3 4\n"
ODD_SQUARES = {
    "edge as a face.obj": (SQUARE + "f 2 4\n" + FACE, "faces with fewer than three corners dropped: 1"),
    "unused NaN.obj": (SQUARE + "v nan nan nan\n" + FACE, "unused vertices dropped: 1"),
    "spline.obj": (SQUARE + FACE + "surf 0 1 0 1 1 2 4 3\n", "free-form curves and surfaces passed over: 1"),
    "partial UVs.obj": (
        SQUARE + "vt 1 1\nf 1/1 2 3/1 4/1\n",
        "faces with a UV at only some corners given zero at the rest: 1",
    ),
    "folder name.obj": ("usemtl maps\\\n" + SQUARE + FACE,),
    "continued last line.obj": (SQUARE + "f 1 2 3 4 \\\n",),
    "padded.obj": (SQUARE + FACE.strip() + "\x1a\0\0",),
    "joined.obj": ("# part\n\ufeff" + SQUARE + FACE,),
    "Japanese.obj": (("# 布、旗\n" + SQUARE + FACE).encode("shift_jis"),),
    "no BOM.obj": ((SQUARE + FACE).encode("utf-16-le"),),
    "stray byte.obj": ((SQUARE + FACE).encode("utf-16") + b"\n",),
    "strip.ply": (square_ply(faces="4 0 1 3 2\n").replace("element face", "element tristrips"),),
    "strips.ply": (square_ply(faces="8 0 1 2 -1 0 2 3 -1\n").replace("element face", "element tristrips"),),
    "comment.ply": (square_ply().replace("element face", "comment up to end_header\nelement face"),),
    "edge as a face.ply": (square_ply(faces="2 1 3\n4 0 1 2 3\n"), "faces with fewer than three corners dropped: 1"),
    "undeclared column.ply": (
        square_ply().replace(" 0\n", " 0 255\n"),
        "numbers that the header does not declare passed over: 4",
    ),
    "uncounted face.ply": (square_ply() + "3 0 1 2\n", "numbers that the header does not declare passed over: 4"),
    "wrapped rows.ply": (square_ply().replace("4 0 1 2 3", "4\n0 1\n2 3"),),
    "last words.ply": (square_ply() + "# the end\n\x1a",),
    "unused NaN.ply": (square_ply("0 0 0\n1 0 0\n1 1 0\n0 1 0\nnan nan nan\n"), "unused vertices dropped: 1"),
    "wide.ply": (square_ply().encode("utf-16"),),
    "solid.stl": (binary_stl(b"solid square"), WELDED),
    "BOM.stl": (binary_stl(codecs.BOM_UTF8), WELDED),
    "wide header.stl": (binary_stl("square".encode("utf-16")), WELDED),
    "padded.stl": (binary_stl(b"solid") + b"\r\n", "bytes after the last face passed over: 2", WELDED),
    "uncounted.stl": (binary_stl(count=0), "faces read though the header counts none: 2", WELDED),
    "unclosed.stl": (
        text_stl().partition("endsolid")[0],
        "read without its closing endsolid, so it may be truncated",
        WELDED,
    ),
    "keywords in the name.stl": (text_stl("crêpe vertex loop").upper().encode("cp1252"), WELDED),
    "one line.stl": (text_stl().replace("\n", " "), WELDED),
    "two solids.stl": (text_stl("a", HALVES[:1]) + text_stl("b", HALVES[1:]), WELDED),
    "quad.stl": (text_stl(faces=[CORNERS]),),
}


@pytest.mark.parametrize("name", ODD_SQUARES)
def test_an_odd_file_gives_its_square_and_notes_each_repair(read, name):
    content, *repairs = ODD_SQUARES[name]
    cloth = quietly(read, name, content)
    a, b, c = cloth.positions[cloth.faces.T]
    assert cloth.positions.tolist() == CORNERS
    assert np.cross(b - a, c - a).tolist() == [[0, 0, 1]] * 2
    assert list(cloth.repairs) == repairs


@pytest.mark.parametrize("word", ["nan", "inf", "-nan(ind)", "-1.#IND00", "1.#QNAN0"])
def test_a_uv_that_is_not_a_number_becomes_zero_and_the_rest_are_kept(read, word):
    with pytest.warns(ec.RepairWarning, match="UV is not finite given zero: 1"):
        cloth = read("a.obj", SEAMED.replace("vt 0.2 0.2", f"vt {word} {word} #1.#IND"))
    assert cloth.surface().uv[1].tolist() == [[0.5, 0.5], [0, 0], [0, 1]]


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
        ("a.obj", SQUARE + "v 1.#INF 0 0\nf 1 2 5\n", "line 5.*not finite"),
        ("a.obj", SQUARE + "f 1 2 3\nf 1 3", "line 6.*truncated"),
        ("a.obj", SQUARE + "f 1 1 2\n", "no face with any area"),
        ("a.ply", ell_file("ascii")[:-6], "truncated"),
        ("a.ply", ell_file("binary_little_endian")[:-1], "truncated"),
        ("a.ply", ell_file("ascii").replace(b"4 5\n", b"4 6\n"), "index 6"),
        ("a.ply", ell_file("ascii").replace(b"4 5\n", b"4 4.5\n"), "not a whole number"),
        ("a.ply", ell_file("ascii").replace(b"2 1 0", b"2,5 1 0"), "other than numbers: '2,5'"),
        ("a.ply", ell_file("ascii").replace(b"2 1 0", b"nan 1 0"), "must be finite"),
        ("a.ply", square_ply().replace("float z", "float h"), "x, y and z, but have .*'h'"),
        ("a.ply", square_ply(faces=""), "no faces"),
        ("a.ply", "ply\nformat ascii 1.0\n", "header"),
        ("a.stl", text_stl().replace("1 1 0", "1,5 1 0"), "decimal point"),
        ("a.stl", binary_stl(count=3), "truncated"),
        ("a.stl", binary_stl(count=0)[:-1], "truncated"),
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
    paths = [path for path in garments.FOLDER.iterdir() if path.suffix not in (".md", ".json")]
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
