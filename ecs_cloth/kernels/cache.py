"""Machine code on disk.

Numba's own cache watches a kernel's file only, and would miss a change to a helper in another. It also writes an
index before the code that it names, so after a failed write, or two at once, the index names the wrong code.
Here each piece of code is one file, which is replaced whole and says which source it came from.
"""

import contextlib
import functools
import hashlib
import inspect
import pickle
import uuid
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize


@functools.cache
def _digest(folder: Path) -> bytes:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(folder.glob("*.py"))))).digest()


class _Files:
    """In place of Numba's `IndexDataCacheFile`."""

    def __init__(self, stem: Path, source: bytes) -> None:
        self._stem, self._source = stem, source + numba.__version__.encode()

    def load(self, key: object) -> Any:
        with contextlib.suppress(OSError, ImportError, AttributeError):  # the last two: it is for a class now gone
            content = self._path(key).read_bytes()
            if content[:32] == self._seal(content[32:]) and (entry := pickle.loads(content[32:]))[0] == key:
                return entry[1]
        return None

    def save(self, key: object, compiled: object) -> None:
        """With a full disk the kernel still runs, and is compiled again next time."""
        code, draft = serialize.dumps((key, compiled)), self._stem.with_name(f"{uuid.uuid4().hex}.draft")
        with contextlib.suppress(OSError):
            try:
                draft.write_bytes(self._seal(code) + code)
                draft.replace(self._path(key))
            finally:
                draft.unlink(missing_ok=True)

    def _path(self, key: object) -> Path:
        """The key has the argument types and the processor."""
        variant = hashlib.sha256(repr((key, bool(numba.config.BOUNDSCHECK))).encode()).hexdigest()[:16]
        return self._stem.with_name(f"{self._stem.name}.{variant}.nbc")

    def _seal(self, code: bytes) -> bytes:
        return hashlib.sha256(self._source + code).digest()


class KernelCache(caching.FunctionCache):
    """This relies on Numba's private classes, which is why its version has an upper bound."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        source = _digest(Path(__file__).parent) + _digest(Path(inspect.getfile(function)).parent)
        self._cache_file = _Files(Path(self.cache_path, self._impl.filename_base), source)
