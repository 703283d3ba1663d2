"""The colours of eight samples at a time. All is along the camera's axes, in single precision, and sRGB from 0 to 1."""

from typing import Any, NamedTuple

from ...checks import Floats
from ...kernels.jit import inline
from ...kernels.memory import fetch, get_point, look_up, put, store
from ...kernels.simd import (
    Mask,
    Real,
    Vector,
    absolute,
    along,
    bits,
    cross,
    dot,
    floor,
    inverse_sqrt,
    lane,
    like,
    lowest_bit,
    maximum,
    minimum,
    norm,
    sqrt,
    vector,
    where,
)
from .raster import Lens
from .shadow import Shadows, sunlight
from .texturing import mix, texture_at

# Finishes. A field is cloth that shows values; a wall is the far side of a tank; a backdrop shows only shadows.
TEXTURED, CLOTH, FIELD, SOLID, WALL, WATER, FLOOR, BACKDROP = range(8)
LIP = 0.8  # of the way from a particle to a tear, beyond which the cloth is darker
BEHIND_ALL = 2.0**-20  # a factor on the backdrop's nearness, so that it hides nothing
MOST_BULGE = 3.0  # times a shadow's lift; more would pass over what lies on a coarse mesh
BAR = 256  # colours of a field; the next is for no value


class Surfaces(NamedTuple):
    """Tables of four float32 columns, of which three are read. Indices are floats."""

    points: Any  # by vertex, m
    tints: Any  # by vertex
    faces: Any  # by face: its vertices
    kinds: Any  # by face: its finish, and the first and last faces of its mesh
    normals: Any  # (3, f, 4) by corner
    marks: Any  # (3, f, 4) by corner: u and v, or a field's share of its bar and 1 for no value; and 1 on a torn lip
    meshes: Any  # (f,) int32: the one that each face is in
    tiles: Floats  # (m, 2, 4) by mesh, of a floor: the gradient and offset of each coordinate, in tiles
    images: Any  # (m, 4) int64 by mesh: its texture's first texel, width and height, and whether it repeats
    texels: Any  # (t, 3) uint8: each texture, and then its halvings
    bar: Any  # a field's colours
    tints_vary: bool  # within any mesh
    has_marks: bool


class Lighting(NamedTuple):
    vectors: Floats  # (4, 3): toward the sun, up, the middle of the action, and the background's colour
    size: float  # m, of the action
    shadows: Shadows


@inline
def _clamped(value: Real) -> Real:
    """From 0 to 1, and 0 for NaN."""
    return minimum(where(value > 0.0, value, 0.0), 1.0)


@inline
def _ramp(low: float, high: float, value: Real) -> Real:
    share = _clamped((value - low) * (1.0 / (high - low)))
    return share * share * (3.0 - 2.0 * share)


@inline
def _stripes(u: Real, blur: Real) -> Real:
    """A square wave from -1 to 1, whose steps are `blur` wide. It fades to 0 as they meet."""
    half = u * 0.5 + 0.25
    slope = (absolute(half - floor(half) - 0.5) - 0.25) * 4.0 / maximum(blur, 1e-4)
    return minimum(maximum(slope, -1.0), 1.0) * _clamped(2.0 - 2.0 * blur)


@inline
def _floor(s: Surfaces, light: Lighting, lens: Lens, face: int, ray: Vector, depth: Real, wanted: Mask) -> Vector:
    """Where rays meet one plane."""
    depth = depth * (BEHIND_ALL if s.kinds[face, 0] == BACKDROP else 1.0)
    point, normal, background = ray * depth, get_point(s.normals[0], face), get_point(light.vectors, 3)
    lit = sunlight(light.shadows, point, normal, wanted)
    if s.kinds[face, 0] == BACKDROP:
        return background * (0.8 + 0.2 * lit)
    tiles, slant = s.tiles[s.meshes[face]], normal * (1.0 / dot(normal, ray))
    pixel, chequer = depth * (1.0 / lens.focal), lit * 0.0 + 0.018
    for k in range(2):
        axis = get_point(tiles, k)
        blur = absolute(axis - slant * dot(axis, ray)) * pixel
        chequer = chequer * _stripes(dot(axis, point) + tiles[k, 3], along(blur, 0) + along(blur, 1))
    haze = _ramp(0.8, 3.5, norm(point - get_point(light.vectors, 2)) * (1.0 / light.size))
    return mix(get_point(s.tints, int(s.faces[face, 0])) * (1.0 + chequer), background, haze) * (0.76 + 0.24 * lit)


