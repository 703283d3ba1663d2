"""Sharing short kernels among threads, from a Python system.

Waking a thread takes as long as such a kernel, and the system often wakes it on the caller's own core. So helpers stand
by in compiled code for a few milliseconds after each call, and never take Python's lock.
"""

import atexit
import functools
import inspect
import os
import threading
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from typing import Any, NamedTuple

import numba
import numpy as np

from ..checks import Floats, Ints
from ..kernels.arguments import argument_list, list_type, packed
from ..kernels.jit import compiled, frame_kernel, inline
from ..kernels.team import MOST_PARTS, TEAM_WORDS, share, stand_by
from .jobs import as_number
from .threads import pool, threads_for

PATIENCE = 20_000  # offers of its core, after which a helper goes to sleep


class _Call(NamedTuple):
    """What `kernels.team` needs of a `Cycle`."""

    task: int
    part: int
    function: int
    arguments: int
    abandoned: Ints
    team: Ints


_ALONE = _Call(0, 0, 0, 0, np.zeros(1, np.int64), np.zeros(0, np.int64))
_CALLS = list_type(numba.typeof(_ALONE))


@frame_kernel
def _lead(call: _Call, function: int, arguments: int, parts: int) -> None:
    share(_Call(0, 0, function, arguments, call.abandoned, call.team), 1, min(parts, MOST_PARTS))


@frame_kernel
def _stand_by(call: _Call, helper: int, size: int) -> None:
    stand_by(call, helper, size, PATIENCE)


@functools.cache
def _entry(kernel: Any, holder: Any) -> tuple[int, Any]:
    """The address of its machine code, and what keeps that alive."""
    function = inspect.unwrap(getattr(kernel, "py_func", kernel))
    body = inline(function, boundscheck=getattr(kernel, "targetoptions", {}).get("boundscheck"))

    def entry(given: Any, calls: Any) -> float:
        bundles, results, arguments = given[0]
        for k in range(calls[0].part, len(bundles), MOST_PARTS):
            results[k] = as_number(body(bundles[k], *arguments))
        return 0.0

    entry.__qualname__ = f"{function.__module__}.{function.__qualname__}.in_parts"
    (dispatcher := compiled(entry, function)).compile(signature := (holder._numba_type_, _CALLS))
    result = dispatcher.overloads[signature]
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name)), dispatcher


class _Team:
    """The helpers of one calling thread."""

    def __init__(self) -> None:
        self.call = _ALONE._replace(abandoned=np.zeros(1, np.int64), team=np.zeros(TEAM_WORDS, np.int64))
        self.process, self._helpers = os.getpid(), dict[int, Future[None]]()
        _TEAMS.add(self)

    def run(self, size: int, *task: int) -> None:
        try:
            for helper in range(1, size):
                if helper not in self._helpers or self._helpers[helper].done():
                    self._helpers[helper] = pool().submit(functools.partial(self._help, helper, size))
            _lead(self.call, *task)
        except BaseException:
            self.dismiss()
            raise
        if self.call.abandoned[0]:
            self.dismiss()
            for ended in self._helpers.values():
                ended.result()

    def dismiss(self) -> None:
        self.call.abandoned[0] = 1
        wait(self._helpers.values() if self.process == os.getpid() else ())

    def _help(self, helper: int, size: int) -> None:
        try:
            _stand_by(self.call, helper, size)
        except BaseException:
            self.call.abandoned[0] = 1
            raise


_TEAMS: weakref.WeakSet[_Team] = weakref.WeakSet()
_OWN = threading.local()


@atexit.register
def _dismiss_all() -> None:
    """Before the code that they are running is unloaded."""
    for team in list(_TEAMS):
        team.dismiss()


def _own_team() -> _Team:
    team: _Team | None = getattr(_OWN, "team", None)
    if team is None or team.call.abandoned[0] or team.process != os.getpid():
        team = _OWN.team = _Team()
    return team


class Parts:
    """Work that is cut into `bundles`, tuples of one type, for up to `threads` threads.

    `work` is that of a call, in edge updates, roughly. Named tuples that go to many calls are cheaper if `lasting`.
    """

    def __init__(
        self, bundles: Sequence[Any], threads: int = 1, work: float = 0.0, lasting: Sequence[Any] = ()
    ) -> None:
        self._count, self._threads = len(bundles), threads_for(min(threads, len(bundles)), work)
        self._bundles = argument_list(bundles) if bundles else None
        self._lasting = [(own, packed(own)) for own in lasting]

    def each(self, kernel: Callable[..., Any], *arguments: Any) -> Floats:
        """Call `kernel(bundle, *arguments)` for every bundle, in any order. Returns their results, or zeros."""
        results = np.zeros(self._count)
        if self._count:
            for own, stand_in in self._lasting:
                arguments = tuple(stand_in if given is own else given for given in arguments)
            holder = argument_list([(self._bundles, results, arguments)])
            task = _entry(kernel, type(holder))[0], int(holder), self._count  # type: ignore[arg-type]
            _lead(_ALONE, *task) if self._threads == 1 else _own_team().run(self._threads, *task)
        return results
