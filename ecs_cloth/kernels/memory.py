"""Moving lanes and vectors in and out of arrays.

An array of shape (n,) holds numbers, and one of shape (3, n) vectors. `load` reads eight entries, so the
arrays that it is used on come from `padded`. Indices are checked where Numba checks its own.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic
from numpy.typing import DTypeLike, NDArray

from .jit import inline
from .simd import Mask, Real, along, bits, lane, vector
from .simd_types import (
    DOUBLES,
    INT32,
    SINGLES,
    WIDTH,
    Flags,
    call,
    converted,
    has_feature,
    is_single,
    join,
    pack,
    splat,
    split,
    suffix,
)
from .transposing import by_axes, by_points

_SHORTS = ir.VectorType(ir.IntType(16), WIDTH)
_LINE = 64  # bytes in a cache line


def whole_lanes(count: int) -> int:
    return -(-count // WIDTH) * WIDTH


def padded(*shape: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Zeros, with at least eight spare entries on the last axis, starting on a cache line."""
    return aligned(*shape[:-1], padded_length(shape[-1]), dtype=dtype)


def padded_length(count: int) -> int:
    # An odd number of lines keeps x, y and z from competing for the same cache sets.
    return (whole_lanes(count) + WIDTH) | WIDTH


def aligned(*shape: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.zeros(size + _LINE, np.uint8)
    start = -buffer.ctypes.data % _LINE
    return buffer[start : start + size].view(dtype).reshape(shape)


def padded_points(count: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Zeros of shape (count, 4) or a little longer, for `gather_points` and its kin."""
    return padded(4 * whole_lanes(count), dtype=dtype)[: 4 * whole_lanes(count)].reshape(-1, 4)


def padded_copy(values: NDArray[Any], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    result = padded(*values.shape, dtype=dtype)
    result[..., : values.shape[-1]] = values
    return result


def _axes(array: Any) -> int:
    if array.ndim > 2:
        raise TypeError(f"expected an array of shape (n,) or (3, n), not {array}")
    return 3 if array.ndim == 2 else 1


def _lanes_of(array: Any) -> Any:
    return SINGLES if is_single(array) else DOUBLES


def _check_bounds(context: Any, builder: Any, first: Any, count: int, length: Any) -> None:
    for offset in {0, count - 1} if context.enable_boundscheck else ():
        cgutils.do_boundscheck(context, builder, builder.add(first, first.type(offset)), length)


def _addresses(context: Any, builder: Any, kind: Any, value: Any, index: Any, to: Any = None) -> list[Any]:
    """The address of entry `index` on each axis."""
    array = context.make_array(kind)(context, builder, value)
    length = builder.extract_value(array.shape, kind.ndim - 1)
    _check_bounds(context, builder, index, getattr(to, "count", 1), length)
    if kind.ndim == 2:
        _check_bounds(context, builder, length.type(2), 1, builder.extract_value(array.shape, 0))
    if kind.layout == "C":
        starts = [builder.gep(array.data, [builder.mul(length, length.type(axis))]) for axis in range(_axes(kind))]
        addresses = [builder.gep(start, [index]) for start in starts]
    elif isinstance(to, ir.VectorType):
        raise TypeError(f"lanes need a contiguous array, not {kind}")
    else:
        places = [[length.type(axis), index][-kind.ndim :] for axis in range(_axes(kind))]
        addresses = [cgutils.get_item_pointer(context, builder, kind, array, place) for place in places]
    return addresses if to is None else [builder.bitcast(address, to.as_pointer()) for address in addresses]


def _reader(stored: Any, convert: Callable[..., Any] = lambda _, value: value, align: int = 8) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        addresses = _addresses(context, builder, signature.args[0], values[0], values[1], stored)
        return join(builder, [convert(builder, builder.load(address, align=align)) for address in addresses])

    return generate


def _widened(builder: Any, value: Any) -> Any:
    return converted(builder, value, False)


def _fenced(context: Any, builder: Any, value: Any) -> Any:
    """Or LLVM makes a masked store of a choice between the old value and another, which is slow without AVX-512."""
    if value.type not in (SINGLES, DOUBLES) or has_feature(context, "avx512f"):
        return value
    return call(builder, f"llvm.arithmetic.fence.{suffix(value.type)}", value.type, value)


def _writer(stored: Any, width: int) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        array = signature.args[0]
        parts = split(context, builder, signature.args[2], values[2], _axes(array), width, is_single(array))
        for part, address in zip(parts, _addresses(context, builder, array, values[0], values[1], stored), strict=True):
            builder.store(_fenced(context, builder, part), address, align=4 if is_single(array) else 8)

    return generate


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """Entries `start` to `start + 7`. An array of booleans gives a mask."""
    if array.dtype == types.boolean:
        octets = ir.VectorType(ir.IntType(8), WIDTH)
        return Flags()(array, types.intp), _reader(octets, lambda b, v: b.icmp_unsigned("!=", v, octets(None)), 1)
    if array.dtype == types.int16:
        return pack(_axes(array), WIDTH)(array, types.intp), _reader(_SHORTS, lambda b, v: b.sitofp(v, DOUBLES), 2)
    if array.dtype == types.float32:
        return pack(_axes(array), WIDTH)(array, types.intp), _reader(SINGLES, _widened, 4)
    return (pack(_axes(array), WIDTH)(array, types.intp), _reader(DOUBLES)) if array.dtype == types.float64 else None


@intrinsic
def fetch(_: Any, array: Any, start: Any) -> Any:
    """`load`, in the array's own precision."""
    lanes = _reader(_lanes_of(array), align=array.dtype.bitwidth // 8)
    return pack(_axes(array), WIDTH, is_single(array))(array, types.intp), lanes


@intrinsic
def store(_: Any, array: Any, start: Any, value: Any) -> Any:
    """Set eight entries. For an array of int16 they are rounded, and must be in its range."""

    def rounded(context: Any, builder: Any, signature: Any, values: Any) -> None:
        parts = split(context, builder, value, values[2], _axes(array), WIDTH, True)
        for part, address in zip(
            parts, _addresses(context, builder, array, values[0], values[1], _SHORTS), strict=True
        ):
            whole = builder.fptosi(
                call(builder, f"llvm.rint.{suffix(SINGLES)}", SINGLES, part), ir.VectorType(INT32, WIDTH)
            )
            builder.store(builder.trunc(whole, _SHORTS), address, align=2)

    generate = rounded if array.dtype == types.int16 else _writer(_lanes_of(array), WIDTH)
    return types.void(array, types.intp, value), generate


@intrinsic
def _store_masked(_: Any, mask: Any, array: Any, start: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        parts = split(context, builder, value, values[3], _axes(array), WIDTH)
        for part, address in zip(
            parts, _addresses(context, builder, array, values[1], values[2], DOUBLES), strict=True
        ):
            call(builder, f"llvm.masked.store.v{WIDTH}f64.p0", ir.VoidType(), part, address, INT32(8), values[0])

    return types.void(mask, array, types.intp, value), generate


@intrinsic
def get(_: Any, array: Any, index: Any) -> Any:
    """Entry `index`: a number from an array (n,), or a vector from one of shape (3, n)."""
    return pack(_axes(array), 1)(array, types.intp), _reader(_lanes_of(array).element, _widened, 4)


@intrinsic
def put(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Set entry `index`."""
    return types.void(array, types.intp, value), _writer(_lanes_of(array).element, 1)


@intrinsic
def gather(_: Any, array: Any, indices: Any, start: Any) -> Any:
    """The entries of `array` at `indices[start : start + 8]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = [ir.Constant(_lanes_of(array), None)] * _axes(array)
        for number, index in enumerate(_lane_indices(context, builder, indices, *values[1:])):
            entries = map(builder.load, _addresses(context, builder, array, values[0], index))
            parts = [builder.insert_element(*pair, INT32(number)) for pair in zip(parts, entries, strict=True)]
        return join(builder, parts)

    return pack(_axes(array), WIDTH, is_single(array))(array, indices, types.intp), generate


def _quad(context: Any, builder: Any, kind: Any, value: Any, index: Any) -> Any:
    array = context.make_array(kind)(context, builder, value)
    _check_bounds(context, builder, index, 1, builder.extract_value(array.shape, 0))
    return builder.gep(builder.bitcast(array.data, ir.VectorType(_lanes_of(kind).element, 4).as_pointer()), [index])


def _lane_indices(context: Any, builder: Any, kind: Any, value: Any, start: Any) -> list[Any]:
    places = [builder.add(start, start.type(number)) for number in range(WIDTH)]
    if kind == types.none:
        return places
    slots = (_addresses(context, builder, kind, value, place)[0] for place in places)
    return [context.cast(builder, builder.load(slot), kind.dtype, types.intp) for slot in slots]


def _quads(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    """The addresses of eight rows, from the types and values of points, indices and a start."""
    chosen = _lane_indices(context, builder, kinds[1], *values[1:3])
    return [_quad(context, builder, kinds[0], values[0], index) for index in chosen]


@intrinsic
def gather_points(_: Any, points: Any, indices: Any, start: Any) -> Any:
    """`gather` from an array (n, 4) that keeps x, y and z together: a third of the loads."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        quads = [builder.load(address, align=4) for address in _quads(context, builder, signature.args, values)]
        return join(builder, by_axes(builder, quads))

    return pack(3, WIDTH, is_single(points))(points, indices, types.intp), generate


@intrinsic
def look_up(_: Any, table: Any, rows: Any) -> Any:
    """The first three columns of a `table` (n, 4), in the row to which each lane rounds down. None may be negative.

    From a `table` (n,), the entries.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = builder.fptosi(values[1], ir.VectorType(INT32, WIDTH))
        places = (builder.zext(builder.extract_element(whole, INT32(k)), ir.IntType(64)) for k in range(WIDTH))
        if table.ndim == 2:
            quads = [builder.load(_quad(context, builder, table, values[0], place), align=4) for place in places]
            return join(builder, by_axes(builder, quads))
        lanes = ir.Constant(_lanes_of(table), None)
        for number, place in enumerate(places):
            (address,) = _addresses(context, builder, table, values[0], place)
            lanes = builder.insert_element(lanes, builder.load(address), INT32(number))
        return lanes

    return pack(_axes(table), WIDTH, is_single(table))(table, rows), generate


@intrinsic
def gather_spans(_: Any, model: Any, points: Any, tails: Any, heads: Any, start: Any) -> Any:
    """The points at `heads` less those at `tails`, rounded only then to the precision of `model`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        ends = (
            _quads(context, builder, (points, signature.args[k]), (values[1], values[k], values[4])) for k in (3, 2)
        )
        spans = [builder.fsub(*(builder.load(end, align=8) for end in pair)) for pair in zip(*ends, strict=True)]
        return join(builder, by_axes(builder, [converted(builder, span, is_single(model)) for span in spans]))

    return pack(3, WIDTH, is_single(model))(model, points, tails, heads, types.intp), generate


@intrinsic
def _write_points(_: Any, points: Any, indices: Any, start: Any, value: Any, adding: Any) -> Any:
    """Add each lane to, or write it over, its row of an array (n, 4)."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        quads = by_points(builder, *split(context, builder, value, values[3], 3, WIDTH, is_single(points)))
        for address, quad in zip(_quads(context, builder, signature.args, values), quads, strict=True):
            summed = builder.fadd(builder.load(address, align=4), quad)
            builder.store(builder.select(values[4], summed, quad), address, align=4)

    return types.void(points, indices, types.intp, value, types.boolean), generate


@intrinsic
def append_where(_: Any, mask: Any, array: Any, count: Any, first: Any) -> Any:
    """After `count` entries of an int32 array, put `first` plus the number of each true lane. Returns the new count."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (address,), whole = _addresses(context, builder, array, values[1], values[2]), ir.VectorType(INT32, WIDTH)
        chosen, lanes = (
            builder.zext(builder.bitcast(values[0], ir.IntType(WIDTH)), values[2].type),
            whole(list(range(WIDTH))),
        )
        added = builder.ctpop(chosen)
        if has_feature(context, "avx512f"):
            numbers = builder.add(splat(builder, values[3]), lanes)
            call(builder, f"llvm.masked.compressstore.v{WIDTH}i32", ir.VoidType(), numbers, address, values[0])
        else:  # where LLVM would branch on each lane
            octets = ir.VectorType(ir.IntType(8), WIDTH)
            table = ir.ArrayType(octets, 2**WIDTH)([octets(_true_lanes(flags)) for flags in range(2**WIDTH)])
            row = builder.gep(context.insert_unique_const(builder.module, "true_lanes", table), [INT32(0), chosen])
            numbers = builder.add(splat(builder, values[3]), builder.zext(builder.load(row), whole))
            written = builder.icmp_signed("<", lanes, splat(builder, builder.trunc(added, INT32)))
            call(builder, f"llvm.masked.store.v{WIDTH}i32.p0", ir.VoidType(), numbers, address, INT32(4), written)
        return builder.add(values[2], added)

    return types.intp(mask, array, types.intp, types.int32), generate


def _true_lanes(flags: int) -> list[int]:
    return sorted(range(WIDTH), key=lambda number: not flags >> number & 1)


@inline
def as_vector(values: NDArray[Any]) -> Real:
    return vector(values[0], values[1], values[2])


@inline
def get_point(points: NDArray[Any], index: int) -> Real:
    return vector(points[index, 0], points[index, 1], points[index, 2])


@inline
def put_point(points: NDArray[Any], index: int, value: Real) -> None:
    points[index, 0], points[index, 1], points[index, 2] = along(value, 0), along(value, 1), along(value, 2)


@inline
def load_points(points: NDArray[Any], start: int) -> Real:
    """Eight rows of an array (n, 4)."""
    return gather_points(points, None, start)


@inline
def store_points(points: NDArray[Any], start: int, values: Real) -> None:
    """Set eight rows of an array (n, 4)."""
    _write_points(points, None, start, values, False)


@inline
def scatter_points(points: NDArray[Any], indices: NDArray[Any], start: int, values: Real) -> None:
    _write_points(points, indices, start, values, False)


@inline
def scatter_add_points(points: NDArray[Any], indices: NDArray[Any] | None, start: int, values: Real) -> None:
    """`scatter_add` for an array (n, 4). With no `indices`, to eight rows in turn."""
    _write_points(points, indices, start, values, True)


@inline
def add(array: NDArray[Any], index: int, value: Real) -> None:
    """Add to entry `index`."""
    put(array, index, get(array, index) + value)


@inline
def store_where(mask: Mask, array: NDArray[Any], start: int, value: Real) -> None:
    """Store some lanes. The others are not touched, as they may be another thread's."""
    if bits(~mask):
        _store_masked(mask, array, start, value)
    else:
        store(array, start, value)


@inline
def scatter_add(array: NDArray[Any], indices: NDArray[Any], start: int, values: Real) -> None:
    """Add each lane to the entry that `indices` names for it. Indices may repeat."""
    for number in range(WIDTH):
        add(array, indices[start + number], lane(values, number))
