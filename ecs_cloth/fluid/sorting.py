"""Sorting points into cells, and finding the faces of cloth near them."""

from functools import partial

import numpy as np

from ecs_cloth.ext import run_tasks
from ecs_cloth.ext.checks import Floats, Ints

from .kernels import sheets as sheet_kernels
from .kernels.cells import Cells, sort_by_cell
from .kernels.sheets import Sheets
from .ranks import ALONE, Ranks

NO_PERIOD = np.full(3, np.inf)
_NO_IMPULSE = np.zeros((3, 0))
_SHARE = 256  # faces that a thread takes at once
_SPARE_CELLS = 2**22
# Water has about 35 particles within reach of a particle or of a small face. With many more, the lists would grow
# as the square of their number.
MOST_NEAR = 256


class Crowded(RuntimeError):
    """Far too much is within reach of this `particle`, which counts in order of cell."""

    def __init__(self, particle: int) -> None:
        super().__init__(f"it is crushed or tangled: its particles have over {MOST_NEAR} others or faces within reach")
        self.particle = particle


def cells_for(
    position: Floats,
    count: int,
    reach: float,
    order: Ints,
    corner: Floats,
    period: Floats = NO_PERIOD,
    ranks: Ranks = ALONE,
) -> tuple[Cells, Floats]:
    """Fill `order` for the first `count` of `position` (3, n). Also returns their bounds (3, 2).

    Along an axis with a finite `period`, the cells start at `corner`.
    """
    ends = np.stack([-position[:, :count].min(axis=1), position[:, :count].max(axis=1)], axis=1)
    bounds, periodic, most = ranks.greatest(ends) * (-1, 1), period < np.inf, 4 * ranks.count(count)
    extent = np.minimum((bounds[:, 1] - bounds[:, 0]) / reach, 2**20)
    across = np.floor(np.minimum(period / reach * (1 + 1e-12), 2**20))
    counts = np.where(periodic, across, np.floor(extent) + 3).astype(np.int64)
    while (counts * ~periodic).max() > 5 and counts.prod() > most + 4096:
        counts[(counts * ~periodic).argmax()] //= 2
    while counts.prod() > most + _SPARE_CELLS:  # a vast periodic box gets larger cells
        counts[counts.argmax()] //= 2
    size, first = np.where(periodic, period / counts, reach), np.zeros(counts.prod() + 2, np.int64)
    cells = Cells(np.where(periodic, corner, bounds[:, 0]), size, counts, period, bool(periodic.any()), first)
    sort_by_cell(position, count, cells, np.empty(count, np.int64), order)
    return cells, bounds


def sheets_near(
    position: Floats, count: int, cells: Cells, bounds: Floats, faces: Sheets, reach: float, threads: int = 1
) -> Sheets:
    """`faces`, with the lists of those near each of the sorted points."""
    found: dict[int, tuple[Ints, Floats]] = {-1: (np.zeros((0, 2), np.int64), np.zeros(0))}
    most, sizes = MOST_NEAR * (count + len(faces.corners)), list[int]()

    def search(start: int) -> None:
        some, size, gaps = np.arange(start, min(start + _SHARE, len(faces.corners))), 64 * _SHARE, np.zeros(0)
        while size > len(gaps):
            pairs, gaps = np.empty((size, 2), np.int64), np.empty(size)
            size = sheet_kernels.find_near(position, cells, faces, some, bounds, reach, pairs, gaps)
            if size + sum(sizes) > most:
                raise Crowded(int(pairs[0, 0]) if size else 0)
        sizes.append(size)
        found[start] = pairs[:size], gaps[:size]

    run_tasks(
        [partial(search, start) for start in range(0, len(faces.corners), _SHARE)], threads, 400 * len(faces.corners)
    )
    parts = [found[start] for start in sorted(found)]
    pairs, gaps = np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])
    sheets = faces._replace(
        first=np.zeros(count + 2, np.int64), face=np.empty(len(gaps), np.int64), due=np.empty(len(gaps))
    )
    sheet_kernels.group_by_particle(pairs, gaps, sheets)
    return sheets


def bare_faces(position: Floats, corners: Ints, grip: Floats, impulse: Floats = _NO_IMPULSE) -> Sheets:
    none = np.zeros(0, np.int64)
    return Sheets(position, np.array(corners, np.int64, order="C"), grip, none, none, np.zeros(0), impulse)
