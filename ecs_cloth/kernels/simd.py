"""Mathematics for kernels. Each function takes plain numbers, 3-vectors, or eight lanes of either."""

from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic

from .jit import inline
from .simd_types import (
    DOUBLES,
    INT32,
    SINGLES,
    WIDTH,
    Flags,
    Pack,
    arithmetic,
    by_axis,
    call,
    converted,
    form,
    has_feature,
    is_single,
    join,
    pack,
    shuffle,
    splat,
    split,
    suffix,
)

# These exist only in compiled code; the names tell the reader what a helper takes.
Real: TypeAlias = Any
Vector: TypeAlias = Any
Mask: TypeAlias = Any

TINY = 1e-30  # m²; keeps the direction of an edge of no length finite
_add, _subtract, _multiply = arithmetic("fadd"), arithmetic("fsub"), arithmetic("fmul")


def _operands(context: Any, builder: Any, signature: Any, values: Any) -> list[list[Any]]:
    shape = form(*signature.args)
    return [split(context, builder, kind, value, *shape) for kind, value in zip(signature.args, values, strict=True)]


def _llvm_function(name: str) -> Callable[..., Any]:
    def emit(builder: Any, a: Any) -> Any:
        return call(builder, f"llvm.{name}.{suffix(a.type)}", a.type, a)

    return by_axis(emit)


def _choice(symbol: str) -> Callable[..., Any]:
    return by_axis(lambda builder, a, b: builder.select(builder.fcmp_ordered(symbol, a, b), b, a))


@intrinsic
def vector(_: Any, x: Any, y: Any, z: Any) -> Any:
    """In a kernel: a vector of these three floats."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return join(builder, [parts[0] for parts in _operands(context, builder, signature, values)])

    return pack(3, *form(x, y, z)[1:])(x, y, z), generate


@intrinsic
def spread(_: Any, a: Any) -> Any:
    """The same number or vector in every lane."""
    axes = form(a)[0]

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return join(builder, split(context, builder, signature.args[0], values[0], axes, WIDTH))

    return pack(axes, WIDTH)(a), generate


@intrinsic
def like(_: Any, model: Any, a: Any) -> Any:
    """`spread`, in the precision of `model`: an array, or other lanes."""
    shape = form(a)[0], WIDTH, is_single(model)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return join(builder, split(context, builder, signature.args[1], values[1], *shape))

    return pack(*shape)(model, a), generate


@intrinsic
def sqrt(_: Any, a: Any) -> Any:
    return pack(*form(a))(a), _llvm_function("sqrt")


@intrinsic
def absolute(_: Any, a: Any) -> Any:
    return pack(*form(a))(a), _llvm_function("fabs")


@intrinsic
def floor(_: Any, a: Any) -> Any:
    return pack(*form(a))(a), _llvm_function("floor")


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """The larger; `a` if either is NaN."""
    return pack(*form(a, b))(a, b), _choice("<")


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    """The smaller; `a` if either is NaN."""
    return pack(*form(a, b))(a, b), _choice(">")


@intrinsic
def where(_: Any, condition: Any, a: Any, b: Any) -> Any:
    axes, width, single = form(a, b)
    width = WIDTH if isinstance(condition, Flags) else width

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        yes, no = (split(context, builder, signature.args[k], values[k], axes, width, single) for k in (1, 2))
        return join(builder, [builder.select(values[0], *pair) for pair in zip(yes, no, strict=True)])

    return pack(axes, width, single)(condition, a, b), generate


@intrinsic
def dot(_: Any, a: Any, b: Any) -> Any:
    """In a kernel: the dot product of two vectors."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        p, q = _operands(context, builder, signature, values)
        x, y, z = (_multiply(builder, p[axis], q[axis]) for axis in range(3))
        return _add(builder, _add(builder, x, y), z)

    return pack(1, *form(a, b)[1:])(a, b), generate


@intrinsic
def cross(_: Any, a: Any, b: Any) -> Any:
    """In a kernel: the cross product of two vectors."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        p, q = _operands(context, builder, signature, values)
        terms = [(_multiply(builder, p[m], q[n]), _multiply(builder, p[n], q[m])) for m, n in ((1, 2), (2, 0), (0, 1))]
        return join(builder, [_subtract(builder, *pair) for pair in terms])

    return pack(*form(a, b))(a, b), generate


@intrinsic
def shift(_: Any, earlier: Any, later: Any) -> Any:
    """`later` moved up one lane, with the last lane of `earlier` coming in."""
    lanes = list(range(WIDTH - 1, 2 * WIDTH - 1))
    return later(earlier, later), by_axis(lambda builder, a, b: shuffle(builder, a, b, lanes))


@intrinsic
def unshift(_: Any, earlier: Any, later: Any) -> Any:
    """`earlier` moved down one lane, with the first lane of `later` coming in."""
    lanes = list(range(1, WIDTH + 1))
    return later(earlier, later), by_axis(lambda builder, a, b: shuffle(builder, a, b, lanes))


@intrinsic
def lane(_: Any, a: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = split(context, builder, a, values[0], a.axes, a.width)
        return join(builder, [builder.extract_element(part, values[1]) for part in parts])

    return (pack(a.axes, 1)(a, types.intp), generate) if isinstance(a, Pack) else None


@intrinsic
def along(_: Any, a: Any, axis: Any) -> Any:
    """A vector's x, y or z."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        x, y, z = split(context, builder, a, values[0], *form(a))
        first, second = (builder.icmp_signed("==", values[1], values[1].type(k)) for k in (0, 1))
        return builder.select(first, x, builder.select(second, y, z))

    return pack(1, a.width, a.single)(a, types.intp), generate


