"""One of a glTF file's animations, as a rig."""

import msgspec
import numpy as np

from .. import checks
from ..checks import Floats, Ints, read_only
from .animation import PATHS, Channel, Morph, Rig
from .gltf import attribute, influences, instances_of, inverse_binds, is_surface, scene_order, triangles_of
from .gltf_file import GltfFile, pick
from .gltf_schema import Clip, Node, Primitive, Track

_KINDS = {"translation": "VEC3", "rotation": "VEC4", "scale": "VEC3", "weights": "SCALAR"}


def read_rig(file: GltfFile, number: int) -> Rig:
    """Its vertices are those of `posed_mesh`, which has checked the nodes."""
    try:
        clip = msgspec.convert(file.root.animations[number], Clip, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(f"its animation {number} is not valid glTF: {error}") from None
    nodes, meshes = file.root.nodes, _Meshes(file)
    for index in scene_order(file.root):
        if (mesh := nodes[index].mesh) is not None:
            for primitive in filter(is_surface, file.root.meshes[mesh].primitives):
                meshes.add(index, primitive)
    targets = {morph.node: len(morph.weights) for morph in meshes.morphs}
    channels = tuple(_channel(file, clip, track, targets) for track in clip.channels)
    matrices = np.array([np.reshape(node.matrix, (4, 4)).T if node.matrix else np.eye(4) for node in nodes])
    poses = np.array([[*n.translation, *(n.rotation if any(n.rotation) else (0, 0, 0, 1)), *n.scale] for n in nodes])
    width = max(own.shape[1] for own in meshes.joints)
    joints, weights = (
        np.concatenate([np.pad(own, ((0, 0), (0, width - own.shape[1]))) for own in parts])
        for parts in (meshes.joints, meshes.weights)
    )
    skeleton = map(read_only, (_family(nodes), matrices, poses.astype(float)))
    skin = np.array(meshes.bones), np.array(meshes.binds), np.concatenate(meshes.rests), joints, weights, np.eye(3)
    return Rig._make([*skeleton, channels, tuple(meshes.morphs), *map(read_only, skin)])


class _Meshes:
    """The scene's surfaces, gathered one by one."""

    def __init__(self, file: GltfFile) -> None:
        self._file = file
        self.morphs: list[Morph] = []
        self.bones: list[int] = []
        self.binds: list[Floats] = []
        self.rests: list[Floats] = []
        self.joints: list[Ints] = []
        self.weights: list[Floats] = []

    def add(self, index: int, primitive: Primitive) -> None:
        file, node = self._file, self._file.root.nodes[index]
        rest = file.array(primitive.attributes["POSITION"], "VEC3").astype(float)
        for instance in instances_of(file, node) if len(triangles_of(file, primitive, len(rest))) else ():
            if primitive.targets:
                self.morphs.append(self._morph(index, node, primitive, len(rest)))
            self.rests.append(rest)
            sets = []
            if node.skin is not None and "JOINTS_0" in primitive.attributes:
                skin = file.root.skins[node.skin]
                sets = [
                    (own + len(self.bones), w) for own, w in influences(file, primitive, len(rest), len(skin.joints))
                ]
                self.bones += skin.joints
                self.binds += list(inverse_binds(file, skin))
            if (unskinned := sum((own.sum(axis=1) for _, own in sets), np.zeros(len(rest))) == 0).any():
                sets.append((np.full((len(rest), 1), len(self.bones)), unskinned[:, None] * 1.0))
                self.bones.append(index)
                self.binds.append(instance)
            joints, weights = map(np.hstack, zip(*sets, strict=True))
            self.joints.append(joints)
            self.weights.append(weights / weights.sum(axis=1, keepdims=True))

    def _morph(self, index: int, node: Node, primitive: Primitive, count: int) -> Morph:
        shifts = np.zeros((len(primitive.targets), count, 3))
        for shift, target in zip(shifts, primitive.targets, strict=True):
            shift[:] = attribute(self._file, target, "POSITION", "VEC3", count) if "POSITION" in target else 0.0
        given = node.weights or self._file.root.meshes[node.mesh or 0].weights
        weights = np.array(given, float) if any(given) else np.zeros(len(shifts))
        return Morph(index, sum(map(len, self.rests)), read_only(shifts), read_only(weights))


def _family(nodes: list[Node]) -> Ints:
    order = sorted(set(range(len(nodes))).difference(*(node.children for node in nodes)))
    pairs = []
    for parent in order:  # which grows
        order += (children := sorted(set(nodes[parent].children)))
        pairs += [(child, parent) for child in children]
    return np.array(pairs, np.int64).reshape(-1, 2)


def _channel(file: GltfFile, clip: Clip, track: Track, targets: dict[int, int]) -> Channel:
    node, path, sampler = track.target.node, track.target.path, pick(clip.samplers, track.sampler, "sampler")
    if node is None or path not in _KINDS:
        raise ValueError(f"its animation sets a {path!r}, which is not read; export it with node animation alone")
    pick(file.root.nodes, node, "node")
    what = f"the {path} of node {node}"
    times = checks.array(f"the times of {what}", file.array(sampler.input, "SCALAR")[:, 0])
    values = checks.array(what, file.array(sampler.output, _KINDS[path]))
    if not len(times) or (np.diff(times) < 0).any():
        raise ValueError(f"{what} needs one or more keys, in order of time")
    parts = 3 if sampler.interpolation == "CUBICSPLINE" else 1
    width = values.shape[1] if path in PATHS else targets.get(node, len(values) // (len(times) * parts))
    if values.size != len(times) * parts * width:
        raise ValueError(f"{what} has {len(times)} times, but {values.size} numbers, where each needs {parts * width}")
    values = values.reshape(len(times), parts, width)
    if path == "rotation" and not values[:, parts // 2].any(axis=1).all():
        raise ValueError(f"{what} has a quaternion of no length")
    return Channel(node, path, sampler.interpolation, read_only(times), read_only(values))
