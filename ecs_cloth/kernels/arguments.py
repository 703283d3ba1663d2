"""Kernel arguments: handing many arrays to a kernel at the cost of one.

Numba unpacks every array of every bundle at each call, which takes longer than a small cloth's whole step. Here
that is done once, and kernels read the result from memory. The arrays are kept alive, but must not be resized.
"""

import operator
import struct
from collections.abc import Sequence
from functools import cache
from typing import Any, Generic, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.registry import cpu_target
from numba.extending import NativeValue, lower_builtin, models, register_model, type_callable, typeof_impl, unbox

_Item = TypeVar("_Item")
_WORD = ir.IntType(64)
_PLAIN = (type(None), int, float, np.integer, np.floating, np.bool_)  # whose class settles their type
_KNOWN: dict[Any, tuple[Any, struct.Struct]] = {}  # by signature: a list's class, and an item's layout


class _ListType(types.Type):
    def __init__(self, item: Any) -> None:
        self.item = _as_packed(item)
        super().__init__(f"ArgumentList[{self.item}]")

    @property
    def key(self) -> Any:
        return self.item


class _PackedType(types.NamedTuple):
    """The bundle's own type in all but how it arrives."""

    def __init__(self, plain: Any) -> None:
        super().__init__([_as_packed(part) for part in plain.types], plain.instance_class)
        self.name = f"Packed{plain.name}"


def _as_packed(kind: Any) -> Any:
    if type(kind) is types.Tuple:
        return types.Tuple([_as_packed(part) for part in kind.types])
    return _PackedType(kind) if type(kind) is types.NamedTuple else kind


@register_model(_ListType)
class _ListModel(models.PrimitiveModel):
    """The address of a word that holds the count. The items follow it."""

    def __init__(self, manager: Any, kind: _ListType) -> None:
        super().__init__(manager, kind, _WORD.as_pointer())


@register_model(_PackedType)
class _PackedModel(models.TupleModel):
    """Passed to a helper whole. Numba would take it apart into hundreds of arguments, which are slow to compile."""

    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, _: Any, value: Any) -> Any:
        return value

    from_argument = as_argument


class _Stowed(int):
    """Its value is the address, which is the quickest thing for a kernel to take. A copy is stowed afresh."""

    _numba_type_: Any
    _recipe: tuple[Any, ...]
    _scalars: list[Any]  # as it lies within another item

    def __reduce_ex__(self, _: object) -> tuple[Any, ...]:
        return self._recipe


class ArgumentList(_Stowed, Generic[_Item]):
    """One or more bundles of one type, which kernels can index. `argument_list` makes one."""

    items: list[_Item]

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> _Item:
        return self.items[index]


def argument_list(items: Sequence[_Item], like: _Item | None = None) -> ArgumentList[_Item]:
    """All must hold the same types as the first, or as `like`, which lets the list be empty."""
    if (key := _signature(example := items[0] if like is None else like)) not in _KNOWN:
        _KNOWN[key] = _class_for(item := numba.typeof(example)), struct.Struct(_format(item))
    kind, layout = _KNOWN[key]
    words = np.zeros(2 + len(items) * layout.size // 8, np.int64)
    words[0] = len(items)
    flat = [_flatten(each, []) for each in items]
    for index, scalars in enumerate(flat):
        layout.pack_into(words.data, 8 + index * layout.size, *scalars)
    made: ArgumentList[_Item] = kind(address := words.ctypes.data)
    vars(made).update(
        items=list(items),
        _words=words,
        _flat=flat[:1],
        _scalars=[address],
        _recipe=(argument_list, (list(items), like)),
    )
    return made


def list_type(item: Any) -> Any:
    """Numba's type of a list of items of that type."""
    return _ListType(item)


def packed(bundle: _Item) -> _Item:
    """A stand-in for a named tuple, with the same fields in Python and in kernels."""
    holder: Any = argument_list([bundle])
    stand_in = _packed_class(type(holder))(holder)  # type: ignore[arg-type]
    vars(stand_in).update(
        holder[0]._asdict(), _holder=holder, _scalars=vars(holder)["_flat"][0], _recipe=(packed, (bundle,))
    )
    return cast(_Item, stand_in)


def _signature(value: Any) -> Any:
    """Values with the same one have the same type in Numba, whose own `typeof` takes a hundred times as long."""
    if isinstance(value, np.ndarray):
        flags = value.flags
        return value.dtype, value.ndim, flags.c_contiguous, flags.f_contiguous, flags.writeable, flags.aligned
    if isinstance(value, tuple):
        return type(value), *map(_signature, value)
    if not isinstance(value, _PLAIN):
        raise TypeError(f"a kernel takes arrays, real numbers, and tuples of those, not {type(value).__name__}")
    return type(value)


def _format(kind: Any) -> str:
    """How Numba lays a value out, in the notation of `struct`."""
    if isinstance(kind, types.Array):  # two owners, the size, an item's size, the data, the shape and the strides
        return f"{5 + 2 * kind.ndim}q"
    if isinstance(kind, types.BaseTuple):
        context = cpu_target.target_context
        align = {1: "", 2: "0h", 4: "0i", 8: "0q"}[context.get_abi_alignment(context.get_value_type(kind))]
        return align + "".join(map(_format, kind.types)) + align
    return (
        "q"
        if isinstance(kind, _ListType | types.NoneType)
        else "?"
        if kind == types.boolean
        else np.dtype(kind.name).char
    )


def _flatten(value: Any, scalars: list[Any]) -> list[Any]:
    if isinstance(value, np.ndarray):
        scalars += 0, 0, value.size, value.itemsize, value.ctypes.data, *value.shape, *value.strides
    elif isinstance(value, tuple):
        for part in value:
            _flatten(part, scalars)
    else:
        scalars += value._scalars if isinstance(value, _Stowed) else (0 if value is None else value,)  # noqa: SLF001
    return scalars


@cache
def _class_for(item: Any) -> type:
    return type("ArgumentList", (ArgumentList,), {"_numba_type_": _ListType(item)})


@cache
def _packed_class(holder: Any) -> type:
    item = holder._numba_type_.item
    kind = item if isinstance(item, _PackedType) else _PackedType(item)
    return type(item.instance_class.__name__, (_Stowed,), {"_numba_type_": kind})


def _address_of(thing: Any, c: Any) -> Any:
    return c.builder.bitcast(c.pyapi.long_as_voidptr(thing), _WORD.as_pointer())


def _read(context: Any, builder: Any, item: Any, address: Any, index: Any) -> Any:
    first = builder.bitcast(builder.gep(address, [_WORD(1)]), context.get_value_type(item).as_pointer())
    return builder.load(builder.gep(first, [index]))


typeof_impl.register(_Stowed)(lambda thing, _: thing._numba_type_)
unbox(_ListType)(lambda _, thing, c: NativeValue(_address_of(thing, c)))
unbox(_PackedType)(
    lambda kind, thing, c: NativeValue(_read(c.context, c.builder, kind, _address_of(thing, c), _WORD(0)))
)
type_callable(len)(lambda _: lambda items: types.int64 if isinstance(items, _ListType) else None)
type_callable(operator.getitem)(lambda _: lambda items, index: items.item if isinstance(items, _ListType) else None)
lower_builtin(len, _ListType)(lambda context, builder, signature, values: builder.load(values[0]))
lower_builtin(operator.getitem, _ListType, types.Integer)(
    lambda context, builder, signature, values: _read(context, builder, signature.return_type, *values)
)