@inline
def _weights(a: Vector, b: Vector, c: Vector, ray: Vector) -> tuple[Real, Real, Real]:
    """Of the second and third corners, where a ray meets their plane; and how the face is turned to it."""
    across = cross(ray, c - a)
    facing = dot(b - a, across)
    inverse = -1.0 / facing
    return dot(a, across) * inverse, dot(ray, cross(a, b - a)) * inverse, facing


@inline
def _textured(s: Surfaces, face: Real, uv: Vector, blur: Vector, wanted: Mask, room: Any) -> Vector:
    """White in the lanes that are not `wanted`. `blur` is the size of a pixel along u and v."""
    store(room, 0, where(wanted, face * 0.0, 1.0))
    lanes = bits(wanted)
    while lanes:
        k, lanes = lowest_bit(lanes), lanes & (lanes - 1)
        image, u, v = s.images[s.meshes[int(lane(face, k))]], lane(along(uv, 0), k), lane(along(uv, 1), k)
        size = max(lane(along(blur, 0), k) * image[1], lane(along(blur, 1), k) * image[2])
        put(room, k, texture_at(s.texels, image[0], image[1], image[2], image[3], u, v, size))
    return fetch(room, 0)


@inline
def _bulge(corner: Vector, normal: Vector, point: Vector, side: Real) -> Vector:
    """From a point on a face up to the plane that touches the smooth surface at a corner."""
    return normal * (side * maximum(dot(corner - point, normal) * side, 0.0))


