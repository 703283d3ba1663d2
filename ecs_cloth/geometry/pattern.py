"""A sewing pattern in GarmentCode's JSON: flat panels with curved edges, their places, and their stitches."""

import math
from typing import Annotated, Literal

import msgspec
import numpy as np

from .. import checks
from ..checks import Floats, Ints
from . import polylines, topology
from .panel import area_of, check_loops, mesh_panel
from .placement import Placement
from .reading import blaming, contents
from .shape import PatternShape, check_size
from .text import decode

SAMPLES = 128  # straight pieces, in which a curved edge is measured
MARGIN = 0.03  # m, between panels in the UV layout
Point = tuple[float, float]
Side = tuple[str, int]  # a panel's name, and one of its edges


class Curvature(msgspec.Struct):
    type: Literal["quadratic", "cubic", "circle"]
    params: list[Point | float | bool]


class Edge(msgspec.Struct):
    endpoints: tuple[int, int]
    curvature: Curvature | Point | None = None  # older files have a quadratic's control point alone


class Panel(msgspec.Struct):
    vertices: list[Point]
    edges: Annotated[list[Edge], msgspec.Meta(min_length=2)]
    translation: tuple[float, float, float] = (0, 0, 0)
    rotation: tuple[float, float, float] = (0, 0, 0)  # degrees about x, then y, then z


class End(msgspec.Struct):
    panel: str
    edge: int


class Pattern(msgspec.Struct):
    panels: Annotated[dict[str, Panel], msgspec.Meta(min_length=1)]
    stitches: list[list[End | str]] = []


class Properties(msgspec.Struct):
    units_in_meter: Annotated[float, msgspec.Meta(gt=0)] = 100.0
    curvature_coords: Literal["relative"] = "relative"
    normalized_edge_loops: bool = False  # whether each panel's edges run anticlockwise, seen from outside


class Specification(msgspec.Struct):
    pattern: Pattern
    properties: Properties = msgspec.field(default_factory=Properties)


def read_pattern(path: object, spacing: object, placement: Placement) -> PatternShape:
    size = checks.positive("spacing", spacing)
    with blaming(path) as file:
        try:
            given = msgspec.json.decode(decode(contents(file)), type=Specification)
        except msgspec.DecodeError as error:
            raise ValueError(f"it is not a GarmentCode pattern: {error}") from None
        return _meshed(given, size, placement)


def _meshed(given: Specification, spacing: float, placement: Placement) -> PatternShape:
    from scipy.spatial.transform import Rotation

    panels, metres = given.pattern.panels, 1 / given.properties.units_in_meter
    lines = {side: line * metres for name, panel in panels.items() for side, line in _lines(name, panel).items()}
    seams = [_seam(number, stitch, panels) for number, stitch in enumerate(given.pattern.stitches)]
    counts = _counts(lines, seams, spacing)
    outlines = [np.concatenate([lines[name, k][:-1] for k in range(len(own.edges))]) for name, own in panels.items()]
    check_size(round(sum(abs(area_of(own)) for own in outlines) / spacing**2) + sum(counts.values()))
    flats, placed, faces, rows, start = [], [], [], {}, 0
    for name, panel in panels.items():
        sides = [polylines.divided(lines[name, k], counts[name, k])[:-1] for k in range(len(panel.edges))]
        check_loops([outline := np.concatenate(sides)], [f"the outline of panel {name!r}, in m,"])
        for k, first in enumerate(np.cumsum([0, *map(len, sides[:-1])])):
            rows[name, k] = start + (first + np.arange(counts[name, k] + 1)) % len(outline)
        flat, triangles = mesh_panel([outline], spacing, square=True)
        axes = Rotation.from_euler("xyz", panel.rotation, degrees=True).as_matrix().T[:2]
        flats.append(flat)
        placed.append(flat @ axes + np.multiply(panel.translation, metres))
        faces.append(start + (triangles if area_of(outline) > 0 else triangles[:, ::-1]))
        start += len(flat)
    points, triangles = np.concatenate(placed), np.concatenate(faces)
    stitches = [np.zeros((0, 2), np.int64)]
    for one, other, opposed in seams:
        a, b = rows[one], rows[other]
        if not given.properties.normalized_edge_loops:  # nothing says which end meets which
            opposed = bool((points[a[-1]] - points[a[0]]) @ (points[b[-1]] - points[b[0]]) < 0)
        stitches.append(np.c_[a, b[::-1] if opposed else b])
    pairs = np.concatenate(stitches)
    numbers = np.repeat(np.arange(len(panels)), [len(flat) for flat in flats])
    points = points @ placement.matrix(points).T + placement.origin
    sewn = topology.unique_edges(pairs[pairs[:, 0] != pairs[:, 1]], len(points))  # a dart's tip is sewn to itself
    return PatternShape(points, triangles, _laid_out(flats)[triangles], tuple(panels), numbers, sewn)


