"""Threads that take turns at passes over the same rows, each following close behind the last.

A thread claims the next pass when it is free, so none ever waits for one that has not started. Each row goes
through the same steps in the same order for any number of threads, and so gets the same bits.
"""

import sys
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic

from ..checks import Ints
from .jit import inline
from .lane_types import INT32, call
from .memory import aligned

MOST_RUNNERS = 15
_APART = 16  # words; counters that share a cache line would slow each other
_ABANDONED = 1  # beside the claims, which are read at the same time
_PASS = 1 << 32
_PATIENCE = 4096  # looks, before the core is offered to another thread


def make_board() -> Ints:
    """The next pass to claim, how far each of the last few has got, and whether the work is abandoned."""
    return aligned(_APART * (MOST_RUNNERS + 2), dtype=np.int64)


def abandon(board: Ints) -> None:
    """Make the kernels that use this board return soon, from now on, with their work part done."""
    board[_ABANDONED] = 1


def _word(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, values[0]).data, [values[1]])


@intrinsic
def _increment(_: Any, board: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.atomic_rmw("add", _word(context, builder, signature, values), ir.IntType(64)(1), "acq_rel")

    return types.int64(board, types.intp), generate


@intrinsic
def _look(_: Any, board: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(_word(context, builder, signature, values), "acquire", 8)

    return types.int64(board, types.intp), generate


@intrinsic
def _post(_: Any, board: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store_atomic(values[2], _word(context, builder, signature, values), "release", 8)

    return types.void(board, types.intp, types.int64), generate


@intrinsic
def _give_way(_: Any) -> Any:
    name = "SwitchToThread" if sys.platform == "win32" else "sched_yield"
    return types.int32(), lambda context, builder, signature, values: call(builder, name, INT32)


@inline
def _slot(number: int) -> int:
    return _APART * (1 + number % (MOST_RUNNERS + 1))


@inline
def clear(board: Ints) -> None:
    for index in range(0, len(board), _APART):
        board[index] = 0


@inline
def is_abandoned(board: Ints) -> bool:
    return bool(_look(board, _ABANDONED))


@inline
def claim(board: Ints) -> int:
    return int(_increment(board, 0))


@inline
def report(board: Ints, number: int, rows: int) -> None:
    """Pass `number` has finished with this many rows."""
    _post(board, _slot(number), number * _PASS + rows)


@inline
def wait_for(board: Ints, number: int, rows: int) -> int:
    """Until pass `number` has finished with this many rows. Returns how many it has."""
    looks, done = 0, -1
    while done < rows:
        looks, done = looks + 1, _look(board, _slot(number)) - number * _PASS
        if looks > _PATIENCE:
            _give_way()
    return done