@inline
def _surface(
    s: Surfaces, light: Lighting, lens: Lens, face: Real, finish: Real, ray: Vector, wanted: Mask, room: Any
) -> tuple[Vector, Real]:
    ends, sun = look_up(s.faces, face), get_point(light.vectors, 0)
    i, j, k = along(ends, 0), along(ends, 1), along(ends, 2)
    a, b, c = look_up(s.points, i), look_up(s.points, j), look_up(s.points, k)
    wb, wc, facing = _weights(a, b, c, ray)
    wb, wc = _clamped(wb), _clamped(wc)
    wa = maximum(1.0 - wb - wc, 0.0)
    point = a + (b - a) * wb + (c - a) * wc
    colour = look_up(s.tints, i)
    if s.tints_vary:
        colour = (colour * wa + look_up(s.tints, j) * wb + look_up(s.tints, k) * wc) / (wa + wb + wc)
    ma = mb = mc = like(face, vector(0.0, 0.0, 0.0))
    if s.has_marks:
        ma, mb, mc = look_up(s.marks[0], face), look_up(s.marks[1], face), look_up(s.marks[2], face)
    mark = ma * wa + mb * wb + mc * wc
    if bits(finish == FIELD):
        shown = where(along(mark, 1) > 0.5, BAR, _clamped(along(mark, 0)) * (BAR - 0.5))
        colour = where(finish == FIELD, look_up(s.bar, shown), colour)
    if bits(wanted & (finish == TEXTURED)):
        blur = mark * 0.0
        for step in (vector(1.0 / lens.focal, 0.0, 0.0), vector(0.0, 1.0 / lens.focal, 0.0)):
            next_b, next_c, _ = _weights(a, b, c, ray + step)
            blur = maximum(blur, absolute((mb - ma) * (next_b - wb) + (mc - ma) * (next_c - wc)))
        colour = colour * _textured(s, face, mark, blur, wanted & (finish == TEXTURED), room)

    na, nb, nc = look_up(s.normals[0], face), look_up(s.normals[1], face), look_up(s.normals[2], face)
    normal = na * wa + nb * wb + nc * wc
    normal = normal * inverse_sqrt(dot(normal, normal) + 1e-12)
    side = where(dot(normal, sun) > 0.0, wa * 0.0 + 1.0, -1.0)
    # Shadows are looked up on the smooth surface, or each facet would cast its own (Hanika 2021).
    bulge = _bulge(a, na, point, side) * wa + _bulge(b, nb, point, side) * wb + _bulge(c, nc, point, side) * wc
    bulge = bulge * minimum(inverse_sqrt(dot(bulge, bulge) + 1e-30) * (MOST_BULGE * light.shadows.lift), 1.0)
    lit = sunlight(light.shadows, point + bulge, normal * side, wanted)

    normal, view = where(facing < 0.0, -normal, normal), ray * -inverse_sqrt(dot(ray, ray))
    toward, front, half = dot(normal, sun), maximum(dot(normal, view), 0.0), sun + view
    gloss, rim, is_cloth = (
        maximum(dot(normal, half), 0.0),
        (1.0 - front) * (1.0 - front) * (1.0 - front),
        finish <= FIELD,
    )
    gloss = gloss * gloss / (dot(half, half) + 1e-12)
    broad = gloss * gloss * gloss
    narrow = (broad * broad) * (broad * broad)
    direct = maximum(toward, where(is_cloth, toward * -0.35, 0.0)) * lit  # some light comes through cloth
    bright = 0.3 + 0.12 * dot(normal, get_point(light.vectors, 1)) + 0.24 * front + 0.56 * direct
    bright = where((finish == FIELD) | (finish == WATER), 0.27 + 0.7 * bright, bright)
    bright = where(finish == WALL, 0.7 + 0.3 * bright, bright) * (1.0 - 0.6 * _ramp(LIP, 1.0, along(mark, 2)))
    white = where(is_cloth, 0.07 * broad * lit + 0.06 * rim, 0.1 * narrow * lit)
    white = where(finish == FIELD, white + 0.16 * direct * direct, white)  # or the bar's dark end would hide the folds
    white = where(finish == WATER, 0.6 * narrow * narrow * narrow * lit + 0.35 * rim, white)
    # The root takes light, which adds up in a straight line, to sRGB, near enough.
    return mix(colour * sqrt(maximum(bright, 0.0)), 1.0, white), where(finish == WATER, 0.72 + 0.25 * rim, 1.0)


@inline
def shade(
    s: Surfaces, light: Lighting, lens: Lens, face: Real, x: Real, y: Real, near: Real, room: Any
) -> tuple[Vector, Real]:
    """The colour times the opacity, and the opacity, where rays through (x, y) meet faces. Both are 0 for no face.

    `room` is (3, 8 or more), to work in.
    """
    ray = vector((x - lens.center_x) * (1.0 / lens.focal), (y - lens.center_y) * (1.0 / lens.focal), 1.0)
    is_shown, face = face >= 0.0, maximum(face, 0.0)
    kind, colour, opacity = look_up(s.kinds, face), ray * 0.0, where(is_shown, x * 0.0 + 1.0, 0.0)
    is_plane = is_shown & (along(kind, 0) >= FLOOR)
    if bits(is_shown & ~is_plane):
        own, clear = _surface(s, light, lens, face, along(kind, 0), ray, is_shown & ~is_plane, room)
        colour, opacity = where(is_shown, own * clear, 0.0), where(is_shown & ~is_plane, clear, opacity)
    while bits(is_plane):
        first = lane(along(kind, 1), lowest_bit(bits(is_plane)))
        wanted = is_plane & (along(kind, 1) == first)
        colour = where(wanted, _floor(s, light, lens, int(first), ray, 1.0 / near, wanted), colour)
        is_plane = is_plane & ~wanted
    return colour, opacity
