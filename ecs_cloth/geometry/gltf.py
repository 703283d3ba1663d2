"""A glTF scene as one mesh. trimesh's loader passes over fans, sparse data, shape keys and skins in silence."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import checks
from ..checks import Floats, Ints
from .gltf_file import GltfFile, pick, refuse_compression
from .gltf_schema import Material, Node, Primitive, Root, Skin, TextureInfo
from .polygons import Polygons, strip_triangles, tally

_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_BIND_POSE = 1e-5  # of the mesh's size: the rounding in a chain of float32 joints


def read_gltf(data: bytes, folder: Path, max_bytes: int) -> Polygons:
    file = GltfFile(data, folder, max_bytes)
    return posed_mesh(file, file.root.nodes)._replace(clips=clip_names(file.root))


def clip_names(root: Root) -> tuple[str, ...]:
    clips = root.animations if isinstance(root.animations, list) else []
    return tuple(str(clip.get("name") or k) if isinstance(clip, dict) else str(k) for k, clip in enumerate(clips))


def is_surface(primitive: Primitive) -> bool:
    return primitive.mode >= _TRIANGLES and "POSITION" in primitive.attributes


def posed_mesh(file: GltfFile, nodes: Sequence[Node]) -> Polygons:
    """The default scene, with the transforms and weights of `nodes`. Its vertex order is the same in any pose."""
    world = world_matrices(nodes)
    parts: list[Polygons] = []
    passed_over = unmapped = size = 0
    most = file.max_bytes // 12  # as many points as the largest file could hold without instancing
    for index in scene_order(file.root):
        if (node := nodes[index]).mesh is None:
            continue
        mesh, matrices = pick(file.root.meshes, node.mesh, "mesh"), world[index] @ instances_of(file, node)
        weights = node.weights or mesh.weights
        for primitive in mesh.primitives:
            if not is_surface(primitive):
                passed_over += 1
                continue
            points = _positions(file, primitive, weights)
            triangles, uv = triangles_of(file, primitive, len(points)), _uv(file, primitive, weights, len(points))
            unmapped += uv is None and "TEXCOORD_0" in primitive.attributes
            if (size := size + len(matrices) * max(len(points), triangles.size)) > most:
                raise ValueError(f"its instances add up to over {most:,} vertices or corners")
            for matrix in matrices if len(triangles) else ():
                placed = _transformed(points, matrix)
                if node.skin is not None and "JOINTS_0" in primitive.attributes:
                    binds = inverse_binds(file, skin := pick(file.root.skins, node.skin, "skin"))
                    placed = _skinned(file, primitive, points, world[skin.joints] @ binds, placed)
                corners = (triangles[:, ::-1] if np.linalg.det(matrix) < 0 else triangles).ravel()  # a mirror
                parts.append(Polygons(placed, corners, np.full(len(triangles), 3), None if uv is None else uv[corners]))
    notes = tally(
        ("primitives that are not surfaces passed over", passed_over),
        ("primitives that lack the UV set that their material names", unmapped),
    )
    return _joined(parts)._replace(notes=notes)


def world_matrices(nodes: Sequence[Node]) -> Floats:
    """(nodes, 4, 4) from each node's frame to the scene's."""
    from trimesh.scene.transforms import SceneGraph

    graph, reached = SceneGraph(), set[int]()
    waiting: list[tuple[int | None, int]] = [(None, index) for index in _parentless(nodes)]
    while waiting:
        parent, index = waiting.pop()
        node = pick(nodes, index, "node")
        if index in reached:
            raise ValueError(f"node {index} has two parents")
        reached.add(index)
        local = _matrix(node.translation, node.rotation, node.scale)
        if node.matrix:
            local = np.reshape(node.matrix, (4, 4)).T @ local
        checks.array(f"the transform of node {index}", local)
        graph.update(str(index), None if parent is None else str(parent), matrix=local)
        waiting.extend((index, child) for child in set(node.children))
    if len(reached) < len(nodes):
        raise ValueError(f"the ancestors of node {min(set(range(len(nodes))) - reached)} form a loop")
    return np.array([graph.get(str(index))[0] for index in range(len(nodes))]).reshape(-1, 4, 4)


def _parentless(nodes: Sequence[Node]) -> list[int]:
    return sorted(set(range(len(nodes))).difference(*(node.children for node in nodes)))


def scene_order(root: Root) -> Iterator[int]:
    """Depth first, and last child first. Users pin particles by index, so this order must not change."""
    waiting = list(pick(root.scenes, root.scene, "scene").nodes) if root.scenes else _parentless(root.nodes)
    seen = set()
    while waiting:
        if (index := waiting.pop()) not in seen:
            seen.add(index)
            waiting.extend(pick(root.nodes, index, "node").children)
            yield index


def _matrix(translation: Sequence[float], rotation: Sequence[float], scale: Sequence[float]) -> Floats:
    """(4, 4) scale, then turn by the quaternion (x, y, z, w), then move."""
    from trimesh.transformations import quaternion_matrix

    matrix: Floats = quaternion_matrix(np.roll(np.array(rotation, float), 1)) * [*scale, 1]
    matrix[:3, 3] = translation
    return matrix


def _transformed(points: Floats, matrix: Floats) -> Floats:
    from trimesh.transformations import transform_points

    moved: Floats = transform_points(points, matrix)
    return moved


def instances_of(file: GltfFile, node: Node) -> Floats:
    """(copies, 4, 4) in the node's frame."""
    given = node.extensions.instancing.attributes if node.extensions.instancing else {}
    defaults = {"TRANSLATION": (0, 0, 0), "ROTATION": (0, 0, 0, 1), "SCALE": (1, 1, 1)}
    arrays = {name: file.array(given[name], f"VEC{len(defaults[name])}") for name in defaults.keys() & given.keys()}
    if len(counts := {len(values) for values in arrays.values()} or {1}) > 1:
        raise ValueError("the instance attributes of a node differ in length")
    count = counts.pop()
    columns = [arrays.get(name, [default] * count) for name, default in defaults.items()]
    return np.array([_matrix(*row) for row in zip(*columns, strict=True)]).reshape(-1, 4, 4)


