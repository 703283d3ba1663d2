"""Taking islands through their cycles, by a table of function pointers. A thread takes one island at a time."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from ..checks import Ints
from ..kernels.jit import frame_kernel, inline
from ..kernels.rows import Substep
from ..kernels.team import call_kernel, dismiss, fetch_add, help_leader
from .jobs import Cycle

ROUNDING = 1e-9  # a step that is this much too long still counts as short enough
CALL = np.dtype(
    [
        *((name, np.int64) for name in ("function", "arguments", "stage", "pass_index", "resumes")),
        ("result", np.float64),
        ("seconds", np.float64),  # spent in it, if there is a clock
    ]
)
ISLAND = np.dtype(
    [
        *((name, np.int64) for name in ("first", "stop")),  # its calls
        *((name, np.int64) for name in ("team", "threads")),  # which is its own, if it has more threads than one
        ("max_dt", np.float64),
        ("once_a_frame", np.bool_),
        ("interleaved", np.bool_),  # one cycle a substep, in stages between Python systems
        ("fused", np.bool_),  # one call takes all the cycles
        # Where it has got to: the rest of the substep, from `began`, is `count` cycles, of which `done` are.
        ("paused", np.bool_),
        ("subdivided", np.bool_),
        ("in_call", np.bool_),  # so that a kernel that raises can be named
        *((name, np.int64) for name in ("call", "count", "done")),
        *((name, np.float64) for name in ("began", "dt", "last_dt")),
    ],
    align=True,
)
_WORD = ir.IntType(64)


class Table(NamedTuple):
    calls: NDArray[Any]
    islands: NDArray[Any]
    teams: Ints  # (k + 1, TEAM_WORDS); the first is no island's
    abandoned: Ints  # (1,)
    claims: Ints  # (1,) the next task


class Order(NamedTuple):
    """What one call from Python asks for."""

    substep: Substep
    frame_time: float
    passes: int
    stage: int
    series_start: int  # the substep in which the table was made
    pass_index: int  # that a Python system is in, if it runs its own jobs
    clock: int  # the address of C's `timespec_get`, or 0


def cycles_in(duration: float, max_dt: float) -> int:
    return max(int(np.ceil(duration / max_dt * (1 - ROUNDING))), 1)


def cycle_of(table: Table, island: Any, order: Order, call: Any) -> Cycle:
    substep = order.substep
    finish = 1.0 if island.once_a_frame else (substep.number + 1) / substep.total
    is_first, is_last = island.done == 0 and not island.subdivided, island.done == island.count - 1 or island.fused
    share, index, left = (finish - island.began) / island.count, island.done, island.count - island.done
    if is_first and island.count == 1 and not island.once_a_frame:  # then the series runs on through the substeps
        index, left = substep.number - order.series_start, substep.total - substep.number
    return Cycle(
        island.dt,
        island.began + share * island.done,
        finish if is_last else island.began + share * (island.done + 1),
        substep.frame_dt,
        order.frame_time,
        call["pass_index"] + order.pass_index,
        order.passes,
        island.last_dt,
        island.count + island.subdivided,
        is_first,
        is_last,
        index,
        left,
        substep.number,
        substep.total,
        0,
        0,
        call["function"],
        call["arguments"],
        table.abandoned,
        table.teams[island.team][: table.teams.shape[1] * (island.team > 0)],
    )


_cycles_in, _cycle_of = inline(cycles_in), inline(cycle_of)


@intrinsic
def _nanoseconds(_: Any, clock: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        time, whole = cgutils.alloca_once(builder, ir.ArrayType(_WORD, 2), zfill=True), ir.IntType(32)
        function = ir.FunctionType(whole, [time.type, whole])
        builder.call(builder.inttoptr(values[0], function.as_pointer()), [time, whole(1)])
        seconds, rest = (builder.load(cgutils.gep_inbounds(builder, time, 0, k)) for k in range(2))
        return builder.add(builder.mul(seconds, _WORD(10**9)), builder.and_(rest, _WORD(2**32 - 1)))

    return types.int64(types.int64), generate


@inline
def _divide(island: Any, began: float, duration: float) -> None:
    island.count = 1 if island.once_a_frame or island.interleaved else _cycles_in(duration, island.max_dt)
    island.began, island.dt, island.done = began, duration / island.count, 0


@inline
def _start(island: Any, substep: Substep) -> None:
    if island.once_a_frame:
        _divide(island, 0.0, substep.frame_dt)
    else:
        _divide(island, substep.number / substep.total, substep.dt)
    island.call, island.last_dt, island.subdivided = island.first, island.dt, False


@inline
def _advance(table: Table, island: Any, order: Order) -> bool:
    """True if it has paused for Python."""
    if island.fused and island.dt > island.max_dt * (1 + 2 * ROUNDING):  # its call is to be made again, more finely
        _divide(island, island.began, island.count * island.dt)
    while island.done < island.count and not table.abandoned[0]:
        while island.call < island.stop:
            call = table.calls[island.call]
            if call.stage == order.stage or not island.interleaved:
                began, island.in_call = _nanoseconds(order.clock) if order.clock else 0, True
                call.result = call_kernel(_cycle_of(table, island, order, call), 0, 0) if call.function else 1.0
                island.in_call = False
                if order.clock:
                    call.seconds += 1e-9 * (_nanoseconds(order.clock) - began)
                if call.resumes and call.result != 0.0:
                    return True
            island.call += 1
        reached, left = _cycle_of(table, island, order, table.calls[0]).end, island.count - island.done - 1
        island.call, island.done, island.last_dt = (
            island.first,
            island.count if island.fused else island.done + 1,
            island.dt,
        )
        if island.done < island.count and island.dt > island.max_dt * (1 + 2 * ROUNDING):
            _divide(island, reached, left * island.dt)
            island.subdivided = True
    return False


@frame_kernel
def run_tasks(table: Table, tasks: Ints, order: Order) -> int:
    """Take `tasks` (k, 2), each an island and a helper or 0, until none is left. Returns how many islands paused."""
    paused, task = 0, fetch_add(table.claims, 0, 1)
    while task < len(tasks):
        island, helper = table.islands[tasks[task, 0]], tasks[task, 1]
        cycle = _cycle_of(table, island, order, table.calls[0])  # only for its team
        if helper:
            help_leader(cycle, helper, island.threads)
        else:
            if not island.paused:
                _start(island, order.substep)
            island.paused = _advance(table, island, order)
            paused += island.paused
            dismiss(cycle.team)
        task = fetch_add(table.claims, 0, 1)
    return paused
