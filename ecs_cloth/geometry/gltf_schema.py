"""The parts of glTF 2.0's JSON that bear on geometry, with the specification's names and defaults."""

from typing import Annotated, Any, Literal

import msgspec

Index = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]  # also a count or an offset


class _Object(msgspec.Struct, rename="camel"):
    pass


class Buffer(_Object):
    uri: str | None = None


class BufferView(_Object):
    buffer: Index
    byte_length: Index
    byte_offset: Index = 0
    byte_stride: Index = 0


class SparseValues(_Object):
    buffer_view: Index
    byte_offset: Index = 0


class SparseIndices(_Object):
    buffer_view: Index
    component_type: Literal[5121, 5123, 5125]
    byte_offset: Index = 0


class Sparse(_Object):
    count: Index
    indices: SparseIndices
    values: SparseValues


class Accessor(_Object):
    component_type: Literal[5120, 5121, 5122, 5123, 5125, 5126]
    count: Index
    type: str
    buffer_view: Index | None = None
    byte_offset: Index = 0
    normalized: bool = False
    sparse: Sparse | None = None


class TextureTransform(_Object):
    offset: tuple[float, float] = (0, 0)
    rotation: float = 0  # rad
    scale: tuple[float, float] = (1, 1)
    tex_coord: Index | None = None


class TextureExtensions(_Object):
    transform: TextureTransform | None = msgspec.field(default=None, name="KHR_texture_transform")


class TextureInfo(_Object):
    tex_coord: Index = 0
    extensions: TextureExtensions = msgspec.field(default_factory=TextureExtensions)


class Shading(_Object):
    """Either model: metallic-roughness has a base colour, and specular-glossiness a diffuse one."""

    base_color_texture: TextureInfo | None = None
    diffuse_texture: TextureInfo | None = None


class MaterialExtensions(_Object):
    glossy: Shading = msgspec.field(default_factory=Shading, name="KHR_materials_pbrSpecularGlossiness")


class Material(_Object):
    pbr_metallic_roughness: Shading = msgspec.field(default_factory=Shading)
    extensions: MaterialExtensions = msgspec.field(default_factory=MaterialExtensions)


class Primitive(_Object):
    attributes: dict[str, Index]
    indices: Index | None = None
    material: Index | None = None
    mode: Literal[0, 1, 2, 3, 4, 5, 6] = 4
    targets: list[dict[str, Index]] = []
    extensions: dict[str, Any] = {}


class Mesh(_Object):
    primitives: list[Primitive]
    weights: list[float] = []


class Instancing(_Object):
    attributes: dict[str, Index]


class NodeExtensions(_Object):
    instancing: Instancing | None = msgspec.field(default=None, name="EXT_mesh_gpu_instancing")


class Node(_Object):
    children: list[Index] = []
    matrix: Annotated[list[float], msgspec.Meta(min_length=16, max_length=16)] | None = None  # column after column
    translation: tuple[float, float, float] = (0, 0, 0)
    rotation: tuple[float, float, float, float] = (0, 0, 0, 1)  # quaternion x, y, z, w
    scale: tuple[float, float, float] = (1, 1, 1)
    mesh: Index | None = None
    skin: Index | None = None
    weights: list[float] = []
    extensions: NodeExtensions = msgspec.field(default_factory=NodeExtensions)


class Skin(_Object):
    joints: list[Index]
    inverse_bind_matrices: Index | None = None


class Sampler(_Object):
    input: Index
    output: Index
    interpolation: Literal["STEP", "LINEAR", "CUBICSPLINE"] = "LINEAR"


class Target(_Object):
    path: str
    node: Index | None = None


class Track(_Object):
    """The specification's "channel"."""

    sampler: Index
    target: Target


class Clip(_Object):
    channels: list[Track]
    samplers: list[Sampler]
    name: str | None = None


class Scene(_Object):
    nodes: list[Index] = []


class Root(_Object):
    buffers: list[Buffer] = []
    buffer_views: list[BufferView] = []
    accessors: list[Accessor] = []
    materials: list[Material] = []
    meshes: list[Mesh] = []
    nodes: list[Node] = []
    skins: list[Skin] = []
    scenes: list[Scene] = []
    scene: Index = 0
    animations: Any = ()  # each a `Clip`; a faulty one must not stop the mesh from being read
    extensions_required: list[str] = []
