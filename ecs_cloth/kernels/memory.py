"""Moving lanes and vectors in and out of arrays.

An array of shape (n,) holds numbers, and one of shape (3, n) vectors. Nothing here checks an index:
`load` reads eight entries, so the arrays that it is used on come from `padded`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic
from numpy.typing import DTypeLike, NDArray

from .jit import inline
from .lane_types import DOUBLES, INT32, WIDTH, Flags, join, pack, split
from .lanes import Mask, Real, lane, where

_LINE = 64  # bytes in a cache line


def whole_lanes(count: int) -> int:
    return -(-count // WIDTH) * WIDTH


def padded(*shape: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Zeros, with at least eight spare entries on the last axis, starting on a cache line."""
    # An odd number of lines keeps x, y and z from competing for the same cache sets.
    length = (whole_lanes(shape[-1]) + WIDTH) | WIDTH
    size = int(np.prod(shape[:-1], dtype=np.int64)) * length * np.dtype(dtype).itemsize
    buffer = np.zeros(size + _LINE, np.uint8)
    start = -buffer.ctypes.data % _LINE
    return buffer[start : start + size].view(dtype).reshape(*shape[:-1], length)


def padded_copy(values: NDArray[Any], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    result = padded(*values.shape, dtype=dtype)
    result[..., : values.shape[-1]] = values
    return result


def _axes(array: Any) -> int:
    if array.layout != "C" or array.ndim > 2:
        raise TypeError(f"expected a contiguous array of shape (n,) or (3, n), not {array}")
    return 3 if array.ndim == 2 else 1


def _addresses(context: Any, builder: Any, kind: Any, value: Any, index: Any, to: Any = None) -> list[Any]:
    """The address of entry `index` on each axis."""
    array = context.make_array(kind)(context, builder, value)
    length = builder.extract_value(array.shape, kind.ndim - 1)
    starts = [
        builder.gep(array.data, [builder.mul(length, length.type(axis))]) for axis in range(_axes(kind))
    ]
    addresses = [builder.gep(start, [index]) for start in starts]
    return addresses if to is None else [builder.bitcast(address, to.as_pointer()) for address in addresses]


def _reader(stored: Any, convert: Callable[..., Any] = lambda _, value: value, align: int = 8) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        addresses = _addresses(context, builder, signature.args[0], *values, to=stored)
        return join(builder, [convert(builder, builder.load(address, align=align)) for address in addresses])

    return generate


def _writer(stored: Any, width: int) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        array = signature.args[0]
        parts = split(context, builder, signature.args[2], values[2], _axes(array), width)
        for part, address in zip(
            parts, _addresses(context, builder, array, *values[:2], stored), strict=True
        ):
            builder.store(part, address, align=8)

    return generate


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """Entries `start` to `start + 7`. An array of booleans gives a mask."""
    if array.dtype == types.boolean:
        octets = ir.VectorType(ir.IntType(8), WIDTH)
        return Flags()(array, types.intp), _reader(
            octets, lambda b, v: b.icmp_unsigned("!=", v, octets(None)), 1
        )
    return (
        (pack(_axes(array), WIDTH)(array, types.intp), _reader(DOUBLES))
        if array.dtype == types.float64
        else None
    )


@intrinsic
def store(_: Any, array: Any, start: Any, value: Any) -> Any:
    return types.void(array, types.intp, value), _writer(DOUBLES, WIDTH)


@intrinsic
def get(_: Any, array: Any, index: Any) -> Any:
    """One entry."""
    return pack(_axes(array), 1)(array, types.intp), _reader(DOUBLES.element)


@intrinsic
def put(_: Any, array: Any, index: Any, value: Any) -> Any:
    return types.void(array, types.intp, value), _writer(DOUBLES.element, 1)


@intrinsic
def gather(_: Any, array: Any, indices: Any, start: Any) -> Any:
    """The entries of `array` at `indices[start : start + 8]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = [ir.Constant(DOUBLES, None)] * _axes(array)
        for number in range(WIDTH):
            slot = builder.add(values[2], values[2].type(number))
            index = builder.load(_addresses(context, builder, indices, values[1], slot)[0])
            index = context.cast(builder, index, indices.dtype, types.intp)
            entries = map(builder.load, _addresses(context, builder, array, values[0], index))
            parts = [
                builder.insert_element(*pair, INT32(number)) for pair in zip(parts, entries, strict=True)
            ]
        return join(builder, parts)

    return pack(_axes(array), WIDTH)(array, indices, types.intp), generate


@inline
def add(array: NDArray[Any], index: int, value: Real) -> None:
    put(array, index, get(array, index) + value)


@inline
def store_where(mask: Mask, array: NDArray[Any], start: int, value: Real) -> None:
    """Store some lanes. The others are written back as they were, so one thread must own all eight."""
    store(array, start, where(mask, value, load(array, start)))


@inline
def scatter_add(array: NDArray[Any], indices: NDArray[Any], start: int, values: Real) -> None:
    """Add each lane to the entry that `indices` names for it. Indices may repeat."""
    for number in range(WIDTH):
        add(array, indices[start + number], lane(values, number))
