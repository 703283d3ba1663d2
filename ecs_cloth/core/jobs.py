"""Compiled systems, and the jobs that they give."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core import types
from numba.extending import intrinsic

from ..checks import Ints
from ..kernels.arguments import argument_list, list_type
from ..kernels.jit import compiled, inline
from .schedule import System, World


class Cycle(NamedTuple):
    """One step of one island: a kernel's first argument."""

    dt: float  # s
    start: float  # the share of the frame that is done as it begins, and as it ends
    end: float
    frame_dt: float  # s
    frame_time: float  # s, as the frame began
    pass_index: int
    passes: int
    # The rest is for the built-in kernels.
    last_dt: float  # s, of the cycle before
    count: int  # type: ignore[assignment]  # cycles in this substep
    is_first: bool  # of those
    is_last: bool
    index: int  # type: ignore[assignment]  # from 0, in a series through which a solver may spread its work
    left: int  # in that series, with this one
    substep: int
    substeps: int
    task: int  # 0, but in a call that the kernel has asked for by `share`; and which part of that it is for
    part: int
    function: int  # the addresses of the kernel, and of its arguments
    arguments: int
    abandoned: Ints  # (1,)
    team: Ints  # empty if the island has no helpers


_CYCLES = list_type(
    numba.typeof(Cycle._make([*[0.0] * 5, 0, 0, 0.0, 0, True, True, *[0] * 8, *np.zeros((2, 1), np.int64)]))
)


class StepLimit(NamedTuple):
    """What keeps a step short, for `world.profile()`."""

    cause: str  # as in "the stretch stiffness of its yarns"
    remedy: str
    entity: int | None = None  # by default the job's first
    triangle: int | None = None  # a row of its `cloth.faces` as it was made


@dataclass(eq=False)
class Job:
    """A call of `kernel(cycle, *arguments)` in each cycle. The entities that it changes share an island."""

    kernel: Callable[..., Any] | None
    arguments: tuple[Any, ...]
    entities: Sequence[int]
    max_dt: float = math.inf  # s, the longest cycle that it can take
    # Called in Python when the kernel returns anything but 0, or in its place if there is none. It may change the
    # `arguments` or `max_dt` of its island's jobs, and must then return True.
    # After a negative result the kernel is run again.
    resume: Callable[[Cycle], bool | None] | None = None
    work: float | None = None  # edge updates in a cycle, roughly; by default one for each edge of its cloths
    workers: int = 1  # threads that the kernel can `share` its work with, its own among them
    every_pass: bool = True  # false for a force, which a second pass would apply again
    explain: Callable[[], StepLimit] | None = None  # why `max_dt` is no longer
    _packed: tuple[Any, int, Any] = field(default=(None, 0, 0), repr=False)

    def addresses(self) -> tuple[int, int]:
        """Of its machine code, which is compiled if need be, and of its arguments."""
        if self.kernel is not None and self._packed[0] is not self.arguments:
            packed = argument_list([tuple(self.arguments)])
            self._packed = self.arguments, _entry(self.kernel, type(packed)), packed  # type: ignore[arg-type]
        return self._packed[1], int(self._packed[2])

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_packed": (None, 0, 0)}


@intrinsic
def as_number(_: Any, result: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if result == types.none:
            return context.get_constant(types.float64, 0.0)
        return context.cast(builder, values[0], result, types.float64)

    return types.float64(result), generate


@functools.cache  # for good, as a table may hold its address
def _dispatcher(kernel: Any) -> Any:
    """Every kernel behind one signature, so that a table can hold it, and each is compiled and cached alone."""
    function = getattr(kernel, "py_func", kernel)
    body = inline(function, boundscheck=getattr(kernel, "targetoptions", {"boundscheck": True}).get("boundscheck"))

    def entry(arguments: Any, cycles: Any) -> Any:
        return as_number(body(cycles[0], *arguments[0]))

    entry.__qualname__ = f"{function.__module__}.{function.__qualname__}"
    return compiled(entry, function)


@functools.cache
def _entry(kernel: Any, holder: Any) -> int:
    arguments = holder._numba_type_
    (dispatcher := _dispatcher(kernel)).compile((arguments, _CYCLES))
    result = dispatcher.overloads[arguments, _CYCLES]
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


class CompiledSystem(System):
    """A system that gives kernels in place of `process`. In the substeps they run in every cycle, with no Python.

    Set `requires` and write `kernel_for`; or write `jobs`.
    """

    def kernel_for(self, world: World, entity: int) -> tuple[Callable[..., Any], tuple[Any, ...]] | None:
        """A kernel, and its arguments after the cycle; or None. Asked once a frame, for each entity concerned."""
        raise NotImplementedError(f"{type(self).__name__} must define kernel_for(self, world, entity) or jobs")

    def jobs(self, world: World) -> Sequence[Job]:
        """Asked once a frame, and again if a cloth changes during it.

        The same list again says that nothing in it has changed, and saves time. Keep one by `WorldState.derived`.
        """
        if not self.requires:
            raise TypeError(f"{type(self).__name__} must set `requires`, to say which entities its kernel is for")
        barred = {entity for kind in self.requires_none_of for entity, _ in world.get_component(kind)}
        calls = [(e, self.kernel_for(world, e)) for e, _ in world.get_components(*self.requires) if e not in barred]
        if any(call is not None and not (isinstance(call, tuple) and len(call) == 2) for _, call in calls):
            raise TypeError(f"{type(self).__name__}.kernel_for must return (kernel, arguments), or None")
        return [Job(*call, (entity,)) for entity, call in calls if call is not None]

    def fuse(self, world: World, jobs: Sequence[Job]) -> Job | None:
        """One job that does in one call all the cycles of a substep of these, which are an island's; or None."""
        return None

    def process(self, world: World, dt: float) -> None:
        """Run the jobs once. A subclass that overrides this is a Python system, and may still call it."""
        world._world_state.run_alone(self, world, dt)  # noqa: SLF001
