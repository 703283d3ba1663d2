"""Neighbour lists as differences, in codes of variable length (after Band, Gissler and Teschner 2020).

A code is one or more half bytes, each with three bits of the number and a flag that more follow. Most
neighbours are next to the last in the sorted order, and so take one. A list is its length, how far back
its first entry lies, and then the gaps.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ecs_cloth.ext.simd import WIDTH, inline, kernel

from .neighbours import Block


@inline
def _write(code: NDArray[Any], at: int, number: int) -> int:
    more = True
    while more:
        more = number > 7
        half = (number & 7) | (8 if more else 0)
        code[at >> 1] = code[at >> 1] | half << 4 if at & 1 else half
        at, number = at + 1, number >> 3
    return at


@inline
def _read(code: NDArray[Any], at: int) -> tuple[int, int]:
    number, shift, half = 0, 0, 8
    while half & 8:
        half = int(np.int64(code[at >> 1])) >> 4 * (at & 1)
        number, shift, at = number | (half & 7) << shift, shift + 3, at + 1
    return number, at


@kernel
def pack(block: Block, code: NDArray[Any]) -> int:
    """Returns the bytes used, at most 6 for each entry and each list."""
    at = 0
    for i in range(block.start, block.stop):
        first, stop = block.first[i - block.start], block.first[i - block.start + 1]
        while stop > first and block.others[stop - 1] == i:
            stop -= 1
        at = _write(code, at, stop - first)
        if stop > first:
            back = i - block.others[first]
            at = _write(code, at, 2 * back if back > 0 else -2 * back - 1)
        for k in range(first + 1, stop):
            at = _write(code, at, block.others[k] - block.others[k - 1] - 1)
    return (at + 1) >> 1


@kernel
def unpack(code: NDArray[Any], block: Block) -> None:
    at = count = 0
    for i in range(block.start, block.stop):
        length, at = _read(code, at)
        other = i
        for k in range(length):
            number, at = _read(code, at)
            other += number + 1 if k else (number + 1) >> 1 if number & 1 else -(number >> 1)
            block.others[count + k] = other
        count += length
        while count % WIDTH:
            block.others[count], count = i, count + 1
        block.first[i - block.start + 1] = count
