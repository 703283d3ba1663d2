"""Neighbour lists, in blocks that threads take one at a time."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ecs_cloth.ext import Parts, run_tasks
from ecs_cloth.ext.checks import Ints
from ecs_cloth.ext.simd import padded

from .kernels import neighbours, packing
from .kernels.cells import Cells, Span, Water
from .kernels.neighbours import Block, Candidates
from .kernels.sheets import Sheets
from .sorting import MOST_NEAR, Crowded

# Particles in a block, and blocks at least. Neither depends on the thread count, so that sums come out the same.
SMALLEST, LARGEST, FEWEST = 1024, 16384, 12
USUAL_PAIRS, USUAL_CANDIDATES = 38, 2048
WORK = 60  # of a sweep, for each particle, in a cloth's edge updates
_SPARE = threading.local()


def _block(size: int, room: int) -> Block:
    first, others = np.zeros(size + 1, np.int64), np.empty(room, np.int32)
    return Block(0, 0, 0, first, others, padded(3, room, dtype=np.int16), padded(room, dtype=np.int16), 1.0)


def _candidates(room: int) -> Candidates:
    return Candidates(padded(3, room), np.empty(room, np.int32), np.empty((18, 2), np.int64), padded(room))


def block_size(particles: int) -> int:
    return min(max(-(-particles // FEWEST), SMALLEST), LARGEST)


def spans_of(water: Water, threads: int) -> Parts:
    """The blocks' particles, for kernels that need no neighbours."""
    size = block_size(water.size)
    spans = [Span(start, min(start + size, water.size)) for start in range(0, water.size, size)]
    return Parts(spans, threads, WORK * water.size, [water])


class Lists:
    """Plain lists keep each pair's gradient too. Compressed ones are unpacked, and weighed, for every sweep."""

    def __init__(self) -> None:
        self._blocks: list[Block] = []
        self._codes: list[tuple[NDArray[np.uint8], int]] = []  # with the room that each needs

    def find(self, water: Water, cells: Cells, sheets: Sheets, compressed: bool, threads: int) -> None:
        self._water, self._cells, self._threads, self._compressed = water, cells, threads, compressed
        self._size = block_size(water.size)
        self._starts = range(0, water.size, self._size)
        count, empty = len(self._starts), _block(0, 0)
        self._blocks, self._parts = [] if compressed else (self._blocks + [empty] * count)[:count], Parts([])
        self._codes = [(np.zeros(0, np.uint8), 0)] * count * compressed

        usual = USUAL_PAIRS * min(self._size, water.size) + 512

        def find_block(index: int) -> Block:
            block, room = self._room_for(index, usual), USUAL_CANDIDATES
            while not Parts([(block, _candidates(room))]).each(neighbours.find, water, cells, sheets)[0]:
                room = min(8 * room, water.size + 64)
                if len(block.others) > MOST_NEAR * self._size + water.size:
                    raise Crowded(block.start + int(np.diff(block.first[: block.stop - block.start + 1]).argmax()))
                block = self._room_for(index, len(block.others) * 3 // 2)
            return block

        def compress(index: int) -> None:
            block = find_block(index)
            pairs = int(block.first[block.stop - block.start])
            code = np.empty(6 * (pairs + 2 * self._size), np.uint8)
            self._codes[index] = code[: packing.pack(block, code)].copy(), pairs

        if compressed:
            self._run(compress)
            return
        bundles = [(self._room_for(index, usual), _candidates(USUAL_CANDIDATES)) for index in range(count)]
        fitted = Parts(bundles, threads, WORK * water.size).each(neighbours.find, water, cells, sheets)
        for index in np.flatnonzero(fitted == 0).tolist():
            find_block(index)
        self._parts = Parts(self._blocks, threads, WORK * water.size, [water])

    def each(self, kernel: Callable[..., Any], *arguments: Any) -> float:
        """Call `kernel(block, *arguments)` for every block, and sum what it returns."""
        if not self._compressed:
            return float(self._parts.each(kernel, *arguments).sum())
        results = np.zeros(len(self._starts))

        def call(index: int) -> None:
            results[index] = Parts([self._unpacked(index)]).each(kernel, *arguments)[0]

        self._run(call)
        return float(results.sum())

    def each_in_turn(self, kernel: Callable[..., Any], *arguments: Any, backwards: bool = False) -> float:
        """For a kernel that writes to other blocks' particles, or reads what they write."""
        order = range(len(self._starts))[:: -1 if backwards else 1]
        return float(sum(kernel(self._unpacked(index), *arguments) or 0.0 for index in order))

    def pairs(self) -> tuple[Ints, Ints]:
        owners, others = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
        for block in map(self._unpacked, range(len(self._starts))):
            first = block.first[: block.stop - block.start + 1]
            own = np.repeat(np.arange(block.start, block.stop), np.diff(first))
            is_real = block.others[: len(own)] != own
            owners.append(own[is_real])
            others.append(block.others[: len(own)][is_real])
        return np.concatenate(owners), np.concatenate(others)

    def __len__(self) -> int:
        return len(self._starts)

    @property
    def index_bytes(self) -> int:
        """What it takes to say who the neighbours are."""
        return sum(code.nbytes for code, _ in self._codes) + sum(
            4 * int(b.first[b.stop - b.start]) for b in self._blocks
        )

    def _run(self, task: Callable[[int], None]) -> None:
        run_tasks([partial(task, index) for index in range(len(self._starts))], self._threads, WORK * self._water.size)

    def _room_for(self, index: int, room: int) -> Block:
        start = self._starts[index]
        block = getattr(_SPARE, "block", None) if self._compressed else self._blocks[index]
        if block is None or len(block.others) < room or len(block.first) <= self._size:
            block = _block(self._size * 9 // 8, room * 9 // 8)
        block = block._replace(
            number=index, start=start, stop=min(start + self._size, self._water.size), spacing=self._water.spacing
        )
        if self._compressed:
            _SPARE.block = block
        else:
            self._blocks[index] = block
        return block

    def _unpacked(self, index: int) -> Block:
        if not self._compressed:
            return self._blocks[index]
        code, room = self._codes[index]
        packing.unpack(code, block := self._room_for(index, room))
        neighbours.weigh_again(block, self._water, self._cells)
        return block
