"""Water in layers, over a picture of all else."""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.colors import to_rgb

from ..checks import Floats
from ..core.threads import available_threads, run_tasks
from ..geometry import topology
from ..io.export.pieces import WATER_COLOR, colour_of, linear, muddied, muddiness
from ..io.still import FrameData, Part, SolidPart, WaterPart
from ..kernels.memory import padded_length
from .kernels import layers, splatting
from .kernels.layers import Canvas
from .kernels.raster import NOTHING, Flats, Lens, fill, project
from .kernels.splatting import ABSORBANCE, BALL, FAR, FOAM, RED, SKIRT, THICKNESS, TINTS, Maps
from .pinhole import Pinhole

CLARITY = 6.0  # spacings
DETAIL = 4.5, 12.0  # pixels of the maps to a spacing: enough; and the most, however coarse that makes them
COARSEST = 2.5  # pixels of the picture to one of the maps, unless that would be over the most
MUD = 1.0  # spacings: the clarity of water that is all mud


def is_layered(part: Part) -> bool:
    return not part.style.meshed if isinstance(part, WaterPart) else "clarity" in part.values


def lay_water(still: FrameData, pinhole: Pinhole, light: Floats | None, color: Any, depth: Any, entity: Any) -> None:
    """Into a picture's arrays. With no `light` there is no `color`."""
    vectors = np.array([pinhole.axes @ (np.zeros(3) if light is None else light), pinhole.axes[:, 2]])
    color = np.zeros((0, 0, 3), np.uint8) if color is None else color
    waters = [water for water in still.waters if is_layered(water) and len(water.positions)]
    ponds = [pond for pond in still.solids if is_layered(pond)]
    groups: list[tuple[float, Any]] = [
        (np.median(pond.values["nodes"][:, 2]), partial(_surface, pond)) for pond in ponds
    ]
    for spacing in sorted({water.spacing for water in waters}):
        alike = [water for water in waters if water.spacing == spacing]
        groups.append((alike[0].positions[:, 2].mean(), partial(_particles, alike)))
    for _, make in sorted(groups, key=lambda group: group[0]):  # the lowest first, so that it shows through the rest
        if (made := make(pinhole, depth)) is not None:
            spacing, small, maps = made
            splatting.find_slopes(spacing, small, maps)
            splatting.blur(spacing, small, maps)
            layers.settle(spacing, small, maps, make.func is _surface)
            canvas, lens = Canvas(color.copy(), color, depth.copy(), depth, entity, vectors), _lens(pinhole, 1.0)
            lay = partial(_lay, canvas, lens, small, spacing, maps)
            _in_bands(lay, lens, 16)


def _lay(canvas: Canvas, lens: Lens, small: Lens, spacing: float, maps: Maps, rows: tuple[int, int]) -> None:
    layers.lay(rows, canvas, lens, small, spacing, maps, np.zeros((2, 8), np.float32))


def _in_bands(draw: Callable[[tuple[int, int]], None], lens: Lens, each: int = 1) -> None:
    """So many for each thread. A pixel comes out the same in any band."""
    ends = np.linspace(0, lens.height, (threads := available_threads()) * each + 1).astype(int).tolist()
    run_tasks([partial(draw, rows) for rows in pairwise(ends)], threads, 20 * lens.width * lens.height)


def _lens(pinhole: Pinhole, scale: float) -> Lens:
    (width, height), (x, y) = (math.ceil(side / scale) for side in pinhole.size), pinhole.center
    return Lens(pinhole.focal / scale, (x + 0.5) / scale - 0.5, (y + 0.5) / scale - 0.5, width, height)


def _maps(lens: Lens, scale: float, depth: Any) -> Maps:
    shape, values = (lens.height, padded_length(lens.width)), (0.0, FAR, FAR, BALL - SKIRT, NOTHING, FAR)
    wide = np.zeros((2, shape[0], 8 * shape[1]), np.float32)
    maps = Maps._make([*(np.full(shape, value, np.float32) for value in values), *wide])
    splatting.furthest(depth, scale, lens.width, maps.solid)
    return maps


