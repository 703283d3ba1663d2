"""A table of NumPy columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .. import checks
from ..kernels.memory import aligned, padded


@dataclass
class Column:
    data: NDArray[Any]  # (capacity,), or (k, capacity) so that each axis of a vector is contiguous
    default: NDArray[Any]  # (1,) or (k, 1)
    writable: bool = True
    hidden: bool = False
    saved: bool = True  # false for working space, which snapshots pass over

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, data=aligned(*state["data"].shape, dtype=state["data"].dtype))
        self.data[...] = state["data"]


StoreState = tuple[int, dict[str, tuple[NDArray[Any], NDArray[Any]]]]  # the rows; each column's values and default


class Table:
    """A store's memory, with no checks."""

    def __init__(self) -> None:
        self.columns: dict[str, Column] = {}
        self.count = self.capacity = 0

    def define(self, name: str, dtype: DTypeLike, default: ArrayLike = 0, **access: bool) -> None:
        fill = np.array(default, dtype)[..., None]
        self.columns[name] = Column(padded(*fill.shape[:-1], self.capacity, dtype=dtype), fill, **access)
        self._fill(self.columns[name], 0, self.count)

    @staticmethod
    def _fill(column: Column, start: int, stop: int) -> None:
        part = column.data[..., start:stop]
        if column.default.any() or part.any():  # pages that stay untouched take no memory
            part[...] = column.default

    def grow(self, count: int) -> slice:
        rows = slice(self.count, self.count + count)
        if rows.stop > self.capacity:
            self.reserve(max(rows.stop, self.capacity * 3 // 2))
        for column in self.columns.values():
            self._fill(column, rows.start, rows.stop)
        self.count = rows.stop
        return rows

    def reserve(self, capacity: int) -> None:
        self.capacity = capacity
        for column in self.columns.values():
            old = column.data
            column.data = padded(*old.shape[:-1], self.capacity, dtype=old.dtype)
            column.data[..., : self.count] = old[..., : self.count]

    def shrink(self, rows: slice | checks.Ints) -> None:
        kept = np.ones(self.count, bool)
        kept[rows] = False
        count = int(kept.sum())
        for column in self.columns.values():
            column.data[..., :count] = column.data[..., : self.count][..., kept]
        self.count = count

    def capture(self) -> StoreState:
        """A hidden column that is still all zeros, as by default, is left out, and so takes no memory."""
        saved = {n: (c.data[..., : self.count], c) for n, c in self.columns.items() if c.saved}
        kept = ((n, v, c) for n, (v, c) in saved.items() if not c.hidden or c.default.any() or v.any())
        return self.count, {name: (values.copy(), column.default) for name, values, column in kept}

    def restore(self, state: StoreState) -> None:
        """Columns added since go back to their defaults: the system that added one may still use it."""
        count, saved = state
        for name, (values, default) in saved.items():
            if name not in self.columns:
                self.define(name, values.dtype, default[..., 0])
        self.grow(max(count - self.count, 0))
        self.count = count
        for name, column in self.columns.items():
            if name in saved:
                column.data[..., :count] = saved[name][0]
            else:
                self._fill(column, 0, count)


class Store:
    """Rows of named columns. `store["heat"]` and `store.heat` are views, good until rows come or go."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._table = Table()

    def add_column(self, name: str, dtype: DTypeLike = np.float64, default: ArrayLike = 0) -> NDArray[Any]:
        """Add a column, or keep the one that is there, and return it. A vector default gives (n, k)."""
        checks.text("a column's name", name)
        kind = np.dtype(dtype)
        if kind.kind not in "biufc":
            raise TypeError(f"column {name!r}: dtype must be boolean or numeric, not {kind}")
        try:
            with np.errstate(invalid="raise"):
                fill = np.array(default, kind)[..., None]
        except (TypeError, ValueError, OverflowError, FloatingPointError):
            raise ValueError(f"column {name!r}: default {default!r} is not a {kind}") from None
        if fill.ndim > 2:
            raise ValueError(f"column {name!r}: default must be a number or a vector")
        if (column := self._table.columns.get(name)) is None:
            self._table.define(name, kind, fill[..., 0])
        elif column.hidden:
            raise ValueError(f"column {name!r} of {self._name} is reserved")
        elif (column.data.dtype, column.default.shape) != (kind, fill.shape):
            existing = self[name]
            raise ValueError(f"column {name!r} of {self._name} exists as {existing.dtype}, shape {existing.shape}")
        return self[name]

    def append(self, count: int = 1, **values: ArrayLike) -> slice:
        """Add rows, with the given values or each column's default, and return their slice."""
        count = checks.integer("count", count, least=0)
        ready = {}
        for name, value in values.items():
            existing = self[name]
            ready[name] = np.empty((count, *existing.shape[1:]), existing.dtype)
            try:
                ready[name][...] = value
            except (TypeError, ValueError) as error:
                raise ValueError(f"column {name!r}: {error}") from None
        rows = self._table.grow(count)
        for name, value in ready.items():
            self[name][rows] = value
        return rows

    def remove(self, rows: slice | ArrayLike) -> None:
        """Remove rows, given as a slice, indices or a mask. The others keep their order."""
        self._table.shrink(rows if isinstance(rows, slice) else checks.selection("rows", rows, self._table.count))

    def trim(self) -> None:
        """Give back the memory of rows that have gone. Views are then stale."""
        self._table.reserve(self._table.count)

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self:
            raise KeyError(f"{self._name} has no column {name!r}; it has {', '.join(self)}")
        column = self._table.columns[name]
        view = column.data[..., : self._table.count].T
        view.flags.writeable = column.writable
        return view

    def __setitem__(self, name: str, values: ArrayLike) -> None:
        self[name][...] = values

    def __getattr__(self, name: str) -> NDArray[Any]:
        if name.startswith("_") or name not in self:
            raise AttributeError(f"the store has no column {name!r}")
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_"):
            super().__setattr__(name, value)
        else:
            getattr(self, name)[...] = value

    def __contains__(self, name: object) -> bool:
        return name in self._table.columns and not self._table.columns[name].hidden

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._table.columns if name in self)

    def __len__(self) -> int:
        return self._table.count

    def __repr__(self) -> str:
        return f"<Store {self._name}: {self._table.count} rows of {', '.join(self)}>"


def table_of(store: Store) -> Table:
    return store._table  # noqa: SLF001
