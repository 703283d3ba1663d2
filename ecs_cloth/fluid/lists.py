"""Neighbour lists, in blocks that threads take one at a time."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ecs_cloth.ext import run_tasks
from ecs_cloth.ext.simd import padded

from .kernels import neighbours, packing
from .kernels.cells import Cells, Water
from .kernels.neighbours import Block
from .kernels.sheets import Sheets
from .sorting import MOST_NEAR, Crowded

BLOCK = 2048  # particles, whatever the thread count, so that sums come out the same
USUAL_PAIRS = 38
_SPARE = threading.local()


def _block(start: int, stop: int, room: int) -> Block:
    return Block(
        start, stop, np.zeros(BLOCK + 1, np.int64), np.empty(room, np.int32), padded(3, room, dtype=np.float32)
    )


class Lists:
    """Plain lists keep each pair's gradient too. Compressed ones are unpacked, and weighed, for every sweep."""

    def __init__(self) -> None:
        self._blocks: list[Block] = []
        self._codes: list[tuple[NDArray[np.uint8], int]] = []  # with the room that each needs

    def find(self, water: Water, cells: Cells, sheets: Sheets, compressed: bool, threads: int) -> None:
        self._water, self._cells, self._threads, self._compressed = water, cells, threads, compressed
        self._starts = range(0, water.size, BLOCK)
        count, empty = len(self._starts), _block(0, 0, 0)
        self._blocks = [] if compressed else (self._blocks + [empty] * count)[:count]
        self._codes = [(np.zeros(0, np.uint8), 0)] * count * compressed

        def find_block(index: int) -> None:
            block = self._room_for(index, USUAL_PAIRS * min(BLOCK, water.size) + 64)
            while not neighbours.search(block, water, cells, sheets, np.empty((18, 2), np.int64)):
                if len(block.others) > MOST_NEAR * BLOCK + water.size:
                    raise Crowded(block.start + int(np.diff(block.first[: block.stop - block.start + 1]).argmax()))
                block = self._room_for(index, len(block.others) * 3 // 2)
            neighbours.weigh(block, water, cells, True)
            if compressed:
                pairs = int(block.first[block.stop - block.start])
                code = np.empty(6 * (pairs + 2 * BLOCK), np.uint8)
                self._codes[index] = code[: packing.pack(block, code)].copy(), pairs

        self._run(find_block)

    def each(self, kernel: Callable[..., Any], *arguments: Any) -> float:
        """Call `kernel(block, *arguments)` for every block, and sum what it returns."""
        results = [0.0] * len(self._starts)

        def call(index: int) -> None:
            results[index] = kernel(self._unpacked(index), *arguments) or 0.0

        self._run(call)
        return sum(results)

    def each_in_turn(self, kernel: Callable[..., Any], *arguments: Any) -> None:
        """For a kernel that writes to other blocks' particles."""
        for index in range(len(self._starts)):
            kernel(self._unpacked(index), *arguments)

    @property
    def index_bytes(self) -> int:
        """What it takes to say who the neighbours are."""
        return sum(code.nbytes for code, _ in self._codes) + sum(
            4 * int(b.first[b.stop - b.start]) for b in self._blocks
        )

    def _run(self, task: Callable[[int], None]) -> None:
        run_tasks([partial(task, index) for index in range(len(self._starts))], self._threads, 30 * self._water.size)

    def _room_for(self, index: int, room: int) -> Block:
        start = self._starts[index]
        block = getattr(_SPARE, "block", None) if self._compressed else self._blocks[index]
        if block is None or len(block.others) < room:
            block = _block(0, 0, room)
        block = block._replace(start=start, stop=min(start + BLOCK, self._water.size))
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
        neighbours.weigh(block, self._water, self._cells, False)
        return block