@intrinsic
def quick_total(_: Any, a: Any) -> Any:
    """`total`, summed by halves."""

    def halve(builder: Any, part: Any) -> Any:
        for step in (4, 2, 1):
            part = _add(builder, part, shuffle(builder, part, part, [k ^ step for k in range(WIDTH)]))
        return builder.extract_element(part, INT32(0))

    return pack(a.axes, 1)(a), by_axis(halve)


@intrinsic
def first_lanes(_: Any, count: Any) -> Any:
    """True in the first `count` lanes: the mask for the tail of a loop."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        numbers = ir.Constant(ir.VectorType(INT32, WIDTH), list(range(WIDTH)))
        return builder.icmp_signed("<", numbers, splat(builder, values[0]))

    return Flags()(types.int32), generate


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """A mask as an integer, lane 0 lowest. It is 0 if no lane is true."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(mask), generate


@intrinsic
def lowest_bit(_: Any, value: Any) -> Any:
    """Its number, or 64 if none is set."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(0))

    return types.int64(types.int64), generate


@intrinsic
def has_wide_registers(_: Any) -> Any:
    """Whether eight lanes fit in one. It is a constant, so a branch on it costs nothing."""
    return types.boolean(), lambda context, *_: ir.IntType(1)(has_feature(context, "avx512f"))


@inline
def total(a: Real) -> Real:
    result = lane(a, 0)
    for index in range(1, WIDTH):
        result += lane(a, index)
    return result


@inline
def largest(a: Real) -> Real:
    result = lane(a, 0)
    for index in range(1, WIDTH):
        result = maximum(result, lane(a, index))
    return result


@intrinsic
def least(_: Any, a: Any) -> Any:
    """Of the lanes, on each axis."""

    def halve(builder: Any, part: Any) -> Any:
        for step in (4, 2, 1):
            other = shuffle(builder, part, part, [k ^ step for k in range(WIDTH)])
            part = builder.select(builder.fcmp_ordered(">", part, other), other, part)
        return converted(builder, builder.extract_element(part, INT32(0)), False)

    return pack(a.axes, 1)(a), by_axis(halve)


@inline
def norm(a: Vector) -> Real:
    """In a kernel: a vector's length."""
    return sqrt(dot(a, a))


def _estimate(builder: Any, x: Any) -> Any:
    """`1 / sqrt(x)` to 22 bits: AVX's own 12, and a step of Newton's in single precision, which has eight lanes."""
    y = call(builder, "llvm.x86.avx.rsqrt.ps.256", SINGLES, x)
    half = _multiply(builder, _multiply(builder, _multiply(builder, x, y), y), SINGLES([0.5] * WIDTH))
    return _multiply(builder, y, _subtract(builder, SINGLES([1.5] * WIDTH), half))


def _inverse_sqrt(series: tuple[float, ...]) -> Any:
    """On x86, refining an estimate by terms of `1 / sqrt(1 - error)` is quicker than dividing."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (x,), terms = values, series
        if x.type == SINGLES and has_feature(context, "avx2"):
            return _estimate(builder, x)
        if x.type == DOUBLES and has_feature(context, "avx512f"):  # 14 bits
            y = call(builder, "llvm.x86.avx512.rsqrt14.pd.512", DOUBLES, x, DOUBLES(None), ir.IntType(8)(-1))
        elif x.type == DOUBLES and has_feature(context, "avx2"):
            y, terms = builder.fpext(_estimate(builder, builder.fptrunc(x, SINGLES)), DOUBLES), series[1:]
        else:
            root = _llvm_function("sqrt")(context, builder, signature, values)
            return builder.fdiv(x.type([1.0] * WIDTH if isinstance(x.type, ir.VectorType) else 1.0), root)
        if not terms:
            return y
        error = _subtract(builder, DOUBLES(1.0), _multiply(builder, _multiply(builder, x, y), y))
        total = DOUBLES(terms[0])
        for coefficient in terms[1:]:
            total = _add(builder, _multiply(builder, total, error), DOUBLES(coefficient))
        return _add(builder, _multiply(builder, _multiply(builder, y, error), total), y)

    return generate


@intrinsic
def inverse_sqrt(_: Any, a: Any) -> Any:
    """To within two or three ulps."""
    return pack(*form(a))(a), _inverse_sqrt((5 / 16, 3 / 8, 1 / 2))


@intrinsic
def rough_inverse_sqrt(_: Any, a: Any) -> Any:
    """To within 0.006%: for a factor on a force, but not for a difference of lengths."""
    return pack(*form(a))(a), _inverse_sqrt(())


@intrinsic
def square_plus(_: Any, a: Any, extra: Any) -> Any:
    """`dot(a, a) + extra`, in three fused steps."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts, (total, _, _) = _operands(context, builder, signature, values)
        for part in parts:
            total = _add(builder, _multiply(builder, part, part), total)
        return total

    return pack(1, *form(a, extra)[1:])(a, extra), generate


@inline
def root_and_inverse(square: Real) -> tuple[Real, Real]:
    inverse = inverse_sqrt(square)
    return square * inverse, inverse


@inline
def length_and_inverse(a: Vector) -> tuple[Real, Real]:
    return root_and_inverse(square_plus(a, TINY))


@inline
def is_finite(a: Real) -> Mask:
    return absolute(a) <= 1.7e308
