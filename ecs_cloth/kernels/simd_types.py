"""Teaches Numba two kinds of value, and their arithmetic: eight numbers at once, and 3-vectors.

LLVM's own vectoriser gives up on a loop that touches a dozen arrays, as it cannot rule out that they
overlap. Spelling the lanes out makes vector code certain; LLVM then maps them to what the CPU has.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable

WIDTH = 8
DOUBLE, INT32 = ir.DoubleType(), ir.IntType(32)
DOUBLES, SINGLES, BITS = (ir.VectorType(part, WIDTH) for part in (DOUBLE, ir.FloatType(), ir.IntType(1)))


class Pack(types.Type):
    """A number (`axes` 1) or a vector (`axes` 3), in each of `width` lanes. Eight may be in `single` precision."""

    def __init__(self, axes: int, width: int, single: bool) -> None:
        self.axes, self.width, self.single = axes, width, single
        super().__init__(f"Pack({axes}, {width}{', single' * single})")


class Flags(types.Type):
    """A truth value in each lane."""

    def __init__(self) -> None:
        super().__init__("Flags")


@register_model(Pack)
class _PackModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Pack) -> None:
        part = SINGLES if kind.single else DOUBLES if kind.width > 1 else DOUBLE
        super().__init__(manager, kind, ir.ArrayType(part, 3) if kind.axes > 1 else part)


@register_model(Flags)
class _FlagsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Flags) -> None:
        super().__init__(manager, kind, BITS)


def pack(axes: int, width: int, single: bool = False) -> Any:
    return types.float64 if axes == width == 1 else Pack(axes, width, single)


def form(*kinds: Any) -> tuple[int, int, bool]:
    """The axes and width that these types broadcast to, and whether all that have lanes are single."""
    lanes = [k.single for k in kinds if getattr(k, "width", 1) > 1]
    return max(getattr(k, "axes", 1) for k in kinds), WIDTH if lanes else 1, bool(lanes) and all(lanes)


def is_single(kind: Any) -> bool:
    """Of an array's type, or a pack's."""
    return bool(kind.dtype == types.float32 if isinstance(kind, types.Array) else form(kind)[2])


def converted(builder: Any, value: Any, single: bool) -> Any:
    """An LLVM number or vector, in single or double precision."""
    to = ir.FloatType() if single else DOUBLE
    to = ir.VectorType(to, value.type.count) if isinstance(value.type, ir.VectorType) else to
    return value if value.type == to else builder.fptrunc(value, to) if single else builder.fpext(value, to)


def shuffle(builder: Any, first: Any, second: Any, lanes: Iterable[int]) -> Any:
    chosen = list(lanes)
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(INT32, len(chosen)), chosen))


def has_feature(context: Any, name: str) -> bool:
    """Of the processor that is compiled for."""
    return f"+{name}" in context.codegen().magic_tuple()[2].split(",")


def splat(builder: Any, value: Any) -> Any:
    one = builder.insert_element(ir.Constant(ir.VectorType(value.type, WIDTH), None), value, INT32(0))
    return shuffle(builder, one, one, [0] * WIDTH)


def split(context: Any, builder: Any, kind: Any, value: Any, axes: int, width: int, single: bool = False) -> list[Any]:
    """The LLVM value of each axis, broadcast to this form."""
    if not isinstance(kind, Pack):
        value = context.cast(builder, value, kind, types.float64)
    own_axes, own_width, _ = form(kind)
    parts = [builder.extract_value(value, axis) for axis in range(3)] if own_axes > 1 else [value]
    parts = [converted(builder, part, single) for part in parts]
    if own_width < width:
        parts = [splat(builder, part) for part in parts]
    return parts * (axes // own_axes)


def join(builder: Any, parts: list[Any]) -> Any:
    return cgutils.pack_array(builder, parts) if len(parts) > 1 else parts[0]


def by_axis(emit: Callable[..., Any]) -> Callable[..., Any]:
    """A code generator that broadcasts its arguments, and applies `emit` to each axis."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        shape = form(*signature.args)
        operands = [
            split(context, builder, kind, value, *shape) for kind, value in zip(signature.args, values, strict=True)
        ]
        return join(builder, [emit(builder, *parts) for parts in zip(*operands, strict=True)])

    return generate


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def suffix(kind: Any) -> str:
    """What LLVM adds to the name of its function for this type."""
    return "v8f32" if kind == SINGLES else "v8f64" if kind == DOUBLES else "f64"


def arithmetic(instruction: str) -> Callable[..., Any]:
    """Multiplies and adds may fuse; nothing else about their rounding may change."""
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",))


def _define(function: Any, result: Callable[..., Any], emit: Callable[..., Any]) -> None:
    def typer(a: Any, b: Any) -> Any:
        known = all(isinstance(kind, Pack | types.Float | types.Integer) for kind in (a, b))
        return result(*form(a, b)) if known and Pack in (type(a), type(b)) else None

    type_callable(function)(lambda _: typer)
    for kinds in ((Pack, Pack), (Pack, types.Number), (types.Number, Pack)):
        lower_builtin(function, *kinds)(by_axis(emit))


def _define_comparison(function: Any, symbol: str) -> None:
    _define(
        function,
        lambda axes, *_: Flags() if axes == 1 else None,
        lambda builder, a, b: builder.fcmp_ordered(symbol, a, b),
    )


def _define_logic(function: Any, instruction: str) -> None:
    type_callable(function)(lambda _: lambda a, b: a if a == b == Flags() else None)
    lower_builtin(function, Flags, Flags)(lambda _, builder, __, values: getattr(builder, instruction)(*values))


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), pack, arithmetic(_instruction))
    _define(getattr(operator, "i" + _name), pack, arithmetic(_instruction))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define_comparison(getattr(operator, _name), _symbol)
_define_logic(operator.and_, "and_")
_define_logic(operator.or_, "or_")
_define_logic(operator.xor, "xor")

type_callable(operator.neg)(lambda _: lambda a: a if isinstance(a, Pack) else None)
lower_builtin(operator.neg, Pack)(by_axis(lambda builder, a: builder.fneg(a)))
type_callable(operator.invert)(lambda _: lambda a: a if isinstance(a, Flags) else None)
lower_builtin(operator.invert, Flags)(lambda _, builder, __, values: builder.not_(values[0]))