def _particles(waters: list[WaterPart], pinhole: Pinhole, depth: Any) -> tuple[float, Lens, Maps] | None:
    from scipy.ndimage import uniform_filter

    spacing, points = waters[0].spacing, pinhole.seen(np.concatenate([water.positions for water in waters]))
    if not len(ahead := points[points[:, 2] > BALL * spacing, 2]):
        return None
    size = spacing * pinhole.focal / np.median(ahead)  # pixels
    scale = float(max(min(size / DETAIL[0], COARSEST), size / DETAIL[1], 1.0))
    maps, placed = _maps(lens := _lens(pinhole, scale), scale, depth), np.empty((len(points), 5))
    entities = np.concatenate([np.full(len(water.positions), water.entity, np.float32) for water in waters])
    looks = np.concatenate([_looks(water) for water in waters])
    splatting.place(points, spacing, lens, depth, scale, placed)
    _in_bands(lambda rows: splatting.splat_fronts(rows, placed, entities, spacing, lens.width, maps), lens)
    _in_bands(lambda rows: splatting.splat_volumes(rows, placed, looks, spacing, lens, maps), lens)
    if (width := 2 * round(0.45 * size / scale) + 1) > 1:  # or the outline would show each particle
        maps.inside[:, lens.width :] = maps.inside[:, lens.width - 1 : lens.width]
        maps.inside[:] = uniform_filter(maps.inside, width)
    return spacing, lens, maps


def _looks(water: WaterPart) -> Any:
    """(n, 8) for `splat_volumes`. The last is the clean water's absorbance."""
    looks, clean = np.zeros((len(water.positions), 8), np.float32), 1 / (water.style.clarity or CLARITY * water.spacing)
    parts: list[tuple[Any, Any]] = [(clean, to_rgb(water.style.color or WATER_COLOR))]
    if water.concentrations is not None:
        parts.append((muddiness(water.concentrations) / (MUD * water.spacing), muddied(np.zeros(3), np.ones(1))[0]))
    if (dye := water.values.get("dye")) is not None:
        parts.append((dye[3] * water.values["water.concentration"].clip(0), dye[:3]))
    for absorbance, colour in parts:
        for lane, value in enumerate((1.0, *linear(colour), 1.0), ABSORBANCE):
            looks[:, lane] += absorbance * value
    looks[:, THICKNESS], looks[:, FOAM], looks[:, 7] = 1.0, water.values.get("water.foam", 0.0), clean
    return looks


def _surface(pond: SolidPart, pinhole: Pinhole, depth: Any) -> tuple[float, Lens, Maps]:
    """A mesh, with water under it down to whatever is there."""
    points, faces = pinhole.seen(pond.values["nodes"]), np.array(pond.fixed, np.int32)
    sides = topology.lengths(points, faces[:: len(faces) // 99 + 1, :2])
    spacing = 0.7 * float(np.median(sides)) or float(sides.max())
    maps, count = _maps(lens := _lens(pinhole, 1.0), 1.0, depth), len(faces)
    flats = Flats(np.empty((2 * count, 9)), *np.empty((3, 2 * count), np.int32))
    made = project(points, faces, np.arange(count), np.zeros(count, bool), np.zeros(count, np.float32), lens, flats)
    fill(flats, made, 0, np.zeros(1), lens.width, maps.front, None)
    is_wet = maps.front > 0
    maps.front[:] = np.divide(1, maps.front, out=np.full_like(maps.front, FAR), where=is_wet)
    maps.inside[:], maps.entity[:], absorbance = 1.0, pond.entity, 1 / float(pond.values["clarity"])
    own = np.zeros(8, np.float32)
    own[[THICKNESS, ABSORBANCE, TINTS]] = (deepest := 10 / absorbance), absorbance * deepest, 1.0
    own[RED:TINTS] = linear(to_rgb(colour_of(pond)))
    maps.sums.reshape(*is_wet.shape, 8)[is_wet] = own
    return spacing, lens, maps