def attribute(file: GltfFile, accessors: dict[str, int], name: str, kind: str, count: int) -> NDArray[Any]:
    """(count, components)"""
    if name not in accessors:
        raise ValueError(f"a primitive has no {name}")
    if len(values := file.array(accessors[name], kind)) != count:
        raise ValueError(f"a primitive has {count} vertices, but {len(values)} values of {name}")
    return values


def _morphed(
    file: GltfFile, primitive: Primitive, weights: Sequence[float], name: str, kind: str, count: int
) -> NDArray[Any]:
    values = attribute(file, primitive.attributes, name, kind, count)
    if any(weights) and primitive.targets and len(weights) != len(primitive.targets):
        raise ValueError(f"a mesh has {len(primitive.targets)} morph targets, but {len(weights)} weights")
    for weight, target in zip(weights, primitive.targets, strict=False):
        if weight and name in target:
            values = values + weight * attribute(file, target, name, kind, count).astype(float)
    return values


def _positions(file: GltfFile, primitive: Primitive, weights: Sequence[float]) -> Floats:
    """(n, 3) in the mesh's frame."""
    accessor = pick(file.root.accessors, primitive.attributes["POSITION"], "accessor")
    if accessor.buffer_view is None:  # compressed, though the file does not list that as required
        refuse_compression(primitive.extensions)
    return _morphed(file, primitive, weights, "POSITION", "VEC3", accessor.count).astype(float)


def triangles_of(file: GltfFile, primitive: Primitive, count: int) -> Ints:
    """(t, 3)"""
    listed = np.arange(count) if primitive.indices is None else file.array(primitive.indices, "SCALAR")[:, 0]
    if listed.dtype.kind == "f":
        raise ValueError(f"accessor {primitive.indices} holds indices, which must be whole numbers")
    indices = checks.indices("faces", listed, count)
    if primitive.mode == _STRIP:
        return strip_triangles(indices)
    if primitive.mode == _FAN:
        return np.stack([indices[1:-1], indices[2:], indices[:1].repeat(len(indices[2:]))], axis=1)
    if len(indices) % 3:
        raise ValueError(f"a list of triangles has {len(indices)} corners, which is not a multiple of 3")
    return indices.reshape(-1, 3)


