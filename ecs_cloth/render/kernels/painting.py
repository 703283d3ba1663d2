"""From samples to pixels. Each pixel is shaded in its middle, and again only where a sample shows another surface."""

from typing import Any

import numpy as np

from ...checks import Floats
from ...kernels.jit import inline, kernel
from ...kernels.memory import add, fetch, get, get_point, look_up, store
from ...kernels.simd import Mask, Vector, absolute, along, bits, first_lanes, like, lowest_bit, maximum, minimum, where
from .raster import LANES, NOTHING, Lens
from .shading import Lighting, Surfaces, shade

BEND = 0.15  # pixel widths: a kink in depth, across a pixel, that is an edge


@inline
def _differs(s: Surfaces, lens: Lens, nearest: Any, owners: Any, x: int, sample: int, kind: Vector) -> Mask:
    """Whether a sample is on another mesh than the middle one, or beyond a fold or an edge of the same."""
    middle = len(owners) // 2
    face, own, near = fetch(owners[sample], x), fetch(owners[middle], x), fetch(nearest[middle], x)
    kink = absolute(fetch(nearest[sample], x) + fetch(nearest[2 * middle - sample], x) - 2.0 * near)
    is_smooth = (own >= 0.0) & (face >= along(kind, 1)) & (face <= along(kind, 2)) & (kink < near * (BEND / lens.focal))
    return ~((face == own) | is_smooth)


@inline
def _queue_edges(s: Surfaces, lens: Lens, y: int, offsets: Floats, nearest: Any, owners: Any, queue: Any) -> int:
    """For a row of pixels: the face, x, y and nearness of each sample that needs a colour of its own."""
    count, middle = 0, len(offsets) // 2
    for x in range(0, lens.width, 8):
        own, same = fetch(owners[middle], x), 0xFF
        for sample in range(len(offsets)):
            same &= bits(fetch(owners[sample], x) == own)
        if same == 0xFF:
            continue
        kind = look_up(s.kinds, maximum(own, 0.0))
        for sample in range(len(offsets)):
            lanes = bits(_differs(s, lens, nearest, owners, x, sample, kind) & first_lanes(lens.width - x))
            while lanes:
                at, lanes = x + lowest_bit(lanes), lanes & (lanes - 1)
                queue[0, count], queue[1, count] = owners[sample, at], at + offsets[sample]
                queue[2, count], queue[3, count] = y + (sample - middle) / len(offsets), nearest[sample, at]
                count += 1
    store(queue[0], count, like(queue, NOTHING))
    return count


@kernel
def paint(
    s: Surfaces, light: Lighting, lens: Lens, top: int, offsets: Floats, nearest: Any, owners: Any, room: Any, out: Any
) -> None:
    """`nearest` and `owners` hold a band of samples, in layers: what is opaque and then, if there is any, water.

    `room` is (14, a row's samples + 16), to work in. `out` is (rows, 3 * width).
    """
    samples, middle, width = len(offsets), len(offsets) // 2, (lens.width + 7) // 8 * 8
    queue, colours, opacities, pixels, spare = room[:4], room[4:7], room[7], room[8:11], room[11:14]
    for y in range(len(out)):
        lines = slice(y * samples, (y + 1) * samples)
        for x in range(0, width, 8):
            store(pixels, x, like(room, get_point(light.vectors, 3)))
        for layer in range(len(nearest)):
            nears, faces = nearest[layer, lines], owners[layer, lines]
            for line in range(samples if layer else 0):
                for x in range(0, width, 8):
                    is_hidden = fetch(nears[line], x) < fetch(nearest[0, y * samples + line], x)
                    store(faces[line], x, where(is_hidden, NOTHING, fetch(faces[line], x)))
            count = _queue_edges(s, lens, top + y, offsets, nears, faces, queue)
            for k in range(0, width + count, 8):
                if k < width:
                    face, near = fetch(faces[middle], k), fetch(nears[middle], k)
                    across, down = fetch(LANES, 0) + k, like(room, top + y)
                else:
                    face, near = fetch(queue[0], k - width), fetch(queue[3], k - width)
                    across, down = fetch(queue[1], k - width), fetch(queue[2], k - width)
                colour, opacity = like(room, get_point(light.vectors, 3) * 0.0), like(room, 0.0)
                if bits(face >= 0.0):
                    colour, opacity = shade(s, light, lens, face, across, down, near, spare)
                store(colours, k, colour)
                store(opacities, k, opacity)
            for k in range(width, width + count):  # now the change that each makes to its pixel
                x = int(queue[1, k - width] + 0.5)
                behind = get(pixels, x) * (opacities[x] - opacities[k])
                add(colours, k, behind - get(colours, x))
            for x in range(0, width, 8):
                store(pixels, x, fetch(colours, x) + fetch(pixels, x) * (1.0 - fetch(opacities, x)))
            for k in range(width, width + count):
                add(pixels, int(queue[1, k - width] + 0.5), get(colours, k) * (1.0 / samples))
        for x in range(0, width, 8):
            store(pixels, x, minimum(maximum(like(room, 0.0), fetch(pixels, x) * 255.0 + 0.5), 255.0))
        row, red, green, blue = out[y], pixels[0], pixels[1], pixels[2]
        for x in range(np.uint32(lens.width)):
            at = np.uint64(3) * np.uint64(x)
            row[at], row[at + np.uint64(1)] = np.int32(red[x]), np.int32(green[x])
            row[at + np.uint64(2)] = np.int32(blue[x])
