"""A wavefront: workers take turns at passes over the same rows, each following close behind the last.

A worker claims the next pass when it is free, so none ever waits for one that has not started. Each row goes
through the same steps in the same order for any number of threads, and so gets the same bits.
"""

from typing import Any

import numpy as np

from ..checks import Ints
from .jit import inline
from .memory import aligned
from .team import APART, fetch_add, post, wait_until

MOST_WORKERS = 15
_PASS = 1 << 32  # a word holds a pass's number above its rows


def make_progress() -> Ints:
    """The next pass to claim, and how far each of the last few passes has got. Zero it to begin."""
    return aligned(APART * (MOST_WORKERS + 2), dtype=np.int64)


@inline
def _slot(number: int) -> int:
    return APART * (1 + number % (MOST_WORKERS + 1))


@inline
def claim(progress: Ints) -> int:
    return int(fetch_add(progress, 0, 1))


@inline
def report(progress: Ints, number: int, rows: int) -> None:
    """Pass `number` has finished with this many rows."""
    post(progress, _slot(number), number * _PASS + rows)


@inline
def wait_for(progress: Ints, number: int, rows: int, cycle: Any) -> int:
    """Until pass `number` has finished with this many rows. Returns how many it has."""
    return wait_until(progress, _slot(number), number * _PASS + rows, cycle) - number * _PASS
