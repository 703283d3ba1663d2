"""A skinned GLB file's pose, straight from the glTF 2.0 specification. It shares no code with ecs_cloth."""

import json
import struct

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

KINDS = {5121: "u1", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4, "MAT4": 16}


def skinned(path, time):
    """(n, 3), with y up. For one skinned primitive, and one clip of linear keys."""
    data = path.read_bytes()
    (length,) = struct.unpack_from("<I", data, 12)
    root, binary = json.loads(data[20 : 20 + length]), data[28 + length :]

    def read(number):
        accessor = root["accessors"][number]
        view, kind = root["bufferViews"][accessor["bufferView"]], np.dtype(KINDS[accessor["componentType"]])
        shape, offset = (accessor["count"], WIDTHS[accessor["type"]]), view.get("byteOffset", 0)
        strides = view.get("byteStride", shape[1] * kind.itemsize), kind.itemsize
        return np.ndarray(shape, kind, binary, offset + accessor.get("byteOffset", 0), strides).astype(float)

    nodes, clip = root["nodes"], root["animations"][0]
    for channel in clip["channels"]:
        sampler, name = clip["samplers"][channel["sampler"]], channel["target"]["path"]
        times, values = read(sampler["input"])[:, 0], read(sampler["output"])
        nodes[channel["target"]["node"]][name] = (
            Slerp(times, Rotation.from_quat(values))(np.clip(time, times[0], times[-1])).as_quat()
            if name == "rotation"
            else [np.interp(time, times, column) for column in values.T]
        )

    def placed(index):
        node, matrix = nodes[index], np.eye(4)
        matrix[:3, :3] = Rotation.from_quat(node.get("rotation", (0, 0, 0, 1))).as_matrix() * node.get("scale", 1)
        matrix[:3, 3] = node.get("translation", 0)
        matrix = np.reshape(node["matrix"], (4, 4)).T if "matrix" in node else matrix
        parents = [k for k, other in enumerate(nodes) if index in other.get("children", ())]
        return placed(parents[0]) @ matrix if parents else matrix

    skin, attributes = root["skins"][0], root["meshes"][0]["primitives"][0]["attributes"]
    binds = read(skin["inverseBindMatrices"]).reshape(-1, 4, 4).transpose(0, 2, 1)
    bones = np.array([placed(joint) for joint in skin["joints"]]) @ binds
    rest, joints, weights = (read(attributes[name]) for name in ("POSITION", "JOINTS_0", "WEIGHTS_0"))
    weights /= weights.sum(axis=1, keepdims=True)  # they must sum to 1, but those of cesium_man.glb do not
    return np.einsum("nk,nkij,nj->ni", weights, bones[joints.astype(int)], np.c_[rest, np.ones(len(rest))])[:, :3]