def _lines(name: str, panel: Panel) -> dict[Side, Floats]:
    lines = {}
    for k, edge in enumerate(panel.edges):
        try:
            start, end = np.array(panel.vertices)[checks.indices("endpoints", edge.endpoints, len(panel.vertices))]
            if edge.endpoints[1] != panel.edges[(k + 1) % len(panel.edges)].endpoints[0]:
                raise ValueError("it does not end where the next edge begins")
            if (start == end).all():
                raise ValueError("it has no length")
            chord = complex(*(end - start))
            line = complex(*start) + chord * _curve(edge.curvature, abs(chord))
            checks.tame("its points", line.view(float))
        except ValueError as error:
            raise ValueError(f"edge {k} of panel {name!r}: {error}") from None
        lines[name, k] = np.c_[line.real, line.imag]
    return lines


def _curve(curvature: Curvature | Point | None, chord: float) -> np.typing.NDArray[np.complex128]:
    """From 0 to 1 in the complex plane, which is how the file gives control points."""
    t = np.linspace(0, 1, SAMPLES + 1)
    if curvature is None:
        return np.array([0j, 1])
    given = curvature if isinstance(curvature, Curvature) else Curvature("quadratic", [curvature])
    match given.type, given.params:
        case ("quadratic", [tuple()]) | ("cubic", [tuple(), tuple()]):
            controls = [0, *(complex(*own) for own in given.params if isinstance(own, tuple)), 1]
            n = len(controls) - 1
            return np.asarray(sum(math.comb(n, k) * t**k * (1 - t) ** (n - k) * own for k, own in enumerate(controls)))
        case "circle", [float(radius), float() | bool() as large, float() | bool() as anticlockwise] if radius > 0:
            angle = 2 * math.asin(min(chord / (2 * radius), 1.0))  # as in SVG, a radius that is too small grows
            angle = (2 * math.pi - angle if large else angle) * (1 if anticlockwise else -1)
            return np.asarray(np.expm1(1j * angle * t) / np.expm1(1j * angle))
    raise ValueError(f"{given.params} are not the params of a {given.type} curve")


def _seam(number: int, stitch: list[End | str], panels: dict[str, Panel]) -> tuple[Side, Side, bool]:
    """And whether the start of one meets the end of the other."""
    ends = [end for end in stitch if isinstance(end, End)]
    if len(ends) != 2 or any(word != "right_wrong" for word in stitch if isinstance(word, str)):
        raise ValueError(f'stitch {number} must be two edges, and then "right_wrong" or nothing')
    for end in ends:
        if end.panel not in panels:
            raise ValueError(f"stitch {number} names no panel {end.panel!r}; {checks.nearest(end.panel, panels)}")
        if not 0 <= end.edge < (count := len(panels[end.panel].edges)):
            raise ValueError(
                f"stitch {number} names edge {end.edge} of panel {end.panel!r}, whose edges are 0 to {count - 1}"
            )
    if ends[0] == ends[1]:
        raise ValueError(f"stitch {number} joins an edge to itself")
    return (ends[0].panel, ends[0].edge), (ends[1].panel, ends[1].edge), len(stitch) == 2


def _counts(lines: dict[Side, Floats], seams: list[tuple[Side, Side, bool]], spacing: float) -> dict[Side, int]:
    """Edges that are sewn together are cut into as many parts: the mean of what each would have."""
    numbers = {side: k for k, side in enumerate(lines)}
    joined: Ints = np.array([(numbers[one], numbers[other]) for one, other, _ in seams], np.int64).reshape(-1, 2)
    groups, wanted = (
        topology.lowest_connected(len(lines), joined),
        [polylines.parts_in(own, spacing) for own in lines.values()],
    )
    means = np.bincount(groups, wanted)[groups] / np.bincount(groups)[groups]
    return dict(zip(lines, map(math.ceil, means), strict=True))


def _laid_out(flats: list[Floats]) -> Floats:
    """(n, 2) within the unit square: in rows, at one scale, and each upright so that v is its grain."""
    sizes = np.array([np.ptp(flat, axis=0) + MARGIN for flat in flats])
    width, corners, x, y, top = 1.3 * math.sqrt(sizes.prod(axis=1).sum()), np.zeros_like(sizes), 0.0, 0.0, 0.0
    for k in np.argsort(-sizes[:, 1].round(3), kind="stable"):
        x, y = (0.0, top) if x and x + sizes[k, 0] > width else (x, y)
        corners[k], x, top = (x, y), x + sizes[k, 0], max(top, y + sizes[k, 1])
    layout = np.concatenate([flat - flat.min(axis=0) + corner for flat, corner in zip(flats, corners, strict=True)])
    return np.asarray(layout / layout.max())
