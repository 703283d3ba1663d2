"""Expected values follow from the glTF 2.0 specification and its extensions."""

import base64
import json
import struct
import warnings

import numpy as np
import pytest

import ecs_cloth as ec

SQUARE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], "<f4")
UV = np.array([[0, 0], [0.4, 0], [0.4, 0.2], [0, 0.2]], "<f4")
UPWARD_UV = np.array([[0, 1], [0.4, 1], [0.4, 0.8], [0, 0.8]])  # glTF's v runs down the image
QUARTER_TURN = [0, 0, 0.5**0.5, 0.5**0.5]  # about z
COMPONENTS = {"i1": 5120, "u1": 5121, "i2": 5122, "u2": 5123, "u4": 5125, "f4": 5126}
TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}


class Model(dict):
    """The JSON of a unit square, for a test to alter."""

    def __init__(self, folder):
        super().__init__(asset={"version": "2.0"}, accessors=[], bufferViews=[], scenes=[{"nodes": [0]}])
        self.folder, self.binary = folder, bytearray()
        self.attributes = {"POSITION": self.accessor(SQUARE), "TEXCOORD_0": self.accessor(UV)}
        self.primitive = {"attributes": self.attributes, "indices": self.accessor([0, 1, 2, 0, 2, 3], "u1")}
        self.mesh, self.node = {"primitives": [self.primitive]}, {"mesh": 0}
        self.update(meshes=[self.mesh], nodes=[self.node])

    def view(self, values, **fields):
        self.binary += bytes(-len(self.binary) % 4)
        self["bufferViews"].append({"buffer": 0, "byteOffset": len(self.binary), "byteLength": values.nbytes} | fields)
        self.binary += values.tobytes()
        return len(self["bufferViews"]) - 1

    def accessor(self, values, kind="f4", **fields):
        rows = np.array(values, "<" + kind).reshape(len(values), -1)
        layout = {"componentType": COMPONENTS[kind], "count": len(rows), "type": TYPES[rows.shape[1]]}
        self["accessors"].append({"bufferView": self.view(rows)} | layout | fields)
        return len(self["accessors"]) - 1

    def sparse(self, rows, values):
        indices = {"bufferView": self.view(np.array([9, *rows], "u1")), "byteOffset": 1, "componentType": 5121}
        return {"count": len(rows), "indices": indices, "values": {"bufferView": self.view(np.array(values, "<f4"))}}

    def texture(self, **info):
        self["materials"], self.primitive["material"] = [{"pbrMetallicRoughness": {"baseColorTexture": info}}], 0

    def glb(self):
        text = json.dumps({"buffers": [{"byteLength": len(self.binary)}]} | self).encode()
        chunks = [(b"JSON", text + b" " * (-len(text) % 4)), (b"BIN\0", self.binary + bytes(-len(self.binary) % 4))]
        body = b"".join(struct.pack("<I4s", len(data), kind) + data for kind, data in chunks)
        return struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body

    def read(self, uri=None):
        path = self.folder / ("a.gltf" if uri else "a.glb")
        path.write_bytes(json.dumps(self | {"buffers": [{"uri": uri}]}).encode() if uri else self.glb())
        with warnings.catch_warnings(action="ignore", category=ec.RepairWarning):
            return ec.Cloth.from_file(path, weld=False)


@pytest.fixture
def model(tmp_path):
    return Model(tmp_path)


