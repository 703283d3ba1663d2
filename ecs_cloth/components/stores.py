"""The two built-in stores, whose rows belong to cloths."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from ..core.store import Column, Store
from ..kernels.memory import padded
from ..kernels.rows import Edges, Particles

_ZERO = (0.0, 0.0, 0.0)


class _ClothStore(Store):
    def append(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(f"rows of {self._name} come and go with a Cloth; use world.add_store for your own")

    remove = append

    def _define(self, name: str, dtype: type, default: Any = 0, **access: bool) -> None:
        fill: NDArray[Any] = np.array(default, dtype)[..., None]
        self._columns[name] = Column(padded(*fill.shape[:-1], 0, dtype=dtype), fill, **access)

    def _data(self, name: str) -> NDArray[Any]:
        """A column as kernels see it: by axis, with spare capacity, and always writable."""
        return self._columns[name].data


class ParticleStore(_ClothStore):
    def __init__(self, refresh: Callable[[], None], invert_masses: Callable[[], None]) -> None:
        super().__init__("particles")
        self._refresh, self._invert_masses = refresh, invert_masses
        for name in ("position", "velocity", "force"):
            self._define(name, float, _ZERO)
        self._define("previous", float, _ZERO, writable=False)
        self._define("mass", float, 1.0)
        self._define("inverse_mass", float, writable=False, saved=False)
        self._define("owner", np.int32, writable=False)
        self._define("_pinned", bool, hidden=True)
        self._define("_simulated", bool, True, hidden=True)
        self._define("_travel", float, _ZERO, hidden=True, saved=False)
        self._define("_pull", float, _ZERO, hidden=True, saved=False)

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name in ("mass", "inverse_mass"):
            self._refresh()
        if name == "inverse_mass":
            self._invert_masses()
        return super().__getitem__(name)

    def _bundle(self) -> Particles:
        return Particles(*(self._data(name if name in self else f"_{name}") for name in Particles._fields))


class EdgeStore(_ClothStore):
    def __init__(self) -> None:
        super().__init__("edges")
        for name in ("i", "j", "owner"):
            self._define(name, np.int32, writable=False)
        self._define("rest_length", float)
        self._define("stiffness_scale", float, 1.0)
        self._define("live", bool, True, writable=False)
        self._define("_length", float, hidden=True, saved=False)

    def _bundle(self) -> Edges:
        return Edges(*(self._data(name if name in self else f"_{name}") for name in Edges._fields))
