"""A team of threads within one kernel.

The thread that runs an island leads. Its kernel calls `share`, and is then called again for each part of that task,
by whichever thread claims the part first. The leader claims parts too, so it never waits for a helper that has not
started. The parts are the same for any number of threads, and so are the bits.

    leader   ── kernel ── share ─┬─ part 0 ─ part 1 ─┬─ kernel goes on ──
    helper   ····· waits ········┴─ part 3 ─ part 2 ─┴········· waits ···
"""

import sys
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from ..checks import Ints
from .jit import inline
from .simd_types import INT32, call

MOST_PARTS = 128
APART = 16  # words; counters that share a cache line would slow each other
# A team's words: the round, above its number of parts; the task; the parts done; the leader's cycle, after a spare
# word; and for each part, the last round in which it was claimed.
_POSTED, _TASK, _DONE, _CYCLE, _CLAIMS = 0, 1, APART, 2 * APART, 5 * APART
TEAM_WORDS = _CLAIMS + APART * MOST_PARTS
_ROUND, _DISMISSED = 2 * MOST_PARTS, 1 << 62
_PATIENCE = 4096  # looks, before the core is offered to another thread
_WORD = ir.IntType(64)


def _word(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, values[0]).data, [values[1]])


def _atomic(operation: str) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.atomic_rmw(operation, _word(context, builder, signature, values), values[2], "acq_rel")

    return generate


@intrinsic
def fetch_add(_: Any, words: Any, index: Any, value: Any) -> Any:
    return types.int64(words, types.intp, types.int64), _atomic("add")


@intrinsic
def _fetch_max(_: Any, words: Any, index: Any, value: Any) -> Any:
    return types.int64(words, types.intp, types.int64), _atomic("max")


@intrinsic
def _look(_: Any, words: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(_word(context, builder, signature, values), "acquire", 8)

    return types.int64(words, types.intp), generate


@intrinsic
def post(_: Any, words: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store_atomic(values[2], _word(context, builder, signature, values), "release", 8)

    return types.void(words, types.intp, types.int64), generate


@intrinsic
def _give_way(_: Any) -> Any:
    name = "SwitchToThread" if sys.platform == "win32" else "sched_yield"
    return types.int32(), lambda context, builder, signature, values: call(builder, name, INT32)


@intrinsic
def _keep(_: Any, words: Any, index: Any, cycle: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(
            values[2], builder.bitcast(_word(context, builder, signature, values), values[2].type.as_pointer())
        )

    return types.void(words, types.intp, cycle), generate


@intrinsic
def _recall(_: Any, words: Any, index: Any, like: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(builder.bitcast(_word(context, builder, signature, values), values[2].type.as_pointer()))

    return like(words, types.intp, like), generate


@intrinsic
def call_kernel(_: Any, cycle: Any, task: Any, part: Any) -> Any:
    """The one that `cycle` names. By Numba's own convention, so that an exception in it comes through."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kinds, pointer, (given, *asked) = (types.voidptr, types.voidptr), cgutils.voidptr_t, values
        for name, value in zip(("task", "part"), asked, strict=True):
            given = builder.insert_value(given, value, cycle.fields.index(name))
        function, arguments = (builder.extract_value(given, cycle.fields.index(n)) for n in ("function", "arguments"))
        callee = builder.inttoptr(function, context.call_conv.get_function_type(types.float64, kinds).as_pointer())
        cycles = cgutils.alloca_once(builder, ir.LiteralStructType([_WORD, given.type]))  # as a list of one
        builder.store(given, cgutils.gep_inbounds(builder, cycles, 0, 1))
        lists = builder.inttoptr(arguments, pointer), builder.bitcast(cycles, pointer)
        status, result = context.call_conv.call_function(builder, callee, types.float64, kinds, lists)
        with cgutils.if_unlikely(builder, status.is_error):
            context.call_conv.return_status_propagate(builder, status)
        return result

    return types.float64(cycle, types.int64, types.int64), generate


@inline
def is_abandoned(cycle: Any) -> bool:
    """After Ctrl-C or an error. A kernel that loops for long should then return, with its work part done."""
    return bool(_look(cycle.abandoned, 0))


@inline
def wait_until(words: Ints, index: int, wanted: int, cycle: Any) -> int:
    """Returns the word, once it is at least `wanted`; or `wanted`, if the work is abandoned."""
    looks, found = 0, _look(words, index)
    while found < wanted:
        looks, found = looks + 1, _look(words, index)
        if looks > _PATIENCE:
            if is_abandoned(cycle):
                return wanted
            _give_way()
    return int(found)


@inline
def _take_parts(team: Ints, posted: int, first: int, step: int, like: Any) -> None:
    """A helper that comes late finds all parts of its round claimed, and so reads nothing of the next."""
    parts = posted % _ROUND
    for turn in range(parts):
        part = (first + turn * step) % parts
        if _look(team, _CLAIMS + APART * part) < posted and _fetch_max(team, _CLAIMS + APART * part, posted) < posted:
            call_kernel(_recall(team, _CYCLE, like), team[_TASK], part)
            fetch_add(team, _DONE, 1)


@inline
def share(cycle: Any, task: int, parts: int) -> None:
    """Call this kernel again with `cycle.task`, which is not 0, for each `cycle.part`. Returns when all are done."""
    team = cycle.team
    if parts == 1 or not len(team):
        for part in range(parts):
            call_kernel(cycle, task, part)
    elif not is_abandoned(cycle):  # or a helper might still be in the last round
        _keep(team, _CYCLE, cycle)
        team[_TASK], team[_DONE], posted = task, 0, (team[_POSTED] // _ROUND + 1) * _ROUND + parts
        post(team, _POSTED, posted)
        _take_parts(team, posted, 0, 1, cycle)
        wait_until(team, _DONE, parts, cycle)


@inline
def help_leader(cycle: Any, helper: int, size: int) -> None:
    """Until dismissed. Each of `size` threads starts at its own place, so a part tends to stay in one cache."""
    posted = wait_until(cycle.team, _POSTED, 1, cycle)
    while posted < _DISMISSED and not is_abandoned(cycle):
        _take_parts(cycle.team, posted, (helper + 1) * (posted % _ROUND) // size - 1, -1, cycle)
        posted = wait_until(cycle.team, _POSTED, posted + 1, cycle)


@inline
def stand_by(cycle: Any, helper: int, size: int, patience: int) -> None:
    """As `help_leader`, but only until it has offered its core so many times with no new work."""
    posted, looks = 0, 0
    while looks < _PATIENCE + patience and not is_abandoned(cycle):
        latest, looks = _look(cycle.team, _POSTED), looks + 1
        if latest > posted:
            posted, looks = latest, 0
            _take_parts(cycle.team, posted, (helper + 1) * (posted % _ROUND) // size - 1, -1, cycle)
        elif looks > _PATIENCE:
            _give_way()


@inline
def dismiss(team: Ints) -> None:
    if len(team):
        post(team, _POSTED, _DISMISSED)