def check(cloth, points, uv=None, facing=1, repairs=()):
    """Squares in the plane z = constant, each of two triangles."""
    np.testing.assert_allclose(cloth.positions, points, atol=1e-6)
    a, b, c = cloth.positions[cloth.faces.T]
    assert np.sign(np.cross(b - a, c - a)[:, 2]).tolist() == [facing] * (len(points) // 2)
    assert cloth.repairs == repairs
    if uv is not None:
        np.testing.assert_allclose(cloth.surface().uv, np.array(uv)[cloth.faces], atol=1e-6)


def moved(x=0, y=0, z=0):
    return SQUARE + np.array([x, y, z])


def test_uvs_need_no_material(model):
    check(model.read(), SQUARE, UPWARD_UV)


@pytest.mark.parametrize(("kind", "fifth"), [("u1", 51), ("u2", 13107)])
def test_normalised_uvs_are_fractions(model, kind, fifth):
    model.attributes["TEXCOORD_0"] = model.accessor(np.rint(UV * 5) * fifth, kind, normalized=True)
    check(model.read(), SQUARE, UPWARD_UV)


@pytest.mark.parametrize(("kind", "low", "high"), [("i1", -128, 127), ("i2", -32768, 32767)])
@pytest.mark.parametrize("normalized", [False, True])
def test_quantised_positions_are_scaled_only_if_normalised(model, kind, low, high, normalized):
    stored = np.where(SQUARE, high, low)
    model.attributes["POSITION"] = model.accessor(stored, kind, normalized=normalized)
    model["extensionsRequired"] = ["KHR_mesh_quantization"]
    check(model.read(), 2 * SQUARE - 1 if normalized else stored)


def test_interleaved_attributes_are_told_apart(model):
    view = model.view(np.hstack([UV, 3 * SQUARE]), byteStride=20)
    model["accessors"][0].update(bufferView=view, byteOffset=8)
    model["accessors"][1].update(bufferView=view)
    check(model.read(), 3 * SQUARE, UPWARD_UV)


@pytest.mark.parametrize("has_base", [False, True])
def test_sparse_values_replace_the_base_or_zeros(model, has_base):
    model["accessors"][0]["sparse"] = model.sparse([1, 3], [[2, 0, 0], [0, 3, 0]])
    if not has_base:
        del model["accessors"][0]["bufferView"]
        model["accessors"][0]["sparse"] = model.sparse([1, 2, 3], [[2, 0, 0], [1, 1, 0], [0, 3, 0]])
    check(model.read(), [[0, 0, 0], [2, 0, 0], [1, 1, 0], [0, 3, 0]])


@pytest.mark.parametrize(("mode", "order"), [(4, [0, 1, 2, 0, 2, 3]), (5, [0, 1, 3, 2]), (6, [0, 1, 2, 3])])
@pytest.mark.parametrize("indexed", [False, True])
def test_lists_strips_and_fans_give_the_same_surface(model, mode, order, indexed):
    model.primitive.update(mode=mode, indices=model.accessor(order, "u4"))
    if not indexed:
        model.primitive.update(indices=None, attributes={"POSITION": model.accessor(SQUARE[order])})
    cloth = model.read()
    a, b, c = cloth.positions[cloth.faces.T]
    assert cloth.positions.tolist() == (SQUARE if indexed else SQUARE[order]).tolist()
    assert (np.cross(b - a, c - a).tolist(), cloth.repairs) == ([[0, 0, 1]] * 2, ())
    assert ((a + b + c).sum(axis=0) / 6).tolist() == [0.5, 0.5, 0]  # so the two do not overlap


def test_every_surface_of_a_mesh_is_read_and_the_rest_noted(model):
    fan = {"attributes": {"POSITION": model.accessor(moved(x=2))}, "mode": 6}
    model.mesh["primitives"] += [fan | {"mode": 3}, fan, {"attributes": {}}]
    notes = ("primitives that are not surfaces passed over: 2",)
    check(model.read(), [*SQUARE, *moved(x=2)], [*UPWARD_UV, *np.zeros((4, 2))], repairs=notes)


@pytest.mark.parametrize(
    ("of_mesh", "of_node", "shift"),
    [(None, None, (0, 0)), ([0.5, 0.25], None, (1, 1)), ([0.5, 0.25], [0, -1], (0, -4)), ([1, 1], [0, 0], (0, 0))],
)
def test_shape_keys_take_the_nodes_weights_or_else_the_meshes(model, of_mesh, of_node, shift):
    first = {"POSITION": model.accessor([[2, 0, 0]] * 4), "TEXCOORD_0": model.accessor([[0.2, 0]] * 4)}
    model.primitive["targets"] = [first, {"POSITION": model.accessor([[0, 4, 0]] * 4)}]
    model.mesh["weights"], model.node["weights"] = of_mesh, of_node
    check(model.read(), moved(*shift), UPWARD_UV + np.array([shift[0] / 10, 0]))


def test_a_node_scales_then_turns_then_moves_inside_its_parent(model):
    model.node.update(scale=[2, 3, 1], rotation=QUARTER_TURN, translation=[10, 0, 0])
    model["nodes"].insert(0, {"children": [1], "matrix": [2, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 5, 7, 1], "camera": 0})
    check(model.read(), [[20, 5, 7], [20, 7, 7], [14, 7, 7], [14, 5, 7]])


def test_a_mirrored_node_keeps_its_front_and_its_uvs(model):
    model.node["scale"] = [-1, 1, 1]
    check(model.read(), SQUARE * [-1, 1, 1], UPWARD_UV)


def test_nodes_that_share_a_mesh_come_depth_first_and_last_child_first(model):
    model["nodes"] = [{"mesh": 0, "translation": [0, 0, z]} for z in (1, 2, 4, 8)]
    model["nodes"][1]["children"], model["scenes"] = [2, 3], [{"nodes": [0, 1]}]
    check(model.read(), np.concatenate([moved(z=z) for z in (2, 10, 6, 1)]))


def test_gpu_instances_are_placed_inside_their_node(model):
    copies = {"TRANSLATION": model.accessor([[0, 0, 1], [3, 0, 0]]), "SCALE": model.accessor([[1, 1, 1], [2, 2, 2]])}
    model.node.update(scale=[10, 10, 10], extensions={"EXT_mesh_gpu_instancing": {"attributes": copies}})
    check(model.read(), [*10 * moved(z=1), *20 * moved(x=1.5)])


@pytest.mark.parametrize(("fields", "heights"), [({}, [0]), ({"scene": 1}, [5]), ({"scenes": None}, [5, 0])])
def test_only_the_default_scene_is_read(model, fields, heights):
    model["nodes"].append({"mesh": 0, "translation": [0, 0, 5]})
    model.update({"scenes": [{"nodes": [0]}, {"nodes": [1]}]} | fields)
    check(model.read(), np.concatenate([moved(z=z) for z in heights]))


@pytest.mark.parametrize(
    "info", [{"texCoord": 1}, {"texCoord": 2, "extensions": {"KHR_texture_transform": {"texCoord": 1}}}]
)
def test_the_material_chooses_the_uv_set(model, info):
    model.texture(**info)
    check(model.read(), SQUARE, repairs=("primitives that lack the UV set that their material names: 1",))
    model.attributes["TEXCOORD_1"] = model.accessor(UV[::-1])
    check(model.read(), SQUARE, UPWARD_UV[::-1])


def test_the_texture_transform_of_the_specifications_example_gives_the_lower_left_quarter(model):
    model.attributes["TEXCOORD_0"] = model.accessor(SQUARE[:, :2])
    model.texture(extensions={"KHR_texture_transform": {"offset": [0, 1], "rotation": np.pi / 2, "scale": [0.5, 0.5]}})
    model["extensionsRequired"] = ["KHR_texture_transform", "KHR_materials_unlit", "EXT_texture_webp"]
    check(model.read(), SQUARE, [[0, 0], [0, 0.5], [0.5, 0.5], [0.5, 0]])


def rig(model, **elbow):
    """The second joint was bound at x = 1. It holds corner 1 and half of corner 2."""
    inverse_bind = np.array([np.eye(4), np.eye(4)])
    inverse_bind[1, 3, 0] = -1
    model["skins"] = [{"joints": [1, 2], "inverseBindMatrices": model.accessor(inverse_bind)}]
    model["nodes"] += [{"children": [2]}, elbow]
    model.node["skin"] = 0
    for group, shares in enumerate([[1, 0, 0.5, 1], [0, 1, 0.5, 0]]):
        model.attributes[f"JOINTS_{group}"] = model.accessor([[0, group, 0, 0]] * 4, "u1")
        model.attributes[f"WEIGHTS_{group}"] = model.accessor([[0, share, 0, 0] for share in shares])


def test_a_skin_follows_its_joints_and_not_its_own_node(model):
    rig(model, translation=[3, 0, 0], rotation=QUARTER_TURN)
    model.node["translation"] = [0, 0, 100]
    check(model.read(), [[0, 0, 0], [3, 0, 0], [1.5, 0.5, 0], [0, 1, 0]])


def test_a_skin_in_its_bind_pose_changes_no_bit(model):
    rig(model, translation=[1, 0, 1e-7])
    assert model.read().positions.tolist() == SQUARE.tolist()


@pytest.mark.parametrize(
    ("uri", "name"),
    [
        ("cr%C3%AApe%20data.bin", "crêpe data.bin"),
        ("100%25.bin", "100%25.bin"),
        ("data\\a.bin", "data/a.bin"),
        ("C:\\Users\\me\\a.bin", "a.bin"),
    ],
)
def test_a_side_file_is_found_however_its_name_is_written(model, uri, name):
    (model.folder / name).parent.mkdir(exist_ok=True)
    (model.folder / name).write_bytes(model.binary)
    check(model.read(uri), SQUARE)


def test_a_buffer_may_be_embedded(model):
    check(model.read("data:application/gltf-buffer;base64," + base64.b64encode(model.binary).decode()), SQUARE)


def test_a_side_file_outside_the_folder_is_not_read(tmp_path):
    (tmp_path / "inner").mkdir()
    model = Model(tmp_path / "inner")
    (tmp_path / "a.bin").write_bytes(model.binary)
    with pytest.raises(ec.FileError, match="'../a.bin' is missing; it must be in the file's folder"):
        model.read("../a.bin")


def test_optional_compression_is_passed_over_only_if_there_is_a_plain_copy(model):
    model.primitive["extensions"] = {"KHR_draco_mesh_compression": {"bufferView": 0}}
    check(model.read(), SQUARE)
    del model["accessors"][0]["bufferView"]
    with pytest.raises(ec.FileError, match="compressed with Draco"):
        model.read()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda m: m.update(extensionsRequired=["KHR_draco_mesh_compression"]), "compressed with Draco"),
        (lambda m: m.update(extensionsRequired=["EXT_meshopt_compression"]), "compressed with meshopt"),
        (lambda m: m.update(extensionsRequired=["ACME_folds"]), "requires the extension ACME_folds"),
        (lambda m: m.update(asset={"version": "1.0"}), "glTF 1.0"),
        (lambda m: m.update(scenes=[{}]), "no faces"),
        (lambda m: m.node.update(mesh=3), "mesh 3, but has 1"),
        (lambda m: m.node.update(mesh=-1), r"nodes\[0\].mesh"),
        (lambda m: m.node.update(children=[0]), "node 0 form a loop"),
        (lambda m: m["nodes"].extend([{"children": [0]}] * 2), "node 0 has two parents"),
        (lambda m: m.node.update(scale=[1, np.nan, 1]), "node 0 must be finite"),
        (lambda m: m["accessors"][0].update(count=5), "holds less than its accessor needs"),
        (lambda m: m["accessors"][0].update(count=2**40, bufferView=None), "over the limit"),
        (lambda m: m["accessors"][0].update(sparse=m.sparse([4], [[0, 0, 0]])), "sparse accessor 0: index 4"),
        (lambda m: m["accessors"][1].update(count=3), "4 vertices, but 3 values of TEXCOORD_0"),
        (lambda m: m["accessors"][2].update(count=5), "not a multiple of 3"),
        (lambda m: m.attributes.update(POSITION=1), "VEC2, where VEC3"),
        (lambda m: m.primitive.update(indices=m.accessor([0, 1, 4], "u2")), "index 4 is out of range"),
        (lambda m: (m.primitive.update(targets=[{}]), m.node.update(weights=[1, 1])), "1 morph targets, but 2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_rightly_is_refused_with_the_cause(model, spoil, cause):
    spoil(model)
    with pytest.raises(ec.FileError, match=f"a.glb: .*{cause}"):
        model.read()


def test_a_small_file_cannot_fill_memory_with_instances(model, monkeypatch):
    monkeypatch.setattr("ecs_cloth.geometry.reading.MAX_FILE_BYTES", 6000)
    model.update(nodes=[{"mesh": 0}] * 100, scenes=None)
    with pytest.raises(ec.FileError, match="instances add up to over 500"):
        model.read()