def _uv(file: GltfFile, primitive: Primitive, weights: Sequence[float], count: int) -> Floats | None:
    """(n, 2) where the material's colour texture is sampled, with v turned to run upwards."""
    material = Material() if primitive.material is None else pick(file.root.materials, primitive.material, "material")
    texture = material.pbr_metallic_roughness.base_color_texture or material.extensions.glossy.diffuse_texture
    texture = texture or TextureInfo()
    transform = texture.extensions.transform
    name = f"TEXCOORD_{transform.tex_coord if transform and transform.tex_coord is not None else texture.tex_coord}"
    if name not in primitive.attributes:
        return None
    uv = _morphed(file, primitive, weights, name, "VEC2", count)
    if transform:
        cos, sin = np.cos(transform.rotation), np.sin(transform.rotation)
        uv = (uv * np.array(transform.scale, float)) @ [[cos, -sin], [sin, cos]] + transform.offset
    return np.stack([uv[:, 0], 1.0 - uv[:, 1]], axis=1).astype(float)


def inverse_binds(file: GltfFile, skin: Skin) -> Floats:
    """(joints, 4, 4) from the mesh's frame to each joint's."""
    count = len(checks.indices("a skin's joints", skin.joints, len(file.root.nodes)))
    if skin.inverse_bind_matrices is None:
        return np.tile(np.eye(4), (count, 1, 1))
    matrices = file.array(skin.inverse_bind_matrices, "MAT4").reshape(-1, 4, 4).transpose(0, 2, 1)
    if len(matrices) < count:
        raise ValueError(f"a skin has {count} joints, but {len(matrices)} inverse bind matrices")
    return matrices[:count].astype(float)


def influences(file: GltfFile, primitive: Primitive, count: int, joints: int) -> Iterator[tuple[Ints, Floats]]:
    """The joints (n, 4) of each vertex, and their weights, for as many sets as it has."""
    attributes = primitive.attributes
    for group in itertools.takewhile(lambda group: f"JOINTS_{group}" in attributes, itertools.count()):
        weights = attribute(file, attributes, f"WEIGHTS_{group}", "VEC4", count).astype(float)
        listed = attribute(file, attributes, f"JOINTS_{group}", "VEC4", count).astype(np.int64)
        yield checks.indices(f"JOINTS_{group}", np.where(weights != 0, listed, 0), joints), weights


def _skinned(file: GltfFile, primitive: Primitive, points: Floats, joints: Floats, rigid: Floats) -> Floats:
    """(n, 3) by linear blend skinning. `rigid` is where the mesh's own node would put the points."""
    blended, total = np.zeros((len(points), 3, 4)), np.zeros((len(points), 1))
    for chosen, weights in influences(file, primitive, len(points), len(joints)):
        blended += np.einsum("nj,njab->nab", weights, joints[chosen, :3])
        total += weights.sum(axis=1, keepdims=True)
    moved = np.einsum("nab,nb->na", blended[:, :, :3], points) + blended[:, :, 3]
    posed = np.where(total != 0, moved / total, rigid)
    # In its bind pose a skin adds only rounding, which would wrinkle a flat cloth.
    return rigid if np.abs(posed - rigid).max() <= _BIND_POSE * np.ptp(rigid, axis=0).max() else posed


def _joined(parts: list[Polygons]) -> Polygons:
    if not parts:
        raise ValueError("its scene has no faces")
    starts = np.cumsum([0, *(len(part.vertices) for part in parts[:-1])])
    corners = np.concatenate([part.corners + start for part, start in zip(parts, starts, strict=True)])
    uv = None
    if any(part.uv is not None for part in parts):
        uv = np.concatenate([np.zeros((len(part.corners), 2)) if part.uv is None else part.uv for part in parts])
    return Polygons(np.concatenate([part.vertices for part in parts]), corners, np.full(len(corners) // 3, 3), uv)
