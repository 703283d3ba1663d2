"""How kernels are compiled and cached."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, TypeVar, cast

import numba
from numba.core import compiler_lock, event

from .cache import KernelCache
from .inlining import helper

_Function = TypeVar("_Function", bound=Callable[..., Any])

COMPILING = "Compiling for the first time; later runs start at once."

# No `fastmath`: it would remove the NaN checks. Without `_nrt` a kernel cannot allocate, and
# counts no references in its loops.
OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


if hasattr(os, "register_at_fork"):  # or a child would wait for ever on a thread that was compiling in its parent
    _LOCK = compiler_lock.global_compiler_lock
    os.register_at_fork(before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release)


def _refuse(*_: Any) -> NoReturn:
    raise RuntimeError(
        "ecs-cloth cannot simulate while NUMBA_DISABLE_JIT is set: its kernels use vector instructions that exist "
        "only in compiled code. Unset it; debuggers and coverage still see all systems, which are plain Python"
    )


def compiled(function: Callable[..., Any], home: Any = None, **options: Any) -> Any:
    """Numba's dispatcher, cached beside the function `home`, or beside itself."""
    if numba.config.DISABLE_JIT:
        return _refuse
    dispatcher = numba.njit(nogil=True, **OPTIONS, **options)(function)
    with contextlib.suppress(RuntimeError):  # raised when it has no file, or no folder at all can be written
        dispatcher._cache = KernelCache(function, home or function)  # noqa: SLF001
    return dispatcher


def kernel(function: _Function) -> _Function:
    """Compile on first use, release the GIL, and cache on disk. No index is checked."""
    return cast(_Function, compiled(function))


def frame_kernel(function: _Function) -> _Function:
    """A kernel that every frame calls, with types that the class of its first argument settles.

    Numba's own check of the types takes five times as long as the rest of a call, so only the first call has it.
    """
    dispatcher: Any = kernel(function)
    if dispatcher is _refuse:
        return cast(_Function, _refuse)
    entries: dict[type, Any] = {}

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        try:
            entry = entries[type(arguments[0])]
        except KeyError:
            entry = entries[type(arguments[0])] = dispatcher.compile(tuple(map(numba.typeof, arguments)))
        return entry(*arguments)

    return cast(_Function, call)


def inline(function: _Function, **options: Any) -> _Function:
    """A function that only kernels call, or that a job runs. No index is checked."""
    return cast(_Function, helper(function, **OPTIONS, **options))


@contextlib.contextmanager
def on_first_compile(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` once, if a kernel in this block has to be compiled."""
    pending = [announce]

    class Listener(event.Listener):
        def on_start(self, _: object) -> None:
            if pending:
                pending.pop()()

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
