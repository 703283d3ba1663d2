"""How kernels are compiled and cached."""

import contextlib
import functools
import hashlib
import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

_Function = TypeVar("_Function", bound=Callable[..., Any])

# No `fastmath`: it would remove the NaN checks. Without `_nrt` a kernel cannot allocate, and
# counts no references in its loops.
OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


@functools.cache
def _digest(folder: Path) -> bytes:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(folder.glob("*.py"))))).digest()


def kernel(function: _Function) -> _Function:
    """Compile on first use, release the GIL, and cache on disk."""
    dispatcher = numba.njit(nogil=True, **OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # raised when no folder at all can be written
        dispatcher.enable_caching()
        # Numba watches the kernel's own file only, and would miss a change to a helper in another.
        dispatcher._cache._cache_file._source_stamp = _digest(Path(__file__).parent) + _digest(
            Path(inspect.getfile(function)).parent
        )
    return cast(_Function, dispatcher)


def frame_kernel(function: _Function) -> _Function:
    """A kernel that every frame calls, with types that the class of its first argument settles.

    Numba's own check of the types takes five times as long as the rest of a call, so only the first call has it.
    """
    dispatcher: Any = kernel(function)
    entries: dict[type, Any] = {}

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        try:
            entry = entries[type(arguments[0])]
        except KeyError:
            entry = entries[type(arguments[0])] = dispatcher.compile(tuple(map(numba.typeof, arguments)))
        return entry(*arguments)

    return cast(_Function, call)


def inline(function: _Function) -> _Function:
    """A helper that only kernels call."""
    return cast(_Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **OPTIONS)(function))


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
