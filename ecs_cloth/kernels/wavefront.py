"""A wavefront: workers take turns at passes over the same rows, each following close behind the last.

A worker claims the next pass when it is free, so none ever waits for one that has not started. Each row goes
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
from .memory import aligned
from .simd_types import INT32, call

MOST_WORKERS = 15
_APART = 16  # words; counters that share a cache line would slow each other
_READY = 1
_PASS = 1 << 32  # a word holds a pass's number above its rows
_PATIENCE = 4096  # looks, before the core is offered to another thread


def make_progress() -> Ints:
    """The next pass to claim, the call for which the work is ready, and how far each of the last few passes has got."""
    return aligned(_APART * (MOST_WORKERS + 2), dtype=np.int64)


def _word(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, values[0]).data, [values[1]])


@intrinsic
def _increment(_: Any, progress: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.atomic_rmw("add", _word(context, builder, signature, values), ir.IntType(64)(1), "acq_rel")

    return types.int64(progress, types.intp), generate


@intrinsic
def _look(_: Any, progress: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(_word(context, builder, signature, values), "acquire", 8)

    return types.int64(progress, types.intp), generate


@intrinsic
def _post(_: Any, progress: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store_atomic(values[2], _word(context, builder, signature, values), "release", 8)

    return types.void(progress, types.intp, types.int64), generate


@intrinsic
def _give_way(_: Any) -> Any:
    name = "SwitchToThread" if sys.platform == "win32" else "sched_yield"
    return types.int32(), lambda context, builder, signature, values: call(builder, name, INT32)


@inline
def _slot(number: int) -> int:
    return _APART * (1 + number % (MOST_WORKERS + 1))


@inline
def is_abandoned(cycle: Any) -> bool:
    """After Ctrl-C or an error. A kernel that loops for long should then return, with its work part done."""
    return bool(_look(cycle.abandoned, 0))


@inline
def begin(progress: Ints, cycle: Any) -> None:
    """The first worker lets the others start."""
    for index in range(0, len(progress), _APART):
        progress[index] = 0
    _post(progress, _READY, cycle.call)


@inline
def join(progress: Ints, cycle: Any) -> None:
    _wait(progress, _READY, cycle.call, cycle)


@inline
def claim(progress: Ints) -> int:
    return int(_increment(progress, 0))


@inline
def report(progress: Ints, number: int, rows: int) -> None:
    """Pass `number` has finished with this many rows."""
    _post(progress, _slot(number), number * _PASS + rows)


@inline
def wait_for(progress: Ints, number: int, rows: int, cycle: Any) -> int:
    """Until pass `number` has finished with this many rows. Returns how many it has."""
    return _wait(progress, _slot(number), number * _PASS + rows, cycle) - number * _PASS


@inline
def count_done(progress: Ints) -> None:
    """For parts that need no order, in place of `report`."""
    _increment(progress, _slot(0))


@inline
def _wait(progress: Ints, index: int, wanted: int, cycle: Any) -> int:
    looks, found = 0, _look(progress, index)
    while found < wanted:
        looks, found = looks + 1, _look(progress, index)
        if looks > _PATIENCE:
            if is_abandoned(cycle):
                return wanted
            _give_way()
    return int(found)
